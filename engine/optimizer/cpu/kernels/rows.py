"""Elementwise ops, with any sums or maxima along the last axis: LayerNorm, RMSNorm, Softmax.

The whole kernel is its epilogue. A line such as `Row|add t3` gives each element its row's total.
"""

import math
from collections.abc import Sequence

from passbench.engine.optimizer.cpu.kernels.kernel import (
    Grid,
    Kernel,
    Tiles,
    assumed,
    block_for,
    shape_name,
)
from passbench.engine.optimizer.cpu.kernels.windows import channel_vectors
from passbench.engine.optimizer.emit.code import (
    Buffer,
    Code,
    Index,
    Value,
    ceil_div,
    product,
    static,
)
from passbench.engine.optimizer.emit.epilogue import Evaluation

ROW = "Row|"
# By the kind of `vector.reduction`: its op on two vectors, and the value that changes nothing.
REDUCTIONS = {"add": ("arith.addf", 0.0), "maximumf": ("arith.maximumf", -math.inf)}
_LEAST_ELEMENTS = 1 << 12


class Rows(Kernel):
    def title(self) -> str:
        kinds = {line.split()[0] for line in self.epilogue}
        name = "norm" if f"{ROW}add" in kinds else "elementwise"
        return f"{'softmax' if f'{ROW}maximumf' in kinds else name}_{shape_name(self.result)}"

    def work(self) -> list[Index]:
        return [len(self.epilogue), *self.result]

    def default_tiles(self) -> Tiles:
        count = assumed(product(self.result[:-1]))
        return {"block": (block_for(count, static(self.result[-1]), _LEAST_ELEMENTS),)}

    def grid(self, tiles: Tiles) -> Grid:
        return ceil_div(product(self.result[:-1]), *tiles["block"]), 1, 1

    def write(
        self, code: Code, inputs: Sequence[Buffer], output: Buffer, at: Grid, tiles: Tiles
    ) -> None:
        (block,), features, lines = tiles["block"], static(self.result[-1]), self.epilogue
        for row in code.block(at[0], block, product(self.result[:-1])):
            start, totals = row * features, dict[str, Value]()
            for number, line in enumerate(lines):
                if line.startswith(ROW):
                    totals[f"t{number}"] = self._total(code, line, inputs, totals, start)
            for channel in channel_vectors(code, features, self.lanes):
                place = (start + channel, channel, features)
                values = Evaluation(lines, inputs, totals, place, self.lanes)
                output.store(start + channel, values.of(f"t{len(lines) - 1}"))

    def _total(
        self,
        code: Code,
        line: str,
        inputs: Sequence[Buffer],
        totals: dict[str, Value],
        start: Index,
    ) -> Value:
        kind, word = line.removeprefix(ROW).split()
        (op, neutral), features, lanes = REDUCTIONS[kind], static(self.result[-1]), self.lanes

        def term(channel: Index) -> Value:
            place = (start + channel, channel, features)
            return Evaluation(self.epilogue, inputs, totals, place, lanes).of(word)

        nothing, rest = code.constant(neutral, "f32").broadcast(lanes), features % lanes
        (total,) = code.fold(
            features - rest, [nothing], lambda n, sums: [sums[0].apply(op, term(n))], lanes
        )
        if rest:
            # The last vector overlaps the one before it, whose lanes must not count twice.
            order = [n if n >= lanes - rest else lanes + n for n in range(lanes)]
            total = total.apply(op, term(features - lanes).shuffle(order, nothing))
        return total.reduce(kind).broadcast(lanes)
