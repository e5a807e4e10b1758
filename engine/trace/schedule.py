"""The order of a build's steps, and the cache key of the state after each."""

from dataclasses import dataclass
from pathlib import Path

from passbench.engine.cache import Cache, key_of
from passbench.engine.model.model import Model, stamp_of
from passbench.engine.model.saved_ir import SavedIr
from passbench.engine.pipeline.steps import Pipeline, Step
from passbench.engine.steps.diagnostics import SourceNode
from passbench.engine.trace.results import StepResult


@dataclass(frozen=True)
class Stage:
    """A step outside any loop, or a whole loop. `key` covers all that leads up to its result.

    `until` cuts a loop short after that step's run in the round `round`.
    """

    step: Step
    key: str
    resumable: bool
    until: str | None = None
    round: int = 1

    @property
    def checkpoint(self) -> str:
        """The key of the saved module."""
        return f"{self.key}-checkpoint"


@dataclass(frozen=True)
class Assignment:
    """A worker's task: from `checkpoint`, or else the model, run `stages`.

    The results of the first `replayed` are known, and `previous` is the last of those known.
    `nodes` are the source nodes, if the step that gives them is among those. `locate` asks for the
    Origins of the last IR.
    """

    model: Model
    flags: tuple[str, ...]
    checkpoint: Path | None
    stages: tuple[Stage, ...]
    replayed: int
    previous: StepResult | None
    serialize: bool
    save_ir: SavedIr | None
    nodes: tuple[SourceNode, ...]
    locate: bool


def stages_of(model: Model, pipeline: Pipeline, until: str | None, round: int = 1) -> list[Stage]:
    # MLIR's locations, and so the .vmfb, hold the path as it was typed.
    key = key_of(model.digest, model.path if model.format == "mlir" else "")
    # A flag can name a file, such as a tuning spec, that changes between builds.
    # One in the cache is named after its content, and its time is that of its last use.
    files = [(flag, flag.partition("=")[2]) for flag in pipeline.flags]
    cache = Cache.default().folder
    flags = [(flag, Path(file).parent != cache and stamp_of(file)) for flag, file in files]
    stages = []
    for phase in pipeline.phases:
        for step in phase.steps:
            cut = until if any(each.id == until for each in step.body or ()) else None
            key = key_of(
                key, step, cut and (cut, round), () if step.runner == "passbench" else flags
            )
            stages.append(Stage(step, key, not phase.read_only and not cut, cut, round))
            if cut or step.id == until:
                return stages
    return stages
