"""Adds up the parts of a product whose depth was split among workgroups."""

from collections.abc import Sequence

from passbench.engine.optimizer.emit.code import Index, product, static
from passbench.engine.optimizer.emit.epilogue import Place, apply_epilogue
from passbench.engine.optimizer.emit.kernel import Tiles, shape_name
from passbench.engine.optimizer.gpu.kernels.flat import FlatKernel
from passbench.engine.optimizer.gpu.kernels.memory import GpuBuffer


class SumOfSplits(FlatKernel):
    takes_epilogue = True
    is_linear = True

    def title(self) -> str:
        return f"sum_{shape_name(self.operands[0])}"

    def work(self) -> list[Index]:
        return [*self.operands[0]]

    def compute_at(self, tensors: Sequence[GpuBuffer], place: Place, tiles: Tiles) -> None:
        size = product(self.result)
        first, *others = (
            tensors[0].load(place.position + n * size, self._lanes)
            for n in range(static(self.operands[0][0]))
        )
        total = apply_epilogue(self.epilogue, sum(others, first), tensors, place)
        tensors[-1].store(place.position, total)
