"""What a worker tells of a step: messages, findings and errors that any process can load."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from passbench.engine.pipeline.recipe import Tiles


@dataclass(frozen=True)
class Diagnostic:
    """`location` is MLIR's own. `line` counts from 1 in the IR that went into the step.

    `node` is the source node that it is about.
    """

    severity: str
    message: str
    detail: str = ""
    location: str = ""
    line: int | None = None
    node: str = ""


@dataclass(frozen=True)
class Lowering:
    """Where `count` ops of one kind went on a route through TOSA, and why."""

    op: str
    destination: str
    count: int
    reason: str


@dataclass(frozen=True)
class Rewrite:
    """A front end's rewrite that fired, once for each of `nodes`."""

    name: str
    summary: str
    nodes: tuple[str, ...]


@dataclass(frozen=True)
class SourceNode:
    """A node of the model, and the line of the imported MLIR that stands for it.

    `names` are those in the model's file: several where nodes were fused. `opset` is the file's.
    An op of an MLIR model has no line, domain or opset, and is known by its `location`.
    """

    line: int
    names: tuple[str, ...]
    op: str
    domain: str
    opset: int
    location: str = ""


@dataclass(frozen=True)
class Origins:
    """An event: the source nodes of the IR's lines, counted from 0, and of its kernels.

    A line may be `inside` a kernel, or be `dispatching` one. The higher its `rank`, the more of
    its nodes' work it does. In Stream, a line that dispatches has the nodes of its `bindings`.
    """

    lines: dict[int, tuple[str, ...]]
    kernels: dict[str, tuple[str, ...]]
    inside: dict[int, str] = field(default_factory=dict)
    dispatching: dict[int, str] = field(default_factory=dict)
    rank: dict[int, int] = field(default_factory=dict)
    bindings: dict[int, tuple[tuple[str, ...], ...]] = field(default_factory=dict)

    def at(self, line: int) -> tuple[str, ...]:
        return self.lines.get(line, ())

    def main_line(self, lines: Iterable[int]) -> int | None:
        return min(lines, key=lambda line: (-self.rank.get(line, 0), line), default=None)


@dataclass(frozen=True)
class KernelSource:
    """One of the HAL phase's executables. `flop` is the work of a call, if that is static."""

    name: str
    text: str
    tiles: Tiles
    flop: int | None


@dataclass(frozen=True)
class Listing:
    """A kernel's code in another language than MLIR. `text` is a file in the cache."""

    title: str
    text: Path
    suffix: str


@dataclass(frozen=True)
class StoredLayer:
    """How a layer's `count` weights are stored. `error` is their RMS change over their RMS."""

    name: str
    precision: str
    count: int
    bytes: int
    error: float = 0.0


@dataclass(frozen=True)
class Estimate:
    """What one `candidate` for a layer would cost. The `seconds` are one core's, and rough."""

    candidate: str
    flop: int
    bytes: int
    seconds: float


@dataclass(frozen=True)
class Unfused:
    """Why the ops of the node `name` are not the epilogue of the layer whose result they read."""

    name: str
    reason: str


@dataclass(frozen=True)
class LayerChoice:
    """How a layer is computed. The `reasons` say why a rule, a candidate or a fusion declined.

    It has no `kind` if no rule has matched it.
    """

    name: str
    kind: str
    chosen: str
    estimates: tuple[Estimate, ...]
    reasons: tuple[str, ...]
    unfused: tuple[Unfused, ...] = ()


@dataclass(frozen=True)
class Findings:
    """What a step has to tell, besides its diagnostics."""

    lowerings: tuple[Lowering, ...] = ()
    rewrites: tuple[Rewrite, ...] = ()
    nodes: tuple[SourceNode, ...] = ()
    kernels: tuple[KernelSource, ...] = ()
    compiled: tuple[str, ...] = ()
    listings: tuple[Listing, ...] = ()
    printed: str = ""
    weights: Path | None = None
    layers: tuple[StoredLayer, ...] = ()
    choices: tuple[LayerChoice, ...] = ()


class StepFailed(Exception):
    """A step did not succeed. The message may be empty if the compiler has reported why."""


class BadOptions(StepFailed):
    """MLIR's parser has refused a pass's options."""

    def __init__(self, error: ValueError) -> None:
        super().__init__(f"Bad options: {' '.join(str(error).split())}")


class NotPortable(StepFailed):
    """The IR cannot cross between IREE and the wheel that would run the step."""
