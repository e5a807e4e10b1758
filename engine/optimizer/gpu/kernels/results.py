"""How a thread stores its sums, with the epilogue of the layer that they belong to."""

from collections.abc import Sequence
from dataclasses import dataclass

from passbench.engine.optimizer.emit.code import Index, Value
from passbench.engine.optimizer.emit.epilogue import Epilogue, Place, apply_epilogue
from passbench.engine.optimizer.emit.types import QUAD
from passbench.engine.optimizer.gpu.kernels.memory import GpuBuffer
from passbench.engine.optimizer.gpu.kernels.threads import all_of, lanes_in


@dataclass(frozen=True)
class Results:
    """The last `tensors`, one for each of the `epilogues`. Their features lie side by side."""

    tensors: Sequence[GpuBuffer]
    epilogues: Sequence[Epilogue]

    def store(self, row: Index, feature: Value, quad: Value, is_wanted: Value | None) -> None:
        """Nothing is stored beyond the last feature."""
        outputs = self.tensors[-len(self.epilogues) :]
        for output, epilogue in zip(outputs, self.epilogues, strict=True):
            features = output.shape[-1]
            with quad.code.when(all_of(is_wanted, feature.below(features))):
                self.store_part(output, epilogue, (row, feature), quad, features - feature)
            feature = feature - features

    def store_part(
        self,
        output: GpuBuffer,
        epilogue: Epilogue,
        at: tuple[Index, Index],
        quad: Value,
        count: Index,
    ) -> None:
        """Unless the output takes quads, only `count` of the lanes are stored."""
        row, feature = at
        features = output.shape[-1]

        def store(channel: Index, value: Value) -> None:
            place = Place(row * features + channel, channel, features)
            output.store(place.position, apply_epilogue(epilogue, value, self.tensors, place))

        if output.lanes == QUAD:
            store(feature, quad)
            return
        for lane, value in lanes_in(quad):
            with quad.code.when(lane.below(count)):
                store(feature + lane, value.broadcast(1))
