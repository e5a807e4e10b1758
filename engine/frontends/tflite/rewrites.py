"""Rewrites the `tfl` ops that the converter to TOSA leaves. For workers."""

import math
import re
from typing import Any

import numpy as np
from iree.compiler import ir
from iree.compiler.dialects import arith, scf, tensor

from passbench.engine.compiler.mlir.building import as_type, made, module_of
from passbench.engine.compiler.mlir.by_index import element_at, with_slice
from passbench.engine.compiler.mlir.program import as_mlir
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.frontends.tflite.resizing import resized
from passbench.engine.passes.rewriting import Rules, require
from passbench.engine.passes.tosa_ops import (
    array_of,
    constant,
    element_of,
    elementwise,
    gather_rows,
    like,
    number_like,
    reduce_last_axis,
    reshape,
    shifted,
    static_shape,
    tile,
    with_rank,
)
from passbench.engine.pipeline.steps import Step

# The converter drops the scales of the ops that it leaves, so no rule computes on quantized values.
RULES = Rules("")

_LAST_INDEX = np.int32(2**31 - 1)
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


@RULES("tfl.embedding_lookup")
def lookup_as_gather(op: Any) -> list[Any]:
    """An EMBEDDING_LOOKUP becomes a gather of rows."""
    ids, table = op.operands
    require(element_of(table) == element_of(op.result))
    return [gather_rows(table, ids)]


@RULES("tfl.softmax")
def scaled_softmax(op: Any) -> list[Any]:
    """A SOFTMAX whose beta is not 1 becomes its formula."""
    (x,) = op.operands
    require(element_of(x) == "f32")
    x = elementwise("mul", x, number_like(x, op.attributes["beta"].value))
    powers = elementwise("exp", elementwise("sub", x, reduce_last_axis("max", x)))
    return [elementwise("mul", powers, elementwise("reciprocal", reduce_last_axis("sum", powers)))]


@RULES("tfl.cumsum")
def cumsum_by_doubling(op: Any) -> list[Any]:
    """A CUMSUM becomes sums of shifted copies, each shifted twice as far as the last."""
    x, axis = op.operands[0], int(array_of(op.operands[1]).item()) % op.result.type.rank
    require(element_of(x) in ("f32", "i32"))
    direction = -1 if op.attributes["reverse"].value else 1
    if op.attributes["exclusive"].value:
        x = shifted(x, axis, direction)
    for power in range((static_shape(x)[axis] - 1).bit_length()):
        x = elementwise("add", x, shifted(x, axis, direction * 2**power))
    return [x]


@RULES("tfl.local_response_normalization")
def response_normalization(op: Any) -> list[Any]:
    """A LOCAL_RESPONSE_NORMALIZATION becomes its formula."""
    (x,) = op.operands
    require(element_of(x) == "f32")
    radius, bias, alpha, beta = (
        op.attributes[n].value for n in ("radius", "bias", "alpha", "beta")
    )
    total = squares = elementwise("mul", x, x)
    for distance in range(1, min(radius + 1, static_shape(x)[-1])):
        for signed in (distance, -distance):
            total = elementwise("add", total, shifted(squares, x.type.rank - 1, signed))
    base = elementwise(
        "add", elementwise("mul", total, number_like(x, alpha)), number_like(x, bias)
    )
    return [elementwise("mul", x, elementwise("pow", base, number_like(x, -beta)))]


@RULES("tfl.fake_quant")
def round_to_steps(op: Any) -> list[Any]:
    """A FAKE_QUANT rounds to the steps of a range, which is moved so that 0 is one of them."""
    (x,) = op.operands
    require(element_of(x) == "f32" and not op.attributes["narrow_range"].value)
    low, high = (np.float32(op.attributes[name].value) for name in ("min", "max"))
    last = 2 ** op.attributes["num_bits"].value - 1
    scale = (high - low) / last
    zero = np.clip(np.floor(0.5 - low / scale), 0, last)
    least = -zero * scale
    above = elementwise("maximum", elementwise("sub", x, number_like(x, least)), number_like(x, 0))
    steps = elementwise("mul", above, number_like(x, 1 / scale))
    steps = elementwise("minimum", made("math.round", x.type, steps), number_like(x, last))
    # Adding `least` after the product would be fused with it, and miss 0 by a rounding error.
    from_zero = elementwise("sub", steps, number_like(x, zero))
    return [elementwise("mul", from_zero, number_like(x, scale))]


@RULES("tfl.right_shift")
def arithmetic_shift(op: Any) -> list[Any]:
    """A RIGHT_SHIFT of signed integers becomes TOSA's."""
    require(element_of(op.result) in ("i8", "i16", "i32"))
    operands = [with_rank(x, op.result.type.rank) for x in op.operands]
    return [
        made("tosa.arithmetic_right_shift", op.result.type, *operands, round=ir.BoolAttr.get(False))
    ]


@RULES("tfl.bitcast")
def same_width_bitcast(op: Any) -> list[Any]:
    """A BITCAST between f32 and i32 becomes an elementwise one."""
    require({element_of(op.operands[0]), element_of(op.result)} == {"f32", "i32"})
    return [made("arith.bitcast", op.result.type, op.operands[0])]


@RULES("tfl.fill")
def fill_as_tile(op: Any) -> list[Any]:
    """A FILL of a static shape repeats its value."""
    shape, value = static_shape(op.result), op.operands[1]
    return [tile(reshape(value, [1] * len(shape)), shape)]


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


@RULES("tfl.topk_v2")
def top_k(op: Any) -> list[Any]:
    """A TOPK_V2 becomes IREE's own op. Of equal values, the first wins."""
    x, (values, indices) = op.operands[0], op.results
    require((element_of(x), element_of(indices)) == ("f32", "i32"))
    shape = static_shape(values)
    losers = constant(np.full(shape, -np.inf, np.float32)), constant(np.full(shape, _LAST_INDEX))
    axis = ir.IntegerAttr.get(ir.IntegerType.get_signless(64), len(shape) - 1)
    sizes = ir.DenseI32ArrayAttr.get([1, 0, 1, 1])
    new = ir.Operation.create(
        "iree_linalg_ext.topk",
        [values.type, indices.type],
        [x, *losers],
        {"dimension": axis, "operandSegmentSizes": sizes},
        regions=1,
    )
    block = new.regions[0].blocks.append(*[x.type.element_type] * 2, arg_locs=[op.location] * 2)
    with ir.InsertionPoint(block):
        is_greater = arith.cmpf(arith.CmpFPredicate.OGT, *block.arguments)
        ir.Operation.create("iree_linalg_ext.yield", operands=[is_greater])
    return list(new.results)


@RULES("tfl.dynamic_update_slice")
def insert_slice(op: Any) -> list[Any]:
    """A DYNAMIC_UPDATE_SLICE becomes an insertion whose start is clamped."""
    x, update, starts = op.operands
    require(isinstance(x.type, ir.RankedTensorType))
    return [with_slice(x, update, [element_at(starts, [axis]) for axis in range(x.type.rank)])]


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
