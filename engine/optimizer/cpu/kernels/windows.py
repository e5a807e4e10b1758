"""Kernels that slide a window over a channels-last image, each channel for itself."""

import functools
import itertools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from passbench.engine.optimizer.cpu.kernels.kernel import (
    Grid,
    Kernel,
    Tiles,
    assumed,
    block_for,
    shape_name,
)
from passbench.engine.optimizer.emit.code import (
    Buffer,
    Code,
    Index,
    Value,
    ceil_div,
    minimum_of,
    static,
    vector_of,
)
from passbench.engine.optimizer.emit.epilogue import apply_epilogue

_LEAST_ELEMENTS = 1 << 12
# A float holds a sum of this many products of bytes exactly.
_MOST_TAPS_IN_FLOATS = 1000


@dataclass(frozen=True)
class Source:
    """Some of an operand's channels. A kernel's input is its sources, side by side."""

    operand: int
    first: int
    count: Index


def sources_of(kernel: Kernel) -> list[Source]:
    whole = [(0, 0, kernel.operands[0][-1])]
    return [Source(*each) for each in kernel.attributes.get("sources", whole)]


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
    """The weights are [taps, channels]. It computes a strip of pixels of one line at a time.

    A pixel outside the image counts as `fill`. Bytes give sums of 32 bits, by way of floats, which
    multiply faster.
    """

    _NAME, _START = "depthwise", 0.0

    def title(self) -> str:
        return f"{self._NAME}_{shape_name((*self.result, *self.attributes['window']))}"

    def work(self) -> list[Index]:
        return [2, *self.result, *self.attributes["window"]]

    def default_tiles(self) -> Tiles:
        height, width, channels = map(assumed, self.result[1:])
        most = min(self.registers // 4, width)
        rows = min(range(most, 0, -1), key=lambda rows: math.ceil(width / rows) * (rows + 1))
        return {"block": (block_for(height, width * channels, _LEAST_ELEMENTS),), "rows": (rows,)}

    def grid(self, tiles: Tiles) -> Grid:
        return ceil_div(self.result[1], *tiles["block"]), self.result[0], 1

    def write(
        self, code: Code, inputs: Sequence[Buffer], output: Buffer, at: Grid, tiles: Tiles
    ) -> None:
        (block,), (strip,), (_, height, width, channels) = (
            tiles["block"],
            tiles["rows"],
            self.result,
        )
        window, strides, pads, dilations = (
            self.attributes[key] for key in ("window", "strides", "pads", "dilations")
        )
        reach = (strip - 1) * strides[1] + (window[1] - 1) * dilations[1]
        sums = Buffer.on_stack(code, strip * self.lanes, self._element_of_sums(inputs[0]))
        for y in code.block(at[0], block, height):
            for x in code.loop(0, width, strip):
                top, left = y * strides[0] - pads[0], x * strides[1] - pads[1]
                fits = left.below(inputs[0].shape[2]) & (left + reach).below(inputs[0].shape[2])
                for channel in channel_vectors(code, channels, self.lanes):
                    for inside in code.branch(fits):
                        values = self._strip(inputs, (at[1], top, left, channel), strip, inside)
                        for number, value in enumerate(values):
                            sums.store(number * self.lanes, value)
                    for n in code.loop(0, minimum_of(width - x, strip)):
                        to = ((at[1] * height + y) * width + x + n) * channels + channel
                        value = sums.load(n * self.lanes, self.lanes)
                        if value.element == "f32" and inputs[0].memory.element != "f32":
                            value = value.convert("arith.fptosi", "i32")
                        output.store(
                            to,
                            apply_epilogue(self.epilogue, value, inputs, (to, channel, channels)),
                        )

    def _element_of_sums(self, image: Buffer) -> str:
        is_exact = math.prod(self.attributes["window"]) <= _MOST_TAPS_IN_FLOATS
        return "f32" if image.memory.element == "f32" or is_exact else "i32"

    def _strip(
        self,
        inputs: Sequence[Buffer],
        corner: tuple[Index, Value, Value, Index],
        strip: int,
        inside: bool,
    ) -> list[Value]:
        """Unless it is known to be `inside`, each column is looked at. Each line always is."""
        image, (batch, top, left, channel), lanes = inputs[0], corner, self.lanes
        (_, height, width, channels), code = image.shape, image.memory.code
        window, strides, dilations = (
            self.attributes[k] for k in ("window", "strides", "dilations")
        )
        fill, element = self.attributes.get("fill", self._START), self._element_of_sums(image)

        def add_line(line: Value, sums: list[Value]) -> list[Value]:
            y = top + line * dilations[0]
            is_real = y.below(height)
            start = (batch * height + is_real.select(y, 0)) * width

            @functools.cache
            def pixel(offset: int) -> Value:
                x = left + offset
                real = is_real if inside else is_real & x.below(width)
                column = x if inside else real.select(x, 0)
                value: Value = real.select(
                    image.load((start + column) * channels + channel, lanes), fill
                )
                return _widened(value, element)

            for tap in range(window[1]):
                combine = self._combiner(inputs, line * window[1] + tap, channel)
                pixels = (pixel(n * strides[1] + tap * dilations[1]) for n in range(strip))
                sums = [combine(total, each) for total, each in zip(sums, pixels, strict=True)]
            return sums

        start = code.constant(self.attributes.get("start", self._START), vector_of(element, lanes))
        return code.fold(window[0], [start] * strip, add_line)

    def _combiner(
        self, inputs: Sequence[Buffer], tap: Index, channel: Index
    ) -> Callable[[Value, Value], Value]:
        weights = inputs[1].load(tap * self.result[3] + channel, self.lanes)
        weights = _widened(weights, self._element_of_sums(inputs[0]))
        if weights.element == "f32":
            return lambda total, pixel: pixel.fma(weights, total)
        return lambda total, pixel: total + pixel * weights


def _widened(value: Value, element: str) -> Value:
    if value.element == element:
        return value
    return value.convert("arith.sitofp" if element == "f32" else "arith.extsi", element)


class SumPool(Depthwise):
    _NAME = "sum_pool"

    def work(self) -> list[Index]:
        return super().work()[1:]

    def _combiner(
        self, inputs: Sequence[Buffer], tap: Index, channel: Index
    ) -> Callable[[Value, Value], Value]:
        return operator.add


class MaxPool(SumPool):
    _NAME, _START = "max_pool", -math.inf

    def _element_of_sums(self, image: Buffer) -> str:
        return image.memory.element

    def _combiner(
        self, inputs: Sequence[Buffer], tap: Index, channel: Index
    ) -> Callable[[Value, Value], Value]:
        return Value.maximum
