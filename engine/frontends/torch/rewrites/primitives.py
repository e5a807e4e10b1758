"""PyTorch's decompositions may end in its `prims`, which IREE lacks. These replace them."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch

aten = torch.ops.aten

_SAME_NAME = """
    abs acos acosh add asin asinh atan atan2 atanh bitwise_and bitwise_not bitwise_or bitwise_xor
    ceil cos cosh erf erfc exp exp2 expm1 floor fmod isfinite log log10 log1p log2 maximum minimum
    mul neg pow reciprocal remainder round rsqrt sign signbit sin sinh sqrt sub tan tanh trunc
    eq ge gt le lt ne where fmax fmin hypot lgamma digamma nextafter real imag
    gcd igamma igammac
"""
_FFTS = ("c2c", "c2r", "r2c")


@functools.cache
def primitives_in_aten() -> dict[Any, Callable[..., Any]]:
    """A table of decompositions, by operator."""
    fft_c2c, fft_c2r, fft_r2c = (getattr(aten, f"_fft_{kind}") for kind in _FFTS)
    functions: dict[str, Callable[..., Any]] = {
        **{name: _on_tensors(getattr(torch, name)) for name in _SAME_NAME.split()},
        "div": _divide,
        "shift_left": _on_tensors(aten.bitwise_left_shift.Tensor),
        "shift_right_arithmetic": _on_tensors(aten.bitwise_right_shift.Tensor),
        "broadcast_in_dim": _broadcast_in_dim,
        "cat": torch.cat,
        "clone": lambda x, memory_format=None: x.clone(),
        "collapse_view": lambda x, start, end: x.flatten(start, end),
        "conj": aten.conj_physical,
        "conj_physical": aten.conj_physical,
        "fft_c2c": lambda z, dim, forward: fft_c2c(z, dim, 0, forward),
        "fft_c2r": lambda z, dim, last_dim_size: fft_c2r(z, dim, 0, last_dim_size),
        "fft_r2c": lambda x, dim, onesided: fft_r2c(x, dim, 0, onesided),
        "iota": _iota,
        "reshape": torch.reshape,
        "rev": torch.flip,
        "scalar_tensor": lambda value, dtype=None, device=None: torch.full((), value, dtype=dtype),
        "split_dim": lambda x, axis, outer: x.unflatten(axis, (outer, x.shape[axis] // outer)),
        "squeeze": _squeeze,
        "transpose": torch.permute,
        "view_of": lambda x: x.clone(),
        "amax": _reduction(torch.amax),
        "amin": _reduction(torch.amin),
        "sum": _reduction(torch.sum),
        "prod": _reduction(_product),
        "var": lambda x, axes, correction=1, output_dtype=None: x.var(axes, correction=correction),
    }
    return {getattr(torch.ops.prims, name).default: each for name, each in functions.items()}


def _on_tensors(function: Callable[..., Any]) -> Callable[..., Any]:
    """A primitive takes a number for any operand."""

    def call(*operands: Any) -> Any:
        like = next(x for x in reversed(operands) if isinstance(x, torch.Tensor))
        return function(*(_as_tensor(x, like) for x in operands))

    return call


def _as_tensor(value: Any, like: Any) -> Any:
    return value if isinstance(value, torch.Tensor) else like.new_full((), value)


def _divide(a: Any, b: Any) -> Any:
    def divide(a: Any, b: Any) -> Any:
        exact = a.is_floating_point() or a.is_complex()
        return torch.div(a, b, rounding_mode=None if exact else "trunc")

    return _on_tensors(divide)(a, b)


def _broadcast_in_dim(x: Any, shape: Sequence[Any], axes: Sequence[int]) -> Any:
    for axis in range(len(shape)):
        x = x if axis in axes else x.unsqueeze(axis)
    return x.expand(shape)


def _squeeze(x: Any, axes: Sequence[int]) -> Any:
    for axis in sorted(axes, reverse=True):
        x = x.squeeze(axis)
    return x


def _iota(length: Any, *, start: Any, step: Any, dtype: Any, **placement: Any) -> Any:
    return (torch.arange(length) * step + start).to(dtype)


def _reduction(function: Callable[..., Any]) -> Callable[..., Any]:
    def reduce(x: Any, axes: Sequence[int], output_dtype: Any = None) -> Any:
        return function(x, list(axes)).to(output_dtype or x.dtype) if axes else x.clone()

    return reduce


def _product(x: Any, axes: list[int]) -> Any:
    for axis in sorted(axes, reverse=True):
        x = x.prod(axis)
    return x
