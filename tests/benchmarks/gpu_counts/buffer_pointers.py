"""AMD's pointers into a buffer with bounds. Each is held as its buffer's size, above its offset."""

import re

from tests.benchmarks.gpu_counts.integers import reader, signed
from tests.benchmarks.gpu_counts.llvm_text import BUFFER_POINTER, Uncountable, type_in

_MAKER = "llvm.amdgcn.make.buffer.rsrc."
_OFFSET_BITS = 32
_OFFSET = (1 << _OFFSET_BITS) - 1


def gives_one(instruction):
    is_step = instruction.opcode == "getelementptr" and BUFFER_POINTER in instruction.text
    return is_step or instruction.opcode.startswith(_MAKER)


def operands_of(instruction):
    """Those that the pointer follows from. Where its buffer starts does not matter."""
    return instruction.operands[2:3] if instruction.is_call else instruction.operands[1:]


def evaluator(instruction):
    """A function that gives the pointer, from the values by name."""
    operands = operands_of(instruction)
    if instruction.is_call:
        size = reader(operands[0])
        return lambda values: size(values) << _OFFSET_BITS
    if len(operands) != 2:
        raise Uncountable(f"It cannot evaluate getelementptr {instruction.text}")
    base, index = map(reader, operands)
    array = re.search(r"\[(\d+) x", instruction.operands[0])
    stride = instruction.type.bytes * (int(array[1]) if array else 1)
    bits = type_in(operands[1]).bits

    def advance(values):
        pointer = base(values)
        offset = pointer + signed(index(values), bits).view(pointer.dtype) * stride
        return pointer >> _OFFSET_BITS << _OFFSET_BITS | offset & _OFFSET

    return advance


def is_in_bounds(pointer):
    return pointer & _OFFSET < pointer >> _OFFSET_BITS
