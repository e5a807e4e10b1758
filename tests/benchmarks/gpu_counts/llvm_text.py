"""Reads the kernels of optimized LLVM IR, as blocks of instructions."""

import re
from dataclasses import dataclass

_KERNEL = re.compile(r'^define [^@\n]*_kernel void @"?([^"(]+)"?(\(.*?)\n(.*?)^}', re.M | re.S)
_LABEL = re.compile(r'("[^"]*"|[\w.$-]+):')
_INSTRUCTION = re.compile(r"\s+(?:(%\S+) = )?(?:tail |notail )?(\w+) ?(.*)")
_METADATA = re.compile(r", ![\w.]+ !\d+")
_CASES = re.compile(r"^  switch .*?^  \]", re.M | re.S)
_TYPE = re.compile(r"(?:<(\d+) x )?\b(i\d+|half|bfloat|float|double|ptr)\b")
_FLOAT_BITS = {"half": 16, "bfloat": 16, "float": 32, "double": 64}
_BITS = _FLOAT_BITS | {"ptr": 64}
_PUNCTUATION = re.compile(r"[,(\[<{)\]>}]")
BUFFER_POINTER = "ptr addrspace(7)"
NAME = re.compile(r"%[\w.$-]+")


class Uncountable(Exception):
    """The code does something that the count cannot follow."""


@dataclass(frozen=True)
class Type:
    """A scalar has one lane."""

    element: str
    lanes: int

    @property
    def is_float(self):
        return self.element in _FLOAT_BITS

    @property
    def bits(self):
        return _BITS.get(self.element) or int(self.element[1:])

    @property
    def bytes(self):
        return -(-self.lanes * self.bits // 8)


@dataclass(frozen=True)
class Instruction:
    """`text` is what follows the opcode. A call has the callee's name as its `opcode`."""

    result: str | None
    opcode: str
    text: str
    is_call: bool = False

    @property
    def type(self):
        """The first that it names: that of a call's result, or else mostly of its operands."""
        return type_in(self.text)

    @property
    def operands(self):
        """Each as it is written, with any type and attributes."""
        return split(self.text.partition("@")[2] if self.is_call else f"({self.text})")


@dataclass(frozen=True)
class Function:
    """`constants` name the parameters that are no buffers. The first block is the entry."""

    constants: tuple[str, ...]
    blocks: dict[str, list[Instruction]]


def kernels_in(module):
    return {name: _function(head, body) for name, head, body in _KERNEL.findall(module)}


def type_in(text):
    lanes, element = _TYPE.search(text).groups()
    return Type(element, int(lanes or 1))


def split(text):
    """The items of the first list in brackets."""
    items = []
    depth = 0
    for mark in _PUNCTUATION.finditer(text):
        if mark[0] in "([<{":
            depth += 1
            if depth == 1:
                start = mark.end()
            continue
        if depth == 1:
            items.append(text[start : mark.start()].strip())
            start = mark.end()
        if mark[0] != ",":
            depth -= 1
            if not depth:
                break
    return [item for item in items if item]


def _function(head, body):
    parameters = split(head)
    names = [each.split()[-1] for each in parameters]
    # An entry without a label takes the next number.
    label = f"%{sum(name[1:].isdigit() for name in names)}"
    blocks = {}
    for line in _CASES.sub(lambda cases: cases[0].replace("\n", " "), body).splitlines():
        if found := _LABEL.match(line):
            label = f"%{found[1]}"
        elif found := _INSTRUCTION.match(_METADATA.sub("", line)):
            blocks.setdefault(label, []).append(_instruction(*found.groups()))
    pairs = zip(names, parameters, strict=True)
    return Function(tuple(name for name, text in pairs if not text.startswith("ptr")), blocks)


def _instruction(result, opcode, text):
    callee = re.search(r"@([\w.$]+)\(", text) if opcode == "call" else None
    return Instruction(result, callee[1] if callee else opcode, text, is_call=bool(callee))
