"""The user's choices: all that a pipeline file holds."""

import hashlib
from dataclasses import dataclass, replace

from passbench.engine.pipeline.steps import Options
from passbench.engine.targets.presets import arch_named

Numbers = tuple[int | float, ...]
Tiles = tuple[tuple[str, tuple[int, ...]], ...]

# From PyTorch or ONNX to IREE, with the title of each one's phase.
ROUTES = {"torch": "Torch to IREE", "tosa": "Torch to TOSA", "hybrid": "Torch to TOSA and Linalg"}
# Where the weights go: into the .vmfb, into a file beside it, or there only if they are huge.
WEIGHTS = ("auto", "embedded", "apart")
# How they are stored. With none of these, it is as the model has them.
PRECISIONS = ("f32", "f16", "int8", "int4")


@dataclass(frozen=True)
class Edit:
    """How one step differs from the compiler's own pipeline.

    `after` moves it behind another step, or to the start of a phase or loop. An added step has
    `after` and either `insert`, a pass's name or file, or `repeat`, the id of the step to copy.
    `runs_on` names the ops that the pass runs on, in the place of those that it would find.
    """

    step: str
    insert: str = ""
    repeat: str = ""
    after: str = ""
    enabled: bool = True
    options: Options = ()
    runs_on: tuple[str, ...] = ()

    @property
    def added(self) -> bool:
        return bool(self.insert or self.repeat)

    def describe(self) -> str:
        changes = []
        if self.added:
            changes.append("added")
        elif self.after:
            changes.append("moved")
        if not self.enabled:
            changes.append("disabled")
        if self.runs_on:
            changes.append(f"on {' and '.join(self.runs_on)}")
        changes += [f"{key}={value}" for key, value in self.options]
        return ", ".join(changes)

    def orphan_note(self) -> str:
        problem = "it refers to a step that this pipeline lacks or does not let change"
        return f"The edit of {self.step} ({self.describe()}) is kept but not applied: {problem}."


@dataclass(frozen=True)
class KernelEdit:
    """Other tile sizes for one kernel, or other IR.

    `source` applies only to IR with the fingerprint `replaces`, if that is given.
    """

    name: str
    replaces: str = ""
    source: str = ""
    tiles: Tiles = ()


def fingerprint(source: str) -> str:
    return hashlib.sha256(source.encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Recipe:
    """How to compile a model. An empty `arch` is the target's default.

    The name of one of the target's presets becomes that preset's architecture.
    `stock` leaves out all that Passbench adds to IREE; `fast_flags` only the flags for speed,
    and `microkernels` only its own kernels. The two scripts are text in the transform dialect.
    `whole_conversion` has IREE run its input conversion in one piece, which locks those steps.
    `values` pins inputs that decide a shape or an axis. `weights` is one of WEIGHTS.
    `passes` is a textual pipeline to run in the place of IREE's, which then makes no module.
    `compiler` is the path of another IREE than the installed one. `candidates` says how layers are
    computed, by their names or by patterns for those.
    `precision` is one of PRECISIONS, or empty. The layers in `full_precision` are left out of it.
    `isolated` has the keys of the layers that a retry has had compiled one op at a time.
    """

    target: str = "cpu"
    arch: str = ""
    stock: bool = False
    fast_flags: bool = True
    flags: tuple[str, ...] = ()
    dims: tuple[tuple[str, int], ...] = ()
    edits: tuple[Edit, ...] = ()
    route: str = "torch"
    strict_symbolic_shapes: bool = True
    whole_conversion: bool = False
    values: tuple[tuple[str, Numbers], ...] = ()
    weights: str = "auto"
    microkernels: bool = True
    kernels: tuple[KernelEdit, ...] = ()
    transform_script: str = ""
    tuning_spec: str = ""
    passes: str | None = None
    compiler: str = ""
    candidates: tuple[tuple[str, str], ...] = ()
    precision: str = ""
    full_precision: tuple[str, ...] = ()
    isolated: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "arch", arch_named(self.arch, self.target))

    def unedited(self) -> "Recipe":
        """Without the changes to passes and kernels, which hold for one target only."""
        return replace(
            self, edits=(), kernels=(), candidates=(), transform_script="", tuning_spec=""
        )
