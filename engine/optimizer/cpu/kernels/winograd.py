"""The transforms of Winograd's convolution, which trades products for sums in a 3x3 window.

Between the two kernels here lies a Matmul for each point of the transformed tile. Its operands are
[batch, points, tiles, channels]. The matrices are those of Lavin and Gray (2016).
"""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from passbench.engine.optimizer.cpu.kernels.vectors import (
    VectorKernel,
    block_for,
    channel_vectors,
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
from passbench.engine.optimizer.emit.epilogue import Place, apply_epilogue
from passbench.engine.optimizer.emit.images import Border, Source
from passbench.engine.optimizer.emit.kernel import Grid, Tiles, shape_name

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


@dataclass(frozen=True, kw_only=True)
class _Transform(VectorKernel):
    """Its tiles have a `side` in the output, where so many lie `across`.

    Beyond those that are `used` there may be room for one, so that points do not lie 4 kB apart.
    """

    side: int
    across: int
    used: int

    @property
    def _points(self) -> tuple[Index, ...]:
        """The shape on the transformed side."""
        return self.result

    def default_tiles(self) -> Tiles:
        return {"block": (block_for(self.used, static(self._points[3]), _LEAST_CHANNELS),)}

    def grid(self, tiles: Tiles) -> Grid:
        return ceil_div(self.used, *tiles["block"]), self.result[0], 1

    def _tiles(
        self, code: Code, at: Grid, tiles: Tiles
    ) -> Iterator[tuple[Value, Value, list[Index]]]:
        """Each tile's first row and column in the output, and where each of its points lies."""
        (block,) = tiles["block"]
        _, points, count, channels = self._points
        for tile in code.block(at[0], block, self.used):
            first = (at[1] * points * count + tile) * channels
            starts: list[Index] = [first + n * count * channels for n in range(static(points))]
            yield tile // self.across * self.side, tile % self.across * self.side, starts


@dataclass(frozen=True, kw_only=True)
class WinogradInput(_Transform):
    """Its border is filled with zeros."""

    border: Border
    sources: tuple[Source, ...]

    def title(self) -> str:
        return f"winograd{self.side}_input_{shape_name(self.operands[0])}"

    def write(
        self, code: Code, inputs: Sequence[Buffer], output: Buffer, at: Grid, tiles: Tiles
    ) -> None:
        offsets = [range(self.side + 2)] * 2
        for y, x, starts in self._tiles(code, at, tiles):
            corner = (y - self.border.top, x - self.border.left)
            done: Index = 0
            for source in self.sources:
                image = inputs[source.operand]
                count = source.count_in(self.operands)
                for read in _window_readers(image, at[1], corner, offsets, self.lanes):
                    for channel in channel_vectors(code, count, self.lanes):
                        pixels = read(source.first + channel)
                        points = _transformed(_INPUT_TRANSFORMS[self.side], pixels)
                        for start, point in zip(starts, points, strict=True):
                            output.store(start + done + channel, point)
                done += count


class WinogradOutput(_Transform):
    takes_epilogue = True
    is_linear = True

    @property
    def _points(self) -> tuple[Index, ...]:
        return self.operands[0]

    def title(self) -> str:
        return f"winograd{self.side}_output_{shape_name(self.result)}"

    def write(
        self, code: Code, inputs: Sequence[Buffer], output: Buffer, at: Grid, tiles: Tiles
    ) -> None:
        _, height, width, channels = self.result
        side = self.side
        lanes = self.lanes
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
                        place = Place(to, channel, channels)
                        output.store(to, apply_epilogue(self.epilogue, pixel, inputs, place))


def _window_readers(
    image: Buffer,
    batch: Index,
    corner: tuple[Value, Value],
    offsets: Sequence[Sequence[int]],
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
                pixels.append(real.select(pixel, 0))
        return pixels

    for inside in image.memory.code.branch(next(fits) & next(fits)):
        yield functools.partial(read, inside)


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
