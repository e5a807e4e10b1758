"""What the kernels for GPUs share: their launch, and how their threads work together.

Threads meet only in workgroup memory, behind barriers, so no kernel knows a subgroup's size.
"""

import functools
import math
import operator
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from passbench.engine.optimizer.emit.code import Buffer, Code, Index, Value, ceil_div, minimum_of
from passbench.engine.optimizer.emit.kernel import Grid, Kernel, Tiles
from passbench.engine.optimizer.emit.types import QUAD, Memory, Vector
from passbench.engine.optimizer.gpu.kernels.memory import (
    GpuBuffer,
    bound_memory,
    lanes_for,
    unknown_zero,
)

# The multiprocessors of the GPU that tile sizes are chosen for.
MULTIPROCESSORS = 80
_FEWEST_THREADS = 64
_USUAL_THREADS = 256
# Every target allows so many workgroups along an axis.
_LONGEST_AXIS = 65535
# A team's threads each read so many of its values at most, or else they add up in two rounds.
_ONE_ROUND = 16


@dataclass(frozen=True)
class Limits:
    """What one workgroup may have."""

    threads: int
    shared_bytes: int


@dataclass(frozen=True)
class Thread:
    """Its `number` among the `count` of its workgroup, and that of the `workgroup`."""

    code: Code
    number: Value
    count: int
    workgroup: Value

    def barrier(self) -> None:
        self.code.line("gpu.barrier")

    def share_of(self, lines: int, width: int) -> Iterator[tuple[Value, Index, Value | None]]:
        """The line and the column of each of its items in a table, and whether there is such.

        Neighbouring threads have neighbouring items.
        """
        for first in range(0, lines * width, self.count):
            if self.count % width:
                line = (self.number + first) // width
                column = (self.number + first) % width
            else:
                # The compiler then sees that all its items are in one column.
                line = self.number // width + first // width
                column = self.number % width
            yield line, column, line.below(lines) if first + self.count > lines * width else None

    def total(self, value: Value, team: int, combine: Callable[[Value, Value], Value]) -> Value:
        """Over its team, which is a power of two of neighbouring threads. All must ask."""
        lanes = value.width if isinstance(value.type, Vector) else 1
        first = self.number // team * team
        middle = first + team // 2
        place = self.number % team
        while team > 1:
            values = GpuBuffer.shared(self.code, self.count, lanes)
            values.put(self.number, value)
            self.barrier()
            left = max(team // _ONE_ROUND, 1)
            own = first + place % left
            value = functools.reduce(combine, (values.item(own + n) for n in range(0, team, left)))
            team = left
            # Any run of threads has all that is left. With this one, a test sees a missing barrier.
            first = middle
        return value


def bytes_for_total(threads: int, team: int, lanes: int = 1) -> int:
    """The workgroup memory that one `Thread.total` takes."""
    return (
        0
        if team <= 1
        else 4 * lanes * threads + bytes_for_total(threads, team // _ONE_ROUND, lanes)
    )


@dataclass(frozen=True, kw_only=True)
class GpuKernel(Kernel):
    """Its workgroups have one number, which is folded into two axes where there are many."""

    # Without this, ptxas spills a few registers to fit one more workgroup. Other targets ignore it.
    attributes = ('passthrough = [["nvvm.minctasm", "1"]]',)

    limits: Limits

    @abstractmethod
    def threads(self, tiles: Tiles) -> int: ...

    @abstractmethod
    def workgroups(self, tiles: Tiles) -> Index: ...

    @abstractmethod
    def compute(self, thread: Thread, tensors: Sequence[GpuBuffer], tiles: Tiles) -> None:
        """Write what the thread does. The last of the `tensors` is the result."""

    def shared_bytes(self, tiles: Tiles) -> int:
        return 0

    def cycles(self) -> float:
        """Those that it takes at least, however quick memory is."""
        return 0

    def lanes_of(self, tensor: int) -> int:
        """Whether it takes that tensor by elements or by quads. The result comes last."""
        shape = (*self.operands, self.result)[tensor]
        return lanes_for(shape[-1]) if shape else 1

    def memory(self, tensor: int, element: str, length: int | None) -> Memory:
        return bound_memory(element, self.lanes_of(tensor))

    def binding_offset(self, code: Code) -> Value:
        return unknown_zero(code)

    def misfit(self, tiles: Tiles) -> str:
        if any(size & (size - 1) for size in tiles.get("threads", ())):
            return "each number of threads must be a power of two"
        if (threads := self.threads(tiles)) > self.limits.threads:
            return f"{threads} threads are more than this GPU's {self.limits.threads}"
        if (needed := self.shared_bytes(tiles)) > self.limits.shared_bytes:
            most = self.limits.shared_bytes
            return f"{needed:,} bytes of workgroup memory are more than this GPU's {most:,}"
        return ""

    def grid(self, tiles: Tiles) -> Grid:
        count = self.workgroups(tiles)
        lines = ceil_div(count, _LONGEST_AXIS)
        lines = lines.maximum(1) if isinstance(lines, Value) else max(lines, 1)
        return (count + (lines - 1)) // lines, lines, 1

    def write(
        self, code: Code, inputs: Sequence[Buffer], output: Buffer, at: Grid, tiles: Tiles
    ) -> None:
        across, lines, _ = self.grid(tiles)
        workgroup = at[0]
        if lines != 1:
            # The few that are left over repeat the last, and store the same numbers.
            workgroup = minimum_of(at[1] * across + at[0], self.workgroups(tiles) - 1)
        number = code.op("gpu.thread_id x", "index")
        thread = Thread(code, number, self.threads(tiles), code.index(workgroup))
        tensors = [GpuBuffer(each.memory, each.shape) for each in (*inputs, output)]
        self.compute(thread, tensors, tiles)


class TeamKernel(GpuKernel):
    """Its `threads` are the teams of a workgroup, and the threads of each."""

    def threads(self, tiles: Tiles) -> int:
        return math.prod(tiles["threads"])

    def tiles_for(self, teams: int, team: int) -> Tiles:
        """For so many teams of that size, or smaller ones if workgroup memory is short."""
        threads = threads_for(teams * team, self.limits, least=team)
        while self.shared_bytes({"threads": (threads // team, team)}) > self.limits.shared_bytes:
            threads //= 2
            team = min(team, threads)
        return {"threads": (threads // team, team)}


def all_of(*conditions: Value | None) -> Value | None:
    """None is a condition that always holds."""
    known = [each for each in conditions if each]
    return functools.reduce(operator.and_, known) if known else None


def within(index: Value, size: Index, block: int) -> Value | None:
    """Whether it is below `size`, unless that is sure since blocks of that length cover it."""
    return None if isinstance(size, int) and size % block == 0 else index.below(size)


def digits_of(number: Index, *sizes: Index) -> list[Index]:
    """Its place along axes of those sizes, after that along a first axis of any size."""
    digits = []
    for size in reversed(sizes):
        digits.append(0 if size == 1 else number % size)
        number = number // size
    return [number, *reversed(digits)]


def lanes_in(quad: Value) -> Iterator[tuple[Value, Value]]:
    """A loop over its lanes, with the number and the value of each."""
    for lane in quad.code.loop(0, QUAD):
        value = quad.lane(QUAD - 1)
        for n in reversed(range(QUAD - 1)):
            value = lane.below(n + 1).select(quad.lane(n), value)
        yield lane, value


def power_of_two_from(size: int) -> int:
    """The least that is no smaller."""
    return 1 << max(size - 1, 0).bit_length()


def threads_for(items: int, limits: Limits, least: int = _FEWEST_THREADS) -> int:
    """Those of a workgroup, if each has one of the items: few enough to fill a GPU."""
    threads = min(_USUAL_THREADS, limits.threads)
    while threads > max(least, _FEWEST_THREADS) and items < threads * MULTIPROCESSORS:
        threads //= 2
    return threads


def team_for(items: int, limits: Limits) -> int:
    """The threads that share out so many items of one row."""
    return min(power_of_two_from(items), _USUAL_THREADS, limits.threads)
