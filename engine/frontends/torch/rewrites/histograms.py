"""Counts of values in bins."""

import math
from typing import Any

from passbench.engine.frontends.torch.rewrites.rules import Value, rewrites, torch
from passbench.engine.frontends.torch.rewrites.sizes import is_known, part_of


def _widened(x: Value) -> Value:
    return x.to(torch.promote_types(x.dtype, torch.float32))


def _own_range(x: Value) -> tuple[Value, Value]:
    """It is widened if all values are the same. Without any, it is from 0 to 1."""
    if is_known(x.numel() == 0):
        return x.new_zeros(()), x.new_ones(())
    margin = (x.amin() == x.amax()) * 0.5
    return x.amin() - margin, x.amax() + margin


def _summed(weights: Value, slots: Value, count: Any) -> Value:
    return weights.new_zeros((count,)).index_put((slots,), weights, True)


@rewrites("histc")
def count_in_equal_bins(x: Value, bins: int = 100, low: Any = 0, high: Any = 0) -> Value:
    """Work out each value's bin, and add ones there."""
    x = _widened(x.flatten())
    if low == high:
        low, high = _own_range(x)
    inside = (x >= low) & (x <= high)
    slots = torch.where(inside, (x - low) * bins / (high - low), 0).long().clamp(max=bins - 1)
    return _summed(inside.to(x.dtype), slots, bins)


@rewrites("bincount")
def count_integers(x: Value, weights: Value = None, least_length: Any = 0) -> Value:
    """Add the weights at their integers, in a tensor that is long enough for the largest."""
    slots = x.long().clamp(min=0)
    length = torch.cat([slots + 1, slots.new_full((1,), least_length)]).amax().item()
    if weights is None:
        return _summed(torch.ones_like(slots), slots, length)
    return _summed(weights if weights.dtype == torch.float32 else weights.double(), slots, length)


def _equal_edges(x: Value, bins: int, limits: list[float] | None) -> Value:
    if limits is None:
        low, high = _own_range(_widened(x))
    else:
        margin = 0.5 if limits[0] == limits[1] else 0.0
        low, high = limits[0] - margin, limits[1] + margin
    places = torch.arange(bins + 1).to(_widened(x).dtype)
    step = (high - low) / bins
    edges = torch.where(
        places < (bins + 1) // 2, low + places * step, high - (bins - places) * step
    )
    return edges.to(x.dtype)


def _counted(columns: list[Value], edges: list[Value], weights: Value, density: bool) -> Value:
    """Each of the `columns` has one coordinate of every point."""
    weights = _widened(torch.ones_like(columns[0]) if weights is None else weights.flatten())
    shape = [each.shape[0] - 1 for each in edges]
    slots: Value = 0
    volumes: Value = weights.new_ones(())
    for x, limits, bins in zip(columns, edges, shape, strict=True):
        starts, ends = (_widened(part_of(limits, 0, first, bins)) for first in (0, 1))
        is_inside = (x >= limits.amin()) & (x <= limits.amax())
        weights = torch.where(is_inside, weights, 0)
        slots = slots * bins + ((x[:, None] >= starts).sum(1) - 1).clamp(min=0)
        volumes = volumes[..., None] * (ends - starts)
    counts = _summed(weights, slots, math.prod(shape)).reshape(shape)
    return counts / counts.sum() / volumes if density else counts


@rewrites("histogram")
def histogram(
    x: Value, bins: Any = 100, *, range: Any = None, weight: Value = None, density: bool = False
) -> Value:
    """Count the edges below each value, and add its weight there."""
    edges = bins.clone() if isinstance(bins, torch.Tensor) else _equal_edges(x, bins, range)
    return _counted([x.flatten()], [edges], weight, density), edges


def _coordinates(points: Value) -> list[Value]:
    return [each.flatten() for each in points.unbind(-1)]


@rewrites("_histogramdd_bin_edges")
def edges_of_bins(
    points: Value, bins: list[int], *, range: Any = None, **options: Any
) -> list[Value]:
    """Divide the range of each coordinate evenly."""
    return [
        _equal_edges(x, bins[axis], range and range[2 * axis : 2 * axis + 2])
        for axis, x in enumerate(_coordinates(points))
    ]


@rewrites("_histogramdd_from_bin_cts _histogramdd_from_bin_tensors")
def histogram_of_points(
    points: Value,
    bins: list[Any],
    *,
    range: Any = None,
    weight: Value = None,
    density: bool = False,
) -> Value:
    """Count the edges below each coordinate, and add the point's weight there."""
    edges = bins if isinstance(bins[0], torch.Tensor) else edges_of_bins(points, bins, range=range)
    return _counted(_coordinates(points), edges, weight, density)
