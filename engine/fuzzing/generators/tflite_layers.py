"""The layers of real networks, as TFLite's converters write them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from passbench.engine.fuzzing.draft import Draft, Value
from passbench.engine.fuzzing.generator import Rejected
from passbench.engine.fuzzing.generators.tflite_operands import transposed_shape
from passbench.engine.fuzzing.layers import Sliding
from passbench.engine.fuzzing.programs import is_dynamic, shape_of

_CHANNELS_LAST = (0, 2, 3, 1)
_CHANNELS_FIRST = (0, 3, 1, 2)
_REDUCTIONS = {"sum": "SUM", "mean": "MEAN", "max": "REDUCE_MAX"}


class TfliteLayers:
    """An image has two spatial axes. Its padding is SAME, or there is none."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft

    def matmul(self, a: Value, b: Value) -> Value:
        if b.rank == 2 and b.is_constant:
            return self._add("FULLY_CONNECTED", a, self._turned(b, (1, 0)), None, keepNumDims=True)
        return self._add("BATCH_MATMUL", a, b)

    def convolve(self, x: Value, weights: Value, sliding: Sliding, groups: int) -> Value:
        image = self._image(x)
        features, channels = weights.arrays[0].shape[:2]
        bias = self._draft.constant(self._draft.numbers.standard_normal(features), x.dtype)
        options = _options(sliding)
        options["dilationHFactor"], options["dilationWFactor"] = sliding.dilations
        if channels == 1:
            kernel = self._turned(weights, (1, 2, 3, 0))
            options["depthMultiplier"] = features // groups
            y = self._add("DEPTHWISE_CONV_2D", image, kernel, bias, **options)
        else:
            y = self._add("CONV_2D", image, self._turned(weights, _CHANNELS_LAST), bias, **options)
        return self.transpose(y, _CHANNELS_FIRST)

    def convolve_transposed(self, x: Value, weights: Value, sliding: Sliding, groups: int) -> Value:
        """TFLite's has no groups and no dilations."""
        image, options = self._image(x), _options(sliding)
        _, features, *window = weights.arrays[0].shape
        shape = transposed_shape(image, features, window, sliding.strides, options["padding"])
        kernel = self._turned(weights, (1, 2, 3, 0))
        y = self._add("TRANSPOSE_CONV", shape, kernel, image, **options)
        return self.transpose(y, _CHANNELS_FIRST)

    def pool(self, kind: str, x: Value, window: list[int], sliding: Sliding) -> Value:
        image, options = self._image(x), _options(sliding)
        options["filterHeight"], options["filterWidth"] = window
        op = "MAX_POOL_2D" if kind == "max" else "AVERAGE_POOL_2D"
        return self.transpose(self._add(op, image, **options), _CHANNELS_FIRST)

    def unary(self, kind: str, x: Value) -> Value:
        return self._add("LOGISTIC" if kind == "sigmoid" else kind.upper(), x)

    def binary(self, kind: str, a: Value, b: Value) -> Value:
        return self._add("MAXIMUM" if kind == "max" else kind.upper(), a, b)

    def reduce(self, kind: str, x: Value, axis: int) -> Value:
        return self._add(_REDUCTIONS[kind], x, [axis], keepDims=True)

    def softmax(self, x: Value, axis: int) -> Value:
        if axis == x.rank - 1:
            return self._add("SOFTMAX", x, beta=1.0)
        order = list(range(x.rank))
        order[axis], order[-1] = order[-1], order[axis]
        return self.transpose(self.softmax(self.transpose(x, order), x.rank - 1), order)

    def transpose(self, x: Value, order: Sequence[int]) -> Value:
        return self._add("TRANSPOSE", x, list(order))

    def reshape(self, x: Value, shape: Sequence[int | None]) -> Value:
        """A constant shape can leave only one size open, and LiteRT refuses more."""
        if not x.arrays[0].size:
            raise Rejected
        reshaped = [
            array.reshape([array.shape[axis] if n is None else n for axis, n in enumerate(shape)])
            for array in x.arrays
        ]
        lengths = [-1 if is_dynamic(size) else size[0] for size in shape_of(reshaped)]
        return self._add("RESHAPE", x, lengths)

    def concatenate(self, parts: Sequence[Value], axis: int) -> Value:
        return self._add("CONCATENATION", *parts, axis=axis)

    def slice(self, x: Value, axis: int, start: int, stop: int) -> Value:
        starts, counts = [0] * x.rank, [-1] * x.rank
        starts[axis] = start
        counts[axis] = stop - start
        return self._add("SLICE", x, starts, counts)

    def quantized(self, x: Value, scale: float, zero: int) -> Value:
        (steps,) = self._draft.add(
            "QUANTIZE", x, options={}, gives=("int8",), result_quantization=((scale,), zero, 0)
        )
        return self._dequantized(steps, scale, zero)

    def dequantized(self, steps: Value, scale: float) -> Value:
        return self._dequantized(steps, scale, 0)

    def _dequantized(self, steps: Value, scale: float, zero: int) -> Value:
        quantizations = (((scale,), zero, 0),)
        return self._draft.add(
            "DEQUANTIZE", steps, options={}, gives=("float32",), quantizations=quantizations
        )[0]

    def _image(self, x: Value) -> Value:
        if x.rank != 4:
            raise Rejected
        return self.transpose(x, _CHANNELS_LAST)

    def _turned(self, weights: Value, order: Sequence[int]) -> Value:
        if weights.is_constant:
            return self._draft.constant(np.transpose(weights.arrays[0], order).copy())
        return self.transpose(weights, order)

    def _add(self, op: str, *operands: Any, **options: Any) -> Value:
        dtypes = {each.dtype for each in operands if isinstance(each, Value)}
        if len(dtypes) > 1:
            raise Rejected
        return self._draft.add(op, *operands, options=options, gives=tuple(dtypes))[0]


def _options(sliding: Sliding) -> dict[str, int]:
    padding = schema.Padding.SAME if any(sliding.padding) else schema.Padding.VALID
    return {"padding": padding, "strideH": sliding.strides[0], "strideW": sliding.strides[1]}
