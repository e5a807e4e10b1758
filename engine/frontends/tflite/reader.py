"""Reads `.tflite` files, through Arm's converter to TOSA."""

import io
import math
import os
import re
import struct
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np

from passbench.engine.compiler.diagnostics import StepFailed
from passbench.engine.compiler.guests import TORCH_MLIR, guest
from passbench.engine.compiler.mlir.dataflow import with_dataflow
from passbench.engine.compiler.mlir.program import MlirProgram, all_ops
from passbench.engine.compiler.mlir.signature import entries_of
from passbench.engine.compiler.session import Compiler
from passbench.engine.errors import InputError, first_line
from passbench.engine.extras import require
from passbench.engine.frontends.tflite.passes import WITHHELD_PREFIX, WITHHOLD
from passbench.engine.frontends.tflite.refusal import Refusal
from passbench.engine.jobs.control import Listener
from passbench.engine.model.model import Contents, Entry, Source
from passbench.engine.passes.rewriting import Declined
from passbench.engine.passes.tosa_ops import array_of, element_of

_FAULT = re.compile(r'^loc\((?:fused\[)?"([^"]*)"\(.*?: error: (.*)', re.MULTILINE)
# A FlatBuffer is read without any check of its offsets, indices and fields.
_DAMAGE = (struct.error, LookupError, TypeError, ValueError, AttributeError)
_PACKED_BOOLEANS = re.compile(rb'dense<"0x(?P<bits>\w++)"> : tensor<(?P<sizes>[\dx]+)xi1>')
_CUSTOM = "tosa.custom"


def describe(emit: Listener, source: Source) -> Contents:
    program, file = _read(replace(source, read_options=((WITHHOLD, "true"),)), Compiler())
    module = program.module
    names = (op.attributes["operator_name"].value for op in all_ops(module) if op.name == _CUSTOM)
    custom = {name for name in names if not name.startswith(WITHHELD_PREFIX)}
    note = f"{source.name} has custom ops, which IREE cannot compile: {', '.join(sorted(custom))}."
    entries = with_dataflow(entries_of(module), module)
    entries = tuple(_with_quantized_outputs(entry, file) for entry in entries)
    return Contents(entries, "tosa", notes=(note,) if custom else ())


def _with_quantized_outputs(entry: Entry, file: Any) -> Entry:
    """A layer that computes in floats looks like any other in the IR, but LiteRT rounds in it."""
    from passbench.engine.frontends.tflite.in_floats import emulated_outputs
    from passbench.engine.frontends.tflite.layers import subgraph_index

    graph = file.model.subgraphs[subgraph_index(file.model, entry.name)]
    outputs = list(entry.outputs)
    for place, is_emulated in enumerate(emulated_outputs(file, graph)):
        if is_emulated and (lineage := outputs[place].lineage):
            outputs[place] = replace(outputs[place], lineage=replace(lineage, quantized=True))
    return replace(entry, outputs=tuple(outputs))


def read(source: Source, compiler: Compiler) -> MlirProgram:
    return _read(source, compiler)[0]


def _read(source: Source, compiler: Compiler) -> tuple[MlirProgram, Any]:
    """With the file as it was edited, if it was."""
    require("tosa_converter_for_tflite", f"Reading {source.name}")
    try:
        if source.read_options:
            return _read_edited(source, compiler)
        return _program_of(source, source.path, compiler), None
    except Refusal as refusal:
        raise refusal.error_for(source.name) from refusal


def _read_edited(source: Source, compiler: Compiler) -> tuple[MlirProgram, Any]:
    require("ai_edge_litert", f"Reading {source.name}")
    from passbench.engine.frontends.tflite.converter_input import ConverterInput
    from passbench.engine.frontends.tflite.layers import names_at
    from passbench.engine.frontends.tflite.pinning import Inferred
    from passbench.engine.frontends.tflite.stand_ins import restore_signatures

    def infer_results(path: str) -> list[Inferred]:
        module = _as_stock_tools_read(source, path, compiler).module
        end = next(op for op in all_ops(module) if op.name == "func.return")
        return [Inferred(getattr(x.type, "shape", []), _constant_sizes(x)) for x in end.operands]

    with tempfile.TemporaryDirectory() as folder, _as_damage(source):
        edited = ConverterInput(source, Path(folder))
        edited.prepare(infer_results)
        while True:
            program = edited.converted(lambda path: _program_of(source, path, compiler))
            left = (op for op in all_ops(program.module) if _is_left(op))
            if not edited.set_aside({name for op in left for name in names_at(op)}):
                break
    restore_signatures(program.module, edited.file)
    return program, edited.file


@contextmanager
def _as_damage(source: Source) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise InputError(f"{source.name} is damaged: {first_line(error)}") from error


def _is_left(op: Any) -> bool:
    """The rule for a SHAPE that is left reads the sizes with no kernel."""
    return bool(op.name.startswith("tfl.")) and op.name not in ("tfl.no_value", "tfl.shape")


def _program_of(source: Source, path: str, compiler: Compiler) -> MlirProgram:
    program = _as_stock_tools_read(source, path, compiler)
    if not any(op.name.startswith(("tfl.", "tf.", _CUSTOM)) for op in all_ops(program.module)):
        return program
    # Bytecode garbles the options of an op that IREE does not know. And as the stock tools
    # cannot compile this, locations that name its tensors make no `.vmfb` differ from theirs.
    return _through_text(source, path, compiler, located=True)


def _constant_sizes(x: Any) -> list[int]:
    with suppress(Declined):
        if element_of(x) == "i32":
            return [int(size) for size in array_of(x).ravel()]
    return []


def _as_stock_tools_read(source: Source, path: str, compiler: Compiler) -> MlirProgram:
    with suppress(StepFailed):
        bytecode = _converted(path, "Bytecode", source.with_marks)
        return MlirProgram(compiler.parse(bytecode, "-"))
    compiler.take_diagnostics()
    return _through_text(source, path, compiler, source.with_marks)


def _through_text(source: Source, path: str, compiler: Compiler, located: bool) -> MlirProgram:
    # IREE cannot read this converter's bytecode for variables, nor its text. torch-mlir can.
    host, text = guest(TORCH_MLIR, compiler), _converted(path, "Text", located)
    if path != source.path:
        # The temporary folder's name would end up in the `.vmfb`.
        text = text.replace(bytes(Path(path).parent) + b"/", b"")
    if b"xi1>" in text:
        text = _PACKED_BOOLEANS.sub(_one_to_a_byte, text)
    try:
        return MlirProgram(host.give_back(host.parse(text)))
    except StepFailed as failure:
        raise Refusal(compiler.take_diagnostics()[0].message, {}) from failure


def _one_to_a_byte(constant: re.Match[bytes]) -> bytes:
    """The converter prints a long list of booleans as bits, which torch-mlir cannot read."""
    count = math.prod(map(int, constant["sizes"].split(b"x")))
    bits = np.frombuffer(bytes.fromhex(constant["bits"].decode()), np.uint8)
    listed = np.unpackbits(bits, count=count, bitorder="little").tobytes().hex().encode()
    return b'dense<"0x%s"> : tensor<%sxi1>' % (listed, constant["sizes"])


def _converted(path: str, form: str, located: bool) -> bytes:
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
            raise Refusal(first_line(error), dict(faults)) from error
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
