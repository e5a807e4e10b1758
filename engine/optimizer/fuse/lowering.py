"""Writes an epilogue as the nodes that a kernel holds."""

from dataclasses import replace

import numpy as np

from passbench.engine.optimizer.emit import epilogue as nodes
from passbench.engine.optimizer.graph.expressions import (
    Apply,
    Expression,
    KernelInput,
    KernelResult,
    Number,
    Row,
    number_last,
)
from passbench.engine.optimizer.graph.tensors import Operand

# By MLIR's numbers for the predicates, whose first operand is picked if it is NaN.
_BOUNDS_UNORDERED = {9: "at_least", 10: "at_least", 11: "at_most", 12: "at_most"}
_BOUNDS = {"arith.maximumf": "at_least", "arith.minimumf": "at_most"}
_ON_HALVES = ("arith.extf", "arith.truncf", "arith.bitcast")
_POWERS = ("math.fpowi", "math.powf")


def lowered(epilogue: Expression, first: int) -> tuple[nodes.Epilogue, list[Operand]]:
    """With the operands that it reads. They follow the `first` so many of the kernel's."""
    places: dict[Expression, int] = {}
    written: list[nodes.Node] = []
    operands: list[Operand] = []
    # By their text, which tells the two zeros apart.
    literals: dict[str, int] = {}
    for part in epilogue.rebuilt(_in_floats).rebuilt(_simpler).walk():
        node = _node_for(part, tuple(places[each] for each in part.operands), first + len(operands))
        places[part] = len(written)
        if isinstance(part, KernelInput):
            operands.append(part.operand)
        if isinstance(part, Number):
            places[part] = literals.setdefault(repr(node), len(written))
        if places[part] == len(written):
            written.append(node)
    return tuple(written), operands


def _node_for(part: Expression, operands: tuple[int, ...], next_input: int) -> nodes.Node:
    match part:
        case KernelResult():
            return nodes.Result()
        case KernelInput():
            return nodes.Read(next_input, part.divisor, part.modulus)
        case Number():
            value = float(part.value) if part.element in ("f32", "f16") else int(part.value)
            return nodes.Literal(value, part.element)
        case Row():
            return nodes.RowTotal(part.kind, operands[0])
        case Apply():
            return nodes.Op(part.op, part.element, operands, part.predicate)
    raise TypeError(f"An epilogue cannot hold a {type(part).__name__}.")


def _in_floats(part: Expression) -> Expression | None:
    """An op on f16 is computed in f32, and its result is rounded."""
    has_halves = any(each.element == "f16" for each in (part, *part.operands))
    if not (has_halves and isinstance(part, Apply | Row)) or part.op in _ON_HALVES:
        return None
    operands = tuple(map(_widened, part.operands))
    if part.element != "f16":
        return replace(part, operands=operands)
    return Apply("arith.truncf", "f16", (replace(part, element="f32", operands=operands),))


def _widened(part: Expression) -> Expression:
    if part.element != "f16":
        return part
    if isinstance(part, Number):
        return Number("f32", part.value)
    return Apply("arith.extf", "f32", (part,))


def _simpler(part: Expression) -> Expression | None:
    """Bounds take one instruction each, and small powers are products."""
    if part.op in _BOUNDS:
        return _bounded(_BOUNDS[part.op], *number_last(part))
    if part.op == "arith.select":
        return _selected_bound(*part.operands)
    if part.op in _POWERS:
        return _small_power(*part.operands)
    return None


def _selected_bound(test: Expression, then: Expression, otherwise: Expression) -> Expression | None:
    if not (isinstance(test, Apply) and test.op == "arith.cmpf"):
        return None
    x, limit = test.operands
    if test.predicate not in _BOUNDS_UNORDERED or x is not then:
        return None
    is_equal = (
        isinstance(limit, Number)
        and isinstance(otherwise, Number)
        and limit.value == otherwise.value
    )
    return _bounded(_BOUNDS_UNORDERED[test.predicate], x, limit) if is_equal else None


def _bounded(bound: str, x: Expression, limit: Expression) -> Expression | None:
    if not isinstance(limit, Number) or np.isnan(limit.value):
        return None
    if bound == "at_most" and x.op in ("at_least", "relu"):
        low = x.operands[1] if x.op == "at_least" else Number("f32", 0.0)
        return Apply("clip", "f32", (x.operands[0], low, limit))
    if bound == "at_least" and limit.value == 0:
        return Apply("relu", "f32", (x,))
    return Apply(bound, "f32", (x, limit))


def _small_power(base: Expression, exponent: Expression) -> Expression | None:
    if not isinstance(exponent, Number) or exponent.value not in (2, 3):
        return None
    square = Apply("arith.mulf", "f32", (base, base))
    return square if exponent.value == 2 else Apply("arith.mulf", "f32", (square, base))
