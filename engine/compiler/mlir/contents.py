"""What a module says of itself, whichever file it was read from."""

from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.diagnostics import Diagnostic
from passbench.engine.compiler.mlir.dataflow import with_dataflow
from passbench.engine.compiler.mlir.expectations import tests_in
from passbench.engine.compiler.mlir.hazards import hazard_in
from passbench.engine.compiler.mlir.program import all_ops, top_level_ops
from passbench.engine.compiler.mlir.signature import entries_of
from passbench.engine.compiler.session import Compiler
from passbench.engine.errors import InputError
from passbench.engine.model.model import Contents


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


def contents_of(module: Any, name: str) -> Contents:
    if not list(top_level_ops(module)):
        raise InputError(f"{name} holds no functions.")
    return Contents(
        with_dataflow(entries_of(module), module),
        input_dialect(module),
        hazard=hazard_in(module),
        tests=tests_in(module),
    )


def parse_error(compiler: Compiler) -> Diagnostic:
    """Why the last parse has failed."""
    errors = (each for each in compiler.take_diagnostics() if each.severity == "error")
    return next(errors, Diagnostic("error", "it does not parse"))
