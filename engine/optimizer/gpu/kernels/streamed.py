"""A product of a few rows, as in decoding. Each weight goes from memory straight to a register."""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass

from passbench.engine.optimizer.emit.code import Index, Value, ceil_div, static
from passbench.engine.optimizer.emit.epilogue import Epilogue, kind_of
from passbench.engine.optimizer.emit.kernel import Tiles
from passbench.engine.optimizer.emit.types import QUAD
from passbench.engine.optimizer.gpu.kernels.factors import RowReader, steps_in_line
from passbench.engine.optimizer.gpu.kernels.memory import (
    FLOATS,
    QUAD_BYTES,
    GpuBuffer,
    as_floats,
    lanes_for,
)
from passbench.engine.optimizer.gpu.kernels.products import ProductKernel
from passbench.engine.optimizer.gpu.kernels.rows import SharedRow, bytes_for_totals
from passbench.engine.optimizer.gpu.kernels.threads import (
    MULTIPROCESSORS,
    TeamKernel,
    Thread,
    bytes_for_total,
    team_for,
    within,
)

MOST_ROWS = 4
# A team has no more threads than this, if there is work for all multiprocessors anyway.
_USUAL_TEAM = 16
_THREADS_TO_FILL = 1024 * MULTIPROCESSORS


class StreamedProduct(ProductKernel, TeamKernel):
    """A team of threads shares out the depth of one quad of features."""

    def default_tiles(self) -> Tiles:
        team = team_for(math.ceil(static(self._depth) / self._steps / 2), self.limits)
        while team > _USUAL_TEAM and team * static(self._quads) > _THREADS_TO_FILL:
            team //= 2
        return self.tiles_for(static(self._quads), team)

    def shared_bytes(self, tiles: Tiles) -> int:
        return bytes_for_total(self.threads(tiles), tiles["threads"][1], QUAD) * static(self._rows)

    def workgroups(self, tiles: Tiles) -> Index:
        return ceil_div(self._quads, tiles["threads"][0])

    def compute(self, thread: Thread, tensors: Sequence[GpuBuffer], tiles: Tiles) -> None:
        quads, team = tiles["threads"]
        code = thread.code
        quad = thread.workgroup * quads + thread.number // team
        member = thread.number % team
        rows = self._readers(thread, tensors)
        weights = self._packed(tensors)
        last = quad.minimum(self._quads - 1)
        zeros = [code.constant(0, FLOATS)] * len(rows)

        def add_steps(first: Value, sums: list[Value]) -> list[Value]:
            steps = range(0, self._steps, weights.steps)
            lines = [(first + step) // weights.steps for step in steps]
            are_real = [within(first + step, self._depth, self._steps) for step in steps]
            raw = [weights.fetch(last, *each) for each in zip(lines, are_real, strict=True)]
            unpacked = [each for line in raw for each in weights.unpacked(line)]
            scale = weights.scale(raw[0], lines[0])
            totals = []
            for read, before in zip(rows, sums, strict=True):
                x = [as_floats(read(first + n, self._depth)) for n in range(0, self._steps, QUAD)]
                total = zeros[0] if scale else before
                for step, each in enumerate(unpacked):
                    total = x[step // QUAD].lane(step % QUAD).broadcast(QUAD).fma(each, total)
                totals.append(total.fma(scale, before) if scale else total)
            return totals

        sums = code.fold(self._depth, zeros, add_steps, team * self._steps, member * self._steps)
        totals = [thread.total(each, team, operator.add) for each in sums]
        with code.when(member.below(1)):
            for row, total in enumerate(totals):
                self._store(tensors, (0, 0), (code.index(row), quad), total)

    def _readers(self, thread: Thread, tensors: Sequence[GpuBuffer]) -> list[RowReader]:
        return [self._row_reader(tensors, 0, row, None) for row in range(static(self._rows))]

    @property
    def _steps(self) -> int:
        """Those that a thread takes at a time."""
        return max(QUAD, steps_in_line(self.storage))


@dataclass(frozen=True, kw_only=True)
class NormalizedProduct(StreamedProduct):
    """Each workgroup first computes the one row by the `prologue`, which spares a launch.

    It has no `inputs`. So many `reads` of the prologue follow the weights.
    """

    prologue: Epilogue
    reads: int
    length: int

    def title(self) -> str:
        return f"{super().title()}_{kind_of(self.prologue)}"

    def takes_siblings(self) -> bool:
        return True

    def lanes_of(self, tensor: int) -> int:
        is_before_epilogue = tensor < 1 + bool(self.run) + self.reads
        shape = (*self.operands, self.result)[tensor]
        return lanes_for(shape[-1]) if is_before_epilogue else super().lanes_of(tensor)

    def shared_bytes(self, tiles: Tiles) -> int:
        threads = self.threads(tiles)
        row = self.length // QUAD * QUAD_BYTES + bytes_for_totals(self.prologue, threads, threads)
        return super().shared_bytes(tiles) + row

    @property
    def _depth(self) -> int:
        return self.length

    @property
    def _is_batched(self) -> bool:
        return False

    def _readers(self, thread: Thread, tensors: Sequence[GpuBuffer]) -> list[RowReader]:
        held = GpuBuffer.shared(thread.code, self.length // QUAD)
        row = SharedRow(thread, thread.count, self.prologue, tensors, 0, self.length)
        for channel, values in row.results(row.totals()):
            held.store(channel, as_floats(values))
        thread.barrier()
        return [lambda first, _: held.load(first, QUAD)]
