"""What a build asks of its worker, and what the worker answers."""

import enum
from dataclasses import dataclass
from pathlib import Path

from passbench.engine.compiler.diagnostics import Diagnostic, SourceNode
from passbench.engine.model.model import Model
from passbench.engine.model.saved_ir import SavedIr
from passbench.engine.pipeline.pass_needs import need_of
from passbench.engine.storage.snapshots import Snapshot
from passbench.engine.trace.results import State, StepResult
from passbench.engine.trace.schedule import Stage


@dataclass(frozen=True)
class Milestone:
    """Where a stage has led: the state, its text and its number of ops.

    `elapsed` is the seconds that the passes took, from the start of the build to here.
    """

    state: str
    ir: Path | None = None
    ops: int = 0
    elapsed: float = 0.0

    def after(self, results: tuple[StepResult, ...], state: str) -> "Milestone":
        """The next one. A stage's last result has the time of all its steps."""
        last = results[-1]
        return Milestone(state, last.after, sum(last.ops.values()), self.elapsed + last.seconds)


@dataclass(frozen=True, kw_only=True)
class Assignment:
    """A worker's task: run the `stages` whose results are not known yet."""

    model: Model
    flags: tuple[str, ...]
    stages: tuple[Stage, ...]
    # One for the model's file, and then one for each stage that is known.
    milestones: tuple[Milestone, ...]
    # The last known result, and the source nodes if a known step has given them.
    previous: StepResult | None
    nodes: tuple[SourceNode, ...]
    # The stages from this index on must run even if the cache knows them.
    first_to_rerun: int
    # From this index on, no IR is kept and nothing is cached. Results then say "unchanged".
    first_untraced: int
    uses_checkpoints: bool
    # The model's files as they are now, and whether that is no longer as they were opened.
    source: Snapshot
    model_has_changed: bool
    # What to make of the last program: the .vmfb, a file of IR, or an event with its Origins.
    serialize: bool
    save_ir: SavedIr | None
    locate: bool
    # Passes to try on it, each of which gives a PassTrial.
    trials: tuple[str, ...] = ()


@dataclass(frozen=True)
class PassTrial:
    """An event: what a pass would do. It is `DISABLED` if it finds no op to run on."""

    name: str
    state: State
    op_change: int = 0
    error: str = ""


@dataclass(frozen=True)
class Anchored:
    """An event: the pass that has started is about to run on these ops, and may crash there."""

    name: str
    anchors: tuple[str, ...] | None


def notes_on_failure(name: str) -> tuple[Diagnostic, ...]:
    """For a pass that has failed where the user has put it."""
    return (Diagnostic("note", need),) if (need := need_of(name)) else ()


@dataclass(frozen=True)
class StageEnded:
    """An event: the results since the last such event have led to `state`."""

    state: str


class Ending(enum.Enum):
    """Why the worker has stopped."""

    # The last stage has run, or a step has failed.
    FINISHED = enum.auto()
    # The cache knows the next stage.
    REJOINED = enum.auto()
    # Going on would take the model's weights into its MLIR context a second time.
    NEEDS_NEW_WORKER = enum.auto()
    BAD_CHECKPOINT = enum.auto()
