"""What every microkernel has, and the inner loop that most of them share."""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from passbench.engine.optimizer.emit.code import Buffer, Code, Index, Shape, Value

Tiles = dict[str, tuple[int, ...]]
Grid = tuple[Index, Index, Index]

# A layer with the work for it gets at least this many, so that a large machine's cores all help.
MANY_WORKGROUPS = 64
# A product with one row waits for memory, which serves several streams faster than one. It asks for
# each of them this far ahead.
_MOST_STREAMS, STREAM_BYTES_AHEAD = 6, 512
# IREE's threads claim this many workgroups at once, if there are that many for each thread.
_CLAIM = 8
_USUAL_THREADS = (2, 4, 8)
_LEAST_STREAMED = 1 << 15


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
        """The floats in one of its vectors."""
        return int(self.attributes["lanes"])

    @property
    def registers(self) -> int:
        return int(self.attributes.get("registers", 16 if self.lanes == 8 else 32))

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

    if not isinstance(steps, int) or not steps:
        return code.fold(steps, sums, lambda step, sums: advance(step, sums, 1))
    if steps < 2 * unroll:
        return advance(0, sums, steps)
    whole = steps - steps % unroll
    sums = code.fold(whole, sums, lambda step, sums: advance(step, sums, unroll), unroll)
    return advance(whole, sums, steps - whole)


def assumed(size: Index, typical: int = 128) -> int:
    """For the choice of tile sizes."""
    return size if isinstance(size, int) else typical


def block_for(count: int, work_each: int, least_work: int) -> int:
    """How many of `count` items a workgroup takes: few, but enough to outweigh its scheduling."""
    return max(
        min(count // MANY_WORKGROUPS, 4 * least_work // work_each), -(-least_work // work_each), 1
    )


def balanced_block(counts: Sequence[int], largest: Sequence[int], copies: int) -> tuple[int, ...]:
    """The block of at least half the `largest` with which the last thread ends soonest.

    There are `copies` of the items, with `counts` along each axis.
    """

    def duration(block: Sequence[int]) -> float:
        workgroups = copies * math.prod(
            -(-n // size) for n, size in zip(counts, block, strict=True)
        )
        total = 0
        for threads in _USUAL_THREADS:
            claim = _CLAIM if workgroups >= _CLAIM * threads else 1
            total += math.ceil(workgroups / (claim * threads)) * claim * threads
        # A smaller block uses its operands less often once they are in the cache.
        return total * math.prod(block) * (1 + 0.05 * math.prod(largest) / math.prod(block))

    return min(itertools.product(*(range(n, (n - 1) // 2, -1) for n in largest)), key=duration)


def block_of_panels(panels: int, weights_each: int) -> int:
    """For a product with one row. Long runs of weights come from memory faster than short ones."""
    largest = max(panels // MANY_WORKGROUPS, -(-_LEAST_STREAMED // weights_each), 2)
    return balanced_block((panels,), (min(largest, -(-panels // 2)),), 1)[0]


def streams_for(parts: int, most: int = _MOST_STREAMS) -> int:
    """How many stretches of a panel are read in turns. They share its `parts` out evenly."""
    return max(n for n in range(1, min(most, _MOST_STREAMS) + 1) if parts % n == 0)
