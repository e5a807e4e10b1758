"""A product of a few rows, as in decoding. Each weight goes from memory straight to a register."""

import math
import operator
from collections.abc import Sequence

from passbench.engine.optimizer.emit.code import Index, Value, ceil_div, static
from passbench.engine.optimizer.emit.kernel import Tiles
from passbench.engine.optimizer.gpu.kernels.factors import steps_in_line
from passbench.engine.optimizer.gpu.kernels.memory import FLOATS, QUAD, GpuBuffer, as_floats
from passbench.engine.optimizer.gpu.kernels.products import ProductKernel
from passbench.engine.optimizer.gpu.kernels.threads import (
    MULTIPROCESSORS,
    Thread,
    bytes_for_total,
    team_for,
    threads_for,
    within,
)

MOST_ROWS = 4
# A team has no more threads than this, if there is work for all multiprocessors anyway.
_USUAL_TEAM = 16
_THREADS_TO_FILL = 1024 * MULTIPROCESSORS


class StreamedProduct(ProductKernel):
    """A team of threads shares out the depth of one quad of features."""

    def default_tiles(self) -> Tiles:
        team = team_for(math.ceil(static(self._depth) / self._steps / 2), self.limits)
        while team > _USUAL_TEAM and team * static(self._quads) > _THREADS_TO_FILL:
            team //= 2
        threads = threads_for(team * static(self._quads), self.limits, least=team)
        while bytes_for_total(threads, team, QUAD) * static(self._rows) > self.limits.shared_bytes:
            threads //= 2
            team = min(team, threads)
        return {"threads": (threads // team, team)}

    def threads(self, tiles: Tiles) -> int:
        return math.prod(tiles["threads"])

    def shared_bytes(self, tiles: Tiles) -> int:
        return bytes_for_total(self.threads(tiles), tiles["threads"][1], QUAD) * static(self._rows)

    def workgroups(self, tiles: Tiles) -> Index:
        return ceil_div(self._quads, tiles["threads"][0])

    def compute(self, thread: Thread, tensors: Sequence[GpuBuffer], tiles: Tiles) -> None:
        quads, team = tiles["threads"]
        code = thread.code
        quad = thread.workgroup * quads + thread.number // team
        member = thread.number % team
        rows = [self._row_reader(tensors, 0, row, None) for row in range(static(self._rows))]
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

    @property
    def _steps(self) -> int:
        """Those that a thread takes at a time."""
        return max(QUAD, steps_in_line(self.storage))
