"""The elementwise ops that a kernel applies to its result before it stores it.

An epilogue is a tuple of nodes, whose last is the value to store. A node names its operands by
their places in that tuple.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from msgspec import Struct

from passbench.engine.optimizer.emit.code import Buffer, Index, Value
from passbench.engine.optimizer.emit.functions import clip, erf
from passbench.engine.optimizer.emit.types import Vector


class Result(Struct, frozen=True, tag=True):
    """What the kernel has computed."""


class Literal(Struct, frozen=True, tag=True):
    value: int | float
    element: str


class Read(Struct, frozen=True, tag=True):
    """The kernel's `operand` is rows of channels, with one of either where all are the same.

    The result's row r takes its row r // `divisor`, modulo any `modulus`.
    """

    operand: int
    divisor: int = 1
    modulus: int = 0


class Op(Struct, frozen=True, tag=True):
    """One of MLIR's elementwise ops, or of `OWN_OPS`."""

    name: str
    element: str
    operands: tuple[int, ...]
    predicate: int | None = None


class RowTotal(Struct, frozen=True, tag=True):
    """Each element gets its row's. `kind` is that of a `vector.reduction`."""

    kind: str
    operand: int


Node: TypeAlias = Result | Literal | Read | Op | RowTotal
Epilogue: TypeAlias = tuple[Node, ...]

# By a RowTotal's kind: its op on two vectors, and the value that changes nothing.
REDUCTIONS = {"add": ("arith.addf", 0.0), "maximumf": ("arith.maximumf", -math.inf)}
# These take fewer instructions than MLIR's ops do.
OWN_OPS: dict[str, Callable[..., Value]] = {
    "at_least": Value.at_least,
    "at_most": Value.at_most,
    "clip": clip,
    "relu": lambda x: x.at_least(0),
    "math.erf": erf,
}
# The ops that a kernel's name tells of.
_WORDS = {
    **dict.fromkeys(("arith.addf", "arith.addi"), "add"),
    **dict.fromkeys(("arith.subf", "arith.subi"), "sub"),
    **dict.fromkeys(("arith.mulf", "arith.muli"), "mul"),
    "arith.divf": "div",
    "math.erf": "erf",
    "math.tanh": "tanh",
    "at_least": "atleast",
    "at_most": "atmost",
    "clip": "clip",
    "relu": "relu",
}


class Place(NamedTuple):
    """A vector's position in a result of so many `features`, and its first channel."""

    position: Index
    channel: Index
    features: Index


class Evaluation:
    """The nodes' values for one vector. Only those that are asked for are written.

    `known` has the values of the Result and of each RowTotal, by their places in the epilogue.
    """

    def __init__(
        self,
        epilogue: Epilogue,
        inputs: Sequence[Buffer],
        known: Mapping[int, Value],
        place: Place,
        lanes: int,
    ) -> None:
        self._epilogue = epilogue
        self._inputs = inputs
        self._known = dict(known)
        self._place = place
        self._lanes = lanes
        self._code = inputs[0].memory.code

    def last(self) -> Value:
        return self.of(len(self._epilogue) - 1)

    def of(self, number: int) -> Value:
        if number not in self._known:
            self._known[number] = self._computed(self._epilogue[number])
        return self._known[number]

    def _computed(self, node: Node) -> Value:
        match node:
            case Literal():
                return self._code.constant(node.value, node.element).broadcast(self._lanes)
            case Read():
                return self._read(node)
            case Op():
                return self._applied(node, [self.of(each) for each in node.operands])
        raise TypeError(f"The kernel has no value for {node}.")

    def _read(self, node: Read) -> Value:
        buffer = self._inputs[node.operand]
        position, channel, features = self._place
        *rows, channels = buffer.shape
        if all(size == 1 for size in rows):
            row: Index = 0
        elif channels != 1 and node == Read(node.operand):
            return buffer.load(position, self._lanes)
        else:
            row = (position - channel) // features // node.divisor
            row = row % node.modulus if node.modulus else row
        if channels == 1:
            return buffer.item(row).broadcast(self._lanes)
        return buffer.load(row * channels + channel, self._lanes)

    def _applied(self, node: Op, operands: list[Value]) -> Value:
        if node.name in OWN_OPS:
            return OWN_OPS[node.name](*operands)
        type = Vector(node.element, self._lanes)
        names = ", ".join(map(str, operands))
        types = ", ".join(str(each.type) for each in operands)
        properties = "" if node.predicate is None else f" <{{predicate = {node.predicate}}}>"
        return self._code.op(f'"{node.name}"({names}){properties} : ({types}) -> {type}', type)


def apply_epilogue(epilogue: Epilogue, y: Value, inputs: Sequence[Buffer], place: Place) -> Value:
    results = {number: y for number, node in enumerate(epilogue) if isinstance(node, Result)}
    return Evaluation(epilogue, inputs, results, place, y.width).last()


def words_for(epilogue: Epilogue) -> list[str]:
    """Those for its best-known ops, each once."""
    names = (node.name for node in epilogue if isinstance(node, Op))
    return list(dict.fromkeys(_WORDS[name] for name in names if name in _WORDS))


def kind_of(epilogue: Epilogue) -> str:
    """The word for a kernel that is nothing else."""
    totals = {node.kind for node in epilogue if isinstance(node, RowTotal)}
    return "softmax" if "maximumf" in totals else "norm" if totals else "elementwise"
