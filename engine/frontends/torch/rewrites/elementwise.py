"""Ops on single elements that IREE lacks or gets wrong."""

import math
from ctypes import c_float
from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.mlir.building import attributes_of, made
from passbench.engine.formulas import real_numbers
from passbench.engine.frontends.torch.rewrites.arrays import xp
from passbench.engine.frontends.torch.rewrites.building import (
    constant_float,
    constant_int,
    constant_none,
    converted,
    replace_op,
)
from passbench.engine.frontends.torch.rewrites.calls import Call, Number
from passbench.engine.frontends.torch.rewrites.rules import Value, edits, is_real, rewrites, torch

_COMPARISONS = "eq.Scalar ne.Scalar lt.Scalar le.Scalar gt.Scalar ge.Scalar"


@rewrites("fmax fmin", takes_operator=True)
def extreme_of_numbers(operator: Any, a: Value, b: Value) -> Value:
    """Compare, and pass over a NaN. IREE's own does not broadcast."""
    wins = a > b if "fmax" in str(operator) else a < b
    return torch.where(wins | (b != b), a, b)


@rewrites("log10", is_real)
def decimal_log(x: Value) -> Value:
    """Scale the natural logarithm, since IREE's library has no log10."""
    return x.log() / math.log(10)


@rewrites("rrelu_with_noise_functional", lambda call: not call.arguments[4])
def fixed_slope(x: Value, noise: Value, low: float, high: float, *options: Any) -> Value:
    """Use the mean slope, as RReLU does outside training. IREE's own has none."""
    return torch.where(x > 0, x, x * ((low + high) / 2)), noise.clone()


@rewrites("signbit")
def sign_bit(x: Value) -> Value:
    """Compare with zero. The sign of a zero shows in its reciprocal."""
    return real_numbers.sign_bit(x) if x.is_floating_point() else x < 0


@rewrites("sign.default sgn.default", lambda call: call.arguments[0].is_float)
def sign_by_comparing(x: Value) -> Value:
    """Compare with a float. IREE compares with an integer, and folds constants wrongly."""
    return (x > 0.0).to(x.dtype) - (x < 0.0).to(x.dtype)


@rewrites("trunc.default fix.default", lambda call: call.arguments[0].is_float)
def round_towards_zero(x: Value) -> Value:
    """Round up or down. IREE's own takes the sign, which it folds wrongly for a constant."""
    return torch.where(x < 0.0, x.ceil(), x.floor())


@rewrites("frac.default", lambda call: call.arguments[0].is_float)
def fraction(x: Value) -> Value:
    """Subtract the whole part."""
    return x - round_towards_zero(x)


@rewrites("isfinite", is_real)
def is_finite(x: Value) -> Value:
    """Compare the magnitude with infinity."""
    return x.abs() < math.inf if x.is_floating_point() else torch.ones_like(x, dtype=torch.bool)


@rewrites("atan2")
def angle_on_the_axis(y: Value, x: Value) -> Value:
    """Choose the angle of a point on the x axis. IREE's own gives NaN at the origin."""
    angle = torch.atan2(y, x)
    return real_numbers.mended_atan2(xp, y.to(angle.dtype), x.to(angle.dtype), angle)


@rewrites("hypot")
def hypotenuse(a: Value, b: Value) -> Value:
    """Divide by the longer side first, so that no square overflows."""
    dtype = torch.promote_types(torch.result_type(a, b), torch.float32)
    return real_numbers.hypot(xp, a.to(dtype), b.to(dtype))


def _compares_floats_with_integer(call: Call) -> bool:
    return call.arguments[0].is_float and isinstance(call.arguments[1], int)


@edits(_COMPARISONS, _compares_floats_with_integer)
def compare_with_float(op: Any, call: Call) -> None:
    """Compare floats with a float. With an integer, IREE folds constants wrongly."""
    op.operands[1] = constant_float(call.arguments[1])


def _compares_with_inexact_number(call: Call) -> bool:
    x, number = call.arguments
    return (
        x.dtype == "f32" and isinstance(number, float) and abs(c_float(number).value - number) > 0
    )


@edits(_COMPARISONS, _compares_with_inexact_number)
def round_before_comparing(op: Any, call: Call) -> None:
    """Round the number to the nearest f32, as PyTorch does. IREE would cut it off."""
    op.operands[1] = constant_float(c_float(call.arguments[1]).value)


def _compares_unlike_integers(call: Call) -> bool:
    x, number = call.arguments
    is_integer = not (x.is_float or x.is_complex or isinstance(number, Number))
    return is_integer and (x.dtype == "i1" or isinstance(number, float))


@rewrites(_COMPARISONS, _compares_unlike_integers, takes_operator=True)
def convert_before_comparing(operator: Any, x: Value, number: Any) -> Value:
    """Convert to the number's type. Between two types, IREE folds constants wrongly."""
    if isinstance(number, float):
        return operator(x.float(), number)
    return operator(x.long(), int(number))


def _clamps_integers_to_floats(call: Call) -> bool:
    return not call.arguments[0].is_float and call.tensors[-1].is_float


@edits("clamp clamp_min clamp_max", _clamps_integers_to_floats)
def convert_before_clamping(op: Any, call: Call) -> None:
    """Convert integers to the type of their bounds, which IREE leaves out."""
    op.operands[0] = converted(op.operands[0], call.tensors[-1].dtype)


@rewrites("__lshift__.Tensor __rshift__.Tensor", takes_operator=True)
def shift_by_tensor(operator: Any, x: Value, counts: Value) -> Value:
    """Use the operator's other name, by which IREE knows it."""
    shift = torch.bitwise_left_shift if "lshift" in str(operator) else torch.bitwise_right_shift
    return shift(x, counts)


@edits("neg", lambda call: not (call.is_complex or call.arguments[0].is_float))
def negate_integers(op: Any, call: Call) -> None:
    """Multiply by -1. IREE negates integers in f32, which rounds the large ones."""
    replace_op(op, made("torch.aten.mul.Scalar", op.result.type, op.operands[0], constant_int(-1)))


@rewrites("dequantize.self")
def dequantize_plain(x: Value) -> Value:
    """Convert a tensor that is not quantized to f32, as PyTorch does."""
    return x.to(torch.float32, copy=True)


def _stretches_both_choices(call: Call) -> bool:
    _, a, b = call.arguments
    return bool(a == b and a.shape != call.tensors[-1].shape and not call.is_complex)


@edits("where.self", _stretches_both_choices)
def stretch_only_choice(op: Any, call: Call) -> Any:
    """Broadcast a choice between equals. IREE folds that into its operand, whatever the shape."""
    condition, a, b = op.operands
    if not _are_equal(a, b):
        return NotImplemented
    mask = converted(condition, call.tensors[-1].dtype)
    ones = made("torch.aten.ones_like", mask.type, mask, *(constant_none() for _ in range(5)))
    replace_op(op, made("torch.aten.mul.Tensor", op.result.type, a, ones))
    return None


def _are_equal(a: Any, b: Any) -> bool:
    """Whether the same ops compute the two values from the same operands."""
    if a == b or not all(isinstance(each, ir.OpResult) for each in (a, b)):
        return bool(a == b)
    first, second = (
        (x.owner.name, attributes_of(x.owner), x.result_number, x.type) for x in (a, b)
    )
    return first == second and all(map(_are_equal, a.owner.operands, b.owner.operands))
