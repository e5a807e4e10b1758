"""What every microkernel has, and the inner loop that most of them share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from passbench.engine.microkernels.code import Buffer, Code, Index, Shape, Value

Tiles = dict[str, tuple[int, ...]]
Grid = tuple[Index, Index, Index]


@dataclass(frozen=True)
class Kernel(ABC):
    """One call's shapes, and the attributes of its node.

    A dynamic size is a value of the code that is being written. Tile sizes never change a result.
    """

    operands: Sequence[Shape]
    result: Shape
    attributes: Mapping[str, Any]

    @property
    def lanes(self) -> int:
        """The floats in one of the target's vector registers."""
        return int(self.attributes["lanes"])

    @property
    def epilogue(self) -> list[str]:
        return list(self.attributes.get("epilogue", ()))

    @abstractmethod
    def title(self) -> str:
        """The op and its shapes, fit to be part of a symbol."""

    @abstractmethod
    def work(self) -> list[Index]:
        """The factors of its floating-point operations."""

    @abstractmethod
    def default_tiles(self) -> Tiles: ...

    @abstractmethod
    def grid(self, tiles: Tiles) -> Grid:
        """The number of workgroups along each axis."""

    @abstractmethod
    def write(
        self, code: Code, inputs: Sequence[Buffer], output: Buffer, at: Grid, tiles: Tiles
    ) -> None:
        """Write what the workgroup `at` does."""


def shape_name(sizes: Sequence[Index]) -> str:
    """As IREE names its own kernels, with D for a dynamic size."""
    return "x".join(str(size) if isinstance(size, int) else "D" for size in sizes)


def accumulate(
    code: Code,
    sums: Sequence[Value],
    steps: Index,
    vectors_at: Callable[[Index], Sequence[Value]],
    rows_at: Sequence[Callable[[Index], Value]],
    unroll: int = 1,
    add: Callable[[Value, Value, Value], Value] = Value.fma,
) -> list[Value]:
    """Add an outer product to `sums` at each step: each row's broadcast times each vector.

    `sums` go row by row, and stay in registers. Only a static count of steps is unrolled.
    """

    def advance(first: Index, sums: Sequence[Value], count: int) -> list[Value]:
        for step in (first + offset for offset in range(count)):
            vectors, before, sums = vectors_at(step), iter(sums), []
            for row_at in rows_at:
                row = row_at(step)
                sums += [add(row, vector, next(before)) for vector in vectors]
        return list(sums)

    if not isinstance(steps, int):
        return code.fold(steps, sums, lambda step, sums: advance(step, sums, 1))
    whole = steps - steps % unroll
    sums = code.fold(whole, sums, lambda step, sums: advance(step, sums, unroll), unroll)
    return advance(whole, sums, steps - whole)
