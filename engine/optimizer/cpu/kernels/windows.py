"""The kernel that slides a window over a channels-last image, each channel for itself."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from passbench.engine.optimizer.cpu.kernels.vectors import (
    VectorKernel,
    block_for,
    channel_vectors,
    rows_for,
)
from passbench.engine.optimizer.emit.code import (
    Buffer,
    Code,
    Index,
    Value,
    ceil_div,
    minimum_of,
)
from passbench.engine.optimizer.emit.epilogue import Place, apply_epilogue
from passbench.engine.optimizer.emit.images import Reduction
from passbench.engine.optimizer.emit.kernel import Grid, Tiles, assumed
from passbench.engine.optimizer.emit.kinds import OnWindows
from passbench.engine.optimizer.emit.types import Vector

_LEAST_ELEMENTS = 1 << 12
# A float holds a sum of this many products of bytes exactly.
_MOST_TAPS_IN_FLOATS = 1000


@dataclass(frozen=True, kw_only=True)
class WindowKernel(OnWindows, VectorKernel):
    """It computes a strip of pixels of one line at a time.

    Any weights are [taps, channels]. Bytes give sums of 32 bits, by way of floats, which multiply
    faster.
    """

    def default_tiles(self) -> Tiles:
        height, width, channels = map(assumed, self.result[1:])
        rows = rows_for(width, min(self.registers // 4, width))
        return {"block": (block_for(height, width * channels, _LEAST_ELEMENTS),), "rows": (rows,)}

    def grid(self, tiles: Tiles) -> Grid:
        return ceil_div(self.result[1], *tiles["block"]), self.result[0], 1

    def write(
        self, code: Code, inputs: Sequence[Buffer], output: Buffer, at: Grid, tiles: Tiles
    ) -> None:
        (block,) = tiles["block"]
        (strip,) = tiles["rows"]
        _, height, width, channels = self.result
        image = inputs[0]
        window = self.window
        reach = (strip - 1) * window.strides[1] + (window.size[1] - 1) * window.dilations[1]
        sums = Buffer.on_stack(code, strip * self.lanes, self._element_of_sums(image))
        for y in code.block(at[0], block, height):
            for x in code.loop(0, width, strip):
                top = y * window.strides[0] - self.border.top
                left = x * window.strides[1] - self.border.left
                fits = left.below(image.shape[2]) & (left + reach).below(image.shape[2])
                for channel in channel_vectors(code, channels, self.lanes):
                    for inside in code.branch(fits):
                        values = self._strip(inputs, (at[1], top, left, channel), strip, inside)
                        for number, value in enumerate(values):
                            sums.store(number * self.lanes, value)
                    for n in code.loop(0, minimum_of(width - x, strip)):
                        to = ((at[1] * height + y) * width + x + n) * channels + channel
                        value = sums.load(n * self.lanes, self.lanes)
                        if value.element == "f32" and image.memory.element != "f32":
                            value = value.convert("arith.fptosi", "i32")
                        place = Place(to, channel, channels)
                        output.store(to, apply_epilogue(self.epilogue, value, inputs, place))

    def _element_of_sums(self, image: Buffer) -> str:
        if self.reduction is Reduction.MAXIMUM:
            return image.memory.element
        is_exact = math.prod(self.window.size) <= _MOST_TAPS_IN_FLOATS
        return "f32" if image.memory.element == "f32" or is_exact else "i32"

    def _strip(
        self,
        inputs: Sequence[Buffer],
        corner: tuple[Index, Value, Value, Index],
        strip: int,
        inside: bool,
    ) -> list[Value]:
        """Unless it is known to be `inside`, each column is looked at. Each line always is."""
        batch, top, left, channel = corner
        image = inputs[0]
        _, height, width, channels = image.shape
        code = image.memory.code
        window = self.window
        element = self._element_of_sums(image)

        def add_line(line: Value, sums: list[Value]) -> list[Value]:
            y = top + line * window.dilations[0]
            is_real = y.below(height)
            start = (batch * height + is_real.select(y, 0)) * width

            @functools.cache
            def pixel(offset: int) -> Value:
                x = left + offset
                real = is_real if inside else is_real & x.below(width)
                column = x if inside else real.select(x, 0)
                loaded = image.load((start + column) * channels + channel, self.lanes)
                return _widened(real.select(loaded, self.border.fill), element)

            for tap in range(window.size[1]):
                combine = self._combiner(inputs, line * window.size[1] + tap, channel)
                first = tap * window.dilations[1]
                pixels = (pixel(first + n * window.strides[1]) for n in range(strip))
                sums = [combine(total, each) for total, each in zip(sums, pixels, strict=True)]
            return sums

        start = code.constant(self.start, Vector(element, self.lanes))
        return code.fold(window.size[0], [start] * strip, add_line)

    def _combiner(
        self, inputs: Sequence[Buffer], tap: Index, channel: Index
    ) -> Callable[[Value, Value], Value]:
        if self.reduction is Reduction.MAXIMUM:
            return Value.maximum
        if self.reduction is Reduction.SUM:
            return operator.add
        weights = inputs[1].load(tap * self.result[3] + channel, self.lanes)
        weights = _widened(weights, self._element_of_sums(inputs[0]))
        if weights.element == "f32":
            return lambda total, pixel: pixel.fma(weights, total)
        return lambda total, pixel: total + pixel * weights


def _widened(value: Value, element: str) -> Value:
    if value.element == element:
        return value
    return value.convert("arith.sitofp" if element == "f32" else "arith.extsi", element)
