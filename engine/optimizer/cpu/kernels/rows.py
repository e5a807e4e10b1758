"""Elementwise ops, with any sums or maxima along the last axis: LayerNorm, RMSNorm, Softmax.

The whole kernel is its epilogue.
"""

from collections.abc import Sequence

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
    product,
    static,
)
from passbench.engine.optimizer.emit.epilogue import (
    REDUCTIONS,
    Evaluation,
    Place,
    RowTotal,
)
from passbench.engine.optimizer.emit.kernel import Grid, Tiles, assumed
from passbench.engine.optimizer.emit.kinds import OnRows

_LEAST_ELEMENTS = 1 << 12


class RowsKernel(OnRows, VectorKernel):
    def default_tiles(self) -> Tiles:
        count = assumed(product(self.result[:-1]))
        return {"block": (block_for(count, static(self.result[-1]), _LEAST_ELEMENTS),)}

    def grid(self, tiles: Tiles) -> Grid:
        return ceil_div(product(self.result[:-1]), *tiles["block"]), 1, 1

    def write(
        self, code: Code, inputs: Sequence[Buffer], output: Buffer, at: Grid, tiles: Tiles
    ) -> None:
        (block,) = tiles["block"]
        for row in code.block(at[0], block, product(self.result[:-1])):
            start = row * self._features
            totals: dict[int, Value] = {}
            for number, node in enumerate(self.epilogue):
                if isinstance(node, RowTotal):
                    totals[number] = self._total(code, node, inputs, totals, start)
            for channel in channel_vectors(code, self._features, self.lanes):
                values = self._values(inputs, totals, start, channel)
                output.store(start + channel, values.last())

    @property
    def _features(self) -> int:
        return static(self.result[-1])

    def _values(
        self, inputs: Sequence[Buffer], totals: dict[int, Value], start: Index, channel: Index
    ) -> Evaluation:
        place = Place(start + channel, channel, self._features)
        return Evaluation(self.epilogue, inputs, totals, place, self.lanes)

    def _total(
        self,
        code: Code,
        node: RowTotal,
        inputs: Sequence[Buffer],
        totals: dict[int, Value],
        start: Index,
    ) -> Value:
        op, neutral = REDUCTIONS[node.kind]
        features = self._features
        lanes = self.lanes
        rest = features % lanes

        def term(channel: Index) -> Value:
            return self._values(inputs, totals, start, channel).of(node.operand)

        nothing = code.constant(neutral, "f32").broadcast(lanes)
        (total,) = code.fold(
            features - rest, [nothing], lambda n, sums: [sums[0].apply(op, term(n))], lanes
        )
        if rest:
            # The last vector overlaps the one before it, whose lanes must not count twice.
            order = [n if n >= lanes - rest else lanes + n for n in range(lanes)]
            total = total.apply(op, term(features - lanes).shuffle(order, nothing))
        return total.reduce(node.kind).broadcast(lanes)
