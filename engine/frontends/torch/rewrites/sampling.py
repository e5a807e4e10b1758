"""Sampling a volume at the points of a grid."""

import itertools
from typing import Any

from passbench.engine.frontends.torch.rewrites.rules import Value, rewrites, torch

_NEAREST = 1
_ZEROS, _BORDER, _REFLECTION = 0, 1, 2


def _position(coordinate: Value, size: Any, padding: int, corners: bool) -> Value:
    """In pixels, for a coordinate from -1 to 1."""
    low, span = (0.0, size - 1) if corners else (-0.5, size)
    offset = (coordinate + 1) / 2 * span
    if padding == _REFLECTION:
        offset = span - (offset % torch.sym_max(2 * span, 1) - span).abs()
    return offset + low if padding == _ZEROS else (offset + low).clamp(min=0).clamp(max=size - 1)


def _neighbours(position: Value, size: Any, mode: int) -> list[tuple[Value, Value]]:
    """The pixels that count along one axis, each with its weight."""
    below = position.floor()
    if mode == _NEAREST:
        weighted = [(position.round(), torch.ones_like(position))]
    else:
        weighted = [(below, below + 1 - position), (below + 1, position - below)]
    return [
        (at.long().clamp(min=0).clamp(max=size - 1), torch.where((at >= 0) & (at < size), share, 0))
        for at, share in weighted
    ]


@rewrites("grid_sampler_3d")
def sample_volume(x: Value, grid: Value, mode: int, padding: int, corners: bool) -> Value:
    """Gather the neighbours of each point, and add them up by their weights."""
    axes = [
        _neighbours(_position(grid[..., 2 - axis], size, padding, corners), size, mode)
        for axis, size in enumerate(x.shape[2:])
    ]
    batch, voxels, total = torch.arange(x.shape[0])[:, None, None, None], x.movedim(1, -1), 0
    for corner in itertools.product(*axes):
        places, shares = zip(*corner, strict=True)
        total = total + voxels[batch, *places] * (shares[0] * shares[1] * shares[2])[..., None]
    return torch.movedim(total, -1, 1)
