"""Copies rows out of a table, as an embedding does."""

from collections.abc import Sequence

from passbench.engine.optimizer.cpu.kernels.kernel import Grid, Kernel, Tiles, shape_name
from passbench.engine.optimizer.cpu.kernels.windows import channel_vectors
from passbench.engine.optimizer.emit.code import Buffer, Code, Index, ceil_div, product


class Lookup(Kernel):
    """The operands are the indices and the table. An index out of range reads the last row."""

    def title(self) -> str:
        return f"lookup_{shape_name((*self.result, self.operands[1][0]))}"

    def work(self) -> list[Index]:
        return []

    def default_tiles(self) -> Tiles:
        return {"block": (64,)}

    def grid(self, tiles: Tiles) -> Grid:
        return ceil_div(product(self.result[:-1]), *tiles["block"]), 1, 1

    def write(
        self, code: Code, inputs: Sequence[Buffer], output: Buffer, at: Grid, tiles: Tiles
    ) -> None:
        (block,), (rows, width) = tiles["block"], self.operands[1]
        for n in code.block(at[0], block, product(self.result[:-1])):
            index = inputs[0].item(n).convert("arith.index_cast", "index")
            row = index.below(rows).select(index, index + rows)
            start = row.below(rows).select(row, rows - 1) * width
            for column in channel_vectors(code, width, self.lanes):
                output.store(n * width + column, inputs[1].load(start + column, self.lanes))
