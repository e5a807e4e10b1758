"""Records the allocations and the commands of a call, and sums them up along those commands."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from passbench.engine.memory.plan import Access, Bound, Buffer, CallPlan, Command

DISPATCH = "dispatch"
COPY = "copy"
FILL = "fill"
# The first round starts from the loop's initial values. The others are like the second.
_ROUNDS_SHOWN = 2
# The runtime's pool rounds each block up to this many bytes.
_ALIGNMENT = 64


@dataclass(eq=False)
class Block:
    """One allocation of the runtime's, with the indices of the commands that it lasts for."""

    size: int | None
    lifetime: str
    first: int = 0
    last: int = -1


@dataclass(eq=False)
class Stored:
    """A constant in a file. `readers` has the kernel of each dispatch that uses it."""

    size: int
    type: str
    is_apart: bool
    is_converted: bool = False
    readers: dict[Access, str] = field(default_factory=dict)


@dataclass(eq=False)
class Slice:
    """One tensor's place in a block. It holds the `weights`, or what was made of them on load."""

    size: int | None
    block: Block
    kind: str = "temporary"
    weights: set[Stored] = field(default_factory=set)


@dataclass
class _Use:
    first: int
    last: int
    writers: list[Access] = field(default_factory=list)
    readers: list[Access] = field(default_factory=list)


@dataclass
class _Run:
    """A `site` is the lines of the calls that lead to a command, and then its own."""

    kind: str
    kernel: str
    site: tuple[int, ...]
    round: int
    used: tuple[Slice, ...]
    is_counted: bool = True


class Ledger:
    """If it `is_loading`, its commands are those of the module's initializers."""

    def __init__(self, *, is_loading: bool = False) -> None:
        self.inputs: list[Slice] = []
        self._is_loading = is_loading
        self._runs: list[_Run] = []
        self._rounds = Counter[tuple[int, ...]]()
        self._blocks: set[Block] = set()
        self._uses: dict[Slice, _Use] = {}
        self._kept: list[Slice] = []
        self._unknowns: dict[str, Bound] = {}

    @property
    def now(self) -> int:
        """The index of the next command."""
        return len(self._runs)

    def allocate(self, size: int | None, lifetime: str) -> Block:
        block = Block(size and size + -size % _ALIGNMENT, lifetime, self.now)
        self._blocks.add(block)
        return block

    def is_newer(self, block: Block, index: int) -> bool:
        return block in self._blocks and block.first >= index

    def hold(self, slices: Iterable[Slice]) -> None:
        """Their blocks cannot be freed before the commands so far have ended."""
        for each in slices:
            each.block.last = self.now - 1

    def keep(self, slices: Iterable[Slice], kind: str) -> None:
        """They outlast the call."""
        for each in slices:
            if each.block in self._blocks:
                each.kind = kind
                self._kept.append(each)

    def run(
        self,
        kind: str,
        kernel: str,
        site: tuple[int, ...],
        read: Sequence[Slice],
        written: Sequence[Slice],
        bindings: Mapping[Slice, int] | None = None,
    ) -> None:
        """A dispatch has each slice among its `bindings`."""
        accesses = {
            each: Access(site[-1], (bindings or {}).get(each)) for each in (*read, *written)
        }
        for each in read:
            self._use(each).readers.append(accesses[each])
        for each in written:
            use = self._use(each)
            # Layers share their zeros, so a fill's location says nothing of the buffer's layer.
            (use.readers if kind == FILL else use.writers).append(accesses[each])
        self._follow_weights(kernel, {each: accesses[each] for each in read}, written)
        self._rounds[site] += 1
        self._runs.append(_Run(kind, kernel, site, self._rounds[site], (*read, *written)))

    def overlap_since(self, start: int) -> None:
        """The commands from `start` on run at once, so all that they use is live for them all."""
        for use in (self._uses[each] for run in self._runs[start:] for each in run.used):
            use.first = min(use.first, start)
            use.last = self.now - 1

    def lose_count_since(self, start: int) -> None:
        for run in self._runs[start:]:
            run.is_counted = False

    def doubt(self, reason: str, bound: Bound) -> None:
        self._unknowns[reason] = bound

    def plan(self, function: str) -> CallPlan:
        """Of a loop it shows the first two rounds, and that of the peak."""
        self._extend_kept()
        uses = {each: use for each, use in self._uses.items() if each.block in self._blocks}
        if any(each.size is None or each.block.size is None for each in uses):
            reason = "Some buffers' sizes are known only in a run, and are not counted."
            self.doubt(reason, Bound.AT_LEAST)
        live = self._totals((each.size, use.first, use.last) for each, use in uses.items())
        allocated = self._allocated(uses)
        # Of commands that run at once, the peak is that of the one with the largest buffers.
        own = [sum(each.size or 0 for each in uses.keys() & run.used) for run in self._runs]
        peak = max(range(self.now), key=lambda n: (allocated[n], live[n], own[n]), default=None)
        peak_round = 0 if peak is None else self._runs[peak].round
        shown = [
            index
            for index, run in enumerate(self._runs)
            if run.round <= _ROUNDS_SHOWN or run.round == peak_round
        ]
        buffers = (_buffer(each, use, shown) for each, use in uses.items() if each.size != 0)
        input_sizes = [each.size for each in self.inputs]
        return CallPlan(
            function=function,
            commands=tuple(self._command(n, live[n], allocated[n]) for n in shown),
            buffers=tuple(each for each in buffers if each.first <= each.last),
            peak=None if peak is None else shown.index(peak),
            inputs_bytes=None if None in input_sizes else sum(filter(None, input_sizes)),
            bound=self._bound(),
            unknowns=tuple(self._unknowns),
        )

    def _use(self, used: Slice) -> _Use:
        use = self._uses.setdefault(used, _Use(self.now, self.now))
        use.last = self.now
        return use

    def _follow_weights(
        self, kernel: str, read: Mapping[Slice, Access], written: Sequence[Slice]
    ) -> None:
        weights = {weight: access for each, access in read.items() for weight in each.weights}
        if kernel and not self._is_loading:
            for weight, access in weights.items():
                weight.readers.setdefault(access, kernel)
            return
        for weight in weights:
            weight.is_converted |= bool(kernel)
        for each in written:
            each.weights.update(weights)

    def _extend_kept(self) -> None:
        for each in self._kept:
            use = self._uses.setdefault(each, _Use(each.block.first, each.block.first))
            use.last = each.block.last = self.now - 1

    def _allocated(self, uses: dict[Slice, _Use]) -> list[int]:
        """A block of unknown size holds at least its known buffers."""
        spans = [(block.size, block.first, block.last) for block in self._blocks]
        spans += [(s.size, use.first, use.last) for s, use in uses.items() if s.block.size is None]
        return self._totals(spans)

    def _totals(self, spans: Iterable[tuple[int | None, int, int]]) -> list[int]:
        changes = [0] * (self.now + 1)
        for size, first, last in spans:
            if size and first <= last:
                changes[first] += size
                changes[last + 1] -= size
        return list(accumulate(changes))

    def _command(self, index: int, live: int, allocated: int) -> Command:
        run = self._runs[index]
        return Command(
            kind=run.kind,
            kernel=run.kernel,
            line=run.site[-1],
            round=run.round,
            rounds=self._rounds[run.site] if run.is_counted else None,
            live_bytes=live,
            allocated_bytes=allocated,
        )

    def _bound(self) -> Bound:
        bounds = set(self._unknowns.values()) - {Bound.EXACT}
        return Bound.WORST_AT_LEAST if len(bounds) > 1 else next(iter(bounds), Bound.EXACT)


def _buffer(used: Slice, use: _Use, shown: list[int]) -> Buffer:
    """Its lifetime is counted in the commands that are `shown`."""
    return Buffer(
        bytes=used.size,
        first=bisect_left(shown, use.first),
        last=bisect_right(shown, use.last) - 1,
        kind=used.kind,
        writers=tuple(dict.fromkeys(use.writers)),
        readers=tuple(dict.fromkeys(use.readers)),
    )
