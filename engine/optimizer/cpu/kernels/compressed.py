"""A matrix product that unpacks its weights as it reads them.

They are in panels, [1, panels, depth, columns], in one of the forms of `storage.py`. Any scales
are the third operand, [1, panels, groups, columns].
"""

import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from passbench.engine.optimizer.cpu.kernels.dots import call_intrinsic
from passbench.engine.optimizer.cpu.kernels.vectors import (
    VectorKernel,
    accumulate,
    block_of_panels,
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
from passbench.engine.optimizer.emit.kernel import Grid, Tiles, assumed, shape_name
from passbench.engine.optimizer.emit.types import Vector
from passbench.engine.optimizer.weights.storage import STORAGE

# The steps of depth that are read together, and the most that are unpacked for many rows at once.
_STEPS, _CHUNK = 8, 64
# The rows that then share them.
_BLOCK_ROWS = 60
_CACHE_LINE = 64
# A stream is asked for so many times four bytes of each column ahead.
_LINES_AHEAD = 3
# Those that do not hold sums.
_SPARE_REGISTERS = 8
# What four bits stand for.
_NIBBLES = [float(n) for n in (*range(8), *range(-8, 0))]


@dataclass(frozen=True, kw_only=True)
class CompressedKernel(VectorKernel):
    """One row is multiplied straight from the registers. Many share a part that is unpacked first.

    A CPU that `permutes` 16 floats looks an int4's value up in one instruction.
    """

    takes_epilogue = True

    precision: str
    permutes: bool

    @property
    def _depth(self) -> int:
        return static(self.operands[1][2]) * STORAGE[self.precision].packed

    @property
    def _columns(self) -> int:
        return static(self.operands[1][3])

    @property
    def _panels(self) -> int:
        return static(self.operands[1][1])

    @property
    def _is_one_row(self) -> bool:
        return all(size == 1 for size in self.result[:-1])

    def title(self) -> str:
        return f"matmul_{shape_name((*self.result, self._depth))}_{self.precision}"

    def work(self) -> list[Index]:
        return [2, *self.result, self._depth]

    def default_tiles(self) -> Tiles:
        if self._is_one_row:
            return {"block": (block_of_panels(self._panels, self._depth * self._columns),)}
        vectors = self._columns // self.lanes
        count = math.prod(map(assumed, self.result[:-1]))
        rows = min((self.registers - 1 - vectors) // vectors, 8, count)
        blocks = math.ceil(count / _BLOCK_ROWS) if all(map(_is_known, self.result)) else 0
        down = math.ceil(count / blocks / rows) if blocks else _BLOCK_ROWS // rows
        return {"rows": (rows,), "block": (down, 1), "unroll": (4,)}

    def grid(self, tiles: Tiles) -> Grid:
        panels = ceil_div(self._panels, tiles["block"][-1])
        if self._is_one_row:
            return panels, 1, 1
        return panels, ceil_div(product(self.result[:-1]), tiles["rows"][0] * tiles["block"][0]), 1

    def write(
        self, code: Code, inputs: Sequence[Buffer], output: Buffer, at: Grid, tiles: Tiles
    ) -> None:
        features, columns = static(self.result[-1]), self._columns
        height = 1 if self._is_one_row else tiles["rows"][0] * tiles["block"][0]
        top = 0 if self._is_one_row else at[1] * height
        count = 1 if self._is_one_row else minimum_of(product(self.result[:-1]) - top, height)
        sums = Buffer.on_stack(code, height * columns)
        unpacked = None if self._is_one_row else Buffer.on_stack(code, self._chunk * columns)
        if self._is_one_row:
            self._start_streams(_Panel(self, inputs, code.index(at[0] * tiles["block"][-1])))
        for number in code.block(at[0], tiles["block"][-1], self._panels):
            panel = _Panel(self, inputs, number)
            if unpacked:
                self._multiply_rows(inputs[0], panel, unpacked, sums, (top, count), tiles)
            else:
                for n, each in enumerate(self._multiply_row(inputs[0], panel)):
                    sums.store(n * self.lanes, each)
            left = minimum_of(number * columns, features - columns)
            for lane in code.loop(0, columns, self.lanes):
                for row in code.loop(0, count):
                    y = sums.load(row * columns + lane, self.lanes)
                    place = Place((top + row) * features + left + lane, left + lane, features)
                    output.store(place.position, apply_epilogue(self.epilogue, y, inputs, place))

    @property
    def _group(self) -> int:
        """The steps that share a scale."""
        if STORAGE[self.precision].has_scales:
            return self._depth // static(self.operands[2][2])
        return _STEPS

    @property
    def _chunk(self) -> int:
        sizes = range(self._group, max(_CHUNK, self._group) + 1, self._group)
        return max(size for size in sizes if self._depth % size == 0)

    @property
    def _streams(self) -> int:
        """With scales, each needs its own sums for the group that it is in."""
        groups, room = self._depth // self._group, self.registers - _SPARE_REGISTERS
        if STORAGE[self.precision].has_scales:
            return streams_for(groups, room // (self._columns // self.lanes))
        return streams_for(groups)

    @property
    def _steps_ahead(self) -> int:
        steps = _LINES_AHEAD * STORAGE[self.precision].steps
        return min(steps, self._depth // self._streams)

    def _start_streams(self, panel: "_Panel") -> None:
        """All their first misses of the cache then overlap."""
        for first in range(0, self._depth, self._depth // self._streams):
            panel.prefetch(first, self._steps_ahead, level=1)
        panel.prefetch_scales()

    def _multiply_row(self, x: Buffer, panel: "_Panel") -> list[Value]:
        code, vectors = x.memory.code, self._columns // self.lanes
        streams, groups = self._streams, self._depth // self._group
        stretch, steps = self._depth // streams, STORAGE[self.precision].steps
        zeros = [code.constant(0, Vector("f32", self.lanes))] * vectors
        replace(panel, number=panel.number + 1).prefetch_scales()

        def add_steps(first: Value, stream: int, sums: list[Value]) -> list[Value]:
            # At its end, a stream goes on in the next panel.
            ahead = first + self._steps_ahead
            ahead = ahead.below(stretch).select(ahead, ahead + (self._depth - stretch))
            panel.prefetch(ahead, steps, level=1, offset=stream * stretch)
            for step, weights in enumerate(panel.read(first + stream * stretch, steps)):
                row = x.item(first + (stream * stretch + step)).broadcast(self.lanes)
                sums = [row.fma(*pair) for pair in zip(weights, sums, strict=True)]
            return sums

        def add_to_all(first: Value, sums: list[Value]) -> list[Value]:
            for stream in range(streams):
                sums = add_steps(first, stream, sums)
            return sums

        def add_to_each(first: Value, sums: list[Value]) -> list[Value]:
            own = (sums[n * vectors : (n + 1) * vectors] for n in range(streams))
            return [y for n, each in enumerate(own) for y in add_steps(first, n, each)]

        def add_groups(group: Value, totals: list[Value]) -> list[Value]:
            first, start = group * self._group, zeros * streams
            sums = iter(
                code.fold(self._group, start, lambda n, s: add_to_each(first + n, s), steps)
            )
            for stream in range(streams):
                scales = panel.scales(group + stream * (groups // streams))
                totals = [next(sums).fma(*pair) for pair in zip(scales, totals, strict=True)]
            return totals

        if panel.has_scales:
            return code.fold(groups // streams, zeros, add_groups)
        return code.fold(stretch, zeros, add_to_all, steps)

    def _multiply_rows(
        self,
        x: Buffer,
        panel: "_Panel",
        unpacked: Buffer,
        sums: Buffer,
        block: tuple[Index, Index],
        tiles: Tiles,
    ) -> None:
        """`block` is its first row, and their number. The last tile repeats the last of them."""
        code, (top, count), (rows,) = x.memory.code, block, tiles["rows"]
        columns, lanes = self._columns, self.lanes
        for n in code.loop(0, sums.shape[0], lanes):
            sums.store(n, code.constant(0, Vector("f32", lanes)))

        def row_at(start: Index, step: Index) -> Value:
            return x.item(start + step).broadcast(lanes)

        def weights_at(step: Index) -> list[Value]:
            return [unpacked.load(step * columns + n, lanes) for n in range(0, columns, lanes)]

        for first in code.loop(0, self._depth, self._chunk):
            self._unpack(panel, first, unpacked)
            for tile in code.loop(0, count, rows):
                numbers = (top + minimum_of(tile + n, count - 1) for n in range(rows))
                readers = [functools.partial(row_at, n * self._depth + first) for n in numbers]
                places = [tile * columns + n for n in range(0, rows * columns, lanes)]
                before = [sums.load(place, lanes) for place in places]
                after = accumulate(
                    code, before, self._chunk, weights_at, readers, tiles["unroll"][0]
                )
                for place, each in zip(places, after, strict=True):
                    sums.store(place, each)

    def _unpack(self, panel: "_Panel", first: Value, unpacked: Buffer) -> None:
        for offset in first.code.loop(0, self._chunk, _STEPS):
            scales = panel.scales((first + offset) // self._group) if panel.has_scales else None
            panel.prefetch(first + offset, _STEPS, level=2, offset=self._chunk)
            for step, weights in enumerate(panel.read(first + offset, _STEPS)):
                for n, each in enumerate(weights):
                    place = (offset + step) * self._columns + n * self.lanes
                    unpacked.store(place, each * scales[n] if scales else each)


@dataclass(frozen=True)
class _Panel:
    kernel: CompressedKernel
    inputs: Sequence[Buffer]
    number: Value

    @property
    def has_scales(self) -> bool:
        return STORAGE[self.kernel.precision].has_scales

    def read(self, first: Index, steps: int) -> Iterator[list[Value]]:
        """The vectors of each step, without their scales."""
        stored, start = self.inputs[1], self._start_of(first)
        for line in range(steps // self._packed):
            vectors = self._line(stored, start + line * stored.shape[3])
            for part in range(self._packed):
                yield [self._widened(each, part) for each in vectors]

    def scales(self, group: Index) -> list[Value]:
        scales = self.inputs[2]
        start = (self.number * scales.shape[2] + group) * scales.shape[3]
        return [_from_bf16(each) for each in self._line(scales, start)]

    def prefetch(self, first: Index, steps: int, level: int, offset: int = 0) -> None:
        """So many steps, from `first` + `offset` on."""
        stored, start = self.inputs[1], self._start_of(first)
        per_step = static(stored.shape[3]) / self._packed
        each = 8 * _CACHE_LINE // int(stored.memory.element.removeprefix("i"))
        for n in range(int(offset * per_step), int((offset + steps) * per_step), each):
            stored.prefetch(start + n, level)

    def prefetch_scales(self) -> None:
        if self.has_scales:
            count = product(self.inputs[2].shape[2:])
            for n in self.number.code.loop(0, count, _CACHE_LINE // 2):
                self.inputs[2].prefetch(self.number * count + n)

    @property
    def _packed(self) -> int:
        return STORAGE[self.kernel.precision].packed

    def _start_of(self, step: Index) -> Index:
        _, _, lines, columns = self.inputs[1].shape
        return (self.number * lines + step // self._packed) * columns

    def _line(self, buffer: Buffer, start: Index) -> list[Value]:
        lanes = self.kernel.lanes
        return [buffer.load(start + n, lanes) for n in range(0, static(buffer.shape[3]), lanes)]

    def _widened(self, stored: Value, part: int) -> Value:
        precision = self.kernel.precision
        if precision == "f16":
            return stored.convert("arith.bitcast", "f16").convert("arith.extf", "f32")
        if precision == "bf16":
            return _from_bf16(stored)
        if precision == "int8":
            return stored.convert("arith.sitofp", "f32")
        if self.kernel.permutes:
            type = Vector("f32", len(_NIBBLES))
            table = stored.code.op(f"arith.constant dense<{_NIBBLES}> : {type}", type)
            lowest = stored.apply("arith.shrui", 4 * part)
            return call_intrinsic("llvm.x86.avx512.permvar.sf.512", table, table, lowest)
        highest = stored.apply("arith.shli", 28 - 4 * part)
        return highest.apply("arith.shrsi", 28).convert("arith.sitofp", "f32")


def _from_bf16(bits: Value) -> Value:
    wide = bits.convert("arith.extui", "i32")
    return wide.apply("arith.shli", 16).convert("arith.bitcast", "f32")


def _is_known(size: Index) -> bool:
    return isinstance(size, int)
