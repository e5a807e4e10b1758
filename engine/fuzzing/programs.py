"""A generated model as a value, with the inputs that it is run on."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from passbench.engine.model.arrays import Array

# Each program is run this often, with other values and, where they are dynamic, other sizes.
RUNS = 3
# The length of an axis in each run.
Size = tuple[int, ...]
Shape = tuple[Size, ...]


@dataclass(frozen=True)
class Ref:
    """A tensor among a node's arguments."""

    name: str


@dataclass(frozen=True)
class SizeOf:
    """The length of a tensor's axis, among a node's arguments."""

    name: str
    axis: int


@dataclass(frozen=True)
class Node:
    """A call of a framework's op. Its arguments are plain values, Refs, SizeOfs and lists of them.

    A result that is no tensor is left out of `results`.
    """

    op: str
    arguments: tuple[Any, ...]
    attributes: Mapping[str, Any] = field(default_factory=dict)
    results: tuple[str, ...] = ()

    @property
    def operands(self) -> list[str]:
        """The names of the tensors that it reads."""
        return list(dict.fromkeys(_names_in([self.arguments, list(self.attributes.values())])))


@dataclass(frozen=True)
class Program:
    """Each input has an array for each run. One that `is_heavy` is built with microkernels."""

    seed: int
    inputs: Mapping[str, tuple[Array, ...]]
    constants: Mapping[str, Array]
    nodes: tuple[Node, ...]
    outputs: tuple[str, ...]
    is_heavy: bool = False

    @property
    def ops(self) -> tuple[str, ...]:
        return tuple(node.op for node in self.nodes)

    @property
    def elements(self) -> int:
        given = (array for arrays in self.inputs.values() for array in arrays)
        return sum(array.size for array in (*given, *self.constants.values()))

    def compute(
        self, inputs: Mapping[str, Any], apply: Callable[[int, Node, dict[str, Any]], Sequence[Any]]
    ) -> dict[str, Any]:
        """Every value by name. `apply` takes a node, after its number, and the values so far.

        `inputs` may replace constants too.
        """
        values = {**self.constants, **inputs}
        for number, node in enumerate(self.nodes):
            values.update(zip(node.results, apply(number, node, values), strict=True))
        return values

    def inputs_of(self, run: int) -> dict[str, Array]:
        return {name: arrays[run] for name, arrays in self.inputs.items()}


def shape_of(arrays: Sequence[Array]) -> Shape:
    """Of a value that has these arrays in the runs."""
    return tuple(zip(*(array.shape for array in arrays), strict=True))


def fixed(length: int) -> Size:
    return (length,) * RUNS


def is_dynamic(size: Size) -> bool:
    return len(set(size)) > 1


def resolved(argument: Any, values: Mapping[str, Any]) -> Any:
    """With the value in the place of each Ref and SizeOf."""
    if isinstance(argument, Ref):
        return values[argument.name]
    if isinstance(argument, SizeOf):
        return values[argument.name].shape[argument.axis]
    if isinstance(argument, list | tuple):
        return type(argument)(resolved(each, values) for each in argument)
    if isinstance(argument, Mapping):
        return {key: resolved(each, values) for key, each in argument.items()}
    return argument


def case_name(number: int) -> str:
    """What a program's layers and tensors are called after, in a model that has several."""
    return f"case{number}"


def _names_in(argument: Any) -> Iterator[str]:
    if isinstance(argument, Ref | SizeOf):
        yield argument.name
    elif isinstance(argument, list | tuple):
        for each in argument:
            yield from _names_in(each)
