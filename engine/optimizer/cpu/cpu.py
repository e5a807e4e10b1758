"""What the candidates need to know of the CPU, and of the step's options."""

from dataclasses import dataclass

from passbench.engine.optimizer.cpu.kernels.vectors import Vectors
from passbench.engine.optimizer.schedule.candidates import Rates
from passbench.engine.targets.instruction_sets import InstructionSet

# Only their ratios decide a choice. `tests/benchmarks/candidates.py` tries those against the clock.
RATES = Rates(instructions=5e9, weight_bytes=20e9, activation_bytes=30e9, calls=3e5)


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
