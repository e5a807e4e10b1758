"""Rewrites the `tfl` ops that the converter to TOSA leaves. For workers."""

import math
import re
from typing import Any

import numpy as np
from iree.compiler import ir
from iree.compiler.dialects import arith, scf, tensor

from passbench.engine.compiler.mlir.building import as_type, module_of
from passbench.engine.compiler.mlir.program import as_mlir
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.frontends.tflite.resizing import resized
from passbench.engine.passes.rewriting import Rules, require
from passbench.engine.passes.tosa_ops import (
    constant,
    element_of,
    elementwise,
    like,
    number_like,
    reduce_last_axis,
    reshape,
    static_shape,
)
from passbench.engine.pipeline.steps import Step

# The converter drops the scales of the ops that it leaves, so no rule computes on quantized values.
RULES = Rules("")

_LEVEL = re.compile(
    r"format = +(\w+), dense_size = (\d+), segments = \[(.*?)\], indices = \[(.*?)\]"
)


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    return RULES.apply(as_mlir(program), compiler)


@RULES("tfl.pseudo_sparse_const")
def dense_weight(op: Any) -> list[Any]:
    """A sparse weight becomes a dense constant."""
    shape, layout = static_shape(op.result), str(op.attributes["s_param"])
    require(f"traversal_order = {list(range(len(shape)))}, block_map = []" in layout)
    # Level by level, the flat position in the dense tensor of each stored entry.
    positions = np.zeros(1, np.int64)
    for size, (format, _, segments, indices) in zip(shape, _LEVEL.findall(layout), strict=True):
        if format == "DENSE":
            positions = (positions[:, None] * size + np.arange(size)).ravel()
        else:
            positions = np.repeat(positions, np.diff(_numbers(segments))) * size + _numbers(indices)
    stored = np.array(op.attributes["compressed_data"])
    require(stored.dtype.kind == "f")
    dense = np.zeros(math.prod(shape), stored.dtype)
    dense[positions] = stored
    return [constant(dense.reshape(shape))]


@RULES("tfl.densify")
def drop_densify(op: Any) -> list[Any]:
    """A weight that is dense already needs no DENSIFY."""
    (weight,) = op.operands
    require(isinstance(weight, ir.OpResult) and weight.owner.name == "tosa.const")
    return [weight]


@RULES("tfl.softmax")
def scaled_softmax(op: Any) -> list[Any]:
    """A SOFTMAX whose beta is not 1 becomes its formula."""
    (x,) = op.operands
    require(element_of(x) == "f32")
    x = elementwise("mul", x, number_like(x, op.attributes["beta"].value))
    powers = elementwise("exp", elementwise("sub", x, reduce_last_axis("max", x)))
    return [elementwise("mul", powers, elementwise("reciprocal", reduce_last_axis("sum", powers)))]


@RULES("tfl.resize_nearest_neighbor")
def resize_to_nearest(op: Any) -> list[Any]:
    """A RESIZE_NEAREST_NEIGHBOR at dynamic sizes becomes a loop that looks up each pixel."""
    return resized(op, is_bilinear=False)


@RULES("tfl.resize_bilinear")
def resize_bilinearly(op: Any) -> list[Any]:
    """A RESIZE_BILINEAR at dynamic sizes becomes a loop that blends four pixels for each."""
    require(element_of(op.result) == "f32")
    return resized(op, is_bilinear=True)


@RULES("tfl.shape")
def read_sizes(op: Any) -> list[Any]:
    """A SHAPE of a dynamic tensor reads each of its sizes."""
    (x,), index = op.operands, ir.IndexType.get()
    require(isinstance(x.type, ir.RankedTensorType))
    sizes = (tensor.dim(x, arith.constant(index, axis)) for axis in range(x.type.rank))
    elements = [arith.index_cast(op.result.type.element_type, size) for size in sizes]
    return [tensor.from_elements(like(op.result, [x.type.rank]), elements)]


@RULES("tf.If")
def branch_on_condition(op: Any) -> list[Any]:
    """An IF becomes a branch that calls one of its two subgraphs."""
    condition, *operands = op.operands
    truth = tensor.extract(reshape(condition, []), [])
    branch = scf.IfOp(truth, [result.type for result in op.results], has_else=True)
    for block, name in ((branch.then_block, "then_branch"), (branch.else_block, "else_branch")):
        with ir.InsertionPoint(block):
            results = _called(op, op.attributes[name].value, operands)
            scf.YieldOp([as_type(x, y.type) for x, y in zip(results, op.results, strict=True)])
    return list(branch.results)


def _called(user: Any, name: str, operands: list[Any]) -> list[Any]:
    """A subgraph may know more or fewer of its sizes than its caller does."""
    signature = ir.SymbolTable(module_of(user))[name].attributes["function_type"].value
    arguments = [as_type(x, type) for x, type in zip(operands, signature.inputs, strict=True)]
    callee = {"callee": ir.FlatSymbolRefAttr.get(name)}
    return list(ir.Operation.create("func.call", signature.results, arguments, callee).results)


def _numbers(text: str) -> Any:
    return np.array(re.findall(r"\d+", text), np.int64)
