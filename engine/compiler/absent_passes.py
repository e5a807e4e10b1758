"""Runs the passes of IREE's pipelines that no wheel has registered.

A pass that only applies patterns has those in the transform dialect. Any other is borrowed:
`iree-opt` runs a pipeline that has it, and MLIR's debug counter skips the other passes. Where the
counter cannot single it out, the dump after the pass is taken. The passes before it have then done
their work already, so they usually change nothing.
"""

import functools
import re
import subprocess
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from iree.compiler import ir

from passbench.engine.compiler import iree_passes
from passbench.engine.compiler.diagnostics import StepFailed
from passbench.engine.compiler.dumps import MODULE
from passbench.engine.compiler.kernel_passes import TRANSLATING
from passbench.engine.compiler.mlir.program import all_ops, as_mlir
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.script_passes import apply_script
from passbench.engine.compiler.session import Compiler
from passbench.engine.jobs.iree_tools import compiler_program, flags_for_iree_opt, run_iree_tool
from passbench.engine.pipeline.steps import TRANSLATION, Step
from passbench.engine.pipeline.unregistered import PATTERN_SETS
from passbench.engine.storage.leftovers import scratch_folder

_VM = "--pass-pipeline=builtin.module(iree-vm-transformation-pipeline)"
_SPIRV = "--pass-pipeline=builtin.module(iree-codegen-linalg-to-spirv-pipeline)"
# The attributes that hold weights and compiled code, by their op.
_BULK = {"util.buffer.constant": "value", "hal.executable.binary": "data"}
_HEADER = re.compile(r"// -----// IR Dump After .*?( Failed)?: ([\w-]+)")
_PATTERNS = """module attributes {{transform.with_named_sequence}} {{
  transform.named_sequence @__transform_main(%op: !transform.any_op {{transform.readonly}}) {{
    transform.apply_patterns to %op {{ transform.apply_patterns.{} }} : !transform.any_op
    transform.yield
  }}
}}"""


def run_amdgpu_pass(step: Step, program: Program, compiler: Compiler) -> Program:
    compiler.register_amdgpu_passes()
    return iree_passes.run_pass(step, program, compiler)


def apply_patterns(step: Step, program: Program, compiler: Compiler) -> Program:
    script = compiler.parse(_PATTERNS.format(PATTERN_SETS[step.name]).encode(), step.name)
    anchors = {nest[-1] for nest in step.nests if nest}
    if step.relocated:
        # A kernel's last passes put its functions into another dialect.
        anchors |= {"llvm.func", "spirv.func"}
    for op in [op for op in all_ops(as_mlir(program).for_change()) if op.name in anchors]:
        try:
            apply_script(script, op)
        except ValueError as error:
            raise StepFailed(str(error)) from error
    return program


def borrow(step: Step, program: Program, compiler: Compiler) -> Program:
    if step.name == TRANSLATION:
        return iree_passes.run_pass(step, program, compiler)
    mlir = as_mlir(program)
    module = mlir.for_change()
    if "spirv.module" in step.nests[0]:
        # The passes before these cannot take SPIR-V, so they are skipped.
        inner = next(op for op in all_ops(module)[1:] if op.name == MODULE)
        _after(step, inner, compiler, _SPIRV, _only_the_last_passes()).clone(
            ip=ir.InsertionPoint(inner)
        )
        inner.erase()
    elif "hal.executable" in step.nests[0]:
        mlir.module = _after(step, module, compiler, TRANSLATING)
    else:
        bulk = _take_bulk(module)
        mlir.module = _alone_in_vm_pipeline(step, module, compiler)
        _put_bulk_back(mlir.module, bulk)
    return program


def _alone_in_vm_pipeline(step: Step, module: Any, compiler: Compiler) -> Any:
    arguments = (*flags_for_iree_opt(compiler.flags), _VM, "--mlir-disable-threading")
    names = _top_level_passes(arguments)
    if step.name not in names:
        return _after(step, module, compiler, _VM)
    only = f"pass-execution-skip={names.index(step.name)},pass-execution-count=1"
    with scratch_folder() as folder:
        source, result = Path(folder) / "before.mlirbc", Path(folder) / "after.mlirbc"
        with source.open("wb") as file:
            module.write_bytecode(file)
        writing = ("--emit-bytecode", f"-o={result}", f"--mlir-debug-counter={only}")
        done = run_iree_tool("iree-opt", str(source), *arguments, *writing)
        if done.returncode:
            raise StepFailed(done.stderr.partition("error: ")[2])
        return compiler.parse(result.read_bytes(), step.name)


@functools.cache
def _top_level_passes(arguments: tuple[str, ...]) -> list[str]:
    said = run_iree_tool("iree-opt", "-", *arguments, "--dump-pass-pipeline").stderr
    return re.findall(r"(?m)^  ([\w.-]+)", said)


def _after(step: Step, module: Any, compiler: Compiler, *arguments: str) -> Any:
    """Dumps take most of the time, so at first only those of passes that change the IR are made."""
    text = module.get_asm(enable_debug_info=True, use_local_scope=True, assume_verified=True)
    with scratch_folder() as folder:
        (source := Path(folder) / "module.mlir").write_text(text, "utf-8")
        for which in (("--mlir-print-ir-after-change",), ()):
            command = [*flags_for_iree_opt(compiler.flags), *arguments, *which]
            with closing(_dumps(source, command)) as dumps:
                for name, dump in dumps:
                    if name == step.name:
                        return compiler.parse(dump.encode(), step.name)
                    if name == TRANSLATION:
                        return module
    raise StepFailed(f"IREE's pipeline does not get past {step.name} with this IR.")


def _dumps(source: Path, arguments: list[str]) -> Any:
    """As they come, so that the rest of the pipeline need not run."""
    command = [
        str(compiler_program("iree-opt")),
        str(source),
        *arguments,
        "--mlir-disable-threading",
        "--mlir-print-ir-after-all",
        "--mlir-print-ir-module-scope",
        "--mlir-print-local-scope",
        "--mlir-print-debuginfo",
    ]
    nothing = subprocess.DEVNULL
    with subprocess.Popen(
        command, stdin=nothing, stdout=nothing, stderr=subprocess.PIPE, encoding="utf-8"
    ) as tool:
        assert tool.stderr
        try:
            yield from _dumps_in(tool.stderr)
        finally:
            tool.kill()


def _dumps_in(log: Iterator[str]) -> Iterator[tuple[str, str]]:
    """Each is that of a pass that has succeeded, after its name."""
    header = None
    lines: list[str] = []
    for line in log:
        if found := _HEADER.match(line):
            header, lines = found, []
        elif header:
            lines.append(line)
            if line.startswith("}"):
                if not header[1]:
                    yield header[2], "".join(lines)
                header = None


def _only_the_last_passes() -> str:
    """A flag for MLIR's debug counter. It takes the passes on `spirv.module` for one."""
    counting = ("--mlir-debug-counter=pass-execution-count=0", "--mlir-print-debug-counter")
    said = run_iree_tool("iree-opt", "-", _SPIRV, "--mlir-disable-threading", *counting).stderr
    counts = [int(each) for each in re.findall(r"pass-execution\s*: \{(\d+)", said)]
    if not any(counts):
        raise StepFailed("This compiler cannot run the passes on SPIR-V by themselves.")
    return f"--mlir-debug-counter=pass-execution-skip={max(counts) - 1}"


def _take_bulk(module: Any) -> list[Any]:
    """Each is replaced by its number, in four bytes."""
    taken: list[Any] = []
    for op in all_ops(module):
        if name := _BULK.get(op.name):
            digits = len(taken).to_bytes(4, "little").hex()
            taken.append(op.attributes[name])
            op.attributes[name] = ir.Attribute.parse(
                f'dense<"0x{digits}"> : vector<4xi8>', op.context
            )
    return taken


def _put_bulk_back(module: Any, taken: list[Any]) -> None:
    for op in all_ops(module):
        if name := _BULK.get(op.name):
            digits = bytes(each % 256 for each in op.attributes[name])
            op.attributes[name] = taken[int.from_bytes(digits, "little")]
