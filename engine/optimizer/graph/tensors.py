"""The tensors of a function, as what they are made from."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from iree.compiler import ir

from passbench.engine.compiler.mlir.building import made
from passbench.engine.model.arrays import Array
from passbench.engine.passes.assert_sizes import index

if TYPE_CHECKING:
    from passbench.engine.optimizer.graph.layers import Layer
    from passbench.engine.optimizer.weights.unpacking import CompressedWeights

# A number, or the SSA value of a dynamic size.
Size = Any
Shape = tuple[Size, ...]
# For each axis of a tensor, the axis of another shape that it runs along. None is for a size of 1.
Axes = tuple[int | None, ...]


@dataclass(eq=False)
class Tensor:
    """`value` is the SSA value that holds it, if the function has one. This class is no more."""

    shape: Shape
    element: str
    value: Any = field(default=None, kw_only=True)
    # What has been made from it, so that equal requests share their result.
    derived: dict[object, Any] = field(default_factory=dict, kw_only=True, repr=False)

    @property
    def rank(self) -> int:
        return len(self.shape)


class Parameter(Tensor):
    """Weights that cannot be read before the module loads."""


@dataclass(eq=False)
class Compressed(Parameter):
    """The `tables` are its values, and any scales."""

    facts: "CompressedWeights"
    tables: list[Tensor]


@dataclass(eq=False)
class State(Tensor):
    """A global that the kernel which reads it also updates."""

    name: str


@dataclass(eq=False)
class Scalar(Tensor):
    scalar: Any


@dataclass(eq=False)
class Constant(Tensor):
    """Its array has a size of 1 for each dynamic one."""

    compute: Callable[[], Array]

    @cached_property
    def array(self) -> Array:
        return self.compute()


@dataclass(eq=False)
class View(Tensor):
    """A transposition, a broadcast, or a change of the axes of size 1."""

    source: Tensor
    axes: Axes


@dataclass(eq=False)
class Reshape(Tensor):
    """`merges` has the source's axes for each of its own, if it only merges axes."""

    source: Tensor
    merges: list[list[int]] | None = None


@dataclass(eq=False)
class Pad(Tensor):
    """`source` starts at `low`, and its elements lie `strides` apart. The rest is `fill`."""

    source: Tensor
    low: tuple[int, ...]
    high: tuple[int, ...]
    strides: tuple[int, ...]
    fill: float


@dataclass(eq=False)
class Slice(Tensor):
    source: Tensor
    offsets: tuple[int, ...]


@dataclass(eq=False)
class Join(Tensor):
    parts: tuple[Tensor, ...]
    axis: int


@dataclass(eq=False)
class Computed(Tensor):
    """A kernel writes it, in the order of its shape. It stands for the `ops`.

    It is the result of `layer`, unless more ops than a rounding have been fused into it.
    """

    ops: tuple[Any, ...]
    layer: "Layer | None"


@dataclass(frozen=True)
class Operand:
    """A kernel reads the elements of `tensor`, in their order, as if they had `shape`."""

    tensor: Tensor
    shape: Shape


def is_static(*sizes: Size) -> bool:
    return all(isinstance(size, int) for size in sizes)


def is_one(size: Size) -> bool:
    return isinstance(size, int) and size == 1


def same(a: Size, b: Size) -> bool:
    return is_static(a) == is_static(b) and bool(a == b)


def as_index(size: Size) -> Any:
    return index(size) if isinstance(size, int) else size


def product(sizes: Shape) -> Size:
    """A dynamic one is computed at the current insertion point, as is a total."""
    factors = [size for size in sizes if not is_static(size)]
    known = math.prod(size for size in sizes if is_static(size))
    return _folded("arith.muli", [*factors, known] if known != 1 or not factors else factors)


def total(sizes: Shape) -> Size:
    terms = [size for size in sizes if not is_static(size)]
    known = sum(size for size in sizes if is_static(size))
    return _folded("arith.addi", [*terms, known] if known or not terms else terms)


def _folded(op: str, sizes: list[Size]) -> Size:
    result, *others = sizes
    for other in others:
        result = made(op, ir.IndexType.get(), as_index(result), as_index(other))
    return result
