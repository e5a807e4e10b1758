"""Reads ONNX models: binary, text, and weights in files of their own."""

import functools
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import onnx

from passbench.engine.frontends.onnx.containers import with_tensor_types
from passbench.engine.frontends.onnx.conventions import SMALL_BYTES
from passbench.engine.frontends.onnx.dataflow import training_notes, with_dataflow
from passbench.engine.frontends.onnx.external_data import extent_of, external_tensors, size_of
from passbench.engine.frontends.onnx.parser import parse_model
from passbench.engine.frontends.onnx.program import (
    OnnxProgram,
    Weights,
    hold,
    tensors_in,
    type_attributes_in,
)
from passbench.engine.frontends.onnx.shape_inputs import shape_inputs_of
from passbench.engine.jobs.control import Listener
from passbench.engine.model.model import Contents, Entry, Source, TensorSpec, unnamed_dimension

if TYPE_CHECKING:
    from passbench.engine.compiler.session import Compiler


def describe(emit: Listener, source: Source) -> Contents:
    model = with_tensor_types(parse_model(Path(source.path), source.format))
    graph = model.graph
    files = {str(extent_of(tensor, Path(source.path)).file) for tensor in external_tensors(model)}
    entry = Entry(graph.name, inputs_of(model), tuple(_tensor_of(value) for value in graph.output))
    return Contents(
        (with_dataflow(entry, model),),
        "onnx",
        _opsets(model).get("", 0),
        tuple(sorted(files)),
        notes=training_notes(model),
        weight_bytes=sum(size_of(tensor) for tensor in tensors_in(model)),
        computes_in_f64=_computes_in_f64(model),
    )


def read(source: Source, compiler: "Compiler") -> OnnxProgram:
    return read_onnx(source)


def read_onnx(source: Source) -> OnnxProgram:
    path = Path(source.path)
    model = parse_model(path, source.format)
    weights: Weights = {}
    # Mapped, the weights of a large model take no memory of this process's own.
    mapped = functools.cache(lambda file: np.memmap(file, np.uint8, "r").view(np.ndarray))
    large = {id(tensor): tensor for tensor in tensors_in(model) if size_of(tensor) > SMALL_BYTES}
    for tensor in external_tensors(model):
        extent = extent_of(tensor, path)
        data = mapped(extent.file)[extent.offset :] if extent.length else np.empty(0, np.uint8)
        if large.pop(id(tensor), None) is not None:
            hold(tensor, weights, data[: extent.length])
        else:
            tensor.raw_data = data[: extent.length].tobytes()
            tensor.ClearField("data_location")
            tensor.ClearField("external_data")
    for tensor in large.values():
        hold(tensor, weights)
    # Protobuf frees cleared fields only with the whole message.
    slim = onnx.ModelProto.FromString(model.SerializeToString())
    return OnnxProgram(slim, weights, _opsets(model))


def inputs_of(model: onnx.ModelProto) -> tuple[TensorSpec, ...]:
    weights = {tensor.name for tensor in model.graph.initializer}
    inputs = [_tensor_of(value) for value in model.graph.input if value.name not in weights]
    shape_inputs = shape_inputs_of(model, inputs)
    return tuple(replace(tensor, decides=shape_inputs.get(tensor.name, "")) for tensor in inputs)


def _opsets(model: onnx.ModelProto) -> dict[str, int]:
    return {"" if o.domain == "ai.onnx" else o.domain: o.version for o in model.opset_import}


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


def _tensor_of(value: onnx.ValueInfoProto) -> TensorSpec:
    tensor = value.type.tensor_type
    if not tensor.elem_type:
        return TensorSpec(value.name, value.type.WhichOneof("value") or "unknown", None)
    dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type).name
    return TensorSpec(value.name, dtype, shape_of(value) if tensor.HasField("shape") else None)
