"""Pads a tensor with few channels, and changes its layout in the same pass.

IREE takes three dispatches for that, and cannot compile some of them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from passbench.engine.optimizer.cpu.kernels.vectors import (
    block_for,
)
from passbench.engine.optimizer.emit.code import (
    Buffer,
    Code,
    Value,
    ceil_div,
    product,
    static,
)
from passbench.engine.optimizer.emit.kernel import Grid, Kernel, Tiles, shape_name

_LEAST_ELEMENTS = 1 << 12


@dataclass(frozen=True, kw_only=True)
class PaddingKernel(Kernel):
    """Along each axis, the input starts at `low`, and has `sizes` and `strides`."""

    low: tuple[int, ...]
    sizes: tuple[int, ...]
    strides: tuple[int, ...]
    fill: float

    def title(self) -> str:
        return f"pad_{shape_name(self.result)}"

    def default_tiles(self) -> Tiles:
        lines, each = static(product(self.result[:-2])), static(product(self.result[-2:]))
        return {"block": (block_for(lines, each, _LEAST_ELEMENTS),)}

    def grid(self, tiles: Tiles) -> Grid:
        return ceil_div(product(self.result[:-2]), *tiles["block"]), 1, 1

    def write(
        self, code: Code, inputs: Sequence[Buffer], output: Buffer, at: Grid, tiles: Tiles
    ) -> None:
        (block,) = tiles["block"]
        *outer, width, channels = map(static, self.result)
        fill = code.constant(self.fill, output.memory.element)
        for line in code.block(at[0], block, product(outer)):
            for x in code.loop(0, width):
                places = [line // product(outer[n + 1 :]) % size for n, size in enumerate(outer)]
                start, inside = self._pixel_at(code, (*places, x))
                for channel in range(channels):
                    own = channel - self.low[-1]
                    value = fill
                    if 0 <= own < self.sizes[-1]:
                        value = inside.select(inputs[0].item(start + own * self.strides[-1]), fill)
                    output.store((line * width + x) * channels + channel, value)

    def _pixel_at(self, code: Code, places: Sequence[Value]) -> tuple[Value, Value]:
        """Where it starts in the input, and whether it is inside. One that is not starts at 0."""
        start = code.index(0)
        inside = code.constant(1, "i1")
        for axis, place in enumerate(places):
            start += (place - self.low[axis]) * self.strides[axis]
            inside &= (place - self.low[axis]).below(self.sizes[axis])
        return inside.select(start, 0), inside
