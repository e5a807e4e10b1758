"""Evaluates the arithmetic with which a module's host code works out sizes. For workers."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from iree.compiler import ir

Number = int | float
_INDEX_BITS = 64


def _same(value: Number) -> Number:
    return value


def _towards_zero(a: int, b: int) -> int:
    quotient = abs(a) // abs(b)
    return quotient if (a < 0) == (b < 0) else -quotient


def _rounded_up(a: int, b: int) -> int:
    return -(-a // b)


_SIGNED: dict[str, Callable[..., Number]] = {
    "arith.addi": operator.add,
    "arith.subi": operator.sub,
    "arith.muli": operator.mul,
    "arith.divsi": _towards_zero,
    "arith.remsi": lambda a, b: a - b * _towards_zero(a, b),
    "arith.floordivsi": operator.floordiv,
    "arith.ceildivsi": _rounded_up,
    "arith.minsi": min,
    "arith.maxsi": max,
    "arith.andi": operator.and_,
    "arith.ori": operator.or_,
    "arith.xori": operator.xor,
    "arith.shli": lambda a, b: a << (b % _INDEX_BITS),
    "arith.shrsi": operator.rshift,
    "arith.extsi": _same,
    "arith.trunci": _same,
    "arith.index_cast": _same,
    "arith.sitofp": _same,
    "math.absi": abs,
    "util.align": lambda a, b: b * _rounded_up(a, b),
    "arith.addf": operator.add,
    "arith.subf": operator.sub,
    "arith.mulf": operator.mul,
    "arith.divf": operator.truediv,
    "arith.negf": operator.neg,
    "arith.extf": _same,
    "arith.truncf": _same,
    "arith.fptosi": math.trunc,
    "arith.fptoui": math.trunc,
    "math.floor": math.floor,
    "math.ceil": math.ceil,
    "math.roundeven": round,
}
_UNSIGNED: dict[str, Callable[..., Number]] = {
    "arith.divui": operator.floordiv,
    "arith.remui": operator.mod,
    "arith.ceildivui": _rounded_up,
    "arith.minui": min,
    "arith.maxui": max,
    "arith.shrui": operator.rshift,
    "arith.extui": _same,
    "arith.index_castui": _same,
    "arith.uitofp": _same,
    "util.range.min": lambda *values: min(values),
    "util.range.max": lambda *values: max(values),
}
# In the order of the predicates of `arith.cmpi`. The last four compare without sign.
_ORDERINGS = (operator.lt, operator.le, operator.gt, operator.ge)
_PREDICATES = (operator.eq, operator.ne, *_ORDERINGS, *_ORDERINGS)
_FIRST_UNSIGNED_PREDICATE = 6
_FLOATS: dict[str, Any] = {"f16": np.float16, "f32": np.float32, "f64": np.float64}


def number_in(attribute: Any) -> Number | None:
    if isinstance(attribute, ir.BoolAttr):
        return -1 if attribute.value else 0
    if isinstance(attribute, ir.IntegerAttr | ir.FloatAttr):
        return _in_type(attribute.value, attribute.type)
    return None


def evaluate(op: Any, operands: Sequence[Number]) -> Number | None:
    """None for an op that it does not know, and for a result that is undefined."""
    is_unsigned = op.name in _UNSIGNED
    function = _SIGNED.get(op.name) or _UNSIGNED.get(op.name)
    if op.name == "arith.cmpi":
        predicate = op.attributes["predicate"].value
        is_unsigned = predicate >= _FIRST_UNSIGNED_PREDICATE
        function = _PREDICATES[predicate]
    if function is None:
        return None
    if is_unsigned:
        operands = [each % (1 << _bits_of(op.operands[0].type)) for each in operands]
    try:
        return _in_type(function(*operands), op.results[0].type)
    except (ArithmeticError, ValueError):
        return None


def _in_type(value: Number, type: Any) -> Number | None:
    """Integers are held with their sign, so a true `i1` is -1."""
    if isinstance(type, ir.IntegerType | ir.IndexType):
        half = 1 << (_bits_of(type) - 1)
        return (int(value) + half) % (2 * half) - half
    rounding = _FLOATS.get(str(type))
    return float(rounding(value)) if rounding else None


def _bits_of(type: Any) -> int:
    return int(type.width) if isinstance(type, ir.IntegerType) else _INDEX_BITS
