"""Which of LLVM's instructions load from global memory, and how much."""

import re
from dataclasses import dataclass, replace

from tests.benchmarks.gpu_counts.llvm_text import BUFFER_POINTER, NAME, Uncountable

# A pointer into global memory, or a generic one.
_MAY_BE_GLOBAL = re.compile(r"\bptr\b(?! addrspace\([3-6]\))")
_PASSES_A_POINTER_ON = ("getelementptr", "phi", "select", "insertelement", "shufflevector")
_MASKED = ("llvm.masked.load.", "llvm.masked.gather.")
_READS_NOTHING = re.compile(
    r"llvm\.(assume|lifetime|masked\.(store|scatter)|memset|amdgcn\.make\.buffer)"
)


@dataclass(frozen=True)
class Load:
    """A thread loads `bytes` times the sum of the lanes of the operand `factor`.

    It loads nothing through a `bounded` pointer that is past its buffer's end. IREE relies on that
    in the place of a mask.
    """

    bytes: int
    factor: str = "i1 true"
    bounded: str = ""


def loads_among(instructions):
    """Those of a whole function that load from global memory, each with what it loads."""
    local = _local_pointers(instructions)

    def is_global(operand):
        return bool(_MAY_BE_GLOBAL.search(operand)) and local.isdisjoint(NAME.findall(operand))

    return {each: load for each in instructions if (load := _load_by(each, is_global))}


def _local_pointers(instructions):
    """The generic ones that lead to a thread's stack, or to workgroup memory."""
    casts = (each for each in instructions if each.opcode == "addrspacecast")
    local = {each.result for each in casts if not _MAY_BE_GLOBAL.match(each.text)}
    local |= {each.result for each in instructions if each.opcode == "alloca"}
    passing = [each for each in instructions if each.opcode in _PASSES_A_POINTER_ON]
    while True:
        derived = {each.result for each in passing if local.intersection(NAME.findall(each.text))}
        if derived <= local:
            return local
        local |= derived


def _load_by(instruction, is_global):
    opcode = instruction.opcode
    if opcode == "load":
        pointer = instruction.operands[1]
        load = Load(instruction.type.bytes)
    elif opcode.startswith(_MASKED):
        pointer, *_, mask, _ = instruction.operands
        load = Load(instruction.type.bits // 8, mask)
    elif opcode.startswith("llvm.memcpy."):
        _, pointer, length, _ = instruction.operands
        load = Load(1, length)
    else:
        may_read = instruction.is_call and not _READS_NOTHING.match(opcode)
        if may_read and any(map(is_global, instruction.operands)):
            raise Uncountable(f"It cannot tell what is loaded by {instruction.text}")
        return None
    if BUFFER_POINTER in pointer:
        return replace(load, bounded=pointer)
    return load if is_global(pointer) else None
