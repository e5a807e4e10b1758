"""Ops that spread each element over a window."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.rules import Results, rule
from passbench.engine.frontends.onnx.rewrites.terms import END, Term
from passbench.engine.frontends.onnx.rewrites.windows import Window


@rule("ConvTranspose")
def conv_transpose(
    op: Builder,
    x: Term,
    weights: Term,
    bias: Term | None = None,
    *,
    group: int = 1,
    auto_pad: str = "NOTSET",
    output_padding: Sequence[int] = (),
    output_shape: Sequence[int] = (),
    **others: Any,
) -> Results:
    """ConvTranspose becomes a Conv with one output channel for each phase of its stride."""
    window = Window.of_conv(x, weights, **others)
    rank, features = len(window.kernel), weights.length(1) * group
    kernels = _phase_kernels(weights, window, group)
    reach = [size - 1 for size in kernels.static_shape[2:]]
    y = op.Conv(x, kernels, group=group, pads=[*reach, *reach])
    batch, positions = x.extent(0), y.extents[2:]
    y = y.reshape([batch, features, *window.strides, *positions])
    y = y.transpose([0, 1, *(axis for n in range(rank) for axis in (2 + rank + n, 2 + n))])
    y = y.reshape(
        [batch, features, *(n * s for n, s in zip(positions, window.strides, strict=True))]
    )
    for n, (stride, span) in enumerate(zip(window.strides, window.spans, strict=True)):
        extra = output_padding[n] if output_padding else 0
        before, after = window.before[n], window.after[n]
        if output_shape or auto_pad.startswith("SAME"):
            total = extra + span - stride
            if output_shape:
                total += x.length(2 + n) * stride - output_shape[n - rank]
            before = max(total // 2 if auto_pad == "SAME_UPPER" else total - total // 2, 0)
            after = total - before
        assert isinstance(after, int)
        # The Conv has computed this many positions too many, or too few.
        excess = (reach[n] + 1) * stride - span - extra + after
        if excess < 0:
            y = y.pad([0] * (rank - n), [-excess, *[0] * (rank - n - 1)])
        y = y.slice(2 + n, before, -excess if excess > 0 else END) if before or excess > 0 else y
    return y + bias.along(1, x.rank) if bias else y


def _phase_kernels(weights: Term, window: Window, group: int) -> Term:
    """An output at `stride * position + phase` sees every `stride`th weight, in reverse."""
    op, (channels, features, *_), rank = weights.op, weights.static_shape, len(window.kernel)
    taps = []
    for n, (size, stride, gap) in enumerate(
        zip(window.kernel, window.strides, window.dilations, strict=True)
    ):
        count = math.ceil(window.spans[n] / stride)
        at = np.arange(stride)[:, None] + np.arange(count)[::-1] * stride
        # The index `size` picks the zero that is padded on.
        at = np.where((at % gap == 0) & (at // gap < size), at // gap, size).ravel()
        if size in at:
            weights = weights.pad([0] * (rank - n), [1, *[0] * (rank - n - 1)])
        weights = op.Gather(weights, at, axis=2 + n)
        taps.append(count)
    split = [size for pair in zip(window.strides, taps, strict=True) for size in pair]
    weights = weights.reshape([group, channels // group, features, *split])
    weights = weights.transpose([0, 2, *range(3, 3 + 2 * rank, 2), 1, *range(4, 3 + 2 * rank, 2)])
    return weights.reshape([-1, channels // group, *taps])


@rule("Col2Im")
def col2im(op: Builder, x: Term, image: Term, block: Term, **attributes: Any) -> Results:
    """Col2Im becomes a ConvTranspose whose kernel puts each row in its place."""
    window, size = Window.of(x, block.ints, **attributes), math.prod(block.ints)
    room = [
        length + window.before[n] + window.after[n] - window.spans[n]
        for n, length in enumerate(image.ints)
    ]
    positions = [each // stride + 1 for each, stride in zip(room, window.strides, strict=True)]
    left = [
        each % stride
        for each, stride in zip(room, window.strides, strict=True)
        if isinstance(each, int)
    ]
    places = x.like(np.eye(size).reshape(size, 1, *block.ints))
    y = op.ConvTranspose(
        x.reshape([-1, size, *positions]), places, output_padding=left, **attributes
    )
    return y.reshape([x.extent(0), x.length(1) // size, *image.ints])
