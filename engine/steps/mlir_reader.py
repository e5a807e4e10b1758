"""Reads MLIR text and bytecode."""

import re
from pathlib import Path
from typing import Any

from iree.compiler import ir

from passbench.engine.errors import InputError
from passbench.engine.files import read_text
from passbench.engine.jobs.control import Listener
from passbench.engine.model.model import Contents
from passbench.engine.steps.compiler import Compiler
from passbench.engine.steps.diagnostics import StepFailed
from passbench.engine.steps.mlir_program import MlirProgram, all_ops, top_level_ops
from passbench.engine.steps.mlir_signature import entries_of


def describe(emit: Listener, path: str, format: str) -> Contents:
    module = read(path, format, Compiler()).module
    if not any(top_level_ops(module)):
        raise InputError(f"{Path(path).name} holds no functions.")
    return Contents(entries_of(module), input_dialect(module))


def read(path: str, format: str, compiler: Compiler) -> MlirProgram:
    name = Path(path).name
    try:
        if format == "mlir-bytecode":
            return MlirProgram(compiler.parse_file(path))
        return MlirProgram(compiler.parse(read_text(Path(path)).encode(), path))
    except StepFailed as failure:
        error = next(d for d in compiler.take_diagnostics() if d.severity == "error")
        if format == "mlir-bytecode":
            raise InputError(f"{name} is cut off or damaged: {error.message}") from failure
        position = re.search(r'":(\d+):(\d+)', error.location)
        where = f", line {position[1]}, column {position[2]}" if position else ""
        raise InputError(f"{name}{where}: {error.message}") from failure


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
