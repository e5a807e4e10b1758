"""The pooling that IREE lacks or gets wrong."""

import dataclasses
import math
from typing import Any

import numpy as np

from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.rules import Results, rule
from passbench.engine.frontends.onnx.rewrites.terms import Extent, Term, require
from passbench.engine.frontends.onnx.rewrites.values import is_used
from passbench.engine.frontends.onnx.rewrites.windows import MOST_TAPS, Window


@rule("MaxPool")
def plain_maximum(op: Builder, x: Term, *, storage_order: int = 0, **others: Any) -> Results:
    """IREE's MaxPool takes only floats, and no order for indices that are not asked for."""
    require(not any(map(is_used, op.node.outputs[1:])))
    require(storage_order or not x.is_float)
    return op.MaxPool(x if x.is_float else x.cast(np.float32), **others).cast(x.dtype)


@rule("GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool")
def global_pool(op: Builder, x: Term, *, p: int = 2) -> Results:
    """A global pool becomes a reduction, since IREE's own needs a static image of few axes."""
    axes = range(2, x.rank)
    if op.node.op_type == "GlobalLpPool":
        total = op.Pow(op.Abs(x), x.like(p)).reduce("Sum", axes, keep=True)
        return op.Pow(total, x.like(1 / p))
    require(x.rank > 4 or not all(isinstance(size, int) for size in x.shape[2:]))
    return x.reduce("Max" if op.node.op_type == "GlobalMaxPool" else "Mean", axes, keep=True)


@rule("AveragePool", "MaxPool")
def single_window(op: Builder, x: Term, *, kernel_shape: list[int], **others: Any) -> Results:
    """IREE fails on an axis with one window and items that it does not reach, so those go."""
    require(len(op.node.outputs) == 1 and not others.get("ceil_mode"))
    others.pop("count_include_pad", None)
    window = Window.of(x, kernel_shape, **others)
    before, after = window.static_padding
    trimmed = x
    for n, span in enumerate(window.spans):
        if op.result().shape[2 + n] == 1 and x.length(2 + n) + before[n] + after[n] > span:
            reach = span - before[n]
            after[n] = max(reach - x.length(2 + n), 0)
            trimmed = trimmed.slice(2 + n, 0, reach)
    require(trimmed is not x)
    pads = [*before, *after]
    return op.same(trimmed, pads=pads, auto_pad=None)


@rule("AveragePool")
def padded_average(
    op: Builder, x: Term, *, kernel_shape: list[int], count_include_pad: int = 0, **others: Any
) -> Results:
    """AveragePool that rounds its size up becomes explicit padding and a plain average."""
    require(others.get("ceil_mode"))
    window = Window.of(x, kernel_shape, **others)
    counted = x.like(1).expand([1, 1, *x.extents[2:]])
    if count_include_pad:
        counted = counted.pad(window.before, window.after, 1)
    none: list[Extent] = [0] * len(kernel_shape)
    rest = dataclasses.replace(window, before=none, after=none) if count_include_pad else window
    return _average(x, window) / _average(counted, rest)


@rule("AveragePool", "Conv", "MaxPool")
def explicit_padding(
    op: Builder, x: Term, *others: Term, auto_pad: str, **attributes: Any
) -> Results:
    """IREE takes a dynamic size for -1 when it works out `auto_pad`, so that becomes a Pad."""
    dynamic = not all(isinstance(size, int) for size in x.shape[2:])
    require(auto_pad.startswith("SAME") and dynamic and len(op.node.outputs) == 1)
    kernel = attributes.get("kernel_shape") or others[0].static_shape[2:]
    how = {name: attributes[name] for name in ("strides", "dilations") if name in attributes}
    window = Window.of(x, kernel, auto_pad=auto_pad, **how)
    if op.node.op_type == "AveragePool" and not attributes.get("count_include_pad"):
        return _average(x, window) / _average(x.like(1).expand([1, 1, *x.extents[2:]]), window)
    padded = window.padded(x, _lowest(x) if op.node.op_type == "MaxPool" else 0)
    return op.same(padded, *others, auto_pad=None, ceil_mode=None)


@rule("MaxPool")
def padded_maximum(
    op: Builder, x: Term, *, kernel_shape: list[int], storage_order: int = 0, **others: Any
) -> Results:
    """MaxPool that rounds its size up gets more padding, and rounds down.

    Where the two sides differ, IREE itself pads only static images of floats correctly.
    """
    require(len(op.node.outputs) == 1)
    window = Window.of(x, kernel_shape, **others)
    after = [a + b for a, b in zip(window.after, window.overhang, strict=True)]
    static = all(isinstance(size, int) for size in x.shape[2:])
    iree_can_pad = window.before == after or (static and x.is_float)
    require(others.get("ceil_mode") or not iree_can_pad)
    plain = {"ceil_mode": None, "auto_pad": None, "pads": None}
    # ONNX Runtime allows only padding that is shorter than the kernel.
    allowed = all(a in range(size) for a, size in zip(after, kernel_shape, strict=True))
    if iree_can_pad and allowed:
        return op.same(x, **plain | {"pads": [*window.before, *after]})
    return op.same(window.padded(x, _lowest(x)), **plain)


def _lowest(x: Term) -> float:
    return -math.inf if x.is_float else np.iinfo(x.dtype).min


@rule("LpPool")
def lp_pool(op: Builder, x: Term, *, kernel_shape: list[int], p: int = 2, **others: Any) -> Results:
    """LpPool becomes an average of powers."""
    wide = x.widened()
    mean = _average(op.Pow(op.Abs(wide), wide.like(p)), Window.of(x, kernel_shape, **others))
    return op.Pow(mean * math.prod(kernel_shape), wide.like(1 / p)).cast(x.dtype)


def _average(x: Term, window: Window) -> Term:
    dilations = window.dilations if max(window.dilations) > 1 else None
    return x.op.AveragePool(
        window.padded(x), kernel_shape=window.kernel, strides=window.strides, dilations=dilations
    )


@rule("MaxPool")
def max_pool_indices(
    op: Builder, x: Term, *, kernel_shape: list[int], storage_order: int = 0, **others: Any
) -> Results:
    """IREE counts MaxPool's indices within a channel, and ONNX within the whole tensor."""
    require(any(map(is_used, op.node.outputs[1:])) and math.prod(kernel_shape) <= MOST_TAPS)
    window, spatial = Window.of(x, kernel_shape, **others), list(range(2, x.rank))
    index = op.constant(0)
    for axis in [0, 1, *(reversed(spatial) if storage_order else spatial)]:
        index = index * x.extent(axis) + op.count(x.extent(axis)).along(axis, x.rank)
    values, places = (
        window.taps(window.padded(x, _lowest(x))),
        window.taps(window.padded(index, -1)),
    )
    best, at = values[0], places[0]
    for value, place in zip(values[1:], places[1:], strict=True):
        better = (value > best) | (at < 0)
        best, at = better.where(value, best), better.where(place, at)
    return best, at


@rule("MaxUnpool")
def max_unpool(
    op: Builder, x: Term, indices: Term, shape: Term | None = None, **attributes: Any
) -> Results:
    """MaxUnpool becomes a scatter into zeros."""
    window = Window.of(x, **attributes)
    spatial = [
        (x.extent(2 + n) - 1) * stride + size - window.before[n] - window.after[n]
        for n, (size, stride) in enumerate(zip(window.kernel, window.strides, strict=True))
    ]
    shape = shape or op.vector([*x.extents[:2], *spatial])
    zeros = op.Expand(x.like(0), shape).reshape([-1])
    return op.Reshape(op.ScatterElements(zeros, indices.reshape([-1]), x.reshape([-1])), shape)


@rule("MaxRoiPool")
def pool_regions(
    op: Builder, x: Term, rois: Term, *, pooled_shape: list[int], spatial_scale: float = 1.0
) -> Results:
    """MaxRoiPool becomes the maximum over each bin's rows, and then over its columns."""
    y = op.Gather(x, op.Gather(rois, 0, axis=1).cast(np.int64))
    scaled = rois.widened() * spatial_scale
    corners = op.Sign(scaled) * op.Floor(op.Abs(scaled) + 0.5)
    for axis, bins in enumerate(pooled_shape, 2):
        start, end = (op.Gather(corners, n - axis, axis=1).along(0, 5) for n in (4, 6))
        width = op.Max(end - start + 1, start.like(1)) / bins
        number = start.like(np.arange(bins)).along(axis, 5)
        at = op.count(x.extent(axis)).cast(start.dtype).along(axis + 1, 5) - start
        is_inside = (at >= op.Floor(width * number)) & (at < op.Ceil(width * (number + 1)))
        y = is_inside.where(y.unsqueeze(axis), -math.inf).reduce("Max", [axis + 1])
    return y.equals(-math.inf).where(0, y)
