"""A matrix product with weights that are packed into panels. A convolution is one too.

The weights are [groups, panels, depth, columns]. The last panel ends where the features do, and so
may overlap the one before it. Weights of bytes hold two steps of depth side by side in each column.
"""

import functools
import itertools
import math
from collections.abc import Sequence

from passbench.engine.microkernels.code import (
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
from passbench.engine.microkernels.epilogue import apply_epilogue
from passbench.engine.microkernels.kernel import Grid, Kernel, Tiles, accumulate, shape_name

# A block's rows should stay in the second-level cache while its panels pass by.
_BLOCK_BYTES = 192 << 10
# Multiply-adds in a workgroup: enough to outweigh its scheduling, and few enough that many threads
# can share a layer.
_WORKGROUP_PRODUCTS = 1 << 21
_FEWEST_WORKGROUPS = 8


def most_rows(vectors: int, lanes: int, spare: int = 0) -> int:
    """How many rows of sums fit the registers, beside the weights and one broadcast."""
    registers = 16 if lanes == 8 else 32
    return min((registers - 1 - spare - vectors) // vectors, 6)


class Matmul(Kernel):
    """With `window`, the input is padded channels-last, and each row is read where it lies."""

    @property
    def _depth(self) -> int:
        """The steps of the inner loop."""
        return static(self.operands[1][2])

    @property
    def _pair(self) -> int:
        """The products in one step of depth: 2 for bytes, and 1 for floats."""
        return int(self.attributes.get("pair", 1))

    @property
    def _columns(self) -> int:
        return static(self.operands[1][3]) // self._pair

    @property
    def _groups(self) -> int:
        """Separate products, one for each point of Winograd's tile. Any other layer has one."""
        return static(self.operands[1][0])

    @property
    def _rows(self) -> Index:
        return self.result[2] if self._groups > 1 else product(self.result[:-1])

    def title(self) -> str:
        if window := self.attributes.get("window"):
            return f"conv_{shape_name((*self.result, *window, self.operands[0][-1]))}"
        sizes = (*self.result, self._depth * self._pair)
        suffix = "_i8" if self._pair > 1 else ""
        return f"matmul_{shape_name(sizes)}{suffix}"

    def work(self) -> list[Index]:
        return [2, *self.result, self._depth * self._pair]

    def default_tiles(self) -> Tiles:
        most = most_rows(self._columns // self.lanes, self.lanes, self._pair - 1)
        count = self._rows if isinstance(self._rows, int) else 128
        # Choose the row count that wastes least: a tile costs its rows, plus about one in overhead.
        rows = min(range(most, 0, -1), key=lambda rows: math.ceil(count / rows) * (rows + 1))
        tiles, panels = math.ceil(count / rows), static(self.operands[1][1])
        row_bytes = 4 * self._depth // math.prod(self.attributes.get("window", [1])[-1:])
        tile_products = rows * self._columns * self._depth
        fitting = min(_BLOCK_BYTES // (row_bytes * rows), _WORKGROUP_PRODUCTS // tile_products)
        down = math.ceil(tiles / min(max(fitting, 4), 32))
        block = math.ceil(tiles / down)
        across = math.ceil(panels / max(_WORKGROUP_PRODUCTS // (tile_products * block), 1))
        across = max(across, math.ceil(_FEWEST_WORKGROUPS / (down * self._groups)))
        return {"rows": (rows,), "block": (block, math.ceil(panels / across)), "unroll": (4,)}

    def grid(self, tiles: Tiles) -> Grid:
        (rows,), (down, across) = tiles["rows"], tiles["block"]
        groups = self.result[0] * self._groups if self._groups > 1 else 1
        return ceil_div(self._rows, rows * down), ceil_div(self.operands[1][1], across), groups

    def write(
        self, code: Code, inputs: Sequence[Buffer], output: Buffer, at: Grid, tiles: Tiles
    ) -> None:
        (rows,), (down, across) = tiles["rows"], tiles["block"]
        count, panels, features = self._rows, self.operands[1][1], static(self.result[-1])
        columns, lanes = self._columns, self.lanes
        tile = Buffer.on_stack(code, rows * columns, "i32" if self._pair > 1 else "f32")
        top, group_rows = at[0] * (rows * down), at[2] * count
        for panel in code.block(at[1], across, panels):
            weights = (at[2] % self._groups * panels + panel) * self._depth
            left = minimum_of(panel * columns, features - columns)
            for first in code.loop(top, minimum_of(top + rows * down, count), rows):
                # Rows past the end repeat the last one, and are not stored.
                starts = [
                    self._start_of(group_rows + minimum_of(first + row, count - 1))
                    for row in range(rows)
                ]
                sums = self._sums(code, inputs, starts, weights, *tiles["unroll"])
                for number, each in enumerate(sums):
                    tile.store(number * lanes, each)
                for row in code.loop(0, minimum_of(count - first, rows)):
                    start = (group_rows + first + row) * features + left
                    for lane in range(0, columns, lanes):
                        y = tile.load(row * columns + lane, lanes)
                        y = apply_epilogue(self.epilogue, y, inputs, start + lane, left + lane)
                        output.store(start + lane, y)

    def _start_of(self, row: Index) -> Index:
        """Where a row of the product starts in the input."""
        if "window" not in self.attributes:
            return row * self.operands[0][-1]
        _, height, width, channels = self.operands[0]
        down, across = map(static, self.result[1:3])
        strides, line = self.attributes["strides"], row // across
        y, x = line // down * height + line % down * strides[0], row % across * strides[1]
        start: Index = (y * width + x) * channels
        return start

    def _runs(self) -> list[int]:
        """The offsets of the stretches of a row that lie side by side in the input."""
        if "window" not in self.attributes:
            return [0]
        width, channels = map(static, self.operands[0][2:])
        (height, across), dilations = self.attributes["window"], self.attributes["dilations"]
        taps = itertools.product(range(height), range(across if dilations[1] > 1 else 1))
        return [(y * dilations[0] * width + x * dilations[1]) * channels for y, x in taps]

    def _sums(
        self, code: Code, inputs: Sequence[Buffer], starts: list[Index], weights: Index, unroll: int
    ) -> list[Value]:
        (x, packed, *_), lanes, pair, runs = inputs, self.lanes, self._pair, self._runs()
        steps, width = self._depth // len(runs), self._columns * pair

        def row_at(start: Index, step: Index) -> Value:
            if pair == 1:
                return x.item(start + step).broadcast(lanes)
            both = x.load(start + step * 2, 2).reinterpret("i32", 1).shuffle([0] * lanes)
            return both.reinterpret("i16", 2 * lanes)

        def add_run(run: Index, offset: Index, sums: list[Value]) -> list[Value]:
            def vectors_at(step: Index) -> list[Value]:
                start = (weights + run * steps + step) * width
                return [packed.load(start + n, lanes * pair) for n in range(0, width, lanes * pair)]

            rows = [functools.partial(row_at, start + offset) for start in starts]
            add = Value.fma if pair == 1 else _add_pairs
            return accumulate(code, sums, steps, vectors_at, rows, unroll, add)

        zero = code.constant(0, vector_of("f32" if pair == 1 else "i32", lanes))
        sums = [zero] * (len(starts) * self._columns // lanes)
        if len(runs) == 1:
            return add_run(0, 0, sums)
        across = len(runs) // self.attributes["window"][0]
        line = runs[across] if across < len(runs) else 0
        return code.fold(
            len(runs),
            sums,
            lambda run, sums: add_run(run, run // across * line + run % across * runs[1], sums),
        )


def _add_pairs(row: Value, weights: Value, sums: Value) -> Value:
    """AVX2's instruction by name: LLVM does not find it in plain arithmetic on a broadcast."""
    operands = f"({row}, {weights.convert('arith.extsi', 'i16')}) : ({row.type}, {row.type})"
    call = f'llvm.call_intrinsic "llvm.x86.avx2.pmadd.wd"{operands} -> {sums.type}'
    return sums + sums.code.op(call, sums.type)
