"""`as_strided` at dynamic sizes, which torch-mlir's importer refuses.

Only an export still knows a tensor's strides, so this cannot wait for the rewrites.
"""

import math
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import statically_known_true, sym_eq


def strided_by_index(x: Any, sizes: list[Any], strides: list[Any], offset: Any = None) -> Any:
    """A decomposition, for a tensor that has no gaps. GroupNorm's own gives such a call."""
    if all(isinstance(each, int) for each in (*x.shape, *sizes, *strides, offset or 0)):
        return NotImplemented
    in_memory = x.permute(x.dim_order())
    if not in_memory.is_contiguous() or not statically_known_true(x.storage_offset() == 0):
        return NotImplemented
    plain = [math.prod(sizes[axis + 1 :]) for axis in range(len(sizes))]
    if statically_known_true(
        sym_eq([*strides, offset or 0, x.numel()], [*plain, 0, math.prod(sizes)])
    ):
        return in_memory.reshape(sizes)
    places = torch.zeros((), dtype=torch.long) + (offset or 0)
    for size, stride in zip(sizes, strides, strict=True):
        places = places[..., None] + torch.arange(size) * stride
    # PyTorch lets a view read beyond `x`, in memory that a compiled model does not have.
    last = (offset or 0) + sum((n - 1) * stride for n, stride in zip(sizes, strides, strict=True))
    return in_memory.flatten()[places] if last < x.numel() else NotImplemented
