"""Products of bytes: finding them behind dequantizations, and taking their zero points out."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from passbench.engine.model.arrays import Array
from passbench.engine.optimizer.graph.constants import can_fold, constant_of, evaluate
from passbench.engine.optimizer.graph.contractions import Factor
from passbench.engine.optimizer.graph.tensors import (
    RESULTS,
    Expression,
    Layer,
    Map,
    Operand,
    Pad,
    Tensor,
    product,
)
from passbench.engine.optimizer.graph.views import composed, pulled, rewrapped, viewed
from passbench.engine.passes.rewriting import require
from passbench.engine.targets.instruction_sets import PAIRS, VNNI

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
    """`weights` are [depth, features], with no zero point. Each feature may have a `scale`."""

    x: Bytes
    weights: Array
    scale: Array | None


def as_bytes(x: Tensor, weights: Array, factors: tuple[Factor, Factor]) -> ByteProduct | None:
    """`weights` have the features last. It declines integers that do not fit."""
    if x.element == "i8":
        whole = (
            weights.view(np.uint8 if factors[1].unsigned else np.int8).astype(np.int16)
            - factors[1].zero
        )
        require(whole.min() >= -128 and whole.max() <= 127)
        return ByteProduct(
            Bytes(x, factors[0].zero, factors[0].unsigned), whole.astype(np.int8), None
        )
    if not (found := _dequantized(x)):
        return None
    # The front end may have folded the weights' dequantization, so their steps are looked for.
    largest = np.abs(weights).reshape(-1, weights.shape[-1]).max(0)
    for scale in (largest / 127, largest.max() / 127, largest.max() / 128):
        scale = np.broadcast_to(np.where(scale > 0, scale, 1), largest.shape)
        steps = np.rint(weights / scale)
        if steps.max() <= 127 and np.allclose(steps * scale, weights, rtol=1e-6, atol=0):
            return ByteProduct(
                found, steps.astype(np.int8), (scale * found.scale).astype(np.float32)
            )
    return None


def expression_beneath(tensor: Tensor) -> Expression | None:
    """That of its region, in its own axes, if it is the result of elementwise ops."""
    if isinstance(tensor, Map):
        found: Expression | None = tensor.derived.get("region")
        return found
    if not (isinstance(tensor, Layer) and tensor.kind == "Rows" and tensor.origin):
        return None
    expression, shape, order = tensor.origin
    axes = tuple(order.index(n) if n in order else None for n in range(len(shape)))

    def moved(part: Expression) -> Expression | None:
        if part.op == "row":
            return replace(part, detail=(part.detail[0], axes[part.detail[1]], part.detail[2]))
        is_load = part.op == "load"
        return (
            replace(part, detail=(part.detail[0], composed(part.detail[1], axes)))
            if is_load
            else None
        )

    rebuilt: Expression = expression.rebuilt(moved)
    return rebuilt


def for_instruction(found: ByteProduct, dot: str) -> tuple[dict[str, Any], Expression]:
    """The kernel's attributes, and the epilogue that gives the op's own result."""
    x = found.x
    # Flipping the top bit turns signed bytes into unsigned ones, and back.
    flips = dot != PAIRS and x.unsigned != (dot == VNNI)
    offset = (-128 if x.unsigned else 128) if flips else 0
    return {"dot": dot, "flips": flips}, corrected(found, x.zero + offset)


def widened(x: Tensor, unsigned: bool, attributes: dict[str, Any], op: Any) -> Tensor:
    """In 16 bits, for a product of pairs."""
    loaded = Expression(
        "operand", "i8", (), Operand(pulled(x), (product(x.shape[:-1]), x.shape[-1]))
    )
    wider = Expression("arith.extui" if unsigned else "arith.extsi", "i16", (loaded,))
    return Layer(x.shape, "i16", "Rows", attributes, lambda _: [], wider, (op,))


def corrected(found: ByteProduct, zero: int) -> Expression:
    """The kernel has summed inputs that are `zero` too large."""
    result, weights = RESULTS["i32"], found.weights
    if zero:
        sums = weights.reshape(-1, weights.shape[-1]).sum(0, np.int32)
        result = Expression("arith.subi", "i32", (result, _by_feature(sums * np.int32(zero))))
    if found.scale is None:
        return result
    as_floats = Expression("arith.sitofp", "f32", (result,))
    return Expression("arith.mulf", "f32", (as_floats, _by_feature(found.scale)))


def _by_feature(array: Array) -> Expression:
    constant = constant_of(array)
    return Expression("operand", constant.element, (), Operand(constant, (1, len(array))))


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
    part, scale = sorted(part.operands, key=lambda each: each.op == "number")
    zero, unsigned = 0, False
    while part.op != "load":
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
    if part.element != "i8" or scale.op != "number" or not fits:
        return None
    return Bytes(viewed(part.detail[0], like.shape, part.detail[1]), zero, unsigned, scale.detail)


def _number(part: Expression) -> Any:
    is_known = all(each.op != "load" and can_fold(each) for each in part.walk())
    return evaluate(part, ()).item() if is_known else None
