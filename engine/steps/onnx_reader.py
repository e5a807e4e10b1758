"""Reads ONNX models: binary, text, and weights in files of their own."""

import functools
import math
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import onnx
from google.protobuf import message, text_format

from passbench.engine.errors import InputError
from passbench.engine.files import read_text
from passbench.engine.jobs.control import Listener
from passbench.engine.model.model import Contents, Entry, Source, Tensor, unnamed_dimension
from passbench.engine.model.onnx_conventions import SMALL_BYTES
from passbench.engine.steps.onnx_deciders import deciders_of
from passbench.engine.steps.onnx_program import (
    OnnxProgram,
    Weights,
    hold,
    tensors_in,
    type_attributes_in,
)
from passbench.engine.steps.onnx_ranges import ranges_of

if TYPE_CHECKING:
    from passbench.engine.steps.compiler import Compiler


def describe(emit: Listener, source: Source) -> Contents:
    model = _parse(Path(source.path), source.format)
    graph = model.graph
    files = {str(_extent(tensor, Path(source.path))[0]) for tensor in _external(model)}
    return Contents(
        (Entry(graph.name, inputs_of(model), tuple(_tensor_of(value) for value in graph.output)),),
        "onnx",
        _opsets(model).get("", 0),
        tuple(sorted(files)),
        weight_bytes=sum(_size_of(tensor) for tensor in tensors_in(model)),
        computes_in_f64=_computes_in_f64(model),
    )


def read(source: Source, compiler: "Compiler") -> OnnxProgram:
    return read_onnx(source)


def read_onnx(source: Source) -> OnnxProgram:
    model = _parse(Path(source.path), source.format)
    weights: Weights = {}
    # Mapped, the weights of a large model take no memory of this process's own.
    mapped = functools.cache(lambda file: np.memmap(file, np.uint8, "r").view(np.ndarray))
    for tensor in tensors_in(model):
        if tensor.data_location == onnx.TensorProto.EXTERNAL:
            file, offset, length = _extent(tensor, Path(source.path))
            data = mapped(file)[offset : offset + length] if length else np.empty(0, np.uint8)
            if length > SMALL_BYTES:
                hold(tensor, weights, data)
            else:
                tensor.raw_data = data.tobytes()
                tensor.ClearField("data_location")
                tensor.ClearField("external_data")
        elif _size_of(tensor) > SMALL_BYTES:
            hold(tensor, weights)
    # Protobuf frees cleared fields only with the whole message.
    slim = onnx.ModelProto.FromString(model.SerializeToString())
    return OnnxProgram(slim, weights, _opsets(model))


def inputs_of(model: onnx.ModelProto) -> tuple[Tensor, ...]:
    weights = {tensor.name for tensor in model.graph.initializer}
    inputs = [_tensor_of(value) for value in model.graph.input if value.name not in weights]
    deciders = deciders_of(model, inputs)
    ranges = ranges_of(model, [tensor.name for tensor in inputs if "int" in tensor.dtype])
    return tuple(
        replace(tensor, decides=deciders.get(tensor.name, ""), valid=ranges.get(tensor.name))
        for tensor in inputs
    )


def _opsets(model: onnx.ModelProto) -> dict[str, int]:
    return {"" if o.domain == "ai.onnx" else o.domain: o.version for o in model.opset_import}


def _size_of(tensor: onnx.TensorProto) -> int:
    known = tensor.data_type in onnx.helper.get_all_tensor_dtypes()
    width = onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type).itemsize if known else 0
    return math.prod(tensor.dims) * width


def _computes_in_f64(model: onnx.ModelProto) -> bool:
    types = {attribute.i for attribute in type_attributes_in(model)}
    return onnx.TensorProto.DOUBLE in types | {tensor.data_type for tensor in tensors_in(model)}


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
