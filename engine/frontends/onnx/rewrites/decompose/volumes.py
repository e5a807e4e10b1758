"""Convolutions that IREE lacks."""

from typing import Any

from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.rules import Results, rule
from passbench.engine.frontends.onnx.rewrites.terms import END, Term, require
from passbench.engine.frontends.onnx.rewrites.windows import Window


@rule("Conv")
def grouped_volume_conv(
    op: Builder, x: Term, weights: Term, bias: Term | None = None, *, group: int, **others: Any
) -> Results:
    """A 3-D Conv with groups becomes a 2-D one, whose channels hold the slices of each window."""
    require(group > 1 and x.rank == 5)
    window = Window.of_conv(x, weights, **others)
    features, depth, taps, *kernel = weights.static_shape
    padded = window.padded(x)
    gap = window.dilations[0]
    slices = [
        padded.slice(2, tap * gap, (tap + 1 - taps) * gap or END, window.strides[0])
        for tap in range(taps)
    ]
    batch, _, places, *image = slices[0].extents
    stacked = op.stack(slices, 2).move_axis(3, 1)
    y = op.Conv(
        stacked.reshape([batch * places, group * depth * taps, *image]),
        weights.reshape([features, depth * taps, *kernel]),
        bias,
        group=group,
        strides=window.strides[1:],
        dilations=window.dilations[1:],
    )
    return y.reshape([batch, places, features, *y.extents[2:]]).move_axis(1, 2)
