"""Saves a step as a lit test: its input, a RUN line, and CHECK lines for what it gives."""

import shlex
import sysconfig
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from passbench.engine.compiler.random_weights import with_random_weights
from passbench.engine.errors import InputError, ModelError, NeedsOwnWeights
from passbench.engine.ir.diff import diff_texts
from passbench.engine.ir.private_text import Redactor
from passbench.engine.ir.text import IrText, read_ir
from passbench.engine.jobs.control import Control, Listener
from passbench.engine.jobs.iree_tools import run_iree_tool, run_tool
from passbench.engine.jobs.worker import call
from passbench.engine.pipeline.named_files import named_by_flags, named_by_steps
from passbench.engine.pipeline.private_paths import redactor_for
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.pipeline.steps import Step
from passbench.engine.sharing.check_lines import check_lines
from passbench.engine.storage import toolchains
from passbench.engine.storage.cache import Cache
from passbench.engine.storage.files import write_file
from passbench.engine.storage.leftovers import scratch_folder
from passbench.engine.storage.own_ir import note_own_ir
from passbench.engine.trace.results import State, StepResult, Trace
from passbench.engine.trace.single_steps import save_ir_before
from passbench.engine.trace.stock_commands import INPUT, stock_programs
from passbench.engine.trace.trust import within_trust

# A test with more weights than this is of no use in a repository.
_MOST_BYTES = 4 << 20
_SCRIPTS = (".mlir", ".pdl", ".txt")


def result_to_test(trace: Trace, id: str) -> StepResult:
    """For a step in a loop, that of the first round in which it changes the IR."""
    trace.pipeline.step(id)
    results = [result for result in trace.results if result.step == id]
    if not results:
        trace.raise_if_failed()
    return next((result for result in results if result.state is State.CHANGED), results[0])


def save_lit_test(
    trace: Trace, result: StepResult, path: Path, control: Control, *, own_weights: bool = False
) -> None:
    """The CHECK lines are from a run of the very command in the RUN line.

    The input has only as many weights as the pass needs. They are random, unless it is to have the
    user's `own_weights`. Raises NeedsOwnWeights if the pass does nothing with random ones.
    """
    step = within_trust(trace.model, trace.pipeline).step(result.step)
    programs = stock_programs(trace, step, control)
    if not programs:
        raise InputError(f"No stock tool runs {step.name} alone, so it cannot be a lit test.")
    if result.state is not State.CHANGED or not result.before:
        what = {State.FAILED: "fails", State.DISABLED: "is disabled"}.get(result.state)
        raise InputError(
            f"{result.step} {what or 'changes nothing'}, so there is nothing to check."
        )
    redacted = redactor_for(trace.recipe, trace.model.path)
    tested = partial(_test_of, programs, trace.recipe, control)
    inputs = map(redacted, _inputs_of(trace, result, control))
    test = _first_test(tested, inputs, own_weights, step.name)
    _copy_scripts(step, trace.pipeline.flags, programs, path.parent)
    write_file(path, test.encode())
    if not trace.model.hazard:
        note_own_ir(test.encode())


def _inputs_of(trace: Trace, result: StepResult, control: Control) -> Iterator[str]:
    """The IR before the step with only its small tensors, and then with all."""
    assert result.before
    yield read_ir(result.before).decode()
    with scratch_folder() as folder:
        save_ir_before(trace, result, full := Path(folder) / "full.mlir", control)
        if full.stat().st_size > _MOST_BYTES:
            raise ModelError(
                f"{trace.pipeline.step(result.step).name} does its work only with the model's "
                "weights, which are too large for a test. Reduce the model first."
            )
        text = full.read_text("utf-8")
    yield text[text.find("\n") + 1 :] if text[:2] == "//" else text


def _first_test(
    tested: Callable[[str], str], inputs: Iterable[str], own_weights: bool, name: str
) -> str:
    for ir in inputs:
        shared = ir if own_weights else with_random_weights(ir)
        try:
            return tested(shared)
        except ModelError as error:
            failure = error
        if shared != ir and _succeeds(tested, ir):
            raise NeedsOwnWeights(
                f"{name} does its work only with your weights, and not with random ones. "
                "The test is not saved."
            )
    raise failure


def _succeeds(tested: Callable[[str], str], ir: str) -> bool:
    try:
        tested(ir)
    except ModelError:
        return False
    return True


def _copy_scripts(
    step: Step, flags: Sequence[str], programs: list[list[str]], folder: Path
) -> None:
    """The RUN line looks for them beside the test, since it has no path of the user's."""
    named = named_by_flags(flags) + named_by_steps(step.walk(), flags)
    command = " ".join(word for words in programs for word in words)
    # Those of the recipe's own text are files of the cache, which count as named by no flag.
    values = (flag.partition("=")[2] for flag in flags)
    scripts = {Path(each) for each in (*named.read, *values) if each in command}
    for script in (each for each in scripts if each.suffix.lower() in _SCRIPTS and each.is_file()):
        copy = folder / script.name
        if not copy.exists():
            write_file(copy, script.read_bytes())
        elif copy.read_bytes() != script.read_bytes():
            raise InputError(f"The test needs {script} beside it, where another has that name.")


def _test_of(programs: list[list[str]], recipe: Recipe, control: Control, ir: str) -> str:
    # A string from the model must not pass for a directive.
    ir = ir.replace("CHECK:", r"CHECK\3A").replace("CHECK-", r"CHECK\2D")
    with toolchains.using(recipe.compiler):
        expected, unchanged = call(outputs_with_and_without, ir, programs, control=control)
    if not diff_texts(IrText(unchanged.encode()), IrText(expected.encode())).changed.any():
        raise ModelError("On its own, the pass changes nothing that is printed.")
    beside = redactor_for(recipe, Cache.default().folder / "script", prefix="%S/")
    commands = [" ".join(_for_lit(word, beside) for word in words) for words in programs]
    # Lit would take any later "RUN:" for a command, even inside a string.
    head = [f"// RUN: {' | '.join(commands)} | FileCheck %s", "// END.", ""]
    return "\n".join([*head, ir.rstrip(), "", *check_lines(expected, unchanged), ""])


def _for_lit(word: str, beside: Redactor) -> str:
    if word == INPUT:
        return "%s"
    name, equals, value = beside(word.replace("%", "%%")).partition("=")
    return f"{shlex.quote(name)}={shlex.quote(value)}" if value else shlex.quote(name + equals)


def outputs_with_and_without(emit: Listener, ir: str, programs: list[list[str]]) -> tuple[str, str]:
    """A worker's task: what the programs print, and what they print without the pass.

    The pass is the last word of the last program.
    """
    *others, last = programs
    idle = [*others, ["iree-opt"] if last[0] == "iree-compile" else last[:-1]]
    return _output_of(ir, programs), _output_of(ir, idle)


def _output_of(text: str, programs: Sequence[list[str]]) -> str:
    """Each reads what the last has printed."""
    with scratch_folder() as folder:
        for name, *words in programs:
            (file := Path(folder) / "input.mlir").write_text(text, "utf-8")
            arguments = [str(file), *(word for word in words if word != INPUT)]
            if name.startswith("iree-"):
                done = run_iree_tool(name, *arguments)
            else:
                done = run_tool(Path(sysconfig.get_path("scripts")) / name, *arguments)
            if done.returncode:
                cause = done.stderr.strip().partition("\n")[0].rpartition("error: ")[2]
                raise ModelError(f"{name} fails on the step's input: {cause or 'It crashed.'}")
            text = done.stdout
    return text
