"""Reads an op of the Torch dialect as a call of a PyTorch operator. Nothing here loads PyTorch."""

import re
from dataclasses import dataclass
from typing import Any

from iree.compiler import ir

_TENSOR = re.compile(r"!torch\.vtensor<\[(.*)\],(\w+|complex<\w+>)>")
_NUMBERS = {"!torch.int": "int", "!torch.float": "float", "!torch.bool": "bool"}
LIBRARIES = ("aten", "prims", "quantized_decomposed", "torchvision", "transformers")
_OPERATOR = re.compile(rf"torch\.((?:{'|'.join(LIBRARIES)})\.\w+)(?:\.(\w+))?")
_CONSTANTS = ("int", "float", "bool", "str", "device", "number")


@dataclass(frozen=True)
class TorchTensor:
    """A dynamic size is a name, which the call's other sizes share if they are known to be equal.

    `dtype` is spelt as in MLIR.
    """

    shape: tuple[int | str, ...]
    dtype: str

    @property
    def is_static(self) -> bool:
        return all(isinstance(size, int) for size in self.shape)

    @property
    def is_complex(self) -> bool:
        return self.dtype.startswith("complex")

    @property
    def is_empty(self) -> bool:
        return 0 in self.shape

    @property
    def is_float(self) -> bool:
        return self.dtype.startswith(("f", "bf"))


@dataclass(frozen=True)
class Number:
    """An "int", "float" or "bool" that is known only at run time."""

    kind: str


@dataclass(frozen=True)
class Call:
    """`arguments` are in the order of the operator's schema: constants, TorchTensors, Numbers,
    and tuples of those. A result that nothing uses is None."""

    operator: str
    overload: str
    arguments: tuple[Any, ...]
    results: tuple[TorchTensor | Number | None, ...]
    # Whether the Torch dialect has an op for it. IREE can lower no other.
    is_registered: bool

    @property
    def name(self) -> str:
        return f"{self.operator}.{self.overload}"

    @property
    def operands(self) -> list[TorchTensor]:
        """Its arguments that are tensors, with those in lists."""
        items = (x for each in self.arguments for x in (each if type(each) is tuple else (each,)))
        return [each for each in items if isinstance(each, TorchTensor)]

    @property
    def tensors(self) -> list[TorchTensor]:
        """Its arguments and results that are tensors."""
        return [*self.operands, *(each for each in self.results if isinstance(each, TorchTensor))]

    @property
    def is_static(self) -> bool:
        return all(tensor.is_static for tensor in self.tensors)

    @property
    def is_complex(self) -> bool:
        return any(tensor.is_complex for tensor in self.tensors)


@dataclass(frozen=True)
class CallSite:
    """`inputs` are the values of the call's Tensors and Numbers, in order."""

    call: Call
    inputs: list[Any]
    results: list[Any]
    # What goes when the results have been replaced, users first.
    ops: list[Any]


class _Unreadable(Exception):
    """An operand or a result has a type that no rewrite can take."""


def operator_of(op: Any) -> tuple[str, str] | None:
    """Its name and its overload, if the op calls one of PyTorch's operators."""
    name = op.attributes["name"].value if op.name == "torch.operator" else op.name
    match = _OPERATOR.fullmatch(name)
    return (match[1], match[2] or "default") if match else None


def call_site(op: Any) -> CallSite | None:
    if not (operator := operator_of(op)):
        return None
    reader, results, ops = _Reader(), list(op.results), [op]
    if len(results) == 1 and str(results[0].type).startswith("!torch.list"):
        users = [use.owner.operation for use in results[0].uses]
        if [user.name for user in users] != ["torch.prim.ListUnpack"]:
            return None
        results, ops = list(users[0].results), [users[0], op]
    try:
        arguments = tuple(map(reader.argument, op.operands))
        outputs = tuple(reader.described(x) if is_used(x) else None for x in results)
    except _Unreadable:
        return None
    call = Call(*operator, arguments, outputs, op.name != "torch.operator")
    return CallSite(call, reader.inputs, results, ops)


def is_used(value: Any) -> bool:
    return any(use.owner.name != "torch.bind_symbolic_shape" for use in value.uses)


class _Reader:
    def __init__(self) -> None:
        self.inputs: list[Any] = []
        self._size_names: dict[object, str] = {}

    def argument(self, value: Any) -> Any:
        maker = None if isinstance(value.owner, ir.Block) else value.owner.operation
        name = maker.name if maker else ""
        if name == "torch.constant.none":
            return None
        if maker and name.removeprefix("torch.constant.") in _CONSTANTS:
            return maker.attributes["value"].value
        if maker and name == "torch.prim.ListConstruct":
            return tuple(map(self.argument, maker.operands))
        self.inputs.append(value)
        return self.described(value)

    def described(self, value: Any) -> TorchTensor | Number:
        type = str(value.type)
        if type in _NUMBERS:
            return Number(_NUMBERS[type])
        if not (match := _TENSOR.fullmatch(type)):
            raise _Unreadable
        sizes = enumerate(filter(None, match[1].split(",")))
        shape = (self._size_name(value, axis) if size == "?" else int(size) for axis, size in sizes)
        return TorchTensor(tuple(shape), match[2])

    def _size_name(self, value: Any, axis: int) -> str:
        """The export's shape expressions say which sizes are equal."""
        identity: object = (value, axis)
        for user in (use.owner.operation for use in value.uses):
            if user.name == "torch.bind_symbolic_shape":
                expression = str(user.attributes["shape_expressions"].value.results[axis])
                symbols = [x.owner.attributes["symbol_name"].value for x in list(user.operands)[1:]]
                identity = re.sub(r"s(\d+)", lambda m, s=symbols: s[int(m[1])], expression)  # type: ignore[misc]
        return self._size_names.setdefault(identity, f"n{len(self._size_names)}")
