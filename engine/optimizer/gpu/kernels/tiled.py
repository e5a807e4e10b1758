"""A product or a convolution, with tiles in workgroup memory and sums in registers.

A workgroup copies a chunk of both factors' depth into its memory, and starts the loads of the next
before it multiplies. Where the result is small, its threads share the chunk out in slices, and add
their sums up at the end.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from passbench.engine.optimizer.emit.code import Index, Value, ceil_div, minimum_of, product
from passbench.engine.optimizer.emit.kernel import Tiles, assumed, typical
from passbench.engine.optimizer.emit.types import QUAD
from passbench.engine.optimizer.gpu.kernels.factors import is_before, row_of_matrix, steps_in_line
from passbench.engine.optimizer.gpu.kernels.layouts import Strided
from passbench.engine.optimizer.gpu.kernels.memory import FLOATS, QUAD_BYTES, GpuBuffer, as_floats
from passbench.engine.optimizer.gpu.kernels.products import ProductKernel
from passbench.engine.optimizer.gpu.kernels.threads import Thread, all_of, digits_of, within
from passbench.engine.optimizer.gpu.kernels.tilings import Problem, Tiling, best_tiling

# With dynamic rows, a second tiling suits this multiple of the usual. It is taken where quicker.
_MANY_ROWS = 64
# The instructions that find a quad of a matrix, and one of a window.
_ADDRESSING = 6
_WINDOW_ADDRESSING = 14
_MOST_SUMS = 32


@dataclass(frozen=True)
class _Transfer:
    """One of a thread's loads for a chunk. Both take the chunk's first step of depth."""

    fetch: Callable[[Value], list[Value]]
    place: Callable[[Value, Sequence[Value]], None]


@dataclass(frozen=True)
class _Tile:
    """A workgroup's part of the product: its first row and quad, and its range of depth."""

    thread: Thread
    tensors: Sequence[GpuBuffer]
    tiling: Tiling
    shared: GpuBuffer
    split: Index
    group: Index
    top: Index
    left: Index
    start: Index
    end: Index
    # Whether its depth is known to be whole chunks.
    is_even: bool

    @property
    def limit(self) -> "Index | None":
        """The step from which a fetch gives zeros, if it needs to look."""
        return None if self.is_even else self.end

    def row_at(self, row: Index, unit: Index) -> Index:
        """The place in workgroup memory of a row's quad of depth."""
        return row * self.tiling.row_pitch + unit

    def weights_at(self, quad: Index, step: Index) -> Index:
        rows = self.tiling.height * self.tiling.row_pitch
        return quad * self.tiling.column_pitch + step + rows


class TiledProduct(ProductKernel):
    def default_tiles(self) -> Tiles:
        tiling = best_tiling(self._problem(), self.limits)
        assert tiling
        return tiling.as_tiles()

    def cycles(self) -> float:
        return self._problem().cycles(Tiling.of(self.default_tiles()))

    def threads(self, tiles: Tiles) -> int:
        return Tiling.of(tiles).threads

    def shared_bytes(self, tiles: Tiles) -> int:
        return Tiling.of(tiles).shared_quads * QUAD_BYTES

    def misfit(self, tiles: Tiles) -> str:
        tiling = Tiling.of(tiles)
        if tiling.steps % (multiple := max(QUAD, steps_in_line(self.storage))):
            return f"a thread's steps of depth must be a multiple of {multiple}"
        if tiling.rows * tiling.quads > _MOST_SUMS:
            return f"a thread has registers for {_MOST_SUMS} quads of sums"
        return super().misfit(tiles)

    def workgroups(self, tiles: Tiles) -> Index:
        tiling = Tiling.of(tiles)
        count = self._count(tiling)
        if not (tall := self._for_many_rows(tiling)):
            return count
        code = tall[1].code
        return tall[1].select(code.index(count), code.index(self._count(tall[0])))

    def compute(self, thread: Thread, tensors: Sequence[GpuBuffer], tiles: Tiles) -> None:
        usual = Tiling.of(tiles)
        if not (found := self._for_many_rows(usual)):
            self._compute(thread, tensors, usual, GpuBuffer.shared(thread.code, usual.shared_quads))
            return
        tall, has_few_rows = found
        shared = GpuBuffer.shared(thread.code, max(usual.shared_quads, tall.shared_quads))
        for is_usual in thread.code.branch(has_few_rows):
            self._compute(thread, tensors, usual if is_usual else tall, shared)

    def _problem(self) -> Problem:
        rows = typical(self._row_shape, has_batch=self.window is not None)
        addressing = _WINDOW_ADDRESSING if self.border else _ADDRESSING
        return Problem(
            copies=assumed(self._copies, 8) * self.splits,
            rows=assumed(product(rows)),
            quads=math.ceil(assumed(self._features) / QUAD),
            depth=assumed(ceil_div(assumed(self._depth), self.splits)),
            addressing=addressing * len(self.inputs) * QUAD // self.inputs[0].lanes,
            steps_in_line=steps_in_line(self.storage),
        )

    def _for_many_rows(self, usual: Tiling) -> tuple[Tiling, Value] | None:
        """Another tiling with as many threads, and whether the rows are too few for it."""
        rows = self._rows
        if not isinstance(rows, Value):
            return None
        few = self._problem()
        tall = best_tiling(replace(few, rows=few.rows * _MANY_ROWS), self.limits, usual.threads)
        for factor in (1 << n for n in range(1, _MANY_ROWS.bit_length())):
            more = replace(few, rows=few.rows * factor)
            if tall and more.cycles(tall) < 0.9 * more.cycles(usual):
                return tall, rows.below(more.rows)
        return None

    def _count(self, tiling: Tiling) -> Index:
        tiles = ceil_div(self._rows, tiling.height) * ceil_div(self._quads, tiling.width)
        return tiles * self._copies * self.splits

    def _compute(
        self, thread: Thread, tensors: Sequence[GpuBuffer], tiling: Tiling, shared: GpuBuffer
    ) -> None:
        tile = self._tile_of(thread, tensors, tiling, shared)
        code = thread.code
        transfers = [*self._transfers_of_rows(tile), *self._transfers_of_weights(tile)]
        first = [each.fetch(code.index(tile.start)) for each in transfers]
        zeros = [code.constant(0, FLOATS)] * (tiling.rows * tiling.quads)

        def add_chunk(step: Value, carried: list[Value]) -> list[Value]:
            fetched = iter(carried[len(zeros) :])
            for transfer, values in zip(transfers, first, strict=True):
                transfer.place(step, [next(fetched) for _ in values])
            thread.barrier()
            following = step + tiling.chunk
            if tile.is_even:
                # Fetching the last chunk again takes fewer instructions than not doing so.
                following = following.below(tile.end).select(following, step)
            ahead = [value for each in transfers for value in each.fetch(following)]
            sums = _multiplied(tile, carried[: len(zeros)])
            thread.barrier()
            return [*sums, *ahead]

        initial = [*zeros, *(value for values in first for value in values)]
        sums = code.fold(tile.end, initial, add_chunk, tiling.chunk, tile.start)[: len(zeros)]
        if tiling.slices > 1:
            self._store_slices(tile, sums)
            return
        for (row, quad), each in zip(_places_of_sums(tile), sums, strict=True):
            self._store(tensors, (tile.split, tile.group), (tile.top + row, tile.left + quad), each)

    def _tile_of(
        self, thread: Thread, tensors: Sequence[GpuBuffer], tiling: Tiling, shared: GpuBuffer
    ) -> _Tile:
        tiles = (ceil_div(self._rows, tiling.height), ceil_div(self._quads, tiling.width))
        split, group, down, across = digits_of(thread.workgroup, self._copies, *tiles)
        start: Index = 0
        end = depth = self._depth
        if self.splits > 1:
            each = ceil_div(depth, self.splits * tiling.chunk) * tiling.chunk
            start = split * each
            end = minimum_of(start + each, end)
        return _Tile(
            thread=thread,
            tensors=tensors,
            tiling=tiling,
            shared=shared,
            split=split if self.splits > 1 else 0,
            group=group,
            top=down * tiling.height,
            left=across * tiling.width,
            start=start,
            end=end,
            is_even=isinstance(depth, int) and depth % (self.splits * tiling.chunk) == 0,
        )

    def _transfers_of_rows(self, tile: _Tile) -> list[_Transfer]:
        def transfer(row: Value, unit: Index, exists: Value | None) -> _Transfer:
            number = _clamped(tile.top + row, self._rows, tile.tiling.height)
            read = self._row_reader(tile.tensors, tile.group, number, exists)

            def place(first: Value, raw: Sequence[Value]) -> None:
                with first.code.when(exists):
                    tile.shared.put(tile.row_at(row, unit), as_floats(raw[0]))

            return _Transfer(lambda first: [read(first + unit * QUAD, tile.limit)], place)

        share = tile.thread.share_of(tile.tiling.height, tile.tiling.chunk // QUAD)
        return [transfer(*each) for each in share]

    def _transfers_of_weights(self, tile: _Tile) -> list[_Transfer]:
        if self.matrix:
            matrix = Strided(tile.tensors[len(self.inputs)], self.matrix)
            if self.is_turned:
                return self._transfers_of_turned_matrix(tile, matrix)
            return self._transfers_of_matrix(tile, matrix)
        weights = self._packed(tile.tensors)

        def transfer(quad: Value, unit: Index, exists: Value | None) -> _Transfer:
            own = _clamped(tile.left + quad, self._quads, tile.tiling.width)
            number = tile.group * self._quads + own
            offset = unit * weights.steps

            def fetch(first: Value) -> list[Value]:
                is_wanted = all_of(exists, is_before(first + offset, tile.limit))
                return weights.fetch(number, first // weights.steps + unit, is_wanted)

            def place(first: Value, raw: Sequence[Value]) -> None:
                scale = weights.scale(raw, first // weights.steps + unit)
                with first.code.when(exists):
                    for step, each in enumerate(weights.unpacked(raw)):
                        scaled = each * scale if scale else each
                        tile.shared.put(tile.weights_at(quad, offset + step), scaled)

            return _Transfer(fetch, place)

        share = tile.thread.share_of(tile.tiling.width, tile.tiling.chunk // weights.steps)
        return [transfer(*each) for each in share]

    def _transfers_of_matrix(self, tile: _Tile, matrix: Strided) -> list[_Transfer]:
        def transfer(step: Value, quad: Index, exists: Value | None) -> _Transfer:
            number = step.code.index(tile.left + quad)
            is_real = all_of(exists, within(number, self._quads, tile.tiling.width))

            def fetch(first: Value) -> list[Value]:
                is_wanted = all_of(is_real, is_before(first + step, tile.limit))
                return [
                    matrix.quad(matrix.start(tile.group, first + step), number * QUAD, is_wanted)
                ]

            def place(first: Value, raw: Sequence[Value]) -> None:
                with first.code.when(exists):
                    tile.shared.put(tile.weights_at(quad, step), as_floats(raw[0]))

            return _Transfer(fetch, place)

        return [
            transfer(*each) for each in tile.thread.share_of(tile.tiling.chunk, tile.tiling.width)
        ]

    def _transfers_of_turned_matrix(self, tile: _Tile, matrix: Strided) -> list[_Transfer]:
        """Each reads a square of four features and four steps, and transposes it."""

        def transfer(quad: Value, unit: Index, exists: Value | None) -> _Transfer:
            rows = ((tile.left + quad) * QUAD + n for n in range(QUAD))
            readers = [
                row_of_matrix(matrix, tile.group, row, all_of(exists, row.below(self._features)))
                for row in rows
            ]

            def place(first: Value, raw: Sequence[Value]) -> None:
                with first.code.when(exists):
                    for n in range(QUAD):
                        step = first.code.vector([each.lane(n) for each in raw])
                        tile.shared.put(tile.weights_at(quad, unit * QUAD + n), as_floats(step))

            return _Transfer(
                lambda first: [read(first + unit * QUAD, tile.limit) for read in readers], place
            )

        share = tile.thread.share_of(tile.tiling.width, tile.tiling.chunk // QUAD)
        return [transfer(*each) for each in share]

    def _store_slices(self, tile: _Tile, sums: Sequence[Value]) -> None:
        tiling = tile.tiling
        thread = tile.thread
        size = tiling.height * tiling.width
        own = thread.number // (tiling.down * tiling.across) * size
        for (row, quad), each in zip(_places_of_sums(tile), sums, strict=True):
            tile.shared.put(own + row * tiling.width + quad, each)
        thread.barrier()
        for item in thread.code.loop(thread.number, size, thread.count):
            total = sum(
                (tile.shared.item(item + n * size) for n in range(1, tiling.slices)),
                tile.shared.item(item),
            )
            at = (tile.top + item // tiling.width, tile.left + item % tiling.width)
            self._store(tile.tensors, (tile.split, tile.group), at, total)


def _clamped(index: Value, size: Index, block: int) -> Value:
    """What lies beyond the last row or feature repeats it, and is never stored."""
    is_covered = isinstance(size, int) and size % block == 0
    return index if is_covered else index.minimum(size - 1)


def _places_of_sums(tile: _Tile) -> list[tuple[Value, Value]]:
    """The row and the quad of each, in the tile. Neighbouring threads have neighbouring ones."""
    tiling = tile.tiling
    _, row, quad = map(tile.thread.code.index, _position_of(tile))
    return [
        (row + n * tiling.down, quad + m * tiling.across)
        for n in range(tiling.rows)
        for m in range(tiling.quads)
    ]


def _position_of(tile: _Tile) -> list[Index]:
    """The thread's slice, first row and first quad."""
    return digits_of(tile.thread.number, tile.tiling.down, tile.tiling.across)


def _multiplied(tile: _Tile, sums: Sequence[Value]) -> list[Value]:
    """Adds the thread's slice of the chunk."""
    tiling = tile.tiling
    part, row, quad = _position_of(tile)
    rows_start = tile.row_at(row, part * (tiling.steps // QUAD))
    weights_start = tile.weights_at(quad, part * tiling.steps)
    for unit in range(tiling.steps // QUAD):
        rows = [
            tile.shared.item(rows_start + (n * tiling.down * tiling.row_pitch + unit))
            for n in range(tiling.rows)
        ]
        for lane in range(QUAD):
            step = unit * QUAD + lane
            weights = [
                tile.shared.item(weights_start + (m * tiling.across * tiling.column_pitch + step))
                for m in range(tiling.quads)
            ]
            factors = [each.lane(lane).broadcast(QUAD) for each in rows]
            before = iter(sums)
            sums = [x.fma(each, next(before)) for x in factors for each in weights]
    return list(sums)
