"""What a build gives, and the events that it sends on the way."""

import enum
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from passbench.engine.compiler.diagnostics import (
    Diagnostic,
    KernelSource,
    LayerChoice,
    Listing,
    Lowering,
    Rewrite,
    SourceNode,
    StoredLayer,
)
from passbench.engine.errors import InputError, InternalError, ModelError
from passbench.engine.ir.text import IrSource
from passbench.engine.model.model import Model
from passbench.engine.pipeline.edits import EditedPipeline
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.pipeline.steps import Pipeline
from passbench.engine.storage.cache import is_whole
from passbench.engine.storage.snapshots import Snapshot

NO_MODULE = "A list of your own passes makes no module. Use IREE's pipeline to compile or run."


class State(enum.StrEnum):
    CHANGED = enum.auto()
    UNCHANGED = enum.auto()
    DISABLED = enum.auto()
    FAILED = enum.auto()


class TracedStep(Protocol):
    """What a reader needs of a step, whether it is from a build or from a log. See StepResult."""

    @property
    def step(self) -> str: ...
    @property
    def state(self) -> State: ...
    @property
    def before(self) -> IrSource | None: ...
    @property
    def after(self) -> IrSource | None: ...
    @property
    def round(self) -> int: ...
    @property
    def seconds(self) -> float: ...
    @property
    def ops(self) -> dict[str, int]: ...
    @property
    def error(self) -> str: ...


@dataclass(frozen=True)
class StepResult:
    """One execution of a step, and an event. A step in a loop has one for each `round`.

    `before` and `after` are files of IR text without weights. A failed step's are both the last
    good IR. `ops` counts the ops after the step by dialect. A loop's own result follows its body's.
    A step that is `not_portable` failed only because another wheel had to run it. Reading MLIR
    gives `nodes`, and so does the import of an ONNX model. A step that changes weights which are
    kept apart gives an archive of all `weights`. The one that compresses them gives `layers`. The
    steps that outline, edit and configure the kernels give `kernels`. The last step gives the
    `module`. A step that failed in Passbench's own code has that `bug`.

    The steps that translate and serialize kernels name those that they `compiled`, and did not
    take from the cache. A kernel's last step gives `listings`. A pass in Python has `printed`.
    A step that looks for the ops to run on has the `anchors` that it found.
    """

    step: str
    state: State
    before: Path | None
    after: Path | None
    round: int = 0
    seconds: float = 0.0
    ops: dict[str, int] = field(default_factory=dict)
    op_change: int = 0
    diagnostics: tuple[Diagnostic, ...] = ()
    lowerings: tuple[Lowering, ...] = ()
    not_portable: bool = False
    rewrites: tuple[Rewrite, ...] = ()
    nodes: tuple[SourceNode, ...] = field(default=(), repr=False)
    weights: Path | None = None
    kernels: tuple[KernelSource, ...] = field(default=(), repr=False)
    module: Path | None = None
    bug: InternalError | None = None
    compiled: tuple[str, ...] = ()
    listings: tuple[Listing, ...] = ()
    printed: str = ""
    layers: tuple[StoredLayer, ...] = field(default=(), repr=False)
    anchors: tuple[str, ...] | None = None
    choices: tuple[LayerChoice, ...] = field(default=(), repr=False)

    @staticmethod
    def start() -> "StepResult":
        """What comes before the first step."""
        return StepResult(step="", state=State.UNCHANGED, before=None, after=None)

    def followed_by(self, step: str, state: State, round: int) -> "StepResult":
        """The result of a next step that has left the IR as it is."""
        return StepResult(
            step=step, state=state, before=self.after, after=self.after, round=round, ops=self.ops
        )

    @property
    def files(self) -> list[Path]:
        """What it left in the cache."""
        listings = (listing.text for listing in self.listings)
        return [file for file in (self.after, self.weights, self.module, *listings) if file]

    @property
    def is_mlir(self) -> bool:
        """Whether the IR after it is, and not a front end's own graph."""
        return "builtin" in self.ops

    @property
    def error(self) -> str:
        return next((d.message for d in self.diagnostics if d.severity == "error"), "")


@dataclass(frozen=True)
class Planned:
    """An event: the results that follow belong to this pipeline. A retry sends another.

    `inputs` are the files that the results depend on.
    """

    plan: EditedPipeline
    inputs: Snapshot


@dataclass(frozen=True)
class StepStarted:
    """An event."""

    step: str
    round: int = 0


@dataclass(frozen=True)
class Trace:
    """A finished build. `recipe` is the one that was used in the end, after any retry.

    `module` is the `.vmfb` in the cache, or None if the build failed or was told to stop early.
    While a trace exists, no instance trims its files. If groups were opened after the build,
    `closed` is the pipeline as it was then.
    """

    model: Model
    recipe: Recipe
    pipeline: Pipeline
    results: tuple[StepResult, ...]
    module: Path | None
    closed: Pipeline | None = None

    @property
    def built_with(self) -> Pipeline:
        return self.closed or self.pipeline

    @property
    def failure(self) -> StepResult | None:
        return next((result for result in self.results if result.state is State.FAILED), None)

    @property
    def seconds(self) -> float:
        return sum(result.seconds for result in self.results)

    @property
    def weights(self) -> Path | None:
        """The `.irpa` in the cache that the module reads its weights from, if they are apart."""
        return next((each.weights for each in reversed(self.results) if each.weights), None)

    @property
    def layers(self) -> tuple[StoredLayer, ...]:
        """Empty unless a step has chosen a precision for the weights."""
        return next((result.layers for result in self.results if result.layers), ())

    @property
    def choices(self) -> tuple[LayerChoice, ...]:
        """Empty unless a step has looked for microkernels."""
        return next((result.choices for result in self.results if result.choices), ())

    @property
    def has_rounded_weights(self) -> bool:
        return any(layer.error for layer in self.layers)

    def raise_if_failed(self, prefix: str = "") -> None:
        if failure := self.failure:
            if failure.bug:
                raise failure.bug
            name = self.pipeline.step(failure.step).name
            first = next(d for d in failure.diagnostics if d.severity == "error")
            where = f"{name} ({failure.step})"
            if first.node:
                where += f" at node '{first.node}'"
            raise ModelError(f"{prefix}{self.model.name} failed in {where}: {failure.error}")

    def compiled_module(self) -> Path:
        self.raise_if_failed()
        if not self.pipeline.makes_module:
            raise InputError(NO_MODULE)
        if self.module is None:
            raise ModelError("The build stopped before the end, so there is no compiled module.")
        if not all(is_whole(file) for file in (self.module, self.weights) if file):
            raise ModelError(
                "The compiled module has left the cache, or was damaged. Compile again."
            )
        return self.module


@dataclass(frozen=True)
class Revised:
    """An event: this trace's results take the place of those that were sent."""

    trace: Trace
