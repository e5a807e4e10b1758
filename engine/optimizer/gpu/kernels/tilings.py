"""The tiles of a product, what each costs, and the choice among them."""

import functools
import itertools
import math
from dataclasses import dataclass

from passbench.engine.optimizer.emit.kernel import Tiles
from passbench.engine.optimizer.emit.types import QUAD
from passbench.engine.optimizer.gpu.kernels.memory import QUAD_BYTES
from passbench.engine.optimizer.gpu.kernels.threads import MULTIPROCESSORS, Limits

# A thread's rows, quads of features and steps of depth. More would not fit its registers.
_OF_THREADS = (
    *itertools.product((8, 7, 4), (2,), (8,)),
    (4, 2, 16),
    *itertools.product((8, 7, 4), (1,), (16, 8)),
)
_THREADS = (256, 128, 64)
_MOST_FETCHED = 10

# A multiprocessor starts so many threads' instructions in a cycle, and reads so many bytes.
_ISSUED = 96
_SHARED_BYTES = 256
_GLOBAL_BYTES = 20
# With fewer threads, it waits for each instruction.
_BUSY_THREADS = 192
# The cycles of a load from global memory, and the workgroups that can wait side by side.
_LATENCY = 500
_RESIDENT = 2
# The share of the other limits that does not hide behind the tightest.
_UNHIDDEN = 0.3
# Many GPUs have half as many multiprocessors again, which only more workgroups can use.
_UNFILLED = 1.5


@dataclass(frozen=True)
class Tiling:
    """A workgroup has threads `down` and `across` its tile, in each of its `slices` of depth.

    Each has sums for so many `rows` and `quads` of features, and takes `steps` between barriers.
    """

    down: int
    across: int
    slices: int
    rows: int
    quads: int
    steps: int

    @staticmethod
    def of(tiles: Tiles) -> "Tiling":
        return Tiling(*tiles["threads"], *tiles["thread"])

    def as_tiles(self) -> Tiles:
        return {
            "threads": (self.down, self.across, self.slices),
            "thread": (self.rows, self.quads, self.steps),
        }

    @property
    def threads(self) -> int:
        return self.down * self.across * self.slices

    @property
    def height(self) -> int:
        return self.down * self.rows

    @property
    def width(self) -> int:
        """In quads."""
        return self.across * self.quads

    @property
    def chunk(self) -> int:
        """The steps of depth that the workgroup holds at a time."""
        return self.slices * self.steps

    @property
    def row_pitch(self) -> int:
        """The quads from one row to the next. An odd number spreads them over all banks."""
        return self.chunk // QUAD + 1

    @property
    def column_pitch(self) -> int:
        return self.chunk + 1

    @property
    def shared_quads(self) -> int:
        """Both factors' tiles, or after them the sums of all slices."""
        factors = self.height * self.row_pitch + self.width * self.column_pitch
        sums = self.threads * self.rows * self.quads if self.slices > 1 else 0
        return max(factors, sums)


@dataclass(frozen=True)
class Problem:
    """So many `copies` of a product. A fetch of a row's quad takes `addressing` instructions."""

    copies: int
    rows: int
    quads: int
    depth: int
    addressing: int
    steps_in_line: int

    def workgroups(self, tiling: Tiling) -> int:
        tiles = math.ceil(self.rows / tiling.height) * math.ceil(self.quads / tiling.width)
        return self.copies * tiles

    def fetches(self, tiling: Tiling) -> tuple[int, int]:
        """A thread's for one chunk: of rows, and of weights."""
        of_rows = tiling.height * tiling.chunk // QUAD
        of_weights = tiling.width * tiling.chunk // self.steps_in_line
        return math.ceil(of_rows / tiling.threads), math.ceil(of_weights / tiling.threads)

    def cycles(self, tiling: Tiling) -> float:
        of_rows, of_weights = self.fetches(tiling)
        unpacked = of_weights * self.steps_in_line
        reads = tiling.rows * tiling.steps // QUAD + tiling.quads * tiling.steps
        multiply_adds = tiling.rows * tiling.quads * QUAD * tiling.steps
        unpacking = 12 * unpacked if self.steps_in_line > 1 else 0
        others = (of_rows + 2) * self.addressing + 6 * of_weights + unpacking
        waves = math.ceil(self.workgroups(tiling) / MULTIPROCESSORS)
        together = min(waves, _RESIDENT)
        threads = max(tiling.threads, _BUSY_THREADS / together)
        limits = (
            threads * (multiply_adds + reads + others) / _ISSUED,
            tiling.threads * (reads + 2 * (of_rows + unpacked)) * QUAD_BYTES / _SHARED_BYTES,
            tiling.threads * (of_rows + of_weights) * QUAD_BYTES / _GLOBAL_BYTES,
            _LATENCY / together,
        )
        chunk = max(limits) + _UNHIDDEN * (sum(limits) - max(limits))
        storing = tiling.threads * tiling.rows * tiling.quads * QUAD_BYTES / _SHARED_BYTES * 4
        wave = math.ceil(self.depth / tiling.chunk) * chunk + storing + _LATENCY
        return waves * wave * (_UNFILLED if self.workgroups(tiling) < MULTIPROCESSORS else 1)


@functools.cache
def best_tiling(problem: Problem, limits: Limits, threads: int = 0) -> Tiling | None:
    """With that number of `threads`, if one is given."""
    counts = (threads,) if threads else _THREADS
    fitting = (
        tiling
        for count in counts
        if count <= limits.threads
        for tiling in _tilings_with(count)
        if tiling.shared_quads * QUAD_BYTES <= limits.shared_bytes
        and sum(problem.fetches(tiling)) <= _MOST_FETCHED
    )
    return min(fitting, key=problem.cycles, default=None)


@functools.cache
def _tilings_with(threads: int) -> list[Tiling]:
    powers = [1 << n for n in range(threads.bit_length())]
    return [
        Tiling(down, across, threads // (down * across), *own)
        for own, down, across in itertools.product(_OF_THREADS, powers, powers)
        if down * across <= threads
    ]
