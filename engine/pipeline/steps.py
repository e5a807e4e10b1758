"""A pipeline: phases of steps."""

import difflib
import itertools
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from passbench.engine.errors import InputError

if TYPE_CHECKING:
    from passbench.engine.pipeline.recipe import Edit

Options = tuple[tuple[str, str], ...]

FIXED_POINT = "iree-util-fixed-point-iterator"
ONNX_LOOP, MICROKERNEL_SELECTION = "onnx-op-transform", "select-microkernels"
TRANSLATION, LINKING = "iree-hal-translate-all-executables", "iree-hal-link-all-executables"
SERIALIZATION = "iree-hal-serialize-all-executables"
# The runner of a group: one of the stages at which `iree-compile` can start and stop.
GROUP = "iree-phase"
# The runner of the last step of a kernel that is traced alone.
CODE_GENERATOR = "code-generator"
# By the id that a release gave a step, its id now.
MOVED_STEPS = {
    "import/onnx-select-microkernels": f"preprocessing/{MICROKERNEL_SELECTION}",
    "import/call-microkernels": "import/import-onnx",
}
FUNCTION_LIKE = ("func.func", "util.initializer", "util.func")


@dataclass(frozen=True)
class Step:
    """A pass with its options, or a loop that runs `body` to a fixed point. Bodies can nest.

    `anchors` names the ops in the module that the pass runs on: none for the module itself, and
    None if that is not known. An op inside others has a path, as in `hal.executable/func.func`.
    The anchors of a `relocated` step are from another place in the pipeline, so it looks for its
    ops too. `runs_on` is the user's own choice of them.
    `locked` is the reason why the step cannot be edited. A step in a loop runs only if the options
    of the loop that it `needs` are on.

    A group's `body` runs once. IREE runs it in one piece, with one result, unless it is `opened`.
    A pass of the user's own has a `file`, and an `entry_point` if a package offers it. The step
    that translates the kernels carries the edits of their passes, as `kernel_edits`.
    """

    id: str
    name: str
    options: Options = ()
    anchors: tuple[str, ...] | None = ()
    runner: str = "iree"
    body: "tuple[Step, ...] | None" = None
    enabled: bool = True
    locked: str = ""
    needs: tuple[str, ...] = ()
    opened: bool = False
    file: str = ""
    entry_point: str = ""
    kernel_edits: "tuple[Edit, ...]" = ()
    relocated: bool = False
    runs_on: tuple[str, ...] = ()

    @property
    def is_group(self) -> bool:
        return self.runner == GROUP and self.body is not None

    @property
    def is_loop(self) -> bool:
        return self.runner != GROUP and self.body is not None

    @property
    def runs_in_steps(self) -> bool:
        """Whether its result only sums up those of its body."""
        return self.is_loop or self.opened

    @property
    def looks_for_anchors(self) -> bool:
        return self.anchors is None or self.relocated or bool(self.runs_on)

    @property
    def nests(self) -> list[tuple[str, ...]]:
        """For each place where it runs, the ops that lead there from the module."""
        return [tuple(filter(None, anchor.split("/"))) for anchor in self.anchors or ("",)]

    def walk(self) -> "Iterator[Step]":
        """This step, and then the steps inside it at any depth."""
        yield self
        for step in self.body or ():
            yield from step.walk()

    def holds(self, id: str | None) -> bool:
        """Whether a step with that id is inside this one, at any depth."""
        return any(step.id == id or step.holds(id) for step in self.body or ())


@dataclass(frozen=True)
class Phase:
    """No step can be put directly into one that is `read_only`, though its groups take steps."""

    id: str
    title: str
    steps: tuple[Step, ...]
    read_only: bool = False

    def with_step(self, position: int, step: Step) -> "Phase":
        step = replace(step, id=free_id(self.id, step.name, {each.id for each in self.steps}))
        return replace(self, steps=(*self.steps[:position], step, *self.steps[position:]))

    def positions_of(self, *names: str) -> list[int]:
        """Of the steps with these names. A phase that IREE runs as a whole has no gaps to fill."""
        steps = () if self.read_only else self.steps
        return [position for position, step in enumerate(steps) if step.name in names]

    def walk(self) -> Iterator[Step]:
        return (step for outer in self.steps for step in outer.walk())


@dataclass(frozen=True)
class Pipeline:
    """The compiler's own steps for `flags`, with any edits applied.

    `scope` is the name of the weights in a module that was compiled elsewhere. Only IREE's own
    pipeline `makes_module`. `compiler` is as in the recipe.
    """

    phases: tuple[Phase, ...]
    flags: tuple[str, ...]
    notes: tuple[str, ...] = ()
    scope: str | None = None
    makes_module: bool = True
    compiler: str = ""

    def walk(self) -> Iterator[Step]:
        """Every step in order, with a loop before its body."""
        return (step for phase in self.phases for step in phase.walk())

    def step(self, id: str) -> Step:
        steps = {step.id: step for step in self.walk()}
        if found := steps.get(id) or steps.get(MOVED_STEPS.get(id, "")):
            return found
        named = [step.id for step in steps.values() if step.name == id]
        close = named[:3] or difflib.get_close_matches(id, steps, n=1)
        hint = f" Did you mean {' or '.join(close)}?" if close else ""
        raise InputError(f"The pipeline has no step '{id}'.{hint}")

    def phase_of(self, id: str) -> Phase:
        return next(p for p in self.phases if any(step.id == id for step in p.walk()))

    def with_opened(self, ids: Container[str]) -> "Pipeline":
        """These groups then run one pass at a time."""

        def opened(step: Step) -> Step:
            return replace(step, opened=True) if step.is_group and step.id in ids else step

        phases = (replace(each, steps=tuple(map(opened, each.steps))) for each in self.phases)
        return replace(self, phases=tuple(phases))

    @property
    def closed_groups(self) -> list[Step]:
        steps = (step for phase in self.phases for step in phase.steps)
        return [step for step in steps if step.is_group and not step.opened]


def start_of(container: str) -> str:
    """The place before the first step of a phase or loop. It stands wherever a step's id can."""
    return f"{container}/start"


def free_id(container: str, name: str, taken: Container[str]) -> str:
    ids = (f"{container}/{name}" + (f".{n}" if n > 1 else "") for n in itertools.count(1))
    return next(id for id in ids if id not in taken)


def with_ids(container: str, steps: Iterable[Step]) -> tuple[Step, ...]:
    """Name steps by their container and pass, so that other passes can come and go around them."""
    named: dict[str, Step] = {}
    for step in steps:
        id = free_id(container, step.name, named)
        body = None if step.body is None else with_ids(id, step.body)
        named[id] = replace(step, id=id, body=body)
    return tuple(named.values())
