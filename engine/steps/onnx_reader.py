"""Reads ONNX models: binary, text, and weights in files of their own."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

import onnx
from google.protobuf import message, text_format

from passbench.engine.errors import InputError
from passbench.engine.files import read_text
from passbench.engine.jobs.control import Listener
from passbench.engine.model.model import Contents, Entry, Source, Tensor, unnamed_dimension
from passbench.engine.steps.onnx_program import OnnxProgram, tensors_in

if TYPE_CHECKING:
    from passbench.engine.steps.compiler import Compiler


def describe(emit: Listener, source: Source) -> Contents:
    model = _parse(Path(source.path), source.format)
    graph = model.graph
    weights = {tensor.name for tensor in graph.initializer}
    inputs = tuple(_tensor_of(value) for value in graph.input if value.name not in weights)
    files = {str(_extent(tensor, Path(source.path))[0]) for tensor in _external(model)}
    return Contents(
        (Entry(graph.name, inputs, tuple(_tensor_of(value) for value in graph.output)),),
        "onnx",
        next((each.version for each in model.opset_import if each.domain in ("", "ai.onnx")), 0),
        tuple(sorted(files)),
    )


def read(source: Source, compiler: "Compiler") -> OnnxProgram:
    model = _parse(Path(source.path), source.format)
    for tensor in _external(model):
        file, offset, length = _extent(tensor, Path(source.path))
        with file.open("rb") as data:
            data.seek(offset)
            tensor.raw_data = data.read(length)
        tensor.ClearField("data_location")
        tensor.ClearField("external_data")
    return OnnxProgram(model)


def shape_of(value: onnx.ValueInfoProto) -> tuple[int | str, ...]:
    return tuple(
        size.dim_value
        if size.HasField("dim_value") and size.dim_value >= 0
        else size.dim_param or unnamed_dimension(value.name, axis)
        for axis, size in enumerate(value.type.tensor_type.shape.dim)
    )


def _tensor_of(value: onnx.ValueInfoProto) -> Tensor:
    tensor = value.type.tensor_type
    if not tensor.elem_type:
        return Tensor(value.name, value.type.WhichOneof("value") or "unknown", None)
    dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type).name
    return Tensor(value.name, dtype, shape_of(value) if tensor.HasField("shape") else None)


def _parse(path: Path, format: str) -> onnx.ModelProto:
    try:
        if format == "onnx-text":
            model = onnx.parser.parse_model(read_text(path))
        elif format == "onnx-textproto":
            model = text_format.Parse(read_text(path), onnx.ModelProto())
        else:
            model = onnx.ModelProto.FromString(path.read_bytes())
    except message.DecodeError as error:
        raise InputError(f"{path.name} is cut off, damaged or not an ONNX model.") from error
    except (onnx.parser.ParseError, text_format.ParseError) as error:
        text = (
            error.args[0].decode(errors="replace") if type(error.args[0]) is bytes else str(error)
        )
        position = re.search(r"line: (\d+) column: (\d+)", text)
        where = f", line {position[1]}, column {position[2]}" if position else ""
        raise InputError(f"{path.name}{where}: {text.strip().splitlines()[-1][:300]}") from error
    if not model.graph.output or not model.opset_import:
        missing = "opset" if model.graph.output else "graph outputs"
        raise InputError(f"{path.name} is cut off or not an ONNX model: it has no {missing}.")
    # The graph's name becomes the function's, which cannot be empty.
    model.graph.name = model.graph.name or "main"
    return model


def _external(model: onnx.ModelProto) -> list[onnx.TensorProto]:
    return [t for t in tensors_in(model) if t.data_location == onnx.TensorProto.EXTERNAL]


def _extent(tensor: onnx.TensorProto, model: Path) -> tuple[Path, int, int]:
    """The file, offset and length of a tensor's data."""
    entries = {entry.key: entry.value for entry in tensor.external_data}
    location = entries.get("location", "")
    file = model.parent / location
    # In a Hugging Face cache, the model and its weights are both links into one other folder.
    homes = (model.parent.resolve(), model.resolve().parent)
    if not any(Path(os.path.realpath(file)).is_relative_to(home) for home in homes):
        raise InputError(f"{model.name} names weights outside its own folder: {location}")
    if not file.is_file():
        raise InputError(f"{model.name} keeps its weights in {location}, which is missing.")
    size = file.stat().st_size
    offset = int(entries.get("offset", 0))
    length = int(entries.get("length", size - offset))
    if not 0 <= offset <= offset + length <= size:
        raise InputError(f"{model.name} keeps its weights in {location}, which is cut off.")
    return file, offset, length
