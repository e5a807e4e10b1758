"""Kernels that slide a window over a channels-last image, each channel for itself."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence

from passbench.engine.microkernels.code import (
    Buffer,
    Code,
    Index,
    Value,
    ceil_div,
    minimum_of,
    static,
)
from passbench.engine.microkernels.epilogue import apply_epilogue
from passbench.engine.microkernels.kernel import Grid, Kernel, Tiles, shape_name

_WORKGROUP_ELEMENTS = 1 << 14


def channel_vectors(code: Code, count: Index, lanes: int) -> Iterator[Index]:
    """The start of each vector of channels. The last overlaps where they do not come out even."""
    for channel in code.loop(0, count, lanes):
        yield minimum_of(channel, count - lanes) if static(count) % lanes else channel


def window_readers(
    image: Buffer,
    batch: Index,
    corner: tuple[Value, Value],
    offsets: Sequence[Sequence[int]],
    fill: float,
    lanes: int,
) -> Iterator[Callable[[Index], list[Value]]]:
    """Yields what loads a window's pixels at a channel: once for the inside, once for the border.

    `corner` is the window's first row and column, and may lie in the padding.
    """
    _, height, width, channels = image.shape
    sizes = (static(height), static(width))
    fits = (c.below(max(n - o[-1], 0)) for c, n, o in zip(corner, sizes, offsets, strict=True))

    def read(inside: bool, channel: Index) -> list[Value]:
        pixels = []
        for down, across in itertools.product(*offsets):
            y, x = corner[0] + down, corner[1] + across
            start = ((batch * height + y) * width + x) * channels
            if inside:
                pixels.append(image.load(start + channel, lanes))
            else:
                real = y.below(height) & x.below(width)
                pixel = image.load(real.select(start, 0) + channel, lanes)
                pixels.append(real.select(pixel, fill))
        return pixels

    for inside in image.memory.code.branch(next(fits) & next(fits)):
        yield functools.partial(read, inside)


class Depthwise(Kernel):
    """The weights are [taps, channels]."""

    _NAME, _FILL = "depthwise", 0.0

    def title(self) -> str:
        return f"{self._NAME}_{shape_name((*self.result, *self.attributes['window']))}"

    def work(self) -> list[Index]:
        return [2, *self.result, *self.attributes["window"]]

    def default_tiles(self) -> Tiles:
        return {
            "block": (math.ceil(_WORKGROUP_ELEMENTS / math.prod(map(static, self.result[2:]))),)
        }

    def grid(self, tiles: Tiles) -> Grid:
        return ceil_div(self.result[1], *tiles["block"]), self.result[0], 1

    def write(
        self, code: Code, inputs: Sequence[Buffer], output: Buffer, at: Grid, tiles: Tiles
    ) -> None:
        (block,), (_, height, width, channels) = tiles["block"], self.result
        strides, pads, dilations = (
            self.attributes[key] for key in ("strides", "pads", "dilations")
        )
        offsets = [
            range(0, n * d, d) for n, d in zip(self.attributes["window"], dilations, strict=True)
        ]
        for y in code.block(at[0], block, height):
            for x in code.loop(0, width):
                corner = (y * strides[0] - pads[0], x * strides[1] - pads[1])
                start = ((at[1] * height + y) * width + x) * channels
                for read in window_readers(
                    inputs[0], at[1], corner, offsets, self._FILL, self.lanes
                ):
                    for channel in channel_vectors(code, channels, self.lanes):
                        value = self._combine(read(channel), inputs, channel)
                        value = apply_epilogue(
                            self.epilogue, value, inputs, start + channel, channel
                        )
                        output.store(start + channel, value)

    def _combine(self, pixels: list[Value], inputs: Sequence[Buffer], channel: Index) -> Value:
        total = pixels[0].like(0)
        for tap, pixel in enumerate(pixels):
            total = pixel.fma(inputs[1].load(tap * self.result[3] + channel, self.lanes), total)
        return total


class MaxPool(Depthwise):
    _NAME, _FILL = "max_pool", -math.inf

    def work(self) -> list[Index]:
        return super().work()[1:]

    def _combine(self, pixels: list[Value], inputs: Sequence[Buffer], channel: Index) -> Value:
        return functools.reduce(Value.maximum, pixels)
