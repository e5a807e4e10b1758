"""The steps on an ONNX graph that need only the onnx package."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import onnx
from onnx.numpy_helper import from_array, to_array

from passbench.engine.compiler.diagnostics import StepFailed
from passbench.engine.compiler.program import Program
from passbench.engine.frontends.onnx.program import (
    as_onnx,
    graphs_in,
    hold,
    nodes_in,
    tensors_in,
    type_attributes_in,
)
from passbench.engine.frontends.onnx.reader import inputs_of, shape_of
from passbench.engine.pipeline.options import OFF
from passbench.engine.pipeline.pins import parse_numbers
from passbench.engine.pipeline.steps import Step

if TYPE_CHECKING:
    from passbench.engine.compiler.session import Compiler

_FLOAT, _DOUBLE = onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE


def pin_dimensions(step: Step, program: Program, compiler: "Compiler") -> Program:
    program = as_onnx(program)
    pin_sizes(program.model, {name: int(size) for name, size in step.options})
    return program


def pin_sizes(model: onnx.ModelProto, sizes: Mapping[str, int]) -> None:
    for value in _typed_values(model):
        for size, name in zip(value.type.tensor_type.shape.dim, shape_of(value), strict=True):
            if isinstance(name, str) and name in sizes:
                size.dim_value = sizes[name]


def pin_values(step: Step, program: Program, compiler: "Compiler") -> Program:
    """The inputs stay in the signature, so that the compiled model is called like its source."""
    program, values = as_onnx(program), dict(step.options)
    inputs = [tensor for tensor in inputs_of(program.model) if tensor.decides]
    if missing := [tensor for tensor in inputs if tensor.name not in values]:
        needs = " ".join(f"The input {t.name} decides {t.decides}." for t in missing)
        remedy = "Pin it with --value NAME=NUMBERS or in the Dimensions dialog, or give the inputs."
        raise StepFailed(f"{needs} IREE needs that as a constant. {remedy}")
    for tensor in inputs:
        array = np.array(parse_numbers(values[tensor.name]), tensor.dtype)
        program.pinned[tensor.name] = array = array.reshape(-1 if tensor.shape else ())
        name = f"{tensor.name} (pinned)"
        program.model.graph.initializer.append(from_array(array, name))
        for node in nodes_in(program.model):
            node.input[:] = [name if each == tensor.name else each for each in node.input]
    return program


def demote_f64(step: Step, program: Program, compiler: "Compiler") -> Program:
    """IREE's own demotion leaves f64 in a Torch function's signature, which then cannot run."""
    program = as_onnx(program)
    for value in _typed_values(program.model):
        if value.type.tensor_type.elem_type == _DOUBLE:
            value.type.tensor_type.elem_type = _FLOAT
    for attribute in type_attributes_in(program.model):
        attribute.i = _FLOAT if attribute.i == _DOUBLE else attribute.i
    for tensor in tensors_in(program.model):
        if tensor.data_type == _DOUBLE:
            held = program.held(tensor)
            wide = held.view("f8") if isinstance(held, np.ndarray) else to_array(held or tensor)
            with np.errstate(over="ignore"):
                narrow = wide.astype(np.float32).reshape(tensor.dims)
            tensor.CopyFrom(from_array(narrow, tensor.name))
            if held is not None:
                hold(tensor, program.weights)
    return program


def infer_shapes(step: Step, program: Program, compiler: "Compiler") -> Program:
    program, data_prop = as_onnx(program), dict(step.options)["data-prop"] not in OFF
    return replace(
        program, model=onnx.shape_inference.infer_shapes(program.model, data_prop=data_prop)
    )


def _typed_values(model: onnx.ModelProto) -> Iterator[onnx.ValueInfoProto]:
    for graph in graphs_in(model):
        yield from (*graph.input, *graph.output, *graph.value_info)
