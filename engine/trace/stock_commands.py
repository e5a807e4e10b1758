"""The command of IREE's or torch-mlir's own tools that does what a step does."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from passbench.engine.errors import InputError
from passbench.engine.frontends.registry import PASSES
from passbench.engine.jobs.control import Control
from passbench.engine.pipeline import pass_files
from passbench.engine.pipeline.options import format_pass
from passbench.engine.pipeline.steps import CODE_GENERATOR, GROUP, SERIALIZATION, Step
from passbench.engine.planner.catalog import flag_catalog, pass_catalog
from passbench.engine.planner.pass_info import OTHER_PASSES
from passbench.engine.storage.files import read_text
from passbench.engine.trace.results import Trace

# Among a program's words, the file that it reads.
INPUT = "<input>"


def stock_command(trace: Trace, step: Step, source: str, control: Control) -> str:
    """For a POSIX shell. A loop gets one round. Raises InputError for a step of Passbench's own."""
    if step.name == "import-onnx":
        return shlex.join(["iree-import-onnx", source])
    if _is_own(step):
        raise InputError(f"{step.name} is Passbench's own step, and no stock tool has it.")
    if step.enabled and not as_it_ran(trace, step).enabled:
        raise InputError(f"{step.name} finds no op to run on here, so no command runs it.")
    if programs := stock_programs(trace, step, control):
        return " | ".join(shlex.join(source if w == INPUT else w for w in p) for p in programs)
    is_conversion = trace.pipeline.phase_of(step.id).id in ("route", "input")
    if step.runner == pass_files.RUNNER or not is_conversion:
        raise InputError(_why_no_command(step))
    command = shlex.join(["iree-compile", source, *trace.pipeline.flags, "--compile-to=input"])
    return f"{command}  # No tool runs this pass alone, so this is the whole input phase."


def stock_programs(trace: Trace, step: Step, control: Control) -> list[list[str]]:
    """The words of each, which reads what the one before prints. None may run the step alone."""
    flags = trace.pipeline.flags
    step = as_it_ran(trace, step)
    if _is_own(step):
        return []
    if step.runner == pass_files.RUNNER:
        return _script_programs(step)
    if step.kernel_edits or (step.is_group and _is_edited(trace, step)):
        return []
    if step.runner == CODE_GENERATOR:
        options = (("dump-intermediates-path", "."), ("dump-binaries-path", "."))
        step = replace(step, name=SERIALIZATION, options=options, runner="iree")
    if step.runner == GROUP:
        phases = (f"--compile-{key}={value}" for key, value in step.options)
        return [["iree-compile", INPUT, *flags, *phases]]
    # An added step does not say who runs it.
    is_of_guest = step.name in OTHER_PASSES and step.name not in pass_catalog(control)
    if step.runner == "iree" and not is_of_guest:
        return [iree_opt_words(step, INPUT, flags, control)]
    # torch-mlir's bindings have many of MLIR's and StableHLO's passes, which its program lacks.
    if "torch" in step.name:
        # The two spell TOSA differently, and agree on the generic form.
        generic = ["iree-opt", INPUT, "--mlir-print-op-generic"]
        return [generic, ["torch-mlir-opt", _pipeline_flag(step)]]
    return []


def as_it_ran(trace: Trace, step: Step) -> Step:
    """With the anchors that it found, in any round. It is disabled if it found none."""
    if step.is_loop:
        return replace(step, body=tuple(as_it_ran(trace, each) for each in step.body or ()))
    found = [r.anchors for r in trace.results if r.step == step.id and r.anchors is not None]
    if not found:
        return step
    anchors = tuple(dict.fromkeys(anchor for each in found for anchor in each))
    return replace(step, anchors=anchors, enabled=bool(anchors))


def _script_programs(step: Step) -> list[list[str]]:
    if pass_files.is_python(step):
        return []
    if "pdl.pattern" in (text := read_text(Path(step.file))) and "__transform_main" not in text:
        passes = [f"--iree-preprocessing-apply-pdl-patterns=patterns-file={{{step.file}}}"]
    else:
        library = f"--transform-preload-library=transform-library-paths={{{step.file}}}"
        passes = [library, "--transform-interpreter"]
    return [["iree-opt", INPUT, *passes]]


def _is_edited(trace: Trace, group: Step) -> bool:
    edited = {edit.step for edit in trace.recipe.edits}
    moved_out = any(id.startswith(f"{group.id}/") for id in edited)
    inside = (s.id in edited or s.kernel_edits or not s.enabled for s in group.walk())
    return moved_out or any(inside)


def _why_no_command(step: Step) -> str:
    if step.runner == pass_files.RUNNER:
        return f"{step.name} is written in Python, and no stock tool runs that."
    if step.kernel_edits:
        return "No stock tool takes edits of a kernel's passes. Choose one of that kernel's steps."
    if step.is_group:
        return f"No stock tool runs {step.name} with your edits. Choose one of its passes."
    return f"No stock tool runs {step.name} alone."


def _is_own(step: Step) -> bool:
    return step.runner == "passbench" or (step.name in PASSES and PASSES[step.name].addable)


def iree_opt_words(step: Step, source: str, flags: Sequence[str], control: Control) -> list[str]:
    """For a pass of IREE's. iree-opt refuses the flags that only shape the pipeline."""
    known = {f"--{flag.name}" for flag in flag_catalog(control, "iree-opt")}
    kept = (flag for flag in flags if flag.partition("=")[0] in known)
    return ["iree-opt", source, *kept, _pipeline_flag(step)]


def _pipeline_flag(step: Step) -> str:
    if step.anchors is None:
        # The tool then finds the ops that the pass runs on.
        options = format_pass("", step.options)[1:-1]
        return f"--{step.name}={options}" if options else f"--{step.name}"
    return f"--pass-pipeline=builtin.module({_nested(step)})"


def _nested(step: Step) -> str:
    """A loop stands for one round of its body."""
    if step.body is not None:
        return ",".join(_nested(each) for each in step.body if each.enabled)
    one = format_pass(step.name, step.options)
    return ",".join("".join(f"{op}(" for op in nest) + one + ")" * len(nest) for nest in step.nests)
