"""Ops that read an image at computed points."""

import itertools
import math
from typing import Any

import numpy as np

from passbench.engine.frontends.onnx.conventions import MICROSOFT
from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.decompose.resize import cubic_weight
from passbench.engine.frontends.onnx.rewrites.rules import Results, rule
from passbench.engine.frontends.onnx.rewrites.terms import Term, product
from passbench.engine.frontends.onnx.rewrites.windows import Window

# Along one axis: the index of each neighbour of a point, and its weight.
_Neighbours = list[tuple[Term, Term]]


@rule("GridSample", f"{MICROSOFT}.GridSample")
def grid_sample(
    op: Builder,
    x: Term,
    grid: Term,
    *,
    align_corners: int = 0,
    mode: str = "linear",
    padding_mode: str = "zeros",
) -> Results:
    """GridSample becomes gathers of each point's neighbours, and their weights."""
    wide, axes = x.widened(), []
    points = grid.cast(wide.dtype).reshape(
        [x.extent(0), 1, product(grid.extents[1:-1]), x.rank - 2]
    )
    for axis in range(2, x.rank):
        size = op.term(x.extent(axis)).cast(wide.dtype)
        unit = (op.Gather(points, x.rank - 1 - axis, axis=3) + 1) / 2
        at = unit * (size - 1) if align_corners else unit * size - 0.5

        def inside(at: Term, size: Term = size) -> Term:
            if padding_mode == "reflection":
                low, span = (0.0, op.Max(size - 1, size.like(1))) if align_corners else (-0.5, size)
                folded = op.Abs(at - low)
                at = span - op.Abs(folded - op.Floor(folded / (span * 2)) * span * 2 - span) + low
            return at if padding_mode == "zeros" else at.clip(0, size - 1)

        if mode == "nearest":
            axes.append([(op.Round(inside(at)), at.like(1))])
        elif mode.endswith("linear"):
            axes.append(_linear(inside(at)))
        else:
            near = [op.Floor(at) + offset for offset in (-1, 0, 1, 2)]
            axes.append([(inside(each), cubic_weight(op.Abs(each - at), -0.75)) for each in near])
    y = op.Sum(*_weighted(wide, axes))
    return y.reshape([*x.extents[:2], *grid.extents[1:-1]]).cast(x.dtype)


@rule("RoiAlign")
def roi_align(
    op: Builder,
    x: Term,
    rois: Term,
    images: Term,
    *,
    coordinate_transformation_mode: str = "half_pixel",
    mode: str = "avg",
    output_height: int = 1,
    output_width: int = 1,
    sampling_ratio: int = 0,
    spatial_scale: float = 1.0,
) -> Results:
    """RoiAlign becomes gathers of the points in each bin, and their mean or maximum."""
    centred = coordinate_transformation_mode == "half_pixel"
    corners, count = rois.widened() * spatial_scale - 0.5 * centred, rois.extent(0)
    # The result is computed as [roi, row, point in the row, column, point in the column, channel].
    axes, used = [], op.constant(True, bool)
    for axis, bins in ((2, output_height), (3, output_width)):
        start, end = (op.Gather(corners, n - axis, axis=1).along(0, 6) for n in (3, 5))
        width = (end - start if centred else op.Max(end - start, start.like(1))) / bins
        points = start.like(sampling_ratio) if sampling_ratio > 0 else op.Ceil(width)
        most = (
            sampling_ratio
            if sampling_ratio > 0
            else points.reshape([-1]).reduce("Max", [0], True).cast("i8")
        )
        point = op.count(most).cast(start.dtype).along(2 * axis - 2, 6)
        at = start + width * (
            (point + 0.5) / points + op.count(bins).cast(start.dtype).along(2 * axis - 3, 6)
        )
        size = op.term(x.extent(axis)).cast(start.dtype)
        near = ((at >= -1) & (at <= size)).cast(start.dtype)
        pairs = _linear(at.clip(0, size - 1))
        axes.append(
            [(op.Min(index, size - 1).cast("i8"), weight * near) for index, weight in pairs]
        )
        used = used & (point < points)
    pixels = x.widened().move_axis(1, -1).reshape([-1, x.extent(1)])
    images = op.refused_from(x.extent(0), images)
    parts = [
        op.Gather(
            pixels, ((images.along(0, 6) * x.extent(2) + row) * x.extent(3) + column).squeeze(5)
        )
        * (row_weight * column_weight)
        for (row, row_weight), (column, column_weight) in itertools.product(*axes)
    ]
    if mode == "max":
        y = used.where(op.Max(*parts), -math.inf).reduce("Max", [2, 4])
    else:
        counted = used.cast(pixels.dtype).expand([count, 1, 1, 1, 1, 1]).reduce("Sum", [2, 4])
        y = used.where(op.Sum(*parts), 0).reduce("Sum", [2, 4]) / op.Max(counted, pixels.like(1))
    return y.move_axis(-1, 1).cast(x.dtype)


@rule("DeformConv")
def deform_conv(
    op: Builder,
    x: Term,
    weights: Term,
    offsets: Term,
    bias: Term | None = None,
    mask: Term | None = None,
    *,
    group: int = 1,
    offset_group: int = 1,
    **others: Any,
) -> Results:
    """DeformConv becomes gathers of its displaced windows, and a matrix product."""
    window = Window.of_conv(x, weights, **others)
    rank = len(window.kernel)
    taps = math.prod(window.kernel)
    batch, _, *positions = offsets.extents
    places = product(positions)
    shifts = offsets.widened().reshape([batch * offset_group, 1, taps, rank, *positions])
    in_kernel = np.indices(window.kernel).reshape(rank, taps, *[1] * rank)
    axes = []
    for n, before in enumerate(window.before):
        in_image = op.count(positions[n]).along(n, rank) * window.strides[n] - before
        regular = (in_image + in_kernel[n] * window.dilations[n]).cast(shifts.dtype)
        at = op.Gather(shifts, n, axis=3) + regular
        axes.append(_linear(at.reshape([batch * offset_group, 1, places * taps])))
    channels = weights.length(1) * group
    images = x.widened().reshape([batch * offset_group, channels // offset_group, *x.extents[2:]])
    columns = op.Sum(*_weighted(images, axes)).cast(x.dtype)
    if mask:
        columns = columns * mask.reshape([batch * offset_group, 1, places * taps])
    columns = columns.reshape([batch, group, weights.length(1) * taps, places])
    y = weights.reshape([group, weights.length(0) // group, -1]) @ columns
    y = y.reshape([batch, weights.length(0), *positions])
    return y + bias.along(1, x.rank) if bias else y


def _linear(at: Term) -> _Neighbours:
    below = at.op.Floor(at)
    return [(below, 1 - (at - below)), (below + 1, at - below)]


def _weighted(x: Term, axes: list[_Neighbours]) -> list[Term]:
    """For points in [batch, 1, point], each neighbour's share. One outside the image gives 0."""
    op, shares = x.op, []
    flat = x.reshape([*x.extents[:2], product(x.extents[2:])])
    for corner in itertools.product(*axes):
        index, weight, inside = op.constant(0), x.like(1), op.constant(True, bool)
        for axis, (at, part) in enumerate(corner, 2):
            within = at.clip(0, op.term(x.extent(axis)).cast(x.dtype) - 1)
            inside, weight = inside & within.equals(at), weight * part
            index = index * x.extent(axis) + within.cast(np.int64)
        index = inside.where(index, 0).expand([*x.extents[:2], 1])
        shares.append(inside.where(op.GatherElements(flat, index, axis=2) * weight, 0))
    return shares
