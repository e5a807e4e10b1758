"""Reads MLIR: text, bytecode, StableHLO's portable artifacts, and JAX's exports that wrap them."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from iree.compiler import ir

from passbench.engine.errors import InputError
from passbench.engine.extras import require
from passbench.engine.jobs.control import Listener
from passbench.engine.model.formats import PORTABLE_ARTIFACT
from passbench.engine.model.model import Contents, Source
from passbench.engine.model.saved_ir import with_header
from passbench.engine.steps.compiler import Compiler
from passbench.engine.steps.diagnostics import Diagnostic, StepFailed
from passbench.engine.steps.guests import JAXLIB, TORCH_MLIR, guest
from passbench.engine.steps.mlir_dataflow import with_dataflow
from passbench.engine.steps.mlir_program import MlirProgram, all_ops, top_level_ops
from passbench.engine.steps.mlir_signature import entries_of
from passbench.engine.storage.files import read_bytes, read_text
from passbench.engine.storage.limits import MLIR_TEXT_BYTES, MODEL_BYTES, check_nesting


def describe(emit: Listener, source: Source) -> Contents:
    header = _vetted_first_line(source) if source.format == "mlir" else b""
    module, rewrite = _parse(source, Compiler())
    if not list(top_level_ops(module)):
        raise InputError(f"{source.name} holds no functions.")
    entries = with_dataflow(entries_of(module), module)
    contents = Contents(entries, input_dialect(module), rewrite=rewrite)
    return with_header(contents, header, source.name)


def _vetted_first_line(source: Source) -> bytes:
    text = read_bytes(Path(source.path), MLIR_TEXT_BYTES)
    check_nesting(source.name, text, b"//")
    return text[: text.find(b"\n")]


def read(source: Source, compiler: Compiler) -> MlirProgram:
    return MlirProgram(_parse(source, compiler)[0])


def _parse(source: Source, compiler: Compiler) -> tuple[Any, str]:
    """The module, and what had to be rewritten for IREE to read it."""
    try:
        if source.format == "mlir":
            return _parse_text(source, compiler)
        if source.format == "jax-export":
            return compiler.parse(_artifact_in(source), "-"), ""
        return compiler.parse_file(source.path), ""
    except StepFailed as failure:
        errors = (d for d in compiler.take_diagnostics() if d.severity == "error")
        error = next(errors, Diagnostic("error", "it does not parse"))
        if source.format != "mlir":
            raise InputError(f"{source.name} is cut off or damaged: {error.message}") from failure
        position = re.search(r'":(\d+):(\d+)', error.location)
        where = f", line {position[1]}, column {position[2]}" if position else ""
        raise InputError(f"{source.name}{where}: {error.message}") from failure


def _parse_text(source: Source, compiler: Compiler) -> tuple[Any, str]:
    text = read_text(Path(source.path), MLIR_TEXT_BYTES)
    try:
        module = compiler.parse(text.encode(), source.path)
    except StepFailed:
        errors = compiler.take_diagnostics()
        if "mhlo" in errors[0].message:
            return _from_mhlo(text, source, compiler)
        if "tosa." in text:
            with suppress(StepFailed):
                host = guest(TORCH_MLIR, compiler)
                return host.give_back(host.parse(text)), "an older syntax of TOSA, now updated"
        # The syntax that reads further is likelier to be the one that the file is written in.
        compiler.report(max(errors, compiler.take_diagnostics(), key=_position_of)[0])
        raise
    # IREE takes mhlo in generic form as unknown ops, and crashes on them later.
    if any(op.name.startswith("mhlo.") for op in all_ops(module)):
        return _from_mhlo(text, source, compiler)
    return module, ""


def _from_mhlo(text: str, source: Source, compiler: Compiler) -> tuple[Any, str]:
    require(JAXLIB, f"Reading the mhlo ops of {source.name}")
    host = guest(JAXLIB, compiler)
    host.run("builtin.module(hlo-legalize-to-stablehlo)", module := host.parse(text))
    return host.give_back(module), "the mhlo dialect, which became StableHLO"


def _position_of(errors: list[Diagnostic]) -> list[int]:
    return [int(n) for error in errors[:1] for n in re.findall(r":(\d+)", error.location)]


def _artifact_in(source: Source) -> bytes:
    """An export is a FlatBuffer, in which the artifact is a vector that follows its length."""
    data = read_bytes(Path(source.path), MODEL_BYTES)
    match = re.search(PORTABLE_ARTIFACT, data, re.DOTALL)
    start = match.start() if match else 0
    return data[start : start + int.from_bytes(data[start - 4 : start], "little")]


def input_dialect(module: Any) -> str:
    """The input type that IREE's automatic detection chooses, or "core" for none."""
    ops = all_ops(module)
    dialects = {op.name.partition(".")[0] for op in ops}
    functions = [op for op in top_level_ops(module) if op.name == "func.func"]
    if any("torch.onnx_meta.opset_version" in op.attributes for op in functions):
        return "onnx"
    signatures = (str(op.attributes["function_type"]) for op in functions)
    if dialects & {"torch", "torch_c"} or any("!torch." in text for text in signatures):
        return "torch"
    hlo = [op for op in ops if op.name.startswith(("stablehlo.", "chlo.", "vhlo."))]
    if any(isinstance(v.type, ir.TupleType) for op in hlo for v in (*op.operands, *op.results)):
        return "stablehlo_xla"
    if hlo:
        return "stablehlo"
    return next((dialect for dialect in ("tosa", "tm_tensor") if dialect in dialects), "core")
