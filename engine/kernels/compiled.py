"""Compiles each kernel alone, and reads its launch and its registers. For workers."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from iree.compiler import ir

from passbench.engine import extras
from passbench.engine.compiler.code_generation import generate_code
from passbench.engine.compiler.diagnostics import Listing, StepFailed
from passbench.engine.compiler.mlir.program import MlirProgram, all_ops, as_mlir, terminator_of
from passbench.engine.compiler.session import Compiler
from passbench.engine.jobs.control import Listener
from passbench.engine.jobs.iree_tools import run_tool
from passbench.engine.kernels.assembly import SUFFIXES, notes_on
from passbench.engine.kernels.facts import CodeFacts
from passbench.engine.kernels.kernel_traces import GENERATE
from passbench.engine.pipeline.steps import Step
from passbench.engine.storage.leftovers import scratch_folder
from passbench.engine.trace.runners import run_step

_MATRIX_INSTRUCTION = re.compile(r"^\s+(?:w?mma|wgmma)\.|^\s+v_(?:s?mfma|s?wmma)", re.MULTILINE)
_SHARED_ARRAY = re.compile(r"array<(\d+) x (?:vector<(\d+)x)?[a-z]+(\d+)")
_BYTES_IN_A_REGISTER = 4


def compile_each(
    emit: Listener, flags: tuple[str, ...], kernels: Mapping[str, tuple[str, Step]]
) -> None:
    """Each has its configured IR and the step that translates it. An event has its facts."""
    compiler = Compiler(flags)
    for name, (text, translation) in kernels.items():
        try:
            emit(_facts_of(MlirProgram(compiler.parse(text.encode(), name)), translation, compiler))
        except StepFailed as failure:
            errors = (d.message for d in compiler.take_diagnostics() if d.severity == "error")
            emit(CodeFacts(gap=f"It does not compile: {str(failure) or next(errors, '')}"))


def _facts_of(kernel: MlirProgram, translation: Step, compiler: Compiler) -> CodeFacts:
    translated = as_mlir(run_step(translation, kernel, compiler))
    ops = all_ops(translated.module)
    export = next(op for op in ops if op.name == "hal.executable.export")
    facts = CodeFacts(workgroups=_workgroups_of(export))
    if any(op.name == "spirv.module" for op in ops):
        return _of_a_shader(_with_launch(facts, export), ops)
    generate_code(GENERATE, translated, compiler)
    code = next((each for each in compiler.findings.listings if each.suffix in SUFFIXES), None)
    return _with_code(facts, export, code) if code else facts


def _workgroups_of(export: Any) -> int | None:
    blocks = list(export.regions[0])
    makers = [count.owner for count in terminator_of(blocks[0]).operands] if blocks else []
    if not makers or any(getattr(op, "name", "") != "arith.constant" for op in makers):
        return None
    return int(math.prod(op.attributes["value"].value for op in makers))


def _with_launch(facts: CodeFacts, export: Any) -> CodeFacts:
    size = export.attributes.get("workgroup_size")
    local = export.attributes.get("workgroup_local_memory")
    return replace(
        facts,
        workgroup_size=None if size is None else tuple(each.value for each in size),
        shared_bytes=0 if local is None else local.value,
    )


def _of_a_shader(facts: CodeFacts, ops: list[Any]) -> CodeFacts:
    """Its registers are the driver's business."""
    variables = (op for op in ops if op.name == "spirv.GlobalVariable")
    types = (str(ir.TypeAttr(op.attributes["type"]).value) for op in variables)
    arrays = (_SHARED_ARRAY.search(type) for type in types if type.endswith("Workgroup>"))
    bits = (int(each[1]) * int(each[2] or 1) * int(each[3]) for each in arrays if each)
    return replace(
        facts,
        shared_bytes=sum(bits) // 8,
        matrix_units=any("CooperativeMatrixMulAdd" in op.name for op in ops),
    )


def _with_code(facts: CodeFacts, export: Any, code: Listing) -> CodeFacts:
    text = code.text.read_text("utf-8")
    notes = notes_on(text)
    facts = replace(facts, assembly=notes)
    if code.suffix == ".s":
        return replace(facts, spills=len(notes.spills) if notes.shows_spills else None)
    matrix_units = bool(_MATRIX_INSTRUCTION.search(text))
    facts = replace(_with_launch(facts, export), matrix_units=matrix_units)
    if code.suffix == ".ptx":
        return _after_ptxas(facts, text)
    return replace(
        facts,
        shared_bytes=_number(r"\.group_segment_fixed_size: +(\d+)", text),
        registers=_number(r"\.vgpr_count: +(\d+)", text),
        spills=_number(r"\.vgpr_spill_count: +(\d+)", text),
        stack_bytes=_number(r"\.private_segment_fixed_size: +(\d+)", text),
    )


def _after_ptxas(facts: CodeFacts, ptx: str) -> CodeFacts:
    if not (program := extras.ptxas()):
        remedy = extras.why_not_installable(extras.PTXAS)
        remedy = remedy or f"Install it with: {extras.install_command(extras.PTXAS)}"
        return replace(facts, gap=f"Registers and spills need NVIDIA's ptxas. {remedy}")
    arch = re.findall(r"(?m)^\.target (\w+)", ptx)[0]
    with scratch_folder() as folder:
        source = Path(folder, "kernel.ptx")
        source.write_text(ptx, "utf-8")
        done = run_tool(program, "-v", f"-arch={arch}", str(source), "-o", f"{source}.cubin")
    report = done.stderr + done.stdout
    if done.returncode:
        return replace(facts, gap=f"ptxas refuses its code: {' '.join(report.split()[:30])}")
    spilled = sum(map(int, re.findall(r"(\d+) bytes spill", report)))
    static = _number(r"(\d+) bytes smem", report)
    return replace(
        facts,
        shared_bytes=(facts.shared_bytes or 0) + (static or 0),
        registers=_number(r"Used (\d+) registers", report),
        spills=math.ceil(spilled / _BYTES_IN_A_REGISTER),
        stack_bytes=_number(r"(\d+) bytes stack frame", report),
    )


def _number(pattern: str, text: str) -> int | None:
    found = re.search(pattern, text)
    return int(found[1]) if found else None
