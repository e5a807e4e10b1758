"""Pads a tensor with few channels, and changes its layout in the same pass.

IREE takes three dispatches for that, and cannot compile some of them.
"""

from collections.abc import Sequence

from passbench.engine.optimizer.cpu.kernels.kernel import Grid, Kernel, Tiles, block_for, shape_name
from passbench.engine.optimizer.emit.code import (
    Buffer,
    Code,
    Index,
    Value,
    ceil_div,
    product,
    static,
)

_LEAST_ELEMENTS = 1 << 12


class Padding(Kernel):
    """Along each axis, the input starts at `low`, and has `sizes` and `strides`."""

    def title(self) -> str:
        return f"pad_{shape_name(self.result)}"

    def work(self) -> list[Index]:
        return []

    def default_tiles(self) -> Tiles:
        lines, each = static(product(self.result[:-2])), static(product(self.result[-2:]))
        return {"block": (block_for(lines, each, _LEAST_ELEMENTS),)}

    def grid(self, tiles: Tiles) -> Grid:
        return ceil_div(product(self.result[:-2]), *tiles["block"]), 1, 1

    def write(
        self, code: Code, inputs: Sequence[Buffer], output: Buffer, at: Grid, tiles: Tiles
    ) -> None:
        (block,), (*outer, width, channels) = tiles["block"], map(static, self.result)
        low, sizes, strides = (self.attributes[key] for key in ("low", "sizes", "strides"))
        fill = code.constant(self.attributes["fill"], output.memory.element)
        for line in code.block(at[0], block, product(outer)):
            for x in code.loop(0, width):
                places = [line // product(outer[n + 1 :]) % size for n, size in enumerate(outer)]
                start, inside = code.index(0), code.constant(1, "i1")
                for place, first, size, stride in zip(
                    (*places, x), low, sizes, strides, strict=False
                ):
                    start, inside = (
                        start + (place - first) * stride,
                        inside & (place - first).below(size),
                    )
                start = inside.select(start, 0)
                for channel in range(channels):
                    value: Value = fill
                    if 0 <= channel - low[-1] < sizes[-1]:
                        value = inside.select(
                            inputs[0].item(start + (channel - low[-1]) * strides[-1]), fill
                        )
                    output.store((line * width + x) * channels + channel, value)
