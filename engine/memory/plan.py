"""A build's memory, as values. Lines count from 1, in the IR that the allocating step gave."""

import enum
from collections.abc import Mapping
from dataclasses import dataclass, field

from passbench.engine.modules.parts import Part


class Bound(enum.StrEnum):
    """How a peak stands to that of a real call."""

    EXACT = "exact"
    AT_LEAST = "at least"
    AT_MOST = "at most"
    WORST_AT_LEAST = "in the worst case at least"


@dataclass(frozen=True)
class Command:
    """A dispatch, a copy or a fill. Only a dispatch has a `kernel`.

    A loop runs it for several `rounds`, which are None if they are not known. `live_bytes` are
    those of the buffers in use while it runs, and `allocated_bytes` those of the blocks that the
    runtime holds for them.
    """

    kind: str
    kernel: str
    line: int
    round: int
    rounds: int | None
    live_bytes: int
    allocated_bytes: int
    nodes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Access:
    """The line of a command that uses a buffer, and which `binding` of a dispatch that is."""

    line: int
    binding: int | None = None


@dataclass(frozen=True)
class Buffer:
    """It is in use from the command `first` to the command `last`. Its size may be unknown.

    Its `kind` is temporary, output or state. `nodes` are the source nodes whose result it holds.
    """

    bytes: int | None
    first: int
    last: int
    kind: str
    writers: tuple[Access, ...]
    readers: tuple[Access, ...]
    nodes: tuple[str, ...] = ()

    @property
    def line(self) -> int | None:
        return next((each.line for each in self.writers or self.readers), None)


@dataclass(frozen=True)
class CallPlan:
    """The memory of one call. `peak` is the index of a command, or None if there is no command.

    `sizes` are those of the dynamic dimensions, and `unknowns` say why the `bound` is not exact.
    """

    function: str
    commands: tuple[Command, ...]
    buffers: tuple[Buffer, ...]
    peak: int | None
    inputs_bytes: int | None
    bound: Bound
    unknowns: tuple[str, ...]
    sizes: Mapping[str, int] = field(default_factory=dict)

    @property
    def peak_bytes(self) -> int:
        """Temporaries and outputs. The caller owns the inputs, and the module the rest."""
        return 0 if self.peak is None else self.commands[self.peak].allocated_bytes

    def buffers_at(self, index: int) -> list[Buffer]:
        """Largest first, after any of unknown size."""
        live = (each for each in self.buffers if each.first <= index <= each.last)
        return sorted(live, key=lambda each: (each.bytes is not None, -(each.bytes or 0)))


@dataclass(frozen=True)
class Weight:
    """A constant as it is stored: in the module, or `is_apart` in an archive.

    `readers` are the dispatches that use it, or that use what it `is_converted` to
    when the module loads. The first of those runs the `kernel`. Its layer is computed by the
    `candidate`, and has a `precision` if it was compressed.
    """

    bytes: int
    type: str
    is_apart: bool
    is_converted: bool
    readers: tuple[Access, ...]
    kernel: str
    nodes: tuple[str, ...] = ()
    candidate: str = ""
    precision: str = ""

    @property
    def packing(self) -> str:
        conversion = "converted on load" if self.is_converted else ""
        return ", ".join(filter(None, (self.candidate, self.precision, conversion)))


@dataclass(frozen=True)
class MemoryPlan:
    """`weights_bytes` and `state_bytes` are what the loaded module holds between its calls.

    `step` is the id of the one that allocates. A build that made no module has no `parts`.
    `model_weights_bytes` is None if the model's reader does not count them. `enclosing` leads from
    a line to that of the innermost loop or branch round it.
    """

    calls: tuple[CallPlan, ...]
    weights: tuple[Weight, ...]
    weights_bytes: int
    state_bytes: int
    enclosing: Mapping[int, int]
    step: str = ""
    parts: tuple[Part, ...] = ()
    archive_bytes: int | None = None
    model_weights_bytes: int | None = None
    compressed_from_bytes: int = 0
    compressed_bytes: int = 0

    @property
    def file_bytes(self) -> int | None:
        return sum(part.bytes for part in self.parts) if self.parts else None

    def call(self, function: str | None = None) -> CallPlan:
        """Where it has no such function: `main`, or else the one with the highest peak."""
        by_name = {each.function: each for each in self.calls}
        highest = max(self.calls, key=lambda each: each.peak_bytes)
        return by_name.get(function or "", by_name.get("main", highest))
