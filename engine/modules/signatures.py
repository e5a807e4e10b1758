"""The types of a compiled function: as it declares them, or as its code checks and makes them."""

import re
from collections.abc import Iterator

from passbench.engine.compiler.mlir.types import tensor_of
from passbench.engine.model.model import Entry, TensorSpec, unnamed_dimension

_DECLARED = re.compile(
    r'%(\w+): (tensor<[^%{]*>|[!\w.]+)(?: \{[^%]*?(?:name|identifier) = "(.*?)")?'
)
_INSTRUCTION = re.compile(r"  (?:(%[^=]*) = )?vm\.(\S+) ?(.*)")
_REGISTER = re.compile(r"%([irR]\d+)")
_SCALARS = {"i": "int32", "I": "int64", "f": "float32", "F": "float64"}
# By the top byte of one of the HAL's element types. The lowest has its width.
_KINDS = {0x10: "int", 0x11: "int", 0x12: "uint", 0x21: "float", 0x22: "bfloat", 0x23: "complex"}
_BOOL = 0x13

# The name of what is called, and what is known of each argument: a number, the name of an input or
# of one of its dimensions, or a result's type.
Value = int | str | TensorSpec | None
Call = tuple[str, list[Value]]


def declared_entry(name: str, declaration: str) -> Entry:
    sides = declaration.partition(") -> (")[::2]
    inputs, outputs = (
        tuple(tensor_of(given or own, type) for own, type, given in _DECLARED.findall(side))
        for side in sides
    )
    return Entry(name, inputs, outputs)


def inferred_entry(name: str, convention: str, code: str) -> Entry:
    """Functions that came through Torch declare nothing. `convention` is as in `0rrI_r`."""
    takes, _, gives = (part.replace("v", "") for part in convention[1:].partition("_"))
    buffers = [f"input{n}" for n, kind in enumerate(takes) if kind == "r"]
    known: dict[Value, TensorSpec] = {}
    for callee, arguments in calls_in(code, buffers):
        if callee == "hal.buffer_view.assert":
            known.setdefault(arguments[0], _tensor(arguments[2], arguments[4:]))
        elif callee == "return":
            results = enumerate(arguments)
            known |= {f"output{n}": each for n, each in results if isinstance(each, TensorSpec)}
    inputs, outputs = (
        tuple(_named(f"{role}{n}", kind, known) for n, kind in enumerate(kinds))
        for role, kinds in (("input", takes), ("output", gives))
    )
    return Entry(name, inputs, outputs)


def calls_in(code: str, buffers: list[str]) -> Iterator[Call]:
    """Follows the registers through a disassembled function whose arguments are `buffers`.

    A reference to one of the module's constants has its number.
    """
    values: dict[str, Value] = {f"r{n}": name for n, name in enumerate(buffers)}
    for results, op, rest in (m.groups("") for m in map(_INSTRUCTION.match, code.split("\n")) if m):
        arguments = [values.get(name.lower()) for name in _REGISTER.findall(rest)]
        callee = rest.removeprefix("@").partition("(")[0].partition(" ")[0]
        value: Value = None
        if re.fullmatch(r"const\.(i\d+|ref\.rodata)", op):
            value = int(rest.split()[0])
        elif re.fullmatch(r"const\.i\d+\.zero", op):
            value = 0
        elif callee == "hal.buffer_view.dim" and isinstance(arguments[1], int):
            value = unnamed_dimension(str(arguments[0]), arguments[1])
        elif callee == "hal.buffer_view.create":
            value = _tensor(arguments[3], arguments[5:])
        elif op.startswith(("call", "return")):
            yield op if op == "return" else callee, arguments
        values |= dict.fromkeys(map(str.lower, _REGISTER.findall(results)), value)


def _tensor(element: Value, sizes: list[Value]) -> TensorSpec:
    code = element if isinstance(element, int) else 0
    kind, bits = code >> 24, code & 0xFF
    dtype = "bool" if kind == _BOOL else f"{_KINDS.get(kind, 'unknown')}{bits}"
    return TensorSpec("", dtype, tuple(n if isinstance(n, int | str) else "?" for n in sizes))


def _named(name: str, kind: str, known: dict[Value, TensorSpec]) -> TensorSpec:
    if kind in _SCALARS:
        return TensorSpec(name, _SCALARS[kind], (), scalar=True)
    found = known.get(name, TensorSpec(name, "unknown", None))
    return TensorSpec(name, found.dtype, found.shape)
