"""The transforms of Winograd's convolution, which trades products for sums in a 3x3 window.

Between the two kernels here lies a Matmul for each point of the transformed tile. Its operands are
[batch, points, tiles, channels]. The matrices are those of Lavin and Gray (2016).
"""

import itertools
import math
from collections.abc import Iterator, Sequence

from passbench.engine.microkernels.code import Buffer, Code, Index, Value, ceil_div, static
from passbench.engine.microkernels.epilogue import apply_epilogue
from passbench.engine.microkernels.kernel import Grid, Kernel, Tiles, shape_name
from passbench.engine.microkernels.windows import channel_vectors, window_readers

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
_WORKGROUP_CHANNELS = 1024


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
        _, _, count, channels = self._points
        return {
            "block": (math.ceil(min(_WORKGROUP_CHANNELS / static(channels), static(count) / 4)),)
        }

    def grid(self, tiles: Tiles) -> Grid:
        return ceil_div(self._points[2], *tiles["block"]), self.result[0], 1

    def _tiles(
        self, code: Code, at: Grid, tiles: Tiles
    ) -> Iterator[tuple[Value, Value, list[Index]]]:
        """Each tile's first row and column in the output, and where each of its points lies."""
        (block,), (_, points, count, channels) = tiles["block"], self._points
        across = self.attributes["across"]
        for tile in code.block(at[0], block, count):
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
            for read in window_readers(inputs[0], at[1], corner, offsets, 0, self.lanes):
                for channel in channel_vectors(code, self.result[3], self.lanes):
                    points = _transformed(_INPUT_TRANSFORMS[self._side], read(channel))
                    for start, point in zip(starts, points, strict=True):
                        output.store(start + channel, point)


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
        for y, x, starts in self._tiles(code, at, tiles):
            for channel in channel_vectors(code, channels, lanes):
                points = [inputs[0].load(start + channel, lanes) for start in starts]
                pixels = _transformed(_OUTPUT_TRANSFORMS[side], points)
                places = itertools.product(range(side), repeat=2)
                for (down, across), pixel in zip(places, pixels, strict=True):
                    inside = (y + down).below(height) & (x + across).below(width)
                    with code.nested(f"scf.if {inside}"):
                        to = ((at[1] * height + y + down) * width + x + across) * channels + channel
                        output.store(to, apply_epilogue(self.epilogue, pixel, inputs, to, channel))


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
