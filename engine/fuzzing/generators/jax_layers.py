"""The layers of real networks, as JAX's users write them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from passbench.engine.fuzzing.draft import Draft, Value
from passbench.engine.fuzzing.layers import Sliding
from passbench.engine.fuzzing.programs import SizeOf

_UNARY = {"relu": "nn.relu", "sigmoid": "nn.sigmoid", "neg": "numpy.negative"}
_BINARY = {"add": "add", "sub": "subtract", "mul": "multiply", "div": "divide", "max": "maximum"}


class JaxLayers:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft

    def matmul(self, a: Value, b: Value) -> Value:
        return self._add("numpy.matmul", a, b)

    def convolve(self, x: Value, weights: Value, sliding: Sliding, groups: int) -> Value:
        """Half have their channels last, as Flax's do."""
        spatial = "HWD"[: x.rank - 2]
        is_turned = self._draft.chance(0.5)
        layout = f"N{spatial}C" if is_turned else f"NC{spatial}"
        y = self._add(
            "lax.conv_general_dilated",
            self.transpose(x, (0, *range(2, x.rank), 1)) if is_turned else x,
            weights,
            sliding.strides,
            _both_ends(sliding.padding),
            rhs_dilation=sliding.dilations,
            dimension_numbers=(layout, f"OI{spatial}", layout),
            feature_group_count=groups,
        )
        return self.transpose(y, (0, x.rank - 1, *range(1, x.rank - 1))) if is_turned else y

    def convolve_transposed(self, x: Value, weights: Value, sliding: Sliding, groups: int) -> Value:
        """JAX's has no groups, so all channels are one."""
        spatial = "HWD"[: x.rank - 2]
        return self._add(
            "lax.conv_transpose",
            x,
            weights,
            sliding.strides,
            "SAME" if any(sliding.padding) else "VALID",
            rhs_dilation=sliding.dilations,
            dimension_numbers=(f"NC{spatial}", f"OI{spatial}", f"NC{spatial}"),
            transpose_kernel=True,
        )

    def pool(self, kind: str, x: Value, window: list[int], sliding: Sliding) -> Value:
        neutral, op = (-np.inf, "jax.lax.max") if kind == "max" else (0, "jax.lax.add")
        y = self._add(
            "lax.reduce_window",
            x,
            np.asarray(neutral, x.dtype),
            op,
            (1, 1, *window),
            (1, 1, *sliding.strides),
            _both_ends([0, 0, *sliding.padding]),
        )
        return y if kind == "max" else self._add("numpy.divide", y, math.prod(window))

    def unary(self, kind: str, x: Value) -> Value:
        return self._add(_UNARY.get(kind, f"numpy.{kind}"), x)

    def binary(self, kind: str, a: Value, b: Value) -> Value:
        return self._add(f"numpy.{_BINARY[kind]}", a, b)

    def reduce(self, kind: str, x: Value, axis: int) -> Value:
        return self._add(f"numpy.{kind}", x, axis=axis, keepdims=True)

    def softmax(self, x: Value, axis: int) -> Value:
        return self._add("nn.softmax", x, axis=axis)

    def transpose(self, x: Value, order: Sequence[int]) -> Value:
        return self._add("numpy.transpose", x, tuple(order))

    def reshape(self, x: Value, shape: Sequence[int | None]) -> Value:
        sizes = [SizeOf(x.name, axis) if size is None else size for axis, size in enumerate(shape)]
        return self._add("numpy.reshape", x, sizes)

    def concatenate(self, parts: Sequence[Value], axis: int) -> Value:
        return self._add("numpy.concatenate", list(parts), axis=axis)

    def slice(self, x: Value, axis: int, start: int, stop: int) -> Value:
        return self._add("lax.slice_in_dim", x, start, stop, axis=axis)

    def quantized(self, x: Value, scale: float, zero: int) -> Value:
        steps = self._add("numpy.add", self._add("numpy.divide", x, scale), zero)
        clipped = self._add("numpy.clip", self._add("numpy.round", steps), -128, 127)
        floats = self._add("numpy.astype", self._add("numpy.astype", clipped, "int8"), x.dtype)
        return self._add("numpy.multiply", self._add("numpy.subtract", floats, zero), scale)

    def dequantized(self, steps: Value, scale: float) -> Value:
        return self._add("numpy.multiply", self._add("numpy.astype", steps, "float32"), scale)

    def _add(self, op: str, *arguments: Any, **keywords: Any) -> Value:
        return self._draft.add(f"jax.{op}", *arguments, **keywords)[0]


def _both_ends(padding: list[int]) -> list[tuple[int, int]]:
    return [(each, each) for each in padding]
