"""What the kernels for CPUs share: their vectors, their inner loop, and their blocks of work."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from passbench.engine.optimizer.emit.code import Code, Index, Value, minimum_of, static
from passbench.engine.optimizer.emit.kernel import Kernel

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
class Vectors:
    """`lanes` is the floats in one, and `registers` how many the CPU holds."""

    lanes: int
    registers: int


@dataclass(frozen=True, kw_only=True)
class VectorKernel(Kernel):
    vectors: Vectors

    @property
    def lanes(self) -> int:
        return self.vectors.lanes

    @property
    def registers(self) -> int:
        return self.vectors.registers

    def width(self) -> int:
        return self.lanes


def channel_vectors(code: Code, count: Index, lanes: int) -> Iterator[Index]:
    """The start of each vector of channels. The last overlaps where they do not come out even."""
    for channel in code.loop(0, count, lanes):
        yield minimum_of(channel, count - lanes) if static(count) % lanes else channel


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
            vectors = vectors_at(step)
            before = iter(sums)
            sums = []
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


def rows_for(count: int, most: int) -> int:
    """The rows of a tile that waste least. A tile costs its rows, and about one in overhead."""
    return min(range(most, 0, -1), key=lambda rows: math.ceil(count / rows) * (rows + 1))


def block_for(count: int, work_each: int, least_work: int) -> int:
    """How many of `count` items a workgroup takes: few, but enough to outweigh its scheduling."""
    fewest = math.ceil(least_work / work_each)
    shared_out = min(count // MANY_WORKGROUPS, 4 * least_work // work_each)
    return max(shared_out, fewest, 1)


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
