"""Rotary position embeddings: each feature of a head's first half turns with its twin."""

from collections.abc import Sequence

from passbench.engine.optimizer.emit.code import Index, Value, static
from passbench.engine.optimizer.emit.epilogue import Place
from passbench.engine.optimizer.emit.kernel import Tiles, shape_name
from passbench.engine.optimizer.gpu.kernels.flat import FlatKernel
from passbench.engine.optimizer.gpu.kernels.memory import GpuBuffer, lanes_for


class TurnedHalves(FlatKernel):
    """It takes [batch, position, head, feature], and cosines and sines with no axis for heads."""

    def title(self) -> str:
        return f"rotary_{shape_name(self.result)}"

    def work(self) -> list[Index]:
        return [3, *self.result]

    def lanes_of(self, tensor: int) -> int:
        return self._lanes

    def compute_at(self, tensors: Sequence[GpuBuffer], place: Place, tiles: Tiles) -> None:
        x, cosines, sines, output = tensors
        _, length, heads, features = self.result
        row = place.position // (heads * features)
        angles = (row % length if cosines.shape[0] == 1 else row) * features
        feature = x.memory.code.index(place.channel)
        quad = turned(x, place.position - feature, (cosines, sines), angles, feature, self._lanes)
        output.store(place.position, quad)

    @property
    def _lanes(self) -> int:
        return lanes_for(static(self.result[3]) // 2)


def turned(
    x: GpuBuffer,
    head: Index,
    tables: Sequence[GpuBuffer],
    angles: Index,
    feature: Value,
    lanes: int,
) -> Value:
    """From that `feature` on, of the head that starts at `head`. Its tables start at `angles`."""
    half = static(x.shape[-1]) // 2
    is_first = feature.below(half)
    twin = x.load(head + is_first.select(feature + half, feature - half), lanes)
    twin = is_first.select(twin.apply("arith.negf"), twin)
    cosine, sine = (table.load(angles + feature, lanes) for table in tables)
    return x.load(head + feature, lanes) * cosine + twin * sine
