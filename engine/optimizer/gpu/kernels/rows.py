"""Elementwise ops, with any sums or maxima along the last axis: LayerNorm, RMSNorm, Softmax.

The whole kernel is its epilogue.
"""

import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from passbench.engine.optimizer.emit.code import Index, Value, ceil_div, product
from passbench.engine.optimizer.emit.epilogue import (
    REDUCTIONS,
    Epilogue,
    Evaluation,
    Place,
    RowTotal,
)
from passbench.engine.optimizer.emit.kernel import Tiles, typical
from passbench.engine.optimizer.emit.kinds import OnRows
from passbench.engine.optimizer.emit.types import Vector
from passbench.engine.optimizer.gpu.kernels.memory import GpuBuffer, lanes_for
from passbench.engine.optimizer.gpu.kernels.threads import (
    TeamKernel,
    Thread,
    bytes_for_total,
    team_for,
)


class TeamsOnRows(OnRows, TeamKernel):
    """A workgroup has several rows, and a team of threads for each."""

    def default_tiles(self) -> Tiles:
        *rows, features = typical(self.result)
        team = team_for(math.ceil(features / lanes_for(self.result[-1]) / 2), self.limits)
        return self.tiles_for(math.prod(rows), team)

    def shared_bytes(self, tiles: Tiles) -> int:
        return bytes_for_totals(self.epilogue, self.threads(tiles), tiles["threads"][1])

    def workgroups(self, tiles: Tiles) -> Index:
        return ceil_div(product(self.result[:-1]), tiles["threads"][0])

    def compute(self, thread: Thread, tensors: Sequence[GpuBuffer], tiles: Tiles) -> None:
        rows, team = tiles["threads"]
        count = product(self.result[:-1])
        features = self.result[-1]
        row = thread.workgroup * rows + thread.number // team
        # A team that is left over must still come to the barriers.
        start = row.minimum(count - 1) * features
        own = SharedRow(thread, team, self.epilogue, tensors, start, features)
        totals = own.totals()
        with thread.code.when(row.below(count)):
            for channel, values in own.results(totals):
                tensors[-1].store(start + channel, values)


@dataclass(frozen=True)
class SharedRow:
    """A row that a `team` of threads computes by the `nodes`. It starts at `start` in a result."""

    thread: Thread
    team: int
    nodes: Epilogue
    tensors: Sequence[GpuBuffer]
    start: Index
    features: Index

    def totals(self) -> dict[int, Value]:
        """By their places among the nodes. All threads of the workgroup must ask."""
        totals: dict[int, Value] = {}
        for number, node in enumerate(self.nodes):
            if isinstance(node, RowTotal):
                totals[number] = self._total(node, totals)
        return totals

    def results(self, totals: dict[int, Value]) -> Iterator[tuple[Value, Value]]:
        """A loop over the thread's share, with the channel and the values of each part."""
        for channel in self.thread.code.loop(self._first, self.features, self.team * self._lanes):
            yield channel, self._values(channel, totals).last()

    @property
    def _lanes(self) -> int:
        return lanes_for(self.features)

    @property
    def _first(self) -> Value:
        return self.thread.number % self.team * self._lanes

    def _values(self, channel: Value, totals: dict[int, Value]) -> Evaluation:
        place = Place(self.start + channel, channel, self.features)
        return Evaluation(self.nodes, self.tensors, totals, place, self._lanes)

    def _total(self, node: RowTotal, totals: dict[int, Value]) -> Value:
        op, neutral = REDUCTIONS[node.kind]
        code = self.thread.code
        lanes = self._lanes

        def combine(a: Value, b: Value) -> Value:
            return a.apply(op, b)

        def add(channel: Value, before: list[Value]) -> list[Value]:
            return [combine(before[0], self._values(channel, totals).of(node.operand))]

        nothing = code.constant(neutral, Vector("f32", lanes))
        (sums,) = code.fold(self.features, [nothing], add, self.team * lanes, self._first)
        own = functools.reduce(combine, map(sums.lane, range(lanes)))
        return self.thread.total(own, self.team, combine).broadcast(lanes)


def bytes_for_totals(nodes: Epilogue, threads: int, team: int) -> int:
    return sum(isinstance(node, RowTotal) for node in nodes) * bytes_for_total(threads, team)
