"""The transforms of Winograd's convolution, which trades products for sums in a 3x3 window.

Between the two kernels here lies a Matmul for each point of the transformed tile. Its operands are
[batch, points, tiles, channels]. The matrices are those of Lavin and Gray (2016).
"""

from collections.abc import Iterator, Sequence

from passbench.engine.optimizer.cpu.kernels.kernel import Grid, Kernel, Tiles, block_for, shape_name
from passbench.engine.optimizer.cpu.kernels.windows import (
    channel_vectors,
    sources_of,
    window_readers,
)
from passbench.engine.optimizer.emit.code import (
    Buffer,
    Code,
    Index,
    Value,
    ceil_div,
    minimum_of,
    static,
)
from passbench.engine.optimizer.emit.epilogue import apply_epilogue

Matrix = Sequence[Sequence[float]]

# By the side of an output tile.
WEIGHT_TRANSFORMS: dict[int, Matrix] = {
    2: [[1, 0, 0], [1 / 2, 1 / 2, 1 / 2], [1 / 2, -1 / 2, 1 / 2], [0, 0, 1]],
    4: [
        [1 / 4, 0, 0],
        [-1 / 6, -1 / 6, -1 / 6],
        [-1 / 6, 1 / 6, -1 / 6],
        [1 / 24, 1 / 12, 1 / 6],
        [1 / 24, -1 / 12, 1 / 6],
        [0, 0, 1],
    ],
}
_INPUT_TRANSFORMS: dict[int, Matrix] = {
    2: [[1, 0, -1, 0], [0, 1, 1, 0], [0, -1, 1, 0], [0, 1, 0, -1]],
    4: [
        [4, 0, -5, 0, 1, 0],
        [0, -4, -4, 1, 1, 0],
        [0, 4, -4, -1, 1, 0],
        [0, -2, -1, 2, 1, 0],
        [0, 2, -1, -2, 1, 0],
        [0, 4, 0, -5, 0, 1],
    ],
}
_OUTPUT_TRANSFORMS: dict[int, Matrix] = {
    2: [[1, 1, 1, 0], [0, 1, -1, -1]],
    4: [[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]],
}
_LEAST_CHANNELS = 128


class _Transform(Kernel):
    @property
    def _side(self) -> int:
        return int(self.attributes["tile"])

    @property
    def _points(self) -> tuple[Index, ...]:
        """The shape on the transformed side."""
        return self.result

    def work(self) -> list[Index]:
        return []

    def default_tiles(self) -> Tiles:
        return {"block": (block_for(self._used, static(self._points[3]), _LEAST_CHANNELS),)}

    @property
    def _used(self) -> int:
        """The tiles. There may be room for one more, so that points do not lie 4 kB apart."""
        return int(self.attributes.get("used", self._points[2]))

    def grid(self, tiles: Tiles) -> Grid:
        return ceil_div(self._used, *tiles["block"]), self.result[0], 1

    def _tiles(
        self, code: Code, at: Grid, tiles: Tiles
    ) -> Iterator[tuple[Value, Value, list[Index]]]:
        """Each tile's first row and column in the output, and where each of its points lies."""
        (block,), (_, points, count, channels) = tiles["block"], self._points
        across = self.attributes["across"]
        for tile in code.block(at[0], block, self._used):
            first = (at[1] * points * count + tile) * channels
            starts: list[Index] = [first + n * count * channels for n in range(static(points))]
            yield tile // across * self._side, tile % across * self._side, starts


class WinogradInput(_Transform):
    def title(self) -> str:
        return f"winograd{self._side}_input_{shape_name(self.operands[0])}"

    def write(
        self, code: Code, inputs: Sequence[Buffer], output: Buffer, at: Grid, tiles: Tiles
    ) -> None:
        pads, offsets = self.attributes["pads"], [range(self._side + 2)] * 2
        for y, x, starts in self._tiles(code, at, tiles):
            corner = (y - pads[0], x - pads[1])
            done: Index = 0
            for source in sources_of(self):
                for read in window_readers(
                    inputs[source.operand], at[1], corner, offsets, 0, self.lanes
                ):
                    for channel in channel_vectors(code, source.count, self.lanes):
                        pixels = read(source.first + channel)
                        points = _transformed(_INPUT_TRANSFORMS[self._side], pixels)
                        for start, point in zip(starts, points, strict=True):
                            output.store(start + done + channel, point)
                done += source.count


class WinogradOutput(_Transform):
    @property
    def _points(self) -> tuple[Index, ...]:
        return self.operands[0]

    def title(self) -> str:
        return f"winograd{self._side}_output_{shape_name(self.result)}"

    def write(
        self, code: Code, inputs: Sequence[Buffer], output: Buffer, at: Grid, tiles: Tiles
    ) -> None:
        (_, height, width, channels), side, lanes = self.result, self._side, self.lanes
        pixels = Buffer.on_stack(code, side * side * lanes)
        for y, x, starts in self._tiles(code, at, tiles):
            for channel in channel_vectors(code, channels, lanes):
                points = [inputs[0].load(start + channel, lanes) for start in starts]
                for number, pixel in enumerate(_transformed(_OUTPUT_TRANSFORMS[side], points)):
                    pixels.store(number * lanes, pixel)
                for down in code.loop(0, minimum_of(height - y, side)):
                    for across in code.loop(0, minimum_of(width - x, side)):
                        pixel = pixels.load((down * side + across) * lanes, lanes)
                        to = ((at[1] * height + y + down) * width + x + across) * channels + channel
                        output.store(
                            to,
                            apply_epilogue(self.epilogue, pixel, inputs, (to, channel, channels)),
                        )


def _transformed(matrix: Matrix, tile: Sequence[Value]) -> list[Value]:
    """The matrix, times the tile, times the matrix transposed. Tiles go row by row."""
    side = len(matrix[0])
    half = [[_weighted(row, tile[x::side]) for x in range(side)] for row in matrix]
    return [_weighted(row, line) for line in half for row in matrix]


def _weighted(factors: Sequence[float], values: Sequence[Value]) -> Value:
    """The sum starts from a factor of 1, if there is one, which needs no product."""
    terms = sorted((t for t in zip(factors, values, strict=True) if t[0]), key=lambda t: t[0] != 1)
    total = terms[0][1] * terms[0][0]
    for factor, value in terms[1:]:
        if abs(factor) == 1:
            total = total + value if factor > 0 else total - value
        else:
            total = value.fma(factor, total)
    return total
