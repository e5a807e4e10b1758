"""The kernels whose threads each compute one quad or element of the result, and never meet."""

from abc import abstractmethod
from collections.abc import Sequence

from passbench.engine.optimizer.emit.code import Index, ceil_div, product, static
from passbench.engine.optimizer.emit.epilogue import Place
from passbench.engine.optimizer.emit.kernel import Tiles, typical
from passbench.engine.optimizer.gpu.kernels.memory import GpuBuffer, lanes_for
from passbench.engine.optimizer.gpu.kernels.threads import GpuKernel, Thread, threads_for


class FlatKernel(GpuKernel):
    @abstractmethod
    def compute_at(self, tensors: Sequence[GpuBuffer], place: Place, tiles: Tiles) -> None: ...

    def default_tiles(self) -> Tiles:
        items = static(product(typical(self.result))) // self._lanes
        return {"threads": (threads_for(items, self.limits),)}

    def threads(self, tiles: Tiles) -> int:
        return tiles["threads"][0]

    def workgroups(self, tiles: Tiles) -> Index:
        return ceil_div(product(self.result), self._lanes * self.threads(tiles))

    def compute(self, thread: Thread, tensors: Sequence[GpuBuffer], tiles: Tiles) -> None:
        features = self.result[-1]
        position = (thread.workgroup * thread.count + thread.number) * self._lanes
        with thread.code.when(position.below(product(self.result))):
            self.compute_at(tensors, Place(position, position % features, features), tiles)

    @property
    def _lanes(self) -> int:
        return lanes_for(self.result[-1])
