"""Reads `.tflite` files, through Arm's converter to TOSA."""

import io
import os
import re
import struct
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from passbench.engine.compiler.diagnostics import StepFailed
from passbench.engine.compiler.guests import TORCH_MLIR, guest
from passbench.engine.compiler.mlir.dataflow import with_dataflow
from passbench.engine.compiler.mlir.program import MlirProgram, all_ops
from passbench.engine.compiler.mlir.signature import entries_of
from passbench.engine.compiler.session import Compiler
from passbench.engine.errors import InputError, ModelError, first_line
from passbench.engine.extras import require
from passbench.engine.frontends.tflite.passes import WITHHELD_PREFIX, WITHHOLD
from passbench.engine.jobs.control import Listener
from passbench.engine.model.model import Contents, Entry, Source
from passbench.engine.passes.rewriting import Declined
from passbench.engine.passes.tosa_ops import array_of, element_of

_FAULT = re.compile(r'^loc\((?:fused\[)?"([^"]*)"\(.*?: error: (.*)', re.MULTILINE)
# A FlatBuffer is read without any check of its offsets, indices and fields.
_DAMAGE = (struct.error, LookupError, TypeError, ValueError, AttributeError)
_CUSTOM = "tosa.custom"


def describe(emit: Listener, source: Source) -> Contents:
    module = read(replace(source, read_options=((WITHHOLD, "true"),)), Compiler()).module
    names = (op.attributes["operator_name"].value for op in all_ops(module) if op.name == _CUSTOM)
    custom = {name for name in names if not name.startswith(WITHHELD_PREFIX)}
    note = f"{source.name} has custom ops, which IREE cannot compile: {', '.join(sorted(custom))}."
    entries = with_dataflow(entries_of(module), module)
    if _emulates_integers(source):
        entries = tuple(map(_with_quantized_outputs, entries))
    return Contents(entries, "tosa", notes=(note,) if custom else ())


def _emulates_integers(source: Source) -> bool:
    """Such a layer looks like plain floats in the IR, but LiteRT rounds inside it."""
    from passbench.engine.frontends.tflite.flatbuffer import LiteFile, is_quantized
    from passbench.engine.frontends.tflite.preparation import emulated_operators

    emulated = emulated_operators(LiteFile(source.path))
    return any(is_quantized(graph.tensors[each.outputs[0]]) for graph, each, _ in emulated)


def _with_quantized_outputs(entry: Entry) -> Entry:
    outputs = (
        replace(each, lineage=each.lineage and replace(each.lineage, quantized=True))
        for each in entry.outputs
    )
    return replace(entry, outputs=tuple(outputs))


def read(source: Source, compiler: Compiler) -> MlirProgram:
    require("tosa_converter_for_tflite", f"Reading {source.name}")
    with tempfile.TemporaryDirectory() as folder:
        path = _edited(source, Path(folder), compiler) if source.read_options else source.path
        program = _as_stock_tools_read(source, path, compiler)
        if not any(op.name.startswith(("tfl.", "tf.", _CUSTOM)) for op in all_ops(program.module)):
            return program
        # Bytecode garbles the options of an op that IREE does not know. And as the stock tools
        # cannot compile this, locations that name its tensors make no `.vmfb` differ from theirs.
        return _through_text(source, path, compiler, located=True)


def _edited(source: Source, folder: Path, compiler: Compiler) -> str:
    require("ai_edge_litert", f"Reading {source.name}")
    from passbench.engine.frontends.tflite.converter_input import Inferred, edited_copy

    def infer_results(path: str) -> list[Inferred]:
        module = _as_stock_tools_read(source, path, compiler).module
        end = next(op for op in all_ops(module) if op.name == "func.return")
        return [Inferred(getattr(x.type, "shape", []), _constant_sizes(x)) for x in end.operands]

    try:
        return edited_copy(source, folder, infer_results)
    except _DAMAGE as error:
        raise InputError(f"{source.name} is damaged: {first_line(error)}") from error


def _constant_sizes(x: Any) -> list[int]:
    with suppress(Declined):
        if element_of(x) == "i32":
            return [int(size) for size in array_of(x).ravel()]
    return []


def _as_stock_tools_read(source: Source, path: str, compiler: Compiler) -> MlirProgram:
    with suppress(StepFailed):
        bytecode = _converted(source, path, "Bytecode", source.with_marks)
        return MlirProgram(compiler.parse(bytecode, "-"))
    compiler.take_diagnostics()
    return _through_text(source, path, compiler, source.with_marks)


def _through_text(source: Source, path: str, compiler: Compiler, located: bool) -> MlirProgram:
    # IREE cannot read this converter's bytecode for variables, nor its text. torch-mlir can.
    host, text = guest(TORCH_MLIR, compiler), _converted(source, path, "Text", located)
    if path != source.path:
        # The temporary folder's name would end up in the `.vmfb`.
        text = text.replace(bytes(Path(path).parent) + b"/", b"")
    try:
        return MlirProgram(host.give_back(host.parse(text)))
    except StepFailed as failure:
        cause = compiler.take_diagnostics()[0].message
        raise ModelError(f"{source.name} does not convert to TOSA: {cause}") from failure


def _converted(source: Source, path: str, form: str, located: bool) -> bytes:
    import tosa_converter_for_tflite as converter

    result, format = io.BytesIO(), getattr(converter.TosaConverterOutputFormat, form)
    locations = getattr(converter.TosaConverterDebugInfo, "Enable" if located else "Disabled")
    with tempfile.TemporaryFile() as log:
        try:
            with _errors_into(log):
                converter.tflite_flatbuffer_to_tosa_mlir(path, result, format, locations)
        except Exception as error:
            log.seek(0)
            faults = _FAULT.findall(log.read().decode(errors="replace"))
            named = "; ".join(dict.fromkeys(f"at '{tensor}', {why}" for tensor, why in faults))
            cause = (named or first_line(error))[:600]
            raise InputError(
                f"{source.name} is damaged, or does not convert to TOSA: {cause}"
            ) from error
    return result.getvalue()


@contextmanager
def _errors_into(log: IO[bytes]) -> Iterator[None]:
    """The converter says which operator it failed on only on the process's standard error."""
    saved = os.dup(2)
    os.dup2(log.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
