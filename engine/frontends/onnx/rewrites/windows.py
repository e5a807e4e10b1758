"""The sliding window of a convolution or a pooling op."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from passbench.engine.frontends.onnx.rewrites.terms import END, Extent, Operand, Term, require
from passbench.engine.frontends.onnx.rewrites.values import Size

# The largest kernel to take apart, since each of its elements becomes a node.
MOST_TAPS = 128


@dataclass(frozen=True)
class Window:
    """`after` is the padding that the op asks for, and `overhang` what `ceil_mode` adds to it."""

    kernel: list[int]
    strides: list[int]
    dilations: list[int]
    before: list[Extent]
    after: list[Extent]
    overhang: list[int]

    @staticmethod
    def of(
        x: Term,
        kernel_shape: Sequence[int],
        *,
        strides: Sequence[int] = (),
        dilations: Sequence[int] = (),
        pads: Sequence[int] = (),
        auto_pad: str = "NOTSET",
        ceil_mode: int = 0,
        **unknown: Any,
    ) -> "Window":
        """`x` has its channels first."""
        require(not unknown)
        rank = len(kernel_shape)
        strides, dilations = strides or [1] * rank, dilations or [1] * rank
        pads = pads if pads and auto_pad == "NOTSET" else [0] * 2 * rank
        before, after, overhang = list[Extent](pads[:rank]), list[Extent](pads[rank:]), [0] * rank
        for axis, stride in enumerate(strides):
            span = (kernel_shape[axis] - 1) * dilations[axis] + 1
            if auto_pad.startswith("SAME"):
                total = _same_padding(x, 2 + axis, span, stride)
                before[axis] = total // 2 if auto_pad == "SAME_UPPER" else total - total // 2
                after[axis] = total - before[axis]
            elif ceil_mode and stride > 1:
                padding = (pads[axis], pads[rank + axis])
                overhang[axis] = _overhang(x.shape[2 + axis], span, stride, *padding)
        return Window(list(kernel_shape), list(strides), list(dilations), before, after, overhang)

    @staticmethod
    def of_conv(x: Term, weights: Term, **attributes: Any) -> "Window":
        """A convolution may leave its kernel's shape to its weights."""
        return Window.of(x, **{"kernel_shape": weights.static_shape[2:], **attributes})

    @property
    def spans(self) -> list[int]:
        """How far the dilated kernel reaches along each axis."""
        return [(size - 1) * gap + 1 for size, gap in zip(self.kernel, self.dilations, strict=True)]

    @property
    def static_padding(self) -> tuple[list[int], list[int]]:
        before = [size for size in self.before if isinstance(size, int)]
        after = [size for size in self.after if isinstance(size, int)]
        require(len(before) == len(after) == len(self.kernel))
        return before, after

    def padded(self, x: Term, fill: Operand = 0, channels_last: bool = False) -> Term:
        after = [a + b if b > 0 else a for a, b in zip(self.after, self.overhang, strict=True)]
        x = x.pad([*self.before, *[0] * channels_last], [*after, *[0] * channels_last], fill)
        for axis, size in enumerate(self.overhang, 2 - channels_last):
            x = x.slice(axis, 0, size) if size < 0 else x
        return x

    def taps(self, padded: Term, channels_last: bool = False) -> list[Term]:
        """For each element of the kernel, in order, what it sees at every position."""
        axes = [axis + 2 - channels_last for axis in range(len(self.kernel))]
        if self.kernel == self.strides == [1] * len(axes):
            return [padded]
        taps = []
        for at in itertools.product(*map(range, self.kernel)):
            rows = list(zip(at, self.kernel, self.dilations, strict=True))
            starts = [index * gap for index, _, gap in rows]
            ends = [(index + 1 - size) * gap or END for index, size, gap in rows]
            taps.append(padded.op.Slice(padded, starts, ends, axes, self.strides))
        return taps

    def gathered(self, padded: Term) -> Term:
        """For static channels-last, the windows as [batch, *positions, element, channel]."""
        batch, *sizes, channels = padded.static_shape
        pixels = np.arange(math.prod(sizes)).reshape(sizes)
        steps = tuple(slice(None, None, step) for step in (*self.strides, *self.dilations))
        at = np.lib.stride_tricks.sliding_window_view(pixels, self.spans)[steps]
        indices = padded.op.constant(at.reshape(*at.shape[: len(sizes)], -1), np.int32, "windows")
        return padded.op.Gather(padded.reshape([batch, -1, channels]), indices, axis=1)


def _overhang(size: Size, span: int, stride: int, before: int, after: int) -> int:
    """The padding to add so that rounding down gives as many windows as rounding up would.

    A window that would start in the padding at the end is left out.
    """
    most = min(stride - 1, span - 1 - after)
    if not isinstance(size, int):
        return most
    # IREE fails on an axis with one window and items that no window reaches.
    return most - (before + size + after + most - span) % stride


def _same_padding(x: Term, axis: int, span: int, stride: int) -> Extent:
    if stride == 1:
        return span - 1
    size = x.extent(axis)
    total = ((size + (stride - 1)) // stride - 1) * stride + span - size
    return x.op.Max(total, [0]) if isinstance(total, Term) else max(total, 0)
