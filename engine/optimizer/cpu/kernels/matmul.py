"""A matrix product with weights that are packed into panels. A convolution is one too.

The weights are [matrices, panels, depth, columns]. A group's last panel ends where its features do,
and so may overlap the one before it. Weights of bytes hold several steps of depth side by side in
each column. Or they are plain matrices, [matrices, depth, features].
"""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from passbench.engine.optimizer.cpu.kernels.dots import Dot
from passbench.engine.optimizer.cpu.kernels.vectors import (
    MANY_WORKGROUPS,
    STREAM_BYTES_AHEAD,
    VectorKernel,
    accumulate,
    balanced_block,
    block_of_panels,
    rows_for,
    streams_for,
)
from passbench.engine.optimizer.emit.code import (
    Buffer,
    Code,
    Index,
    Value,
    ceil_div,
    minimum_of,
    product,
    static,
)
from passbench.engine.optimizer.emit.epilogue import Place, apply_epilogue
from passbench.engine.optimizer.emit.images import WHOLE_IMAGE, Border, Sliding, Source
from passbench.engine.optimizer.emit.kernel import Grid, Tiles, assumed, shape_name
from passbench.engine.optimizer.emit.types import Vector

# A block's rows should stay in the second-level cache while its panels pass by.
_BLOCK_BYTES = 192 << 10
# Multiply-adds in a workgroup: enough to outweigh its scheduling, and few enough to share out well.
_LEAST_PRODUCTS, _MOST_PRODUCTS = 1 << 17, 1 << 21
# Each row of a convolution needs a register for its address.
_MOST_ROWS, _MOST_ROWS_APART = 12, 8
_CACHE_LINE_FLOATS = 16
# A group with this many products for each result has its windows copied together first.
_DEEPEST_GATHERED = 300

_RowAt = Callable[[Index], Value]


@dataclass(frozen=True)
class _Tile:
    """The rows whose sums are in registers, their group of channels, and their panel's start."""

    code: Code
    inputs: Sequence[Buffer]
    rows: list[Index]
    group: Index
    weights: Index
    unroll: int
    padding: Buffer | None
    windows: Buffer | None
    ahead: tuple[Index, int]


@dataclass(frozen=True, kw_only=True)
class MatmulKernel(VectorKernel):
    """With a `window`, the input is an image with its channels last, and is read where it lies.

    It has been padded, unless there is a `border`. With several matrices of weights, the result is
    [batch, matrices, rows, features], and only the first `used` rows are computed. `dot` and
    `flips` are those of a Dot. A panel has so many `columns`.
    """

    takes_epilogue = True

    columns: int
    is_packed: bool = True
    prefetches: bool = False
    dot: str = ""
    flips: bool = False
    groups: int = 1
    used: int = 0
    window: Sliding | None = None
    border: Border | None = None
    sources: tuple[Source, ...] = WHOLE_IMAGE

    @property
    def _dot(self) -> Dot:
        return Dot(self.dot, self.lanes, self.flips)

    @property
    def _depth(self) -> Index:
        """The steps of the inner loop."""
        return self.operands[1][2 if self.is_packed else 1]

    @property
    def _panels(self) -> int:
        features = static(self.result[-1]) // self.groups
        return self.groups * math.ceil(features / self.columns)

    @property
    def _is_batched(self) -> bool:
        return self.operands[1][0] != 1

    @property
    def _rows(self) -> Index:
        if self._is_batched:
            return self.used or self.result[2]
        return product(self.result[:-1])

    @property
    def _has_even_rows(self) -> bool:
        """Whether those of a tile can lie at fixed distances, and so share one address."""
        return not self.window and isinstance(self._rows, int)

    @property
    def _gathers(self) -> bool:
        """With few channels to a pixel, finding it would cost as much as multiplying it."""
        is_narrow = self.groups > 1 and static(self._depth) <= _DEEPEST_GATHERED
        return is_narrow and self.window is not None and not self.dot

    @property
    def _streams_weights(self) -> bool:
        is_plain = (
            not (self.window or self.dot) and self.groups == 1 and self.sources == WHOLE_IMAGE
        )
        is_one_row = all(size == 1 for size in self.result[:-1])
        return is_plain and is_one_row and self.prefetches

    def title(self) -> str:
        suffix = "_i8" if self.dot else ""
        if self.window:
            channels = sum(each.count_in(self.operands) for each in self.sources) // self.groups
            return f"conv_{shape_name((*self.result, *self.window.size, channels))}{suffix}"
        shape = (*self.result[:2], self._rows, self.result[3]) if self._is_batched else self.result
        return f"matmul_{shape_name((*shape, self._depth * self._dot.depth))}{suffix}"

    def work(self) -> list[Index]:
        return [2, *self.result, self._depth * self._dot.depth]

    def width(self) -> int:
        return self.lanes * self._dot.depth

    def default_tiles(self) -> Tiles:
        vectors = self.columns // self.lanes
        count = assumed(self._rows)
        depth = assumed(self._depth)
        most = (self.registers - 1 - bool(self.dot) - vectors) // vectors
        share_an_address = self._has_even_rows or self._gathers
        most = min(most, count, _MOST_ROWS if share_an_address else _MOST_ROWS_APART)
        rows = rows_for(count, most)
        tiles = math.ceil(count / rows)
        tile_products = rows * self.columns * depth
        matrices = assumed(self.operands[1][0], 8) * (
            assumed(self.result[0], 1) if self._is_batched else 1
        )
        total = tiles * self._panels * matrices * tile_products
        products = min(max(total // MANY_WORKGROUPS, _LEAST_PRODUCTS), _MOST_PRODUCTS)
        row_bytes = 4 * depth // (self.window.size[1] if self.window else 1)
        most_tiles = max(min(_BLOCK_BYTES // (row_bytes * rows), products // tile_products, 32), 1)
        down = math.ceil(tiles / math.ceil(tiles / most_tiles))
        across = min(max(products // (tile_products * down), 1), self._panels)
        block = balanced_block((tiles, self._panels), (down, across), matrices)
        if self._streams_weights:
            block = 1, block_of_panels(self._panels, tile_products)
        return {"rows": (rows,), "block": block, "unroll": (4,)}

    def grid(self, tiles: Tiles) -> Grid:
        (rows,) = tiles["rows"]
        down, across = tiles["block"]
        matrices = self.result[0] * self.operands[1][0] if self._is_batched else 1
        return ceil_div(self._rows, rows * down), ceil_div(self._panels, across), matrices

    def write(
        self, code: Code, inputs: Sequence[Buffer], output: Buffer, at: Grid, tiles: Tiles
    ) -> None:
        (rows,) = tiles["rows"]
        down, across = tiles["block"]
        count = self._rows
        features = static(self.result[-1])
        columns = self.columns
        sums = Buffer.on_stack(code, rows * columns, self._dot.element)
        padding = self._padding(code, inputs[0], self.border.fill) if self.border else None
        windows = Buffer.on_stack(code, rows * static(self._depth)) if self._gathers else None
        top = at[0] * (rows * down)
        earlier = at[2] * self.result[2] if self._is_batched else 0
        matrix = at[2] % self.operands[1][0] if self._is_batched else 0
        sharing = math.ceil(count / rows) if isinstance(count, int) else down
        is_even = self._has_even_rows and static(count) >= rows
        for panel in code.block(at[1], across, self._panels):
            group, left = self._place_of(panel)
            weights: Index = (
                (matrix * self._panels + panel) * self._depth * (columns * self._dot.depth)
            )
            if not self.is_packed:
                weights = matrix * self._depth * features + left
            for first in code.loop(top, minimum_of(top + rows * down, count), rows):
                # The last tile moves up to fit, or else repeats its last row. Neither is stored.
                start = minimum_of(first, count - rows) if is_even else first
                numbers = [
                    start + n if is_even else minimum_of(start + n, count - 1) for n in range(rows)
                ]
                tile = _Tile(
                    code=code,
                    inputs=inputs,
                    rows=[earlier + n for n in numbers],
                    group=group,
                    weights=weights,
                    unroll=tiles["unroll"][0],
                    padding=padding,
                    windows=windows,
                    ahead=self._ahead(weights, first // rows, sharing),
                )
                for number, each in enumerate(self._sums(tile)):
                    sums.store(number * self.lanes, each)
                # What depends only on the channels is then read once for all rows.
                for lane in code.loop(0, columns, self.lanes):
                    for row in code.loop(first - start, minimum_of(count - start, rows)):
                        line = (earlier + start + row) * features + left
                        y = sums.load(row * columns + lane, self.lanes)
                        to = Place(line + lane, left + lane, features)
                        output.store(to.position, apply_epilogue(self.epilogue, y, inputs, to))

    def _ahead(self, weights: Index, tile: Index, down: int) -> tuple[Index, int]:
        """Where the tile's share of the next panel starts, and what it fetches of it in a step.

        Together the tiles fetch it while they compute, so that the first of them need not wait.
        """
        width = self.columns * self._dot.depth
        share = math.ceil(width / down)
        return weights + self._depth * width + tile % down * (self._depth * share), share

    def _place_of(self, panel: Value) -> tuple[Index, Index]:
        """Its group of channels, and its first feature."""
        features, panels = static(self.result[-1]) // self.groups, self._panels // self.groups
        if self.groups == 1:
            return 0, minimum_of(panel * self.columns, features - self.columns)
        group, within = panel // panels, panel % panels * self.columns
        return group, group * features + minimum_of(within, features - self.columns)

    def _padding(self, code: Code, x: Buffer, fill: float) -> Buffer:
        """What a row reads in the place of a pixel that is outside the image."""
        size = max(static(each.count_in(self.operands)) for each in self.sources) // self.groups
        padding = Buffer.on_stack(code, size, x.memory.element)
        for n in code.loop(0, size):
            padding.store(n, code.constant(fill, x.memory.element))
        return padding

    def _sums(self, tile: _Tile) -> list[Value]:
        zero = tile.code.constant(0, Vector(self._dot.element, self.lanes))
        sums = [zero] * (len(tile.rows) * self.columns // self.lanes)
        if self._streams_weights:
            return self._add_streams(tile, sums)
        if not self.window:
            return self._add_pixels(tile, sums, 0, [(row, None) for row in tile.rows], 1)
        if tile.windows:
            return self._add_gathered(tile, self.window, tile.windows, sums)
        height, width = self.window.size
        dilations = self.window.dilations
        corners = [self._corner(self.window, row) for row in tile.rows]
        # The pixels of a window's line are one run, if they lie side by side with nothing between.
        is_whole = self.sources == WHOLE_IMAGE and self.groups == 1
        run = width if is_whole and dilations[1] == 1 and not tile.padding else 1
        runs = width // run

        def add_run(number: Index, sums: list[Value]) -> list[Value]:
            down, across = number // runs * dilations[0], number % runs * dilations[1]
            pixels = [self._pixel(tile, image, y + down, x + across) for image, y, x in corners]
            return self._add_pixels(
                tile, sums, number * (self._depth // (height * runs)), pixels, run
            )

        return (
            tile.code.fold(height * runs, sums, add_run) if height * runs > 1 else add_run(0, sums)
        )

    def _add_streams(self, tile: _Tile, sums: list[Value]) -> list[Value]:
        (x, packed, *_), depth, columns = tile.inputs, static(self._depth), self.columns
        stretch = depth // streams_for(depth)

        def add_steps(first: Value, sums: list[Value]) -> list[Value]:
            for step in (first + n for n in range(0, depth, stretch)):
                start, row = tile.weights + step * columns, x.item(step).broadcast(self.lanes)
                for n in range(0, columns, _CACHE_LINE_FLOATS):
                    packed.prefetch(start + (n + STREAM_BYTES_AHEAD // 4), level=1)
                weights = (
                    packed.load(start + n, self.lanes) for n in range(0, columns, self.lanes)
                )
                sums = [row.fma(*pair) for pair in zip(weights, sums, strict=True)]
            return sums

        return tile.code.fold(stretch, sums, add_steps)

    def _add_gathered(
        self, tile: _Tile, window: Sliding, windows: Buffer, sums: list[Value]
    ) -> list[Value]:
        x = tile.inputs[0]
        depth = static(self._depth)
        taps = list(itertools.product(*map(range, window.size)))
        channels = depth // len(taps)
        dilations = window.dilations
        fill = (self.border or Border()).fill
        for row in tile.code.loop(0, len(tile.rows)):
            image, top, left = self._corner(window, minimum_of(tile.rows[0] + row, self._rows - 1))
            for tap, (down, across) in enumerate(taps):
                y, column = top + down * dilations[0], left + across * dilations[1]
                pixel, inside = self._pixel(tile, image, y, column)
                start = pixel * x.shape[-1] + tile.group * channels
                values = x.load(
                    inside.select(tile.code.index(start), 0) if inside else start, channels
                )
                values = inside.select(values, fill) if inside else values
                windows.store(row * depth + tap * channels, values)
        rows = [self._reader(tile, windows, n * depth, None) for n in range(len(tile.rows))]
        weights_at = functools.partial(self._weights, tile, 0)
        return accumulate(tile.code, sums, depth, weights_at, rows, tile.unroll)

    def _corner(self, window: Sliding, row: Index) -> tuple[Index, Index, Index]:
        """The image that a row of the product is from, and its window's first line and column."""
        _, height, width, _ = self.result
        border = self.border or Border()
        line = row // width
        return (
            line // height,
            line % height * window.strides[0] - border.top,
            row % width * window.strides[1] - border.left,
        )

    def _pixel(self, tile: _Tile, image: Index, y: Index, x: Index) -> tuple[Index, Value | None]:
        """Its number, and whether it is inside the image, where that is in doubt."""
        _, height, width, _ = self.operands[0]
        index = tile.code.index
        inside = index(y).below(height) & index(x).below(width) if tile.padding else None
        return (image * height + y) * width + x, inside

    def _add_pixels(
        self,
        tile: _Tile,
        sums: list[Value],
        step: Index,
        pixels: Sequence[tuple[Index, Value | None]],
        run: int,
    ) -> list[Value]:
        """Add `run` pixels for each row, with the weights from `step` on."""
        dot = self._dot
        for source in self.sources:
            x = tile.inputs[source.operand]
            count = source.count_in(self.operands) // self.groups
            first = source.first + tile.group * count
            rows = [self._reader(tile, x, n * x.shape[-1] + first, inside) for n, inside in pixels]
            steps = run * count // dot.depth
            weights_at = functools.partial(self._weights, tile, step)
            sums = accumulate(tile.code, sums, steps, weights_at, rows, tile.unroll, dot.add)
            step = step + steps
        return sums

    def _reader(self, tile: _Tile, x: Buffer, start: Index, inside: Value | None) -> _RowAt:
        if inside and tile.padding:
            x = Buffer(inside.select(x.unsized(), tile.padding.unsized()), x.shape)
            start = inside.select(tile.code.index(start), 0)
        return lambda step: self._dot.row(x, start + step * self._dot.depth)

    def _weights(self, tile: _Tile, first: Index, step: Index) -> list[Value]:
        packed, depth = tile.inputs[1], self._dot.depth
        stride = self.columns * depth if self.is_packed else self.result[-1]
        start, width = tile.weights + (first + step) * stride, self.columns * depth
        if self.prefetches:
            ahead, share = tile.ahead
            for n in range(0, share, _CACHE_LINE_FLOATS * depth):
                packed.prefetch(ahead + (first + step) * share + n)
        return [
            packed.load(start + n, self.lanes * depth) for n in range(0, width, self.lanes * depth)
        ]
