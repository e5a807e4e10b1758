"""What the candidates need to know of the CPU, and of the step's options."""

from dataclasses import dataclass

from passbench.engine.optimizer.cpu.kernels.vectors import Vectors
from passbench.engine.optimizer.schedule.candidates import Rates
from passbench.engine.targets.instruction_sets import InstructionSet

# Only their ratios decide a choice. `tests/benchmarks/candidates.py` tries those against the clock.
_INSTRUCTIONS, _WEIGHT_BYTES, _ACTIVATION_BYTES = 5e9, 10e9, 10e9


@dataclass(frozen=True)
class Cpu:
    """`tuned` names the kernels whose tile sizes the user has set.

    Unless kernels may `pad`, IREE makes padded copies for the convolutions.
    """

    instructions: InstructionSet
    lanes: int
    largest_winograd_tile: int
    pads: bool
    tuned: tuple[str, ...]

    @property
    def rates(self) -> Rates:
        return Rates(_INSTRUCTIONS, _WEIGHT_BYTES, _ACTIVATION_BYTES)

    def vectors_for(self, features: int, *, of_bytes: bool = False) -> Vectors:
        """A layer with few features gets narrower ones."""
        lanes = min(self.lanes, 1 << (features.bit_length() - 1))
        lanes = min(lanes, self.instructions.lanes) if of_bytes else lanes
        return Vectors(lanes, self.instructions.registers)
