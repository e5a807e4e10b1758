"""Products of bytes: finding them behind dequantizations, and taking their zero points out."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from passbench.engine.model.arrays import Array
from passbench.engine.optimizer.graph.constants import (
    can_fold,
    constant_of,
    evaluate,
    is_constant,
    whole_array_of,
)
from passbench.engine.optimizer.graph.contractions import Factor
from passbench.engine.optimizer.graph.expressions import (
    RESULTS,
    Apply,
    Expression,
    KernelInput,
    Load,
    Number,
    number_last,
)
from passbench.engine.optimizer.graph.layers import expression_beneath
from passbench.engine.optimizer.graph.regions import loaded
from passbench.engine.optimizer.graph.tensors import Operand, Pad, Tensor, is_static
from passbench.engine.optimizer.graph.views import pulled, rewrapped, shared
from passbench.engine.passes.rewriting import Declined, require, required

# Whether each takes its operand as unsigned.
_WIDENINGS = {
    "arith.extsi": False,
    "arith.sitofp": False,
    "arith.extui": True,
    "arith.uitofp": True,
}


@dataclass(frozen=True)
class Bytes:
    """A tensor that stands for (x - zero) * scale. A plain integer product has no scale."""

    tensor: Tensor
    zero: int
    unsigned: bool
    scale: float | None = None


@dataclass(frozen=True)
class ByteProduct:
    """`weights` are [..., features], with no zero point. Each feature may have a `scale`."""

    x: Bytes
    weights: Array
    scale: Array | None

    def corrected(self, zero: int) -> Expression:
        """The epilogue that gives the op's result, if the inputs were `zero` too large."""
        result: Expression = RESULTS["i32"]
        if zero:
            sums = self.weights.reshape(-1, self.weights.shape[-1]).sum(0, np.int32)
            result = Apply("arith.subi", "i32", (result, _by_feature(sums * np.int32(zero))))
        if self.scale is None:
            return result
        as_floats = Apply("arith.sitofp", "f32", (result,))
        return Apply("arith.mulf", "f32", (as_floats, _by_feature(self.scale)))


def is_quantized(x: Tensor) -> bool:
    return x.element == "i8" or _dequantized(x) is not None


def as_bytes(x: Tensor, weights: Tensor, factors: tuple[Factor, Factor]) -> ByteProduct:
    """`weights` have the features last."""
    is_known = is_constant(weights) and is_static(*weights.shape)
    require(is_known, "Its weights are not plain constants.")
    if x.element == "i8":
        stored = whole_array_of(weights).view(np.uint8 if factors[1].unsigned else np.int8)
        whole = stored.astype(np.int16) - factors[1].zero
        fits = whole.min() >= -128 and whole.max() <= 127
        require(fits, "Its weights, less their zero point, do not fit in bytes.")
        inputs = Bytes(x, factors[0].zero, factors[0].unsigned)
        return ByteProduct(inputs, whole.astype(np.int8), None)
    inputs = required(_dequantized(x), Bytes)
    quantized = shared(weights, "steps", lambda: _steps_of(whole_array_of(weights)))
    if not quantized:
        raise Declined("Its weights are not symmetric bytes.")
    steps, scale = quantized
    return ByteProduct(inputs, steps, (scale * inputs.scale).astype(np.float32))


def _steps_of(weights: Array) -> tuple[Array, Any] | None:
    """With each feature's scale. The front end may have folded their dequantization."""
    largest = np.abs(weights).reshape(-1, weights.shape[-1]).max(0)
    for scale in (largest / 127, largest.max() / 127, largest.max() / 128):
        scale = np.broadcast_to(np.where(scale > 0, scale, 1), largest.shape)
        steps = np.rint(weights / scale)
        if steps.max() <= 127 and np.allclose(steps * scale, weights, rtol=1e-6, atol=0):
            return steps.astype(np.int8), scale
    return None


def _by_feature(array: Array) -> Expression:
    return KernelInput(Operand(constant_of(array), (1, len(array))))


def _dequantized(x: Tensor) -> Bytes | None:
    if isinstance(x := pulled(x), Pad):
        inner = _dequantized(x.source) if x.fill == 0 else None
        if not inner:
            return None
        fill = np.array(inner.zero).astype(np.int8).item()
        padded = replace(x, element="i8", source=inner.tensor, fill=fill, value=None, derived={})
        return replace(inner, tensor=padded)
    found: list[Bytes] = []

    def bytes_beneath(tensor: Tensor) -> Tensor | None:
        expression = expression_beneath(tensor)
        if not (parsed := expression and _parsed(expression, tensor)):
            return None
        found.append(parsed)
        return parsed.tensor

    tensor = rewrapped(x, bytes_beneath)
    return replace(found[0], tensor=tensor) if tensor else None


def _parsed(part: Expression, like: Tensor) -> Bytes | None:
    if part.op != "arith.mulf":
        return None
    part, scale = number_last(part)
    zero = 0
    unsigned = False
    while not isinstance(part, Load):
        if part.op in ("arith.subf", "arith.subi") and part.element in ("f32", "i32", "i64"):
            if (point := _number(part.operands[1])) is None or point % 1:
                return None
            zero += int(point)
        elif part.op not in _WIDENINGS:
            return None
        elif part.operands[0].element == "i8":
            unsigned = _WIDENINGS[part.op]
        elif _WIDENINGS[part.op] and part.operands[0].op != "arith.extui":
            return None
        part = part.operands[0]
    fits = 0 <= zero + (0 if unsigned else 128) <= 255
    if part.element != "i8" or not isinstance(scale, Number) or not fits:
        return None
    return Bytes(loaded(part, like.shape), zero, unsigned, scale.value)


def _number(part: Expression) -> Any:
    is_known = not part.loads() and all(map(can_fold, part.walk()))
    return evaluate(part, ()).item() if is_known else None
