"""Turns a layer's epilogue into a kernel's lines, and folds its first scales into the weights."""

from collections import defaultdict
from typing import Any

import numpy as np

from passbench.engine.optimizer.cpu.kernels.rows import ROW
from passbench.engine.optimizer.graph.constants import constant_of, is_constant, whole_array_of
from passbench.engine.optimizer.graph.tensors import RESULTS, Expression, Layer, Operand

_NAMES = {
    **dict.fromkeys(("arith.addf", "arith.addi"), "Add"),
    **dict.fromkeys(("arith.subf", "arith.subi"), "Sub"),
    **dict.fromkeys(("arith.mulf", "arith.muli"), "Mul"),
    "arith.divf": "Div",
    "math.erf": "Erf",
    "math.tanh": "Tanh",
}
# By MLIR's numbers for the predicates, whose first operand is picked if it is NaN.
_BOUNDS_UNORDERED = {9: "AtLeast", 10: "AtLeast", 11: "AtMost", 12: "AtMost"}
_BOUNDS = {"arith.maximumf": "AtLeast", "arith.minimumf": "AtMost"}
_MOST_CANCELLED = 2.0**8
_LARGEST_FOLDED = 2.0**100
_POWERS = ("math.fpowi", "math.powf")


def with_scales_folded(layer: Layer) -> tuple[Any, Expression]:
    """Its weights and its epilogue. Sums and products with constants leave one bias."""
    weights, parts = layer.weights, layer.epilogue.walk()
    if weights is None or weights.dtype != np.float32 or RESULTS["f32"] not in parts:
        return weights, layer.epilogue
    users = defaultdict(list)
    for part in parts:
        for each in part.operands:
            users[each].append(part)
    last, scale, bias = RESULTS["f32"], np.ones(layer.shape[-1]), np.zeros(layer.shape[-1])
    # A product's usual size, for inputs of about 1.
    usual = np.linalg.norm(weights.reshape(-1, weights.shape[-1]), axis=0)
    while len(users[last]) == 1 and (step := _affine_step(users[last][0], last)):
        factor, term = step
        if not _rounds_alike(usual * scale * factor, bias * factor, term):
            break
        last = users[last][0]
        scale = scale * factor
        bias = bias * factor + term
    start = RESULTS["f32"]
    if bias.any():
        array = constant_of(bias.astype(np.float32))
        added = Expression("operand", "f32", (), Operand(array, (1, len(bias))))
        start = Expression("arith.addf", "f32", (start, added))
    scaled = weights if (scale == 1).all() else weights * scale.astype(np.float32)
    return scaled, _with_part_replaced(layer.epilogue, last, start)


def lines_of(epilogue: Expression, operands: list[Operand]) -> list[str]:
    """It adds its own to the kernel's `operands`."""
    words: dict[Expression, str] = {}
    lines: list[str] = []
    for part in epilogue.rebuilt(_simpler).walk():
        if part.op == "result":
            words[part] = "y"
        elif part.op == "number":
            words[part] = (
                repr(float(part.detail))
                if part.element == "f32"
                else f"{int(part.detail)}:{part.element}"
            )
        elif part.op == "operand":
            words[part] = f"in{len(operands)}{part.detail.rows}"
            operands.append(part.detail)
        else:
            words[part] = f"t{len(lines)}"
            lines.append(" ".join((_kind_of(part), *(words[each] for each in part.operands))))
    return lines


def _affine_step(part: Expression, y: Expression) -> tuple[Any, Any] | None:
    """The factor and the term that it applies to `y`, if finite and the same in each row."""
    others = [each for each in part.operands if each is not y]
    if len(others) != 1 or len(part.operands) != 2 or (number := _by_feature(others[0])) is None:
        return None
    is_first = part.operands[0] is y
    steps = {
        "arith.addf": (1, number),
        "arith.mulf": (number, 0),
        "arith.subf": (1, -number) if is_first else (-1, number),
    }
    if part.op == "arith.divf" and is_first and np.all(number):
        return 1 / number, 0
    return steps.get(part.op) if np.isfinite(number).all() else None


def _rounds_alike(product: Any, bias: Any, term: Any) -> bool:
    """Whether adding `bias` and `term` at once gives what adding them in turn does.

    It does not if a bias swallows the product's digits and is then taken away again, which is a way
    to round, or if the scaled weights would leave the range of f32.
    """
    size = np.abs(product)
    loses_digits = np.abs(bias) > _MOST_CANCELLED * np.maximum(size, np.abs(bias + term))
    leaves_range = (size > _LARGEST_FOLDED) | ((size > 0) & (size < 1 / _LARGEST_FOLDED))
    return not (loses_digits | leaves_range).any()


def _by_feature(part: Expression) -> Any:
    if part.op == "number":
        return np.float64(part.detail)
    if part.op != "operand" or not isinstance(rows := part.detail.shape[0], int) or rows != 1:
        return None
    tensor = part.detail.tensor
    return whole_array_of(tensor).astype(np.float64).ravel() if is_constant(tensor) else None


def _with_part_replaced(whole: Expression, old: Expression, new: Expression) -> Expression:
    built = {old: new}
    for part in whole.walk():
        operands = tuple(built[each] for each in part.operands)
        built.setdefault(part, Expression(part.op, part.element, operands, part.detail))
    return built[whole]


def _simpler(part: Expression) -> Expression | None:
    """Bounds take one instruction each, and get their usual names."""
    bound = _BOUNDS.get(part.op)
    x, limit = (
        sorted(part.operands, key=lambda each: each.op == "number") if bound else (part, part)
    )
    if part.op == "arith.select" and (test := part.operands[0]).op == "arith.cmpf":
        x, limit = test.operands
        if x is part.operands[1] and _are_equal(limit, part.operands[2]):
            bound = _BOUNDS_UNORDERED.get(test.detail)
    if bound and limit.op == "number" and not np.isnan(limit.detail):
        if bound == "AtMost" and x.op in ("AtLeast", "Relu"):
            low = x.operands[1] if x.op == "AtLeast" else Expression("number", "f32", (), 0.0)
            return Expression("Clip", "f32", (x.operands[0], low, limit))
        is_relu = bound == "AtLeast" and limit.detail == 0
        return Expression("Relu", "f32", (x,)) if is_relu else Expression(bound, "f32", (x, limit))
    if part.op in _POWERS and part.operands[1].op == "number" and part.operands[1].detail in (2, 3):
        square = Expression("arith.mulf", "f32", (part.operands[0],) * 2)
        cube = Expression("arith.mulf", "f32", (square, part.operands[0]))
        return square if part.operands[1].detail == 2 else cube
    return None


def _are_equal(a: Expression, b: Expression) -> bool:
    return a is b or (a.op == b.op == "number" and a.detail == b.detail)


def _kind_of(part: Expression) -> str:
    if part.op == "row":
        return f"{ROW}{part.detail[0]}"
    if part.op in _NAMES or "." not in part.op:
        return _NAMES.get(part.op, part.op)
    return "|".join((part.op, part.element, *(() if part.detail is None else (str(part.detail),))))
