"""Rotary position embeddings: each feature of a head's first half turns with its twin."""

from collections.abc import Sequence

from passbench.engine.optimizer.cpu.kernels.vectors import (
    VectorKernel,
    block_for,
)
from passbench.engine.optimizer.emit.code import Buffer, Code, Index, Value, ceil_div, static
from passbench.engine.optimizer.emit.kernel import Grid, Tiles, assumed, shape_name

_LEAST_ELEMENTS = 1 << 13


class RotaryKernel(VectorKernel):
    """It takes [batch, position, head, feature], and cosines and sines with no axis for heads."""

    def title(self) -> str:
        return f"rotary_{shape_name(self.result)}"

    def work(self) -> list[Index]:
        return [3, *self.result]

    def default_tiles(self) -> Tiles:
        _, length, heads, features = map(assumed, self.result)
        return {"block": (block_for(length, heads * features, _LEAST_ELEMENTS),)}

    def grid(self, tiles: Tiles) -> Grid:
        return ceil_div(self.result[1], *tiles["block"]), self.result[0], 1

    def write(
        self, code: Code, inputs: Sequence[Buffer], output: Buffer, at: Grid, tiles: Tiles
    ) -> None:
        (x, cosines, sines), (_, length, heads, features) = inputs, self.result
        for position in code.block(at[0], tiles["block"][0], length):
            row = at[1] * length + position
            angles = (position if cosines.shape[0] == 1 else row) * features
            for head in code.loop(0, heads):
                start = (row * heads + head) * features
                for n, each in enumerate(rotated(x, start, (cosines, sines), angles, self.lanes)):
                    output.store(start + n * self.lanes, each)


def rotated(
    x: Buffer, start: Index, tables: Sequence[Buffer], angles: Index, lanes: int
) -> list[Value]:
    """The vectors of the head at `start`. Its cosines and sines are at `angles` in the `tables`."""
    (cosines, sines), features = tables, static(x.shape[-1])
    vectors = [x.load(start + n, lanes) for n in range(0, features, lanes)]
    half = len(vectors) // 2
    twins = [*(each.apply("arith.negf") for each in vectors[half:]), *vectors[:half]]
    return [
        own * cosines.load(angles + n * lanes, lanes) + twin * sines.load(angles + n * lanes, lanes)
        for n, (own, twin) in enumerate(zip(vectors, twins, strict=True))
    ]
