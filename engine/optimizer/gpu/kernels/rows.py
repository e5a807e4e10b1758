"""Elementwise ops, with any sums or maxima along the last axis: LayerNorm, RMSNorm, Softmax.

The whole kernel is its epilogue.
"""

import math
from collections.abc import Sequence

from passbench.engine.optimizer.emit.code import Index, Value, ceil_div, product
from passbench.engine.optimizer.emit.epilogue import (
    REDUCTIONS,
    Evaluation,
    Place,
    RowTotal,
    kind_of,
    operations_in,
)
from passbench.engine.optimizer.emit.kernel import Tiles, shape_name, typical
from passbench.engine.optimizer.emit.types import Vector
from passbench.engine.optimizer.gpu.kernels.memory import GpuBuffer, lanes_for
from passbench.engine.optimizer.gpu.kernels.threads import (
    GpuKernel,
    Thread,
    bytes_for_total,
    team_for,
    threads_for,
)


class TeamsOnRows(GpuKernel):
    """A workgroup has several rows, and a team of threads for each."""

    takes_epilogue = True

    def name(self) -> str:
        return self.title()

    def title(self) -> str:
        return f"{kind_of(self.epilogue)}_{shape_name(self.result)}"

    def work(self) -> list[Index]:
        return [operations_in(self.epilogue), *self.result]

    def default_tiles(self) -> Tiles:
        *rows, features = typical(self.result)
        team = team_for(math.ceil(features / self._lanes / 2), self.limits)
        threads = threads_for(team * math.prod(rows), self.limits, least=team)
        while self.shared_bytes({"threads": (threads // team, team)}) > self.limits.shared_bytes:
            threads //= 2
            team = min(team, threads)
        return {"threads": (threads // team, team)}

    def threads(self, tiles: Tiles) -> int:
        return math.prod(tiles["threads"])

    def shared_bytes(self, tiles: Tiles) -> int:
        totals = sum(isinstance(node, RowTotal) for node in self.epilogue)
        return totals * bytes_for_total(self.threads(tiles), tiles["threads"][1])

    def workgroups(self, tiles: Tiles) -> Index:
        return ceil_div(product(self.result[:-1]), tiles["threads"][0])

    def compute(self, thread: Thread, tensors: Sequence[GpuBuffer], tiles: Tiles) -> None:
        rows, team = tiles["threads"]
        code = thread.code
        count = product(self.result[:-1])
        features = self.result[-1]
        lanes = self._lanes
        row = thread.workgroup * rows + thread.number // team
        # A team that is left over must still come to the barriers.
        start = row.minimum(count - 1) * features
        first = thread.number % team * lanes
        totals: dict[int, Value] = {}

        def values_at(channel: Value) -> Evaluation:
            place = Place(start + channel, channel, features)
            return Evaluation(self.epilogue, tensors, totals, place, lanes)

        def total_of(node: RowTotal) -> Value:
            op, neutral = REDUCTIONS[node.kind]

            def combine(a: Value, b: Value) -> Value:
                return a.apply(op, b)

            def add(channel: Value, before: list[Value]) -> list[Value]:
                return [combine(before[0], values_at(channel).of(node.operand))]

            nothing = code.constant(neutral, Vector("f32", lanes))
            (sums,) = code.fold(features, [nothing], add, team * lanes, first)
            own = sums.lane(0)
            for lane in range(1, lanes):
                own = combine(own, sums.lane(lane))
            return thread.total(own, team, combine).broadcast(lanes)

        for number, node in enumerate(self.epilogue):
            if isinstance(node, RowTotal):
                totals[number] = total_of(node)
        with code.when(row.below(count)):
            for channel in code.loop(first, features, team * lanes):
                tensors[-1].store(start + channel, values_at(channel).last())

    @property
    def _lanes(self) -> int:
        return lanes_for(self.result[-1])
