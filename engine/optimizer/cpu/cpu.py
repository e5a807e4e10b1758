"""What the candidates need to know of the CPU, and of the step's options."""

from dataclasses import dataclass

from passbench.engine.optimizer.cpu.kernels.vectors import Vectors
from passbench.engine.targets.instruction_sets import InstructionSet


@dataclass(frozen=True)
class Cpu:
    """Unless kernels may `pad`, IREE makes padded copies for the convolutions."""

    instructions: InstructionSet
    lanes: int
    largest_winograd_tile: int
    pads: bool

    def vectors_for(self, features: int, *, of_bytes: bool = False) -> Vectors:
        """A layer with few features gets narrower ones."""
        lanes = min(self.lanes, 1 << (features.bit_length() - 1))
        lanes = min(lanes, self.instructions.lanes) if of_bytes else lanes
        return Vectors(lanes, self.instructions.registers)
