"""What the rules need to know of the CPU and of the step's options."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from passbench.engine.targets.instruction_sets import INSTRUCTION_SETS, NONE, InstructionSet


@dataclass(frozen=True)
class Settings:
    """`tuned` names the kernels whose tile sizes the user has set."""

    options: Mapping[str, int]
    tuned: tuple[str, ...]

    @property
    def instructions(self) -> InstructionSet:
        name = (NONE, *INSTRUCTION_SETS)[self.options["instructions"]]
        return INSTRUCTION_SETS.get(name) or InstructionSet(NONE, self.options["lanes"], 16, "", ())

    @property
    def is_basic(self) -> bool:
        return bool(self.options["basic"])

    def vectors_for(self, features: int, *, of_bytes: bool = False) -> dict[str, Any]:
        """A kernel's attributes. A layer with few features gets narrower vectors."""
        lanes = min(self.options["lanes"], 1 << (features.bit_length() - 1))
        lanes = min(lanes, self.instructions.lanes) if of_bytes else lanes
        return {"lanes": lanes, "registers": self.instructions.registers}
