"""Computes the functions of f32 whose formulas in IREE go wrong near 0 or far from it.

IREE's sinh, asinh and atanh give 0 for a small argument, and its inverse functions overflow with
the argument's square. On a CPU, its sine and cosine lose a digit for each that their argument has
before the point, and are infinite from about 1e16 on.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from iree.compiler import ir
from iree.compiler.dialects import arith

from passbench.engine.compiler.mlir.building import made
from passbench.engine.compiler.mlir.program import all_ops, as_mlir
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.passes.registry import CORRECT_MATH
from passbench.engine.pipeline.steps import Step

_PI = Fraction("3.14159265358979323846264338327950288419716939937510582097494459230781640628")
# A part has so few bits that its product with an f32 is exact in f64. All reach past f32's range.
_PART_BITS, _PARTS = 28, 6
# From here on, an f64 is a whole number.
_WHOLE = 2.0**52
# From here on, 1 is nothing beside a square, nor exp(-x) beside exp(x).
_LARGE, _LARGE_EXPONENT = 1e8, 20
# Below this, three terms of the sine's series are exact in f32.
_SMALL_ANGLE = 0.25
_NARROW = ("f16", "bf16")
_SINE_SERIES = [(-1) ** n / math.factorial(2 * n + 1) for n in range(7)]


class _Number:
    """A scalar of MLIR's, with Python's operators. Each makes its op at the insertion point."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def like(self, other: "_Number | float") -> Any:
        if isinstance(other, _Number):
            return other.value
        return arith.constant(self.value.type, float(other))

    def apply(self, op: str, *others: "_Number | float") -> "_Number":
        return _Number(made(op, self.value.type, self.value, *map(self.like, others)))

    def converted(self, type: Any) -> "_Number":
        if type == self.value.type:
            return self
        op = "arith.extf" if type.width > self.value.type.width else "arith.truncf"
        return _Number(made(op, type, self.value))

    def choose(self, limit: float, below: "_Number | float", otherwise: "_Number") -> "_Number":
        """By whether this number is below the limit. A NaN is not."""
        is_below = arith.cmpf(arith.CmpFPredicate.OLT, self.value, self.like(limit))
        return _Number(arith.select(is_below, otherwise.like(below), otherwise.value))

    def __abs__(self) -> "_Number":
        return self.apply("math.absf")

    def __add__(self, other: "_Number | float") -> "_Number":
        return self.apply("arith.addf", other)

    def __sub__(self, other: "_Number | float") -> "_Number":
        return self.apply("arith.subf", other)

    def __mul__(self, other: "_Number | float") -> "_Number":
        return self.apply("arith.mulf", other)

    def __truediv__(self, other: "_Number | float") -> "_Number":
        return self.apply("arith.divf", other)


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    mlir = as_mlir(program)
    has_f64 = CORRECT_MATH.settings(step)["circular"]
    formulas = _HYPERBOLIC | (_CIRCULAR if has_f64 else {"math.sin": _sin_near_zero})
    for op in all_ops(mlir.module):
        if formula := _formula_for(op, formulas):
            mlir.for_change()
            with op.context, op.location, ir.InsertionPoint(op):
                x = _Number(op.operands[0]).converted(ir.F32Type.get())
                y = formula(x).converted(op.result.type)
            op.result.replace_all_uses_with(y.value)
            op.erase()
    return program


def _formula_for(op: Any, formulas: "_Formulas") -> Callable[[_Number], _Number] | None:
    if op.name == "math.asin" and str(op.result.type) in _NARROW:
        # In its own type, IREE's gives 0 for a small argument.
        return lambda x: x.apply("math.asin")
    is_known = op.name in formulas and str(op.result.type) in ("f32", *_NARROW)
    return formulas[op.name] if is_known else None


def _sinh(x: _Number) -> _Number:
    size = abs(x)
    grown = size.apply("math.expm1")
    near = (grown + grown / (grown + 1)) * 0.5
    return size.choose(_LARGE_EXPONENT, near, _half_of_exp(size)).apply("math.copysign", x)


def _cosh(x: _Number) -> _Number:
    half = _half_of_exp(abs(x))
    return half + _Number(half.like(0.25)) / half


def _half_of_exp(x: _Number) -> _Number:
    """It is finite a little longer than exp(x) is."""
    root = (x * 0.5).apply("math.exp")
    return root * 0.5 * root


def _asinh(x: _Number) -> _Number:
    size = abs(x)
    square = size * size
    near = (size + square / ((square + 1).apply("math.sqrt") + 1)).apply("math.log1p")
    return size.choose(_LARGE, near, _log_of_twice(size)).apply("math.copysign", x)


def _acosh(x: _Number) -> _Number:
    excess = x - 1
    near = (excess + (excess * (x + 1)).apply("math.sqrt")).apply("math.log1p")
    return x.choose(1, math.nan, x.choose(_LARGE, near, _log_of_twice(x)))


def _log_of_twice(x: _Number) -> _Number:
    return x.apply("math.log") + math.log(2)


def _atanh(x: _Number) -> _Number:
    size = abs(x)
    ratio = size * 2 / (_Number(size.like(1)) - size)
    return (ratio.apply("math.log1p") * 0.5).apply("math.copysign", x)


def _sin(x: _Number) -> _Number:
    return _sine_of_turns(_turns(x)) * _Number(x.like(1)).apply("math.copysign", x)


def _sin_near_zero(x: _Number) -> _Number:
    """A shader's sine has only an absolute precision, which leaves a small one no digits."""
    square = x * x
    series = x * (square * (square * _SINE_SERIES[2] + _SINE_SERIES[1]) + 1)
    return abs(x).choose(_SMALL_ANGLE, series, x.apply("math.sin"))


def _cos(x: _Number) -> _Number:
    return _sine_of_turns(_turns(x) + 0.25)


def _tan(x: _Number) -> _Number:
    return _sin(x) / _cos(x)


def _turns(x: _Number) -> _Number:
    """The size of an angle in f64, as turns, with whole ones left out."""
    size = abs(x).converted(ir.F64Type.get())
    first, *others = (_past_whole(size * part) for part in _parts_of(1 / (2 * _PI)))
    return sum(others, first)


def _parts_of(number: Fraction) -> list[float]:
    parts = []
    for place in range(1, _PARTS + 1):
        unit = Fraction(1, 2 ** (_PART_BITS * place))
        parts.append(float(number // unit * unit))
        number %= unit
    return parts


def _past_whole(x: _Number) -> _Number:
    """From -1/2 to 1/2. The op that rounds would be a call of a library on some CPUs."""
    size = abs(x)
    whole = size.choose(_WHOLE, size + _WHOLE - _WHOLE, size)
    return x - whole.apply("math.copysign", x)


def _sine_of_turns(turns: _Number) -> _Number:
    turn = _past_whole(turns)
    # The sine is symmetric about a quarter turn.
    mirrored = _Number(turn.like(0.5)).apply("math.copysign", turn) - turn
    angle = (abs(turn).choose(0.25, turn, mirrored) * (2 * math.pi)).converted(ir.F32Type.get())
    square = angle * angle
    total = _Number(angle.like(_SINE_SERIES[-1]))
    for coefficient in reversed(_SINE_SERIES[:-1]):
        total = total * square + coefficient
    return total * angle


_Formulas = dict[str, Callable[[_Number], _Number]]
_HYPERBOLIC: _Formulas = {
    "math.sinh": _sinh,
    "math.cosh": _cosh,
    "math.asinh": _asinh,
    "math.acosh": _acosh,
    "math.atanh": _atanh,
}
_CIRCULAR: _Formulas = {"math.sin": _sin, "math.cos": _cos, "math.tan": _tan}
