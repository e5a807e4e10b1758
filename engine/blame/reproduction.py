"""Finds commands of IREE's own tools that show a reduced model's fault, and tries them."""

import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from passbench.engine.blame.reduction import Reduction
from passbench.engine.checks.faults import RUN
from passbench.engine.compiler.diagnostics import Diagnostic
from passbench.engine.errors import InputError, ModelError
from passbench.engine.frontends.opening import open_model
from passbench.engine.frontends.registry import FORMATS, frontend_of
from passbench.engine.jobs.control import Control, Listener
from passbench.engine.jobs.iree_tools import run_stock_tool
from passbench.engine.jobs.worker import WorkerDied, call
from passbench.engine.machines.tool_arguments import shaped_type, tool_argument
from passbench.engine.model.arrays import Array
from passbench.engine.model.model import Entry
from passbench.engine.model.saved_ir import SavedIr
from passbench.engine.pipeline.steps import Step
from passbench.engine.storage.cache import Cache
from passbench.engine.targets.devices import device_uri
from passbench.engine.trace.building import attempt
from passbench.engine.trace.execution import execute
from passbench.engine.trace.results import State, StepResult, Trace
from passbench.engine.trace.single_steps import save_ir_before
from passbench.engine.trace.stock_commands import as_it_ran, iree_opt_words

Command = list[str]

PASS_INPUT = "pass_input.mlir"
_IR, _MODULE = "input.mlir", "module.vmfb"
# IREE's tools can resume after these, by these names.
_RESUMABLE = "input abi preprocessing global-optimization dispatch-creation flow stream".split()
_HANG_SECONDS = 60.0
_FLOATS = {"bfloat16": "bf16", "float16": "f16", "float32": "f32", "float64": "f64"}
_MOST_NUMBERS = 1500


@dataclass(frozen=True)
class PassInput:
    """The `mlir` that goes into the first of the suspects, or the `obstacle` to having it.

    The `command` was seen to run that pass on it. There may be none.
    """

    mlir: str = ""
    command: tuple[str, ...] = ()
    obstacle: str = ""


@dataclass(frozen=True)
class Reproduction:
    """`confirmed` says that the commands were run in the folder, and went wrong as they should.

    `mlir` is the text that they compile, under its `mlir_name`. The commands `from_text` need no
    other file, and were seen to go wrong too. There may be none.

    One of the `suspects` is to blame. If the commands start from the IR after the first of them,
    they are `too_late_after` that IR's step.
    """

    commands: list[Command]
    confirmed: bool
    diagnostics: tuple[Diagnostic, ...]
    mlir: str
    mlir_name: str
    from_text: list[Command]
    suspects: tuple[Step, ...]
    pass_input: PassInput
    too_late_after: str


def reproduce(reduction: Reduction, model: Path, control: Control) -> Reproduction:
    """Writes what the commands need beside `model`. They start from as early as shows the fault."""
    limit = control.timeout or _HANG_SECONDS
    opened = open_model(model, control, trust=reduction.trusted)
    trace = attempt(opened, reduction.recipe, control.within(limit))
    diagnostics = trace.failure.diagnostics if trace.failure else ()
    folder = model.parent
    running = [_run_command(reduction, trace, folder)] if reduction.fault.stage == RUN else []

    def shows_fault(commands: list[Command]) -> bool:
        return _reproduces(commands, reduction, folder, control.within(limit))

    compiling: list[Command] = []
    start = ""
    confirmed = False
    for candidate in _compile_commands(trace, model, control):
        start, compiling = candidate
        if confirmed := shows_fault([*compiling, *running]):
            break
    source = folder / compiling[-1][1] if compiling else folder / _IR
    mlir = source.read_text("utf-8", "replace") if source.exists() else ""
    from_text = _from_text(reduction, trace, compiling[-1]) if confirmed else []
    # Only the run differs from the commands that have been tried.
    if from_text and running and not shows_fault(from_text[-1:]):
        from_text = []
    # What the commands make themselves is no part of the report.
    (folder / _MODULE).unlink(missing_ok=True)
    if not compiling or compiling[0][1] != _IR:
        (folder / _IR).unlink(missing_ok=True)
    suspects = _suspects(reduction, trace)
    is_late = start and suspects and _has_run_by(suspects[0], start, trace)
    return Reproduction(
        commands=[*compiling, *running] if compiling else [],
        confirmed=confirmed,
        diagnostics=diagnostics,
        mlir=mlir,
        mlir_name=source.name,
        from_text=from_text,
        suspects=suspects,
        pass_input=_pass_input(suspects, reduction, trace, folder, control.within(limit)),
        too_late_after=start if is_late else "",
    )


def _suspects(reduction: Reduction, trace: Trace) -> tuple[Step, ...]:
    if reduction.fault.stage != RUN:
        ids: tuple[str, ...] = (reduction.fault.stage,)
    else:
        ids = reduction.blame.steps.ids if reduction.blame and reduction.blame.steps else ()
    return tuple(step for step in trace.pipeline.walk() if step.id in ids)


def _has_run_by(step: Step, last: str, trace: Trace) -> bool:
    ids = [each.id for each in trace.pipeline.walk()]
    return ids.index(step.id) <= ids.index(last) or trace.pipeline.step(last).holds(step.id)


def _pass_input(
    suspects: tuple[Step, ...], reduction: Reduction, trace: Trace, folder: Path, control: Control
) -> PassInput:
    """It is saved in the folder."""
    if not suspects:
        return PassInput(obstacle="No pass has been blamed.")
    step = suspects[0]
    place = next((n for n, result in enumerate(trace.results) if result.step == step.id), None)
    if place is None:
        return PassInput(obstacle="The small model's build does not reach that pass.")
    if not (place and trace.results[place - 1].is_mlir):
        return PassInput(obstacle="That pass reads the model before it has become MLIR.")
    try:
        save_ir_before(trace, trace.results[place], folder / PASS_INPUT, control.within(None))
    except (InputError, ModelError) as error:
        return PassInput(obstacle=str(error))
    # Only Passbench reads the comment on top.
    text = re.sub(r"\A//.*\n", "", (folder / PASS_INPUT).read_text("utf-8", "replace"))
    (folder / PASS_INPUT).write_text(text, "utf-8")
    if len(suspects) > 1 or not _is_plain(step, trace.results[place - 1]):
        return PassInput(text)
    flags = [_local(flag, folder) for flag in trace.pipeline.flags]
    command = iree_opt_words(as_it_ran(trace, step), PASS_INPUT, flags, control)
    if reduction.fault.stage == RUN:
        works = _succeeds(command, folder, control)
    else:
        works = _reproduces([command], reduction, folder, control)
    return PassInput(text, tuple(command) if works else ())


def _is_plain(step: Step, before: StepResult) -> bool:
    """Whether one run of iree-opt does what the step has done."""
    return step.runner == "iree" and not (step.is_loop or step.kernel_edits or before.round)


def _succeeds(command: Command, folder: Path, control: Control) -> bool:
    try:
        status, _ = call(run_in, command, folder, control=control, yields=True)
    except WorkerDied:
        return False
    return not status


def _from_text(reduction: Reduction, trace: Trace, compiling: Command) -> list[Command]:
    """With the numbers on the command line. None if those are private or many, or need a script."""
    needs_script = any("=" in word and word.endswith(".mlir") for word in compiling)
    if reduction.held or needs_script:
        return []
    if reduction.fault.stage != RUN:
        return [compiling]
    arrays = (*(reduction.arrays or ()), *(reduction.expected or ()))
    if sum(array.size for array in arrays) > _MOST_NUMBERS:
        return []
    return [compiling, _run_command(reduction, trace, None)]


def _compile_commands(
    trace: Trace, model: Path, control: Control
) -> Iterator[tuple[str, list[Command]]]:
    """Each with the step from whose IR they start, if they do not read the model."""
    folder, flags = model.parent, [_local(flag, model.parent) for flag in trace.pipeline.flags]

    def compiling(source: str, *more: str) -> Command:
        return ["iree-compile", source, *flags, *more, "-o", _MODULE]

    def saved(step: str) -> bool:
        (folder / _IR).unlink(missing_ok=True)
        execute(trace.model, trace.pipeline, control.within(None), step, SavedIr(folder / _IR))
        return (folder / _IR).exists()

    if graph := frontend_of(trace.model).graph:
        yield "", [[graph.import_tool, model.name, "-o", _IR], compiling(_IR)]
    elif FORMATS[trace.model.format].is_mlir:
        yield "", [compiling(model.name)]
    done = {r.step for r in trace.results if r.state is not State.FAILED and r.is_mlir}
    phases = [
        phase for phase in trace.pipeline.phases if phase.steps and phase.steps[-1].id in done
    ]
    # After Passbench's own steps, and then after all that the user can have edited.
    own = [phase for phase in phases if phase.id in ("import", "route")]
    if own and saved(own[-1].steps[-1].id):
        yield own[-1].steps[-1].id, [compiling(_IR)]
    ends = [(p.steps[-1].id, p.id) for p in phases if p.id in _RESUMABLE]
    ends += [
        ("hal/replace-kernels", "executable-sources"),
        ("hal/set-tile-sizes", "executable-configurations"),
    ]
    if reached := [(last, phase) for last, phase in ends if last in done]:
        last, phase = reached[-1]
        if saved(last):
            yield last, [compiling(_IR, f"--compile-from={phase}")]
    if trace.failure and len(trace.results) > 1:
        before, step = trace.results[-2], trace.pipeline.step(trace.failure.step)
        if _is_plain(step, before) and before.step in done and saved(before.step):
            yield before.step, [iree_opt_words(as_it_ran(trace, step), _IR, flags, control)]


def _local(flag: str, folder: Path) -> str:
    """A script that the flag names goes into the folder."""
    name, _, value = flag.partition("=")
    script = Path(value).suffix.lower() == ".mlir" or Path(value).parent == Cache.default().folder
    if not (script and Path(value).is_file()):
        return flag
    return f"{name}={Path(shutil.copy(value, folder / f'{name[2:]}.mlir')).name}"


def _run_command(reduction: Reduction, trace: Trace, folder: Path | None) -> Command:
    """Its arrays are saved in the folder. With none, they are spelled out."""
    device = device_uri(None, trace.recipe.target)
    words = [f"--module={_MODULE}", f"--device={device}", f"--function={trace.model.entry().name}"]
    expected = _as_the_module_gives(reduction.expected or [], trace.model.entry())
    for flag, arrays in (("input", reduction.arrays), ("expected_output", expected)):
        for number, array in enumerate(arrays or ()):
            if folder:
                np.save(folder / f"{flag}{number}.npy", array)
                argument = tool_argument(array, folder, f"{flag}{number}")
            else:
                argument = f"{shaped_type(array)}={','.join(map(str, array.ravel()))}"
            words.append(f"--{flag}={argument}")
    for dtype, name in _FLOATS.items():
        if reduction.atol and any(array.dtype.name == dtype for array in expected):
            words.append(f"--expected_{name}_threshold={reduction.atol:.3g}")
    return ["iree-run-module", *words]


def _as_the_module_gives(expected: list[Array], entry: Entry) -> list[Array]:
    """A reference may widen bf16, and the tool would then fail whatever the numbers are."""
    return [
        array.astype(tensor.dtype) if tensor.dtype in _FLOATS else array
        for array, tensor in zip(expected, entry.outputs, strict=False)
    ]


def _reproduces(
    commands: list[Command], reduction: Reduction, folder: Path, control: Control
) -> bool:
    """In the last command, and in the same way."""
    fault = reduction.fault
    for command in commands:
        try:
            status, output = call(run_in, command, folder, control=control, yields=True)
        except WorkerDied:
            return fault.kind == "hang" and command is commands[-1]
        if status and command is not commands[-1]:
            return False
    if fault.kind == "mismatch":
        return "[FAILED]" in output
    if fault.kind == "crash":
        return bool(status < 0 or status > 128)
    words = re.findall(r"[A-Za-z]{4,}", fault.signature)
    return (
        bool(status)
        and fault.kind == "error"
        and ("cannot lower" in fault.message or all(w in output for w in words[-3:]))
    )


def run_in(emit: Listener, command: Command, folder: Path) -> tuple[int, str]:
    """A worker's task: the exit status, and all that was printed."""
    os.chdir(folder)
    done = run_stock_tool(*command)
    return done.returncode, done.stdout + done.stderr
