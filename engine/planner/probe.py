"""Finds the compiler's real pipeline by watching it compile a module with one op.

IREE's printed pipelines do not parse back: most passes hide in adaptors that print no contents.
The headers of its IR dumps do name every pass, with its options and the op that it ran on.
"""

import os
import re
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

from passbench.engine.compiler.dumps import (
    ADAPTOR,
    AUTO_INPUT,
    MODULE,
    Run,
    one_run_a_pass,
    runs_in,
)
from passbench.engine.errors import InputError
from passbench.engine.jobs.control import Listener
from passbench.engine.jobs.iree_tools import run_iree_tool
from passbench.engine.pipeline.named_files import named_by_flags
from passbench.engine.pipeline.options import parse_options
from passbench.engine.pipeline.steps import FIXED_POINT, FUNCTION_LIKE, Step

_PHASE_END = "iree-util-dump-module"


def _one_op(op: str, type: str, properties: str = "", attributes: str = "") -> str:
    return f"""func.func @probe(%a: {type}) -> {type} attributes {{{attributes}}} {{
      %0 = "{op}"(%a, %a) {properties} : ({type}, {type}) -> {type}
      return %0 : {type}
    }}"""


_TENSOR, _TORCH_TENSOR = "tensor<4xf32>", "!torch.vtensor<[4],f32>"
_PROBES = {
    "core": _one_op("arith.addf", _TENSOR),
    "tosa": _one_op("tosa.add", _TENSOR),
    "stablehlo": _one_op("stablehlo.add", _TENSOR),
    "torch": _one_op("torch.aten.mul.Tensor", _TORCH_TENSOR),
    "onnx": _one_op(
        "torch.operator",
        _TORCH_TENSOR,
        '<{name = "onnx.Add"}>',
        "torch.onnx_meta.opset_version = 17 : si64",
    ),
    "stablehlo_xla": f"""func.func @probe(%a: {_TENSOR}) -> tuple<{_TENSOR}> {{
      %0 = stablehlo.add %a, %a : {_TENSOR}
      %1 = stablehlo.tuple %0 : tuple<{_TENSOR}>
      return %1 : tuple<{_TENSOR}>
    }}""",
    "tm_tensor": f"""func.func @probe(%a: {_TENSOR}) -> {_TENSOR} {{
      %0 = tm_tensor.sort dimension(0) outs(%a : {_TENSOR}) {{
      ^bb0(%x: f32, %y: f32):
        %less = arith.cmpf olt, %x, %y : f32
        tm_tensor.yield %less : i1
      }} -> {_TENSOR}
      return %0 : {_TENSOR}
    }}""",
}

# The key of the steps that convert the input dialect. The other keys are IREE's names of phases.
CONVERSION = "conversion"


# Its code is given, so no flag of any target is needed to compile it.
_AFTER_STREAM = """hal.executable public @probe {
  hal.executable.variant public @probe target(<"vulkan-spirv", "vulkan-spirv-fb">)
      objects([#hal.executable.object<{path = "probe.spv", data = dense<0> : vector<4xi8>}>]) {}
}
util.func public @main() { util.return }"""
_PATHS = {"hal.executable.variant": "hal.executable/hal.executable.variant"}
# IREE assigns devices again when it is told to start after Stream. Its own pipeline starts here.
_FIRST_OF_HAL = "iree-util-verify-initialization-order"

Steps = dict[str, list[Step]]


def probe(emit: Listener, dialect: str, flags: tuple[str, ...]) -> tuple[Steps, Steps]:
    """The steps, without ids, of each phase through Stream and of each stage after it."""
    with tempfile.TemporaryDirectory() as folder:
        compiler = _compile(_PROBES[dialect], flags, folder, "--compile-to=stream")
        if compiler.returncode:
            raise InputError(f"IREE refuses these flags: {_complaint(compiler.stderr)}")
        runs = runs_in(compiler.stderr)
        conversion = _steps_of(runs.pop(0).inner) if runs[0].name == AUTO_INPUT else []
        return {CONVERSION: conversion} | _by_phase(runs, folder), _stages(flags, folder)


def _stages(flags: tuple[str, ...], folder: str) -> Steps:
    """None, if the flags do not suit the probe. Files that they ask for go to `folder`."""
    outputs: dict[str, str] = {}

    def redirected(flag: str) -> str:
        if not named_by_flags([flag]).written:
            return flag
        name, _, value = flag.partition("=")
        outputs[path := f"{folder}/output{len(outputs)}-"] = value
        return f"{name}={path}"

    def restored(step: Step) -> Step:
        options = tuple((name, outputs.get(value, value)) for name, value in step.options)
        return replace(step, options=options)

    phases = "--compile-from=stream", "--compile-to=vm"
    compiler = _compile(_AFTER_STREAM, tuple(map(redirected, flags)), folder, *phases)
    runs = runs_in(compiler.stderr)
    names = [run.name for run in runs]
    if compiler.returncode or _FIRST_OF_HAL not in names:
        return {}
    stages = _by_phase(runs[names.index(_FIRST_OF_HAL) :], folder)
    return {name: [restored(step) for step in steps] for name, steps in stages.items()}


def _compile(
    module: str, flags: tuple[str, ...], folder: str, *phases: str
) -> subprocess.CompletedProcess[str]:
    source = Path(folder) / "probe.mlir"
    source.write_text(module)
    return run_iree_tool(
        "iree-compile",
        str(source),
        *(flag for flag in flags if not flag.startswith("--mlir-print")),
        "--mlir-disable-threading",
        "--mlir-print-ir-before-all",
        "--mlir-print-ir-after-all",
        "--mlir-print-ir-module-scope",
        "--mlir-print-skip-regions",
        *phases,
        # This adds a pass at the end of each phase, which names the phase in its option.
        f"--dump-compilation-phases-to={folder}",
        f"-o={os.devnull}",
    )


def _by_phase(runs: list[Run], folder: str) -> Steps:
    phases, start = {}, 0
    for index, run in enumerate(runs):
        if run.name == _PHASE_END and Path(folder).name in run.options:
            phases[run.options.split(".")[-2]] = _steps_of(runs[start:index])
            start = index + 1
    return phases


def _complaint(log: str) -> str:
    lines = [line for line in log.splitlines() if line.strip() and not line.startswith("//")]
    errors = [line.partition("error: ")[2] for line in lines if "error: " in line]
    text = errors[0] if errors else " ".join(lines[:2])
    return re.sub(r"\S*iree-compile: | +Try: '.*?'", "", text)[:500]


def _steps_of(runs: list[Run]) -> list[Step]:
    steps = []
    for run in one_run_a_pass(runs):
        if run.name == ADAPTOR:
            # The probe has one kind of function; a real model also has initializers.
            steps += [replace(step, anchors=FUNCTION_LIKE) for step in _steps_of(run.inner)]
        elif run.name == FIXED_POINT:
            steps.append(replace(_step_of(run), body=_first_round(_steps_of(run.inner))))
        else:
            steps.append(_step_of(run))
    return steps


def _step_of(run: Run) -> Step:
    # These two options print objects that cannot be read back from text.
    hidden = ("target-registry", "pipeline" if run.name == FIXED_POINT else "")
    options = tuple(option for option in parse_options(run.options) if option[0] not in hidden)
    return Step("", run.name, options, () if run.op == MODULE else (_PATHS.get(run.op, run.op),))


def _first_round(steps: list[Step]) -> tuple[Step, ...]:
    sizes = range(1, len(steps) + 1)
    size = next((n for n in sizes if steps[:n] * (len(steps) // n) == steps), 0)
    return tuple(steps[:size])
