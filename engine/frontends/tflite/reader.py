"""Reads `.tflite` files, through Arm's converter to TOSA."""

import io
from contextlib import suppress

from passbench.engine.compiler.diagnostics import StepFailed
from passbench.engine.compiler.guests import TORCH_MLIR, guest
from passbench.engine.compiler.mlir.dataflow import with_dataflow
from passbench.engine.compiler.mlir.program import MlirProgram, all_ops
from passbench.engine.compiler.mlir.signature import entries_of
from passbench.engine.compiler.session import Compiler
from passbench.engine.errors import InputError, ModelError, first_line
from passbench.engine.extras import require
from passbench.engine.frontends.tflite.pinning import pinned_file
from passbench.engine.jobs.control import Listener
from passbench.engine.model.model import Contents, Source


def describe(emit: Listener, source: Source) -> Contents:
    module = read(source, Compiler()).module
    custom = {
        op.attributes["operator_name"].value for op in all_ops(module) if op.name == "tosa.custom"
    }
    note = f"{source.name} has custom ops, which IREE cannot compile: {', '.join(sorted(custom))}."
    entries = with_dataflow(entries_of(module), module)
    return Contents(entries, "tosa", notes=(note,) if custom else ())


def read(source: Source, compiler: Compiler) -> MlirProgram:
    program = _as_stock_tools_read(source, compiler)
    if not any(op.name.startswith(("tfl.", "tosa.custom")) for op in all_ops(program.module)):
        return program
    # Bytecode garbles the options of an op that IREE does not know. And as the stock tools cannot
    # compile this model, locations that name its tensors make no `.vmfb` differ from theirs.
    return _through_text(source, compiler, located=True)


def _as_stock_tools_read(source: Source, compiler: Compiler) -> MlirProgram:
    require("tosa_converter_for_tflite", f"Reading {source.name}")
    with suppress(StepFailed):
        return MlirProgram(compiler.parse(_converted(source, "Bytecode", source.with_marks), "-"))
    compiler.take_diagnostics()
    return _through_text(source, compiler, source.with_marks)


def _through_text(source: Source, compiler: Compiler, located: bool) -> MlirProgram:
    # IREE cannot read this converter's bytecode for variables, nor its text. torch-mlir can.
    host = guest(TORCH_MLIR, compiler)
    try:
        return MlirProgram(host.give_back(host.parse(_converted(source, "Text", located))))
    except StepFailed as failure:
        cause = compiler.take_diagnostics()[0].message
        raise ModelError(f"{source.name} does not convert to TOSA: {cause}") from failure


def _converted(source: Source, form: str, located: bool) -> bytes:
    import tosa_converter_for_tflite as converter

    result, format = io.BytesIO(), getattr(converter.TosaConverterOutputFormat, form)
    locations = getattr(converter.TosaConverterDebugInfo, "Enable" if located else "Disabled")
    with pinned_file(source) as path:
        try:
            converter.tflite_flatbuffer_to_tosa_mlir(path, result, format, locations)
        except Exception as error:
            cause = first_line(error)[:300]
            raise InputError(
                f"{source.name} is damaged, or does not convert to TOSA: {cause}"
            ) from error
    return result.getvalue()
