"""A matrix product with weights that are packed into panels. A convolution is one too.

The weights are [matrices, panels, depth, columns]. A group's last panel ends where its features do,
and so may overlap the one before it. Weights of bytes hold several steps of depth side by side in
each column. With the attribute `columns`, they are plain matrices, [matrices, depth, features].
"""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from passbench.engine.optimizer.cpu.kernels.dots import Dot
from passbench.engine.optimizer.cpu.kernels.kernel import (
    MANY_WORKGROUPS,
    STREAM_BYTES_AHEAD,
    Grid,
    Kernel,
    Tiles,
    accumulate,
    assumed,
    balanced_block,
    block_of_panels,
    shape_name,
    streams_for,
)
from passbench.engine.optimizer.cpu.kernels.windows import Source, sources_of
from passbench.engine.optimizer.emit.code import (
    Buffer,
    Code,
    Index,
    Value,
    ceil_div,
    minimum_of,
    product,
    static,
    vector_of,
)
from passbench.engine.optimizer.emit.epilogue import apply_epilogue
from passbench.engine.targets.instruction_sets import PAIRS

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


class Matmul(Kernel):
    """With `window`, the input is an image with its channels last, and is read where it lies.

    It has been padded, unless there are `pads`. With several matrices of weights, the result is
    [batch, matrices, rows, features], and only the first `used` rows are computed.
    """

    @property
    def _dot(self) -> Dot:
        kind = PAIRS if self.attributes.get("pair", 1) > 1 else self.attributes.get("dot", "")
        return Dot(kind, self.lanes, self.attributes.get("flips", False))

    @property
    def _is_packed(self) -> bool:
        return "columns" not in self.attributes

    @property
    def _depth(self) -> Index:
        """The steps of the inner loop."""
        return self.operands[1][2 if self._is_packed else 1]

    @property
    def _columns(self) -> int:
        return int(self.attributes.get("columns") or static(self.operands[1][3]) // self._dot.depth)

    @property
    def _groups(self) -> int:
        return int(self.attributes.get("groups", 1))

    @property
    def _panels(self) -> int:
        features = static(self.result[-1]) // self._groups
        return self._groups * math.ceil(features / self._columns)

    @property
    def _is_batched(self) -> bool:
        return self.operands[1][0] != 1

    @property
    def _rows(self) -> Index:
        if self._is_batched:
            return int(self.attributes.get("used", 0)) or self.result[2]
        return product(self.result[:-1])

    @property
    def _has_even_rows(self) -> bool:
        """Whether those of a tile can lie at fixed distances, and so share one address."""
        return "window" not in self.attributes and isinstance(self._rows, int)

    @property
    def _gathers(self) -> bool:
        """With few channels to a pixel, finding it would cost as much as multiplying it."""
        is_narrow = self._groups > 1 and static(self._depth) <= _DEEPEST_GATHERED
        return is_narrow and "window" in self.attributes and not self._dot.kind

    @property
    def _streams_weights(self) -> bool:
        is_plain = not ({"window", "sources", "groups"} & self.attributes.keys() or self._dot.kind)
        is_one_row = all(size == 1 for size in self.result[:-1])
        return is_plain and is_one_row and bool(self.attributes.get("prefetch"))

    def title(self) -> str:
        suffix = "_i8" if self._dot.kind else ""
        if window := self.attributes.get("window"):
            channels = sum(each.count for each in sources_of(self)) // self._groups
            return f"conv_{shape_name((*self.result, *window, channels))}{suffix}"
        shape = (*self.result[:2], self._rows, self.result[3]) if self._is_batched else self.result
        return f"matmul_{shape_name((*shape, self._depth * self._dot.depth))}{suffix}"

    def work(self) -> list[Index]:
        return [2, *self.result, self._depth * self._dot.depth]

    def default_tiles(self) -> Tiles:
        vectors, count, depth = (
            self._columns // self.lanes,
            assumed(self._rows),
            assumed(self._depth),
        )
        most = (self.registers - 1 - bool(self._dot.kind) - vectors) // vectors
        share_an_address = self._has_even_rows or self._gathers
        most = min(most, count, _MOST_ROWS if share_an_address else _MOST_ROWS_APART)
        # Choose the row count that wastes least: a tile costs its rows, plus about one in overhead.
        rows = min(range(most, 0, -1), key=lambda rows: math.ceil(count / rows) * (rows + 1))
        tiles, tile_products = math.ceil(count / rows), rows * self._columns * depth
        matrices = assumed(self.operands[1][0], 8) * (
            assumed(self.result[0], 1) if self._is_batched else 1
        )
        total = tiles * self._panels * matrices * tile_products
        products = min(max(total // MANY_WORKGROUPS, _LEAST_PRODUCTS), _MOST_PRODUCTS)
        row_bytes = 4 * depth // math.prod(self.attributes.get("window", [1])[-1:])
        most_tiles = max(min(_BLOCK_BYTES // (row_bytes * rows), products // tile_products, 32), 1)
        down = math.ceil(tiles / math.ceil(tiles / most_tiles))
        across = min(max(products // (tile_products * down), 1), self._panels)
        block = balanced_block((tiles, self._panels), (down, across), matrices)
        if self._streams_weights:
            block = 1, block_of_panels(self._panels, tile_products)
        return {"rows": (rows,), "block": block, "unroll": (4,)}

    def grid(self, tiles: Tiles) -> Grid:
        (rows,), (down, across) = tiles["rows"], tiles["block"]
        matrices = self.result[0] * self.operands[1][0] if self._is_batched else 1
        return ceil_div(self._rows, rows * down), ceil_div(self._panels, across), matrices

    def write(
        self, code: Code, inputs: Sequence[Buffer], output: Buffer, at: Grid, tiles: Tiles
    ) -> None:
        (rows,), (down, across), (unroll,) = tiles["rows"], tiles["block"], tiles["unroll"]
        count, features, columns = self._rows, static(self.result[-1]), self._columns
        sums = Buffer.on_stack(code, rows * columns, self._dot.element)
        padding = self._padding(code, inputs[0]) if "pads" in self.attributes else None
        windows = Buffer.on_stack(code, rows * static(self._depth)) if self._gathers else None
        top, earlier = at[0] * (rows * down), at[2] * self.result[2] if self._is_batched else 0
        matrix = at[2] % self.operands[1][0] if self._is_batched else 0
        sharing = math.ceil(count / rows) if isinstance(count, int) else down
        is_even = self._has_even_rows and static(count) >= rows
        for panel in code.block(at[1], across, self._panels):
            group, left = self._place_of(panel)
            weights: Index = (
                (matrix * self._panels + panel) * self._depth * (columns * self._dot.depth)
            )
            if not self._is_packed:
                weights = matrix * self._depth * features + left
            for first in code.loop(top, minimum_of(top + rows * down, count), rows):
                # The last tile moves up to fit, or else repeats its last row. Neither is stored.
                start = minimum_of(first, count - rows) if is_even else first
                numbers = [
                    start + n if is_even else minimum_of(start + n, count - 1) for n in range(rows)
                ]
                tile = _Tile(
                    code,
                    inputs,
                    [earlier + n for n in numbers],
                    group,
                    weights,
                    unroll,
                    padding,
                    windows,
                    self._ahead(weights, first // rows, sharing),
                )
                for number, each in enumerate(self._sums(tile)):
                    sums.store(number * self.lanes, each)
                # What depends only on the channels is then read once for all rows.
                for lane in code.loop(0, columns, self.lanes):
                    for row in code.loop(first - start, minimum_of(count - start, rows)):
                        place = (earlier + start + row) * features + left
                        y = sums.load(row * columns + lane, self.lanes)
                        to = (place + lane, left + lane, features)
                        output.store(to[0], apply_epilogue(self.epilogue, y, inputs, to))

    def _ahead(self, weights: Index, tile: Index, down: int) -> tuple[Index, int]:
        """Where the tile's share of the next panel starts, and what it fetches of it in a step.

        Together the tiles fetch it while they compute, so that the first of them need not wait.
        """
        width = self._columns * self._dot.depth
        share = math.ceil(width / down)
        return weights + self._depth * width + tile % down * (self._depth * share), share

    def _place_of(self, panel: Value) -> tuple[Index, Index]:
        """Its group of channels, and its first feature."""
        features, panels = static(self.result[-1]) // self._groups, self._panels // self._groups
        if self._groups == 1:
            return 0, minimum_of(panel * self._columns, features - self._columns)
        group, within = panel // panels, panel % panels * self._columns
        return group, group * features + minimum_of(within, features - self._columns)

    def _padding(self, code: Code, x: Buffer) -> Buffer:
        """What a row reads in the place of a pixel that is outside the image."""
        size = max(static(each.count) for each in sources_of(self)) // self._groups
        padding = Buffer.on_stack(code, size, x.memory.element)
        for n in code.loop(0, size):
            padding.store(n, code.constant(self.attributes.get("fill", 0), x.memory.element))
        return padding

    def _sums(self, tile: _Tile) -> list[Value]:
        zero = tile.code.constant(0, vector_of(self._dot.element, self.lanes))
        sums = [zero] * (len(tile.rows) * self._columns // self.lanes)
        if self._streams_weights:
            return self._add_streams(tile, sums)
        if "window" not in self.attributes:
            return self._add_pixels(tile, sums, 0, [(row, None) for row in tile.rows], 1)
        if tile.windows:
            return self._add_gathered(tile, tile.windows, sums)
        (height, width), sources = self.attributes["window"], sources_of(self)
        dilations, corners = self.attributes["dilations"], [self._corner(row) for row in tile.rows]
        # The pixels of a window's line are one run, if they lie side by side with nothing between.
        is_whole = sources == [Source(0, 0, self.operands[0][-1])] and self._groups == 1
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
        (x, packed, *_), depth, columns = tile.inputs, static(self._depth), self._columns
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

    def _add_gathered(self, tile: _Tile, windows: Buffer, sums: list[Value]) -> list[Value]:
        x, depth = tile.inputs[0], static(self._depth)
        taps = list(itertools.product(*map(range, self.attributes["window"])))
        channels, dilations = depth // len(taps), self.attributes["dilations"]
        for row in tile.code.loop(0, len(tile.rows)):
            image, top, left = self._corner(minimum_of(tile.rows[0] + row, self._rows - 1))
            for tap, (down, across) in enumerate(taps):
                y, column = top + down * dilations[0], left + across * dilations[1]
                pixel, inside = self._pixel(tile, image, y, column)
                start = pixel * x.shape[-1] + tile.group * channels
                values = x.load(
                    inside.select(tile.code.index(start), 0) if inside else start, channels
                )
                values = inside.select(values, self.attributes.get("fill", 0)) if inside else values
                windows.store(row * depth + tap * channels, values)
        rows = [self._reader(tile, windows, n * depth, None) for n in range(len(tile.rows))]
        weights_at = functools.partial(self._weights, tile, 0)
        return accumulate(tile.code, sums, depth, weights_at, rows, tile.unroll)

    def _corner(self, row: Index) -> tuple[Index, Index, Index]:
        """The image that a row of the product is from, and its window's first line and column."""
        _, height, width, _ = self.result
        strides, pads = self.attributes["strides"], self.attributes.get("pads", (0, 0))
        line = row // width
        return (
            line // height,
            line % height * strides[0] - pads[0],
            row % width * strides[1] - pads[1],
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
        for source in sources_of(self):
            x, count = tile.inputs[source.operand], source.count // self._groups
            first = source.first + tile.group * count
            rows = [self._reader(tile, x, n * x.shape[-1] + first, inside) for n, inside in pixels]
            steps, weights_at = (
                run * count // dot.depth,
                functools.partial(self._weights, tile, step),
            )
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
        stride = self._columns * depth if self._is_packed else self.result[-1]
        start, width = tile.weights + (first + step) * stride, self._columns * depth
        if self.attributes.get("prefetch"):
            ahead, share = tile.ahead
            for n in range(0, share, _CACHE_LINE_FLOATS * depth):
                packed.prefetch(ahead + (first + step) * share + n)
        return [
            packed.load(start + n, self.lanes * depth) for n in range(0, width, self.lanes * depth)
        ]
