"""Ops on single elements that IREE lacks or gets wrong."""

import math
from ctypes import c_float
from typing import Any

from passbench.engine.frontends.torch.rewrites.building import constant_float, converted
from passbench.engine.frontends.torch.rewrites.calls import Call, Number, Tensor
from passbench.engine.frontends.torch.rewrites.rules import Value, edits, is_real, rewrites, torch

_SMALLEST_F32 = 2.0**-149
_ROUNDED_DIVISIONS = "div.Tensor_mode div.Scalar_mode floor_divide"
_COMPARISONS = "eq.Scalar ne.Scalar lt.Scalar le.Scalar gt.Scalar ge.Scalar"


def _is_f32(call: Call) -> bool:
    """float32."""
    return all(tensor.dtype == "f32" for tensor in call.tensors if tensor.is_float)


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


@rewrites("nextafter", _is_f32)
def next_float(x: Value, towards: Value) -> Value:
    """Add 1 to a float's bits, or take 1 from them."""
    x, towards = x.float(), towards.float()
    step = torch.where((towards > x) == (x > 0), 1, -1).int()
    moved = (x.view(torch.int32) + step).view(torch.float32)
    moved = torch.where(x == 0, towards.sign() * _SMALLEST_F32, moved)
    return torch.where(
        (x != x) | (towards != towards), math.nan, torch.where(x == towards, x, moved)
    )


@rewrites("frexp", _is_f32)
def split_float(x: Value) -> Value:
    """Read the exponent from a float's bits. A subnormal one counts as 0, as in IREE's kernels."""
    bits = x.view(torch.int32)
    field = (bits & 0x7F800000) // (1 << 23)
    is_normal = (field > 0) & (field < 255)
    mantissa = (bits + (126 - field) * (1 << 23)).view(torch.float32)
    return torch.where(is_normal, mantissa, x), torch.where(is_normal, field - 126, 0)


@rewrites("signbit")
def sign_bit(x: Value) -> Value:
    """Compare with zero. The sign of a zero shows in its reciprocal."""
    return (x < 0) | (x.reciprocal() < 0) if x.is_floating_point() else x < 0


@rewrites("isfinite", is_real)
def is_finite(x: Value) -> Value:
    """Compare the magnitude with infinity."""
    return x.abs() < math.inf if x.is_floating_point() else torch.ones_like(x, dtype=torch.bool)


@rewrites("atan2")
def angle_on_the_axis(y: Value, x: Value) -> Value:
    """Choose the angle of a point on the x axis. IREE's own gives NaN at the origin."""
    on_axis = torch.where(sign_bit(x), math.pi, 0.0) * torch.where(sign_bit(y), -1.0, 1.0)
    return torch.where((y == 0) & (x == x), on_axis, torch.atan2(y, x))


@rewrites("hypot")
def hypotenuse(a: Value, b: Value) -> Value:
    """Divide by the longer side first, so that no square overflows."""
    longer, shorter = torch.maximum(a.abs(), b.abs()), torch.minimum(a.abs(), b.abs())
    length = torch.where(longer == 0, 0, longer * (1 + (shorter / longer) ** 2).sqrt())
    return torch.where((a.abs() == math.inf) | (b.abs() == math.inf), math.inf, length)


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


def _gives_signed_integers(call: Call) -> bool:
    return isinstance(call.arguments[0], Tensor) and call.tensors[-1].dtype.startswith("si")


@rewrites(_ROUNDED_DIVISIONS, _gives_signed_integers, takes_operator=True)
def divide_unfolded(operator: Any, a: Value, b: Value, **keywords: Any) -> Value:
    """Negate twice, which keeps IREE from dividing negative constants as if they had no sign."""
    return operator(a.neg().neg(), b, **keywords)


@rewrites("fmod.Scalar remainder.Scalar", takes_operator=True)
def remainder_by_tensor(operator: Any, x: Value, divisor: Any) -> Value:
    """Divide by a tensor. By a number, IREE lacks fmod, and folds negative remainders wrongly."""
    divisors = torch.full((), divisor, dtype=torch.result_type(x, divisor))
    return operator.overloadpacket.Tensor(x, divisors)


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
