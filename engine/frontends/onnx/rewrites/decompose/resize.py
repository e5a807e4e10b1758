"""Resize, as a weighted sum of neighbours along one axis after another."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.rules import Results, rule
from passbench.engine.frontends.onnx.rewrites.terms import Declined, Term, require


@rule("Resize")
def resize(
    op: Builder,
    x: Term,
    roi: Term | None = None,
    scales: Term | None = None,
    sizes: Term | None = None,
    *,
    axes: Sequence[int] = (),
    keep_aspect_ratio_policy: str = "stretch",
    **attributes: Any,
) -> Results:
    """A Resize that IREE lacks, or would sample at other points, becomes Gathers and weights."""
    how = _Sampling(**attributes)
    require(
        axes or keep_aspect_ratio_policy != "stretch" or not how.suits_iree(x, op.result(), scales)
    )
    axes = axes or range(x.rank)
    lengths = op.vector([x.extent(axis) for axis in axes]).cast(np.float32)
    if sizes:
        scales = sizes.cast(np.float32) / lengths
        if keep_aspect_ratio_policy != "stretch":
            kind = "Min" if keep_aspect_ratio_policy == "not_larger" else "Max"
            scales = scales.reduce(kind, [0], keep=True).expand([len(axes)])
            sizes = op.Floor(scales * lengths + 0.5).cast(np.int64)
    if scales is None:
        raise Declined
    counts = sizes or op.Floor(scales * lengths).cast(np.int64)
    y = x
    if how.mode != "nearest":
        y = x.widened() if x.is_float else x.cast(np.float32)
    outside = []
    for index, axis in enumerate(axes):
        scale, length, count = (
            op.Gather(each, [index]).folded() for each in (scales, lengths, counts)
        )
        known = op.result().shape[axis]
        count = op.term(known) if isinstance(known, int) else count
        crop = (
            [op.Gather(roi, [n]).cast("f4") for n in (index, index + len(axes))]
            if how.crops and roi
            else []
        )
        kept = known is not None and known == x.shape[axis] and not scale.is_constant and axis < 2
        if not crop and (kept or (scale.is_constant and scale.array == 1)):
            continue
        at = how.coordinates(
            op.count(count).cast(np.float32), scale, length, count.cast("f4"), crop
        )
        y = how.sampled(y, axis % x.rank, at, scale)
        outside += [((at < 0) | (at > length - 1)).along(axis, x.rank)] if crop else []
    for each in outside:
        y = each.where(how.extrapolation_value, y)
    return y.cast(x.dtype)


@dataclass(frozen=True)
class _Sampling:
    mode: str = "nearest"
    coordinate_transformation_mode: str = "half_pixel"
    nearest_mode: str = "round_prefer_floor"
    cubic_coeff_a: float = -0.75
    antialias: int = 0
    exclude_outside: int = 0
    extrapolation_value: float = 0.0

    @property
    def crops(self) -> bool:
        return self.coordinate_transformation_mode == "tf_crop_and_resize"

    def suits_iree(self, x: Term, y: Term, scales: Term | None) -> bool:
        """IREE resizes images, in the common modes, where a scale is the ratio of the two sizes."""
        modes = ["half_pixel", "asymmetric"]
        if self.mode == "linear":
            modes.append("align_corners")
        plain = self.mode != "cubic" and not self.antialias and not self.exclude_outside
        whole = (
            scales is None
            or scales.shape == (0,)
            or (scales.is_constant and not (scales.array % 1).any())
        )
        image = x.rank == 4 and x.shape[:2] == y.shape[:2] and x.dtype == np.float32
        return plain and whole and image and self.coordinate_transformation_mode in modes

    def coordinates(
        self, at: Term, scale: Term, length: Term, count: Term, crop: list[Term]
    ) -> Term:
        """Where in the operand each element of the result lies."""
        mode, steps = self.coordinate_transformation_mode, at.op.Max(count - 1, at.like(1))
        centred = (at + 0.5) / scale - 0.5
        if mode == "asymmetric":
            return at / scale
        if mode == "align_corners":
            return at * (length - 1) / steps
        if mode == "pytorch_half_pixel":
            return (count > 1).where(centred, 0)
        if mode == "half_pixel_symmetric":
            return centred + length / 2 * (1 - count / (scale * length))
        if crop:
            share = (count > 1).where(at / steps, 0.5)
            return (crop[0] + share * (crop[1] - crop[0])) * (length - 1)
        require(mode == "half_pixel")
        return centred

    def sampled(self, x: Term, axis: int, at: Term, scale: Term) -> Term:
        op, last = x.op, x.op.term(x.extent(axis)) - 1
        if self.mode == "nearest":
            rounding = "Floor" if self.nearest_mode in ("floor", "round_prefer_ceil") else "Ceil"
            shift = {"round_prefer_ceil": 0.5, "round_prefer_floor": -0.5}.get(self.nearest_mode, 0)
            return op.Gather(
                x, op.make(rounding, at + shift).cast(np.int64).clip(0, last), axis=axis
            )
        # To smooth while it shrinks, the filter is stretched over more neighbours.
        stretch = min(float(scale.array[0]), 1.0) if self.antialias else 1.0
        reach = math.ceil((2 if self.mode == "cubic" else 1) / stretch)
        neighbours = op.Floor(at).unsqueeze(1) + np.arange(1 - reach, reach + 1)
        distance = op.Abs(neighbours - at.unsqueeze(1)) * stretch
        weights = (
            cubic_weight(distance, self.cubic_coeff_a)
            if self.mode == "cubic"
            else op.Relu(1 - distance)
        )
        indices = neighbours.cast(np.int64)
        if self.exclude_outside:
            weights = indices.clip(0, last).equals(indices).where(weights, 0)
        if self.exclude_outside or self.antialias:
            weights = weights / weights.reduce("Sum", [1], keep=True)
        weights = weights.cast(x.dtype).unsqueeze(*range(2, x.rank - axis + 1))
        return (op.Gather(x, indices.clip(0, last), axis=axis) * weights).reduce("Sum", [axis + 1])


def cubic_weight(d: Term, a: float) -> Term:
    near, far = (d * (a + 2) - (a + 3)) * d * d + 1, (((d - 5) * d + 8) * d - 4) * a
    return (d <= 1).where(near, (d < 2).where(far, 0))
