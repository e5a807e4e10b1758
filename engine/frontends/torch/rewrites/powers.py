"""Powers. IREE computes exp(y * log(x)), which holds only for a positive base of floats."""

import math
from typing import Any

from passbench.engine.formulas.real_numbers import signed_power
from passbench.engine.frontends.torch.rewrites.arrays import as_tensor, xp
from passbench.engine.frontends.torch.rewrites.calls import Call, Number, TorchTensor
from passbench.engine.frontends.torch.rewrites.rules import Value, rewrites, torch

_POWERS = "pow.Tensor_Tensor pow.Tensor_Scalar pow.Scalar"


def _gives_integers(call: Call) -> bool:
    return not call.is_complex and not call.tensors[-1].is_float


@rewrites(_POWERS, _gives_integers)
def integer_power(base: Any, exponent: Any) -> Value:
    """Multiply the squares that the exponent's bits select. The product wraps, as in PyTorch."""
    dtype = torch.result_type(base, exponent)
    wide = torch.int64 if dtype == torch.int64 else torch.int32
    base = as_tensor(base, wide)
    if isinstance(exponent, int):
        return whole_power(base, exponent, torch.mul, torch.ones_like(base))
    exponent = as_tensor(exponent, wide)
    power = torch.ones_like(base)
    square = base
    # An odd number's powers repeat within this many bits, and an even one's have reached 0.
    for bit in range(torch.iinfo(dtype).bits - 1):
        power = torch.where(exponent & (1 << bit) != 0, power * square, power)
        square = square * square
    # The inverse of any other base is cut off to 0.
    return torch.where((exponent < 0) & (base != 1) & (base != -1), 0, power)


def whole_power(base: Any, exponent: int, multiply: Any, one: Any) -> Any:
    """For an exponent that is not negative."""
    if exponent <= 1:
        return base if exponent else one
    even = whole_power(multiply(base, base), exponent // 2, multiply, one)
    return multiply(even, base) if exponent % 2 else even


def _may_be_wrong(call: Call) -> bool:
    """IREE is right for floats to a whole number or a square root, and for a positive number."""
    base, exponent = call.arguments
    if call.is_complex or not call.tensors[-1].is_float:
        return False
    if not isinstance(base, TorchTensor | Number):
        return not 0 < base < math.inf or base == 1
    if not isinstance(exponent, TorchTensor | Number):
        return not call.operands[0].is_float or (exponent % 1 != 0 and abs(exponent) != 0.5)
    return True


@rewrites(_POWERS, _may_be_wrong)
def power_of_any_sign(base: Any, exponent: Any) -> Value:
    """Raise the base's magnitude to the power, and choose the sign and the special cases."""
    dtype = torch.promote_types(torch.result_type(base, exponent), torch.float32)
    x = as_tensor(base, dtype)
    if isinstance(exponent, int | float) and (exponent % 1 == 0 or abs(exponent) == 0.5):
        return x**exponent
    y = as_tensor(exponent, dtype)
    return signed_power(xp, x, y, (y * x.abs().log()).exp())
