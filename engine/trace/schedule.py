"""The order of a build's steps, and all that the result of each depends on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from passbench.engine.jobs.control import Control
from passbench.engine.model.model import Model
from passbench.engine.pipeline.named_files import (
    NamedFiles,
    named_by_flags,
    named_by_model,
    named_by_steps,
)
from passbench.engine.pipeline.steps import Pipeline, Step
from passbench.engine.storage.cache import key_of
from passbench.engine.storage.snapshots import Snapshot


@dataclass(frozen=True)
class Stage:
    """A step outside any loop, or a whole loop or group.

    `digest` covers the step, its flags and its files, and `key` also all that leads up to it.
    `until` cuts a loop short after that step's run in the round `round`. `inputs` are the
    files that it may read, as the key has them, and `outputs` the paths that it may write.
    """

    step: Step
    digest: str
    key: str
    resumable: bool
    until: str | None = None
    round: int = 1
    inputs: Snapshot = field(default_factory=Snapshot)
    outputs: tuple[str, ...] = ()


def first_state(model: Model) -> str:
    # MLIR's locations, and so the .vmfb, hold the path as it was typed.
    path = model.path if model.contents.embeds_its_path else ""
    return key_of(model.digest, path, model.source.with_marks)


def stages_of(
    model: Model, pipeline: Pipeline, until: str | None, round: int, control: Control
) -> list[Stage]:
    key = first_state(model)
    flags, interrupt = pipeline.flags, control.raise_if_cancelled
    shared = named_by_flags(flags) + named_by_model(model, flags)
    shared_inputs = Snapshot.of(shared.read, interrupt)
    flags_digest, stages = key_of(flags), []
    pipeline = pipeline.with_opened({g.id for g in pipeline.closed_groups if g.holds(until)})
    for phase in pipeline.phases:
        for step in phase.steps:
            cut = until if step.holds(until) else None
            may_name_files = step.enabled and (step.options or step.body or step.file)
            named = named_by_steps(step.walk(), flags) if may_name_files else NamedFiles()
            inputs, outputs = Snapshot.of(named.read, interrupt), named.written
            sees_flags = step.runner != "passbench"
            if sees_flags:
                inputs = Snapshot(inputs.files + shared_inputs.files)
                outputs += shared.written
            surroundings = sees_flags and flags_digest, inputs.digests
            # Only the last step's outcome has the module, and a stock pipeline ends a step earlier.
            is_last = phase is pipeline.phases[-1] and step is phase.steps[-1]
            writes_module = is_last and pipeline.makes_module
            digest = key_of(step, cut and (cut, round), surroundings, writes_module)
            key = key_of(key, digest)
            resumable = not phase.read_only and not cut
            stages.append(Stage(step, digest, key, resumable, cut, round, inputs, outputs))
            if cut or step.id == until:
                return stages
    return stages


def inputs_of(
    model: Model, flags: Sequence[str], steps: Iterable[Step], control: Control
) -> Snapshot:
    """The files whose change calls for a new build: the model's own, and those that are named."""
    named = named_by_flags(flags) + named_by_model(model, flags) + named_by_steps(steps, flags)
    own = (path for path, _ in model.stamps)
    return Snapshot.of((*own, *named.only_read), control.raise_if_cancelled)
