"""A `.vmfb` that the user has opened."""

from dataclasses import dataclass, replace
from pathlib import Path

from passbench.engine.errors import InputError, UntrustedError, WrongMachine
from passbench.engine.jobs.control import Control
from passbench.engine.jobs.worker import WorkerDied, call
from passbench.engine.machines.registry import machine_named
from passbench.engine.model.model import Contents, Model, Source, stamp_of
from passbench.engine.modules.archive import start_in
from passbench.engine.modules.parts import Part, parts_of
from passbench.engine.modules.reader import Inside, read
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.pipeline.steps import Pipeline
from passbench.engine.storage.byte_sizes import readable_size
from passbench.engine.storage.files import refuse_lfs_pointer
from passbench.engine.storage.limits import MODEL_BYTES, check_file_size
from passbench.engine.targets.registry import HOST, TARGETS
from passbench.engine.trace.export import weights_beside
from passbench.engine.trace.results import StepResult, Trace

SUFFIX = ".vmfb"
Facts = list[tuple[str, str]]


@dataclass(frozen=True)
class Module:
    """`targets` are those that it has code for, with one that can run here first.

    `obstacle` says why it cannot run here, if it cannot.
    """

    model: Model
    inside: Inside
    targets: tuple[str, ...]
    obstacle: str
    weights: Path | None
    parts: tuple[Part, ...]

    def facts(self) -> list[tuple[str, Facts]]:
        """Groups of rows, each with a title."""
        groups: list[tuple[str, Facts]] = []
        for entry in self.model.entries:
            tensors = (*entry.inputs, *entry.outputs)
            groups.append((f"Function {entry.name}", [(t.name, str(t)) for t in tensors]))
        for code in self.inside.codes:
            rows = {"Format": code.format, "Architecture": code.arch}
            rows["Features"] = ", ".join(code.features)
            title = f"Target {TARGETS[code.target].title}"
            groups.append((title, [row for row in rows.items() if row[1]]))
        apart = f"Apart, in {self.weights.name if self.weights else 'a file that is missing'}"
        rows = {
            "Bytecode version": self.inside.bytecode_version,
            "Weights": "Inside" if self.inside.scope is None else apart,
            "Runs here": f"No. {self.obstacle}" if self.obstacle else "Yes",
        }
        sizes = [(part.name, readable_size(part.bytes)) for part in self.parts]
        return [*groups, ("File", list(rows.items())), ("Its bytes", sizes)]

    def as_build(self, recipe: Recipe, *, trust: bool) -> Trace:
        """A build with no steps, which can be run and measured on the target of `recipe`."""
        name, scope = self.model.name, self.inside.scope
        if self.obstacle:
            raise WrongMachine(f"{name} cannot run here. {self.obstacle}")
        if recipe.target not in self.targets:
            raise WrongMachine(
                f"{name} has code for {', '.join(self.targets)}, not {recipe.target}."
            )
        if not self.model.entries:
            raise InputError(f"{name} exports no function.")
        if not trust:
            raise UntrustedError(f"{name} holds native code, which can do all that you can.")
        if self.model.changed_on_disk():
            raise InputError(f"{name} has changed since it was opened. Open it again.")
        if scope is not None and not (self.weights and self.weights.is_file()):
            wanted = self.weights or weights_beside(Path(self.model.path))
            raise InputError(f"{name} keeps its weights apart, and {wanted} is missing.")
        stack = max((code.stack for code in self.inside.codes), default=0)
        stack_flag = TARGETS[recipe.target].stack_flag
        flags = (f"{stack_flag}={stack}",) if stack_flag else ()
        pipeline = Pipeline((), flags, scope=scope)
        weights = None if scope is None else self.weights
        if weights:
            refuse_lfs_pointer(weights, weights.name)
        result = replace(StepResult.start(), weights=weights)
        return Trace(self.model, recipe, pipeline, (result,), Path(self.model.path))


def is_module(path: str) -> bool:
    """By its content. A file that cannot be read is left to `open_model`, which says why."""
    try:
        return Path(path).is_file() and start_in(Path(path)) is not None
    except OSError:
        return False


def open_module(path: str, control: Control, machine: str = "") -> Module:
    """Raises InputError, naming the file, if it is damaged. It runs none of its code.

    Its obstacle is about the `machine` of that name, or else about this one.
    """
    file, stamp = Path(path), stamp_of(path)
    check_file_size(file, MODEL_BYTES)
    try:
        inside = call(read, file, machine_named(machine), control=control)
    except WorkerDied as death:
        raise InputError(f"{file.name} may be damaged: its reader {death.cause}.") from death
    missing = dict(machine_named(machine).survey(control).missing)
    found = dict.fromkeys(code.target for code in inside.codes)
    targets = tuple(sorted(found, key=missing.__contains__)) or (HOST.name,)
    obstacle = inside.mismatch
    if not obstacle and (reason := missing.get(targets[0])):
        obstacle = (
            f"Its code is for {TARGETS[targets[0]].title}, and there is no such device: {reason}"
        )
    model = Model(
        Source(path, "vmfb", "", False), Contents(inside.entries, ""), "", ((path, stamp),)
    )
    weights = weights_beside(file.with_suffix(SUFFIX))
    found_weights = weights if weights.is_file() else None
    return Module(model, inside, targets, obstacle, found_weights, parts_of(file))
