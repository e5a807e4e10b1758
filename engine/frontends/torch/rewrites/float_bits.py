"""Ops on the bits of floats."""

import math

from passbench.engine.frontends.torch.rewrites.rules import Value, rewrites, torch


def _bits_of(x: Value) -> Value:
    return x.view(getattr(torch, f"int{torch.finfo(x.dtype).bits}"))


@rewrites("nextafter")
def next_float(x: Value, towards: Value) -> Value:
    """Add 1 to a float's bits, or take 1 from them."""
    dtype = torch.result_type(x, towards)
    x, towards = x.to(dtype), towards.to(dtype)
    bits = _bits_of(x)
    moved = torch.where((towards > x) == (x > 0), bits + 1, bits - 1)
    smallest = (_bits_of(towards) & torch.iinfo(bits.dtype).min) + 1
    following = torch.where(x == 0, smallest, moved).view(dtype)
    is_undefined = (x != x) | (towards != towards)
    return torch.where(is_undefined, math.nan, torch.where(x == towards, towards, following))


@rewrites("frexp")
def split_float(x: Value) -> Value:
    """Read the exponent from a float's bits. A subnormal one counts as 0, as in IREE's kernels."""
    x = x.to(torch.promote_types(x.dtype, torch.float32))
    unit, largest_field = (1 << 52, 2047) if x.dtype == torch.float64 else (1 << 23, 255)
    bits = _bits_of(x)
    field = (bits & largest_field * unit) // unit
    is_normal = (field > 0) & (field < largest_field)
    exponent = field - (largest_field // 2 - 1)
    mantissa = (bits - exponent * unit).view(x.dtype)
    return torch.where(is_normal, mantissa, x), torch.where(is_normal, exponent, 0)
