"""The kernel that slides a window over a channels-last image, each channel for itself."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

from passbench.engine.optimizer.emit.code import Index, Value, ceil_div, product, static
from passbench.engine.optimizer.emit.images import Reduction
from passbench.engine.optimizer.emit.kernel import Tiles, typical
from passbench.engine.optimizer.emit.kinds import OnWindows
from passbench.engine.optimizer.emit.types import QUAD
from passbench.engine.optimizer.gpu.kernels.layouts import Layout, Strided
from passbench.engine.optimizer.gpu.kernels.memory import FLOATS, GpuBuffer, as_floats
from passbench.engine.optimizer.gpu.kernels.results import Results
from passbench.engine.optimizer.gpu.kernels.threads import (
    MULTIPROCESSORS,
    GpuKernel,
    Thread,
    digits_of,
    threads_for,
    within,
)

_LONGEST_STRIP = 4
_THREADS_TO_FILL = 64 * MULTIPROCESSORS


@dataclass(frozen=True, kw_only=True)
class WindowsInStrips(OnWindows, GpuKernel):
    """A thread has a quad of channels in a strip of pixels, whose windows share their loads.

    Its `layouts` are the image's, and that of any weights, which are [taps, channels].
    """

    layouts: tuple[Layout, ...]

    def lanes_of(self, tensor: int) -> int:
        is_view = tensor < len(self.layouts)
        return self.layouts[tensor].lanes if is_view else super().lanes_of(tensor)

    def default_tiles(self) -> Tiles:
        batch, height, width, _ = typical(self.result, has_batch=True)
        items = batch * height * width * self._quads
        strip = min(_LONGEST_STRIP, width, max(items // _THREADS_TO_FILL, 1))
        return {"threads": (threads_for(items // strip, self.limits),), "rows": (strip,)}

    def threads(self, tiles: Tiles) -> int:
        return tiles["threads"][0]

    def workgroups(self, tiles: Tiles) -> Index:
        return ceil_div(product(self._items(tiles)), self.threads(tiles))

    def compute(self, thread: Thread, tensors: Sequence[GpuBuffer], tiles: Tiles) -> None:
        (strip,) = tiles["rows"]
        _, height, width, _ = self.result
        code = thread.code
        items = self._items(tiles)
        item = thread.workgroup * thread.count + thread.number
        with code.when(item.below(product(items))):
            batch, y, column, quad = map(code.index, digits_of(item, *items[1:]))
            x = column * strip
            channel = quad * QUAD
            results = Results(tensors, (self.epilogue,))
            for n, each in enumerate(self._strip(tensors, (batch, y, x, channel), strip)):
                row = (batch * height + y) * width + x + n
                results.store(row, channel, each, within(x + n, width, strip))

    @property
    def _quads(self) -> int:
        return math.ceil(static(self.result[3]) / QUAD)

    def _items(self, tiles: Tiles) -> list[Index]:
        batch, height, width, _ = self.result
        return [batch, height, ceil_div(width, *tiles["rows"]), self._quads]

    def _strip(self, tensors: Sequence[GpuBuffer], at: Sequence[Value], strip: int) -> list[Value]:
        batch, y, x, channel = at
        window = self.window
        image = Strided(tensors[0], self.layouts[0])
        top = y * window.strides[0] - self.border.top
        left = x * window.strides[1] - self.border.left

        def add_line(line: Value, sums: list[Value]) -> list[Value]:
            y = top + line * window.dilations[0]

            @functools.cache
            def pixel(offset: int) -> Value:
                x = left + offset
                is_inside = y.below(image.size(1)) & x.below(image.size(2))
                quad = image.quad(image.start(batch, y, x), channel, is_inside, self.border.fill)
                return as_floats(quad)

            for tap in range(window.size[1]):
                first = tap * window.dilations[1]
                pixels = [pixel(first + n * window.strides[1]) for n in range(strip)]
                sums = self._combined(tensors, (line * window.size[1] + tap, channel), pixels, sums)
            return sums

        return y.code.fold(window.size[0], [y.code.constant(self.start, FLOATS)] * strip, add_line)

    def _combined(
        self,
        tensors: Sequence[GpuBuffer],
        at: tuple[Value, Value],
        pixels: list[Value],
        sums: list[Value],
    ) -> list[Value]:
        """`at` is the tap and the channel."""
        pairs = zip(pixels, sums, strict=True)
        if self.reduction is Reduction.MAXIMUM:
            return [total.maximum(pixel) for pixel, total in pairs]
        if self.reduction is Reduction.SUM:
            return [total + pixel for pixel, total in pairs]
        tap, channel = at
        taps = Strided(tensors[1], self.layouts[1])
        weights = as_floats(taps.quad(taps.start(tap), channel, None))
        return [pixel.fma(weights, total) for pixel, total in pairs]
