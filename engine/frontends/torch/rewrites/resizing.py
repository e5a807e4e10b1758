"""Resizing with antialiasing, and padding that cuts."""

from collections.abc import Callable
from typing import Any

from passbench.engine.frontends.torch.rewrites.calls import Call
from passbench.engine.frontends.torch.rewrites.rules import Value, aten, rewrites, torch


def _triangle(distance: Value) -> Value:
    return (1 - distance).clamp(min=0)


def _cubic(distance: Value) -> Value:
    """Keys' kernel, with the coefficient that PyTorch takes for antialiasing."""
    near = (1.5 * distance - 2.5) * distance * distance + 1
    far = -0.5 * (((distance - 5) * distance + 8) * distance - 4)
    return torch.where(distance < 1, near, torch.where(distance < 2, far, 0))


def _weights(
    kernel: Callable[[Value], Value], size: Any, count: Any, corners: bool, factor: float | None
) -> Value:
    """What each of `size` pixels gives to each of `count`. They do not add up to 1."""
    old, new = torch.full((), size).float(), torch.full((), count).float()
    if corners:
        step = torch.where(new > 1, (old - 1) / (new - 1), 0)
    else:
        step = torch.full((), 1 / factor) if factor else old / new
    offsets = torch.arange(size)[:, None] + 0.5 - (torch.arange(count) + 0.5) * step
    return kernel(offsets.abs() / step.clamp(min=1))


@rewrites(
    "_upsample_bilinear2d_aa.default _upsample_bicubic2d_aa.default",
    lambda call: call.arguments[0].is_float,
    takes_operator=True,
)
def resize_with_antialiasing(
    operator: Any, x: Value, counts: list[Any], corners: bool, *factors: float | None
) -> Value:
    """Multiply by a matrix of weights along each axis."""
    kernel = _cubic if "bicubic" in str(operator) else _triangle
    for count, factor in zip(counts, factors, strict=True):
        weights = _weights(kernel, x.shape[-2], count, corners, factor)
        wide = torch.promote_types(x.dtype, weights.dtype)
        x = (x.mT.to(wide) @ weights.to(wide) / weights.sum(0)).to(x.dtype)
    return x


def _cuts(call: Call) -> bool:
    return any(not isinstance(margin, int) or margin < 0 for margin in call.arguments[1])


@rewrites("constant_pad_nd", _cuts)
def cut_then_pad(x: Value, margins: list[Any], value: Any = 0) -> Value:
    """Slice off a margin that is negative, which IREE cannot pad by."""
    padded = aten.constant_pad_nd(x, [torch.sym_max(each, 0) for each in margins], value)
    for back, (before, after) in enumerate(zip(margins[::2], margins[1::2], strict=True), 1):
        start, size = torch.sym_max(-before, 0), x.shape[-back] + before + after
        if isinstance(start, int) and isinstance(size, int):
            padded = padded.narrow(-back, start, size)
        else:
            padded = padded.index_select(-back, torch.arange(size) + start)
    return padded
