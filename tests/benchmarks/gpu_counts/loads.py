"""Which of LLVM's instructions load from global memory, and how much."""

import re
from dataclasses import dataclass

from tests.benchmarks.gpu_counts.llvm_text import BUFFER_POINTER, Uncountable

_GLOBAL = re.compile(r"ptr addrspace\([178]\)")
_MASKED = ("llvm.masked.load.", "llvm.masked.gather.")
_READS_NOTHING = re.compile(r"llvm\.(assume|masked\.(store|scatter)|memset|amdgcn\.make\.buffer)")


@dataclass(frozen=True)
class Load:
    """A thread loads `bytes` times the sum of the lanes of the operand `factor`.

    It loads nothing through a `bounded` pointer that is past its buffer's end. IREE relies on that
    in the place of a mask.
    """

    bytes: int
    factor: str = "i1 true"
    bounded: str = ""


def load_by(instruction):
    """None if it loads nothing from global memory."""
    opcode = instruction.opcode
    if not _GLOBAL.search(instruction.text):
        return None
    if opcode == "load":
        return Load(instruction.type.bytes, bounded=_if_bounded(instruction.operands[1]))
    if opcode.startswith(_MASKED):
        pointer, *_, mask, _ = instruction.operands
        return Load(instruction.type.bits // 8, mask, _if_bounded(pointer))
    if opcode.startswith("llvm.memcpy."):
        _, source, length, _ = instruction.operands
        return Load(1, length, _if_bounded(source)) if _GLOBAL.search(source) else None
    loses_track = opcode == "addrspacecast" and instruction.text.endswith(" to ptr")
    if loses_track or (instruction.is_call and not _READS_NOTHING.match(opcode)):
        raise Uncountable(f"It cannot tell what is loaded through {opcode} {instruction.text}")
    return None


def _if_bounded(pointer):
    return pointer if BUFFER_POINTER in pointer else ""
