"""Divisions that round, remainders and common divisors."""

from typing import Any

from passbench.engine.frontends.torch.rewrites.calls import Call, TorchTensor
from passbench.engine.frontends.torch.rewrites.elementwise import sign_bit
from passbench.engine.frontends.torch.rewrites.loops import repeated_while
from passbench.engine.frontends.torch.rewrites.rules import Value, rewrites, torch
from passbench.engine.frontends.torch.rewrites.small_integers import unfolded


def _in_one_type(a: Value, b: Any) -> tuple[Value, Value]:
    dtype = torch.result_type(a, b)
    if not isinstance(b, torch.Tensor):
        b = torch.full((), b, dtype=dtype)
    return a.to(dtype), b.to(dtype)


def _float_remainder(a: Value, b: Value) -> Value:
    """With the sign of `a`. It is exact, which IREE's own formula for `fmod` is not."""
    size = torch.remainder(a.abs(), b.abs())
    return torch.where(sign_bit(a), -size, size)


def _floor_of_floats(a: Value, b: Value) -> Value:
    """The rounded quotient may be whole where the true one is a little less."""
    rest = _float_remainder(a, b)
    quotient = ((a - rest) / b).round()
    floor = torch.where((rest != 0) & ((rest < 0) != (b < 0)), quotient - 1, quotient)
    return torch.where(b == 0, a / b, floor)


def _rounds_quotient(call: Call) -> bool:
    a, _, *mode = call.arguments
    is_plain = mode == [None] or (mode == ["trunc"] and call.tensors[-1].is_float)
    return isinstance(a, TorchTensor) and not is_plain


@rewrites("div.Tensor_mode div.Scalar_mode floor_divide", _rounds_quotient)
def divide_exactly(a: Value, b: Any, rounding_mode: str = "floor") -> Value:
    """Round a quotient by its remainder. IREE rounds it down in floats, even that of integers."""
    a, b = _in_one_type(a, b)
    if a.is_floating_point():
        dtype = torch.promote_types(a.dtype, torch.float32)
        return _floor_of_floats(a.to(dtype), b.to(dtype))
    # IREE would divide negative constants as if they had no sign.
    quotient = torch.div(unfolded(a), b, rounding_mode="trunc")
    if rounding_mode == "trunc":
        return quotient
    rest = a - quotient * b
    return torch.where((rest != 0) & ((rest < 0) != (b < 0)), quotient - 1, quotient)


@rewrites("fmod.Scalar remainder.Scalar", takes_operator=True)
def remainder_by_tensor(operator: Any, x: Value, divisor: Any) -> Value:
    """Divide by a tensor. By a number, IREE lacks fmod, and folds negative remainders wrongly."""
    return operator.overloadpacket.Tensor(*_in_one_type(x, divisor))


@rewrites("fmod.Tensor")
def truncated_remainder(a: Value, b: Value) -> Value:
    """Take the remainder of the magnitudes. IREE's formula rounds the quotient."""
    a, b = _in_one_type(a, b)
    if a.is_floating_point():
        return _float_remainder(a, b)
    return a - divide_exactly(a, b, "trunc") * b


@rewrites("gcd")
def greatest_common_divisor(a: Value, b: Value) -> Value:
    """Apply Euclid's algorithm until every remainder is 0."""
    dtype = torch.promote_types(torch.result_type(a, b), torch.int32)

    def divide(step: Value, a: Value, b: Value) -> list[Value]:
        return [torch.where(b == 0, a, b), a % torch.where(b == 0, 1, b)]

    start = torch.broadcast_tensors(a.to(dtype).abs(), b.to(dtype).abs())
    return repeated_while(lambda step, a, b: b != 0, divide, *start)[0]
