"""What a CPU offers the microkernels. It loads no library."""

from collections.abc import Container
from dataclasses import dataclass


@dataclass(frozen=True)
class InstructionSet:
    """`lanes` is the floats in one of its vector `registers`. `dot` names its product of bytes."""

    name: str
    lanes: int
    registers: int
    dot: str
    features: tuple[str, ...]


# A product of pairs takes 16-bit inputs. The others take four bytes, VNNI's inputs unsigned.
PAIRS, VNNI, SDOT = "pairs", "vnni", "sdot"

_AVX2, _AVX512 = ("avx2", "fma"), ("avx512f", "avx512bw", "avx512vl")
# The best first.
INSTRUCTION_SETS = {
    each.name: each
    for each in (
        InstructionSet("avx512-vnni", 16, 32, VNNI, (*_AVX512, "avx512vnni")),
        InstructionSet("avx512", 16, 32, PAIRS, _AVX512),
        InstructionSet("avx2-vnni", 8, 16, VNNI, (*_AVX2, "avxvnni")),
        InstructionSet("avx2", 8, 16, PAIRS, _AVX2),
        InstructionSet("neon-dot", 4, 32, SDOT, ("neon", "dotprod")),
        InstructionSet("neon", 4, 32, "", ("neon",)),
    )
}
NONE = "none"


def best_for(features: Container[str]) -> str:
    fitting = (s for s in INSTRUCTION_SETS.values() if all(f in features for f in s.features))
    return next((each.name for each in fitting), NONE)
