"""Constant propagation: computes what depends on no input, shape arithmetic included."""

import math

import numpy as np
import onnx_ir as ir

from passbench.engine.frontends.onnx.conventions import REFUSED, SMALL_BYTES
from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.elements import elements_of
from passbench.engine.frontends.onnx.rewrites.evaluation import evaluate
from passbench.engine.frontends.onnx.rewrites.rules import ANY, Results, Rule, rule
from passbench.engine.frontends.onnx.rewrites.terms import Declined, Term, require
from passbench.engine.frontends.onnx.rewrites.values import RANDOM, bodies_of, is_used, tensor_of

# ONNX's reference implementation of the other ops loops in Python, which is too slow for weights.
_QUICK = frozenset(
    "Abs Add And Cast Ceil Clip Concat DequantizeLinear Div Equal Exp Expand Flatten Floor Gather "
    "Greater GreaterOrEqual Identity Less LessOrEqual MatMul Max Min Mul Neg Not Or Pad Pow "
    "Reciprocal ReduceSum Reshape Round Slice Split Sqrt Squeeze Sub Tile Transpose Trilu "
    "Unsqueeze Where".split()
)
_SLOW_ELEMENTS = 4096


@rule("Constant")
def lift_constant(op: Builder, **attributes: object) -> Results:
    """A Constant node becomes an initializer, shared with its equals."""
    tensor = tensor_of(op.result().value)
    if tensor is None or tensor.dtype == ir.DataType.STRING or _is_result(op):
        raise Declined
    return Term(op, op.graph.constant(tensor, op.result().value.name or "const"))


@rule("Shape", "Gather", "Slice", "Concat", "Cast", "Squeeze", "Unsqueeze", "Equal", "Where")
def fold_shape(op: Builder, *operands: Term, **attributes: object) -> Results:
    """Sizes that are known are read from the types, even beside others that are not."""
    result = op.result()
    known = elements_of(result.value)
    require(known is not None and all(isinstance(size, int) for size in known))
    return op.constant(np.reshape(np.array(known), result.static_shape), result.dtype)


@rule("Size")
def fold_size(op: Builder, x: Term) -> Results:
    """The number of elements of a static shape is a constant."""
    return op.constant(math.prod(x.static_shape))


@rule("Reshape")
def fold_reshape_operand(op: Builder, x: Term, shape: Term, *, allowzero: int = 0) -> Results:
    """A computed shape becomes a constant, with 0 for a size that stays and -1 for one other."""
    require(not shape.is_constant and 0 not in op.result().shape)
    sizes = []
    for axis, size in enumerate(op.result().shape):
        if isinstance(size, int):
            sizes.append(size)
        elif size and x.shape[axis : axis + 1] == (size,):
            sizes.append(0)
        else:
            sizes.append(-1)
    require(sizes.count(-1) <= 1)
    return op.Reshape(x, sizes)


@rule("If")
def fold_branch(
    op: Builder, condition: Term, *, then_branch: ir.Graph, else_branch: ir.Graph
) -> Results:
    """An If with a constant condition becomes the branch that it takes."""
    require(condition.array.item() or else_branch.name != REFUSED)
    return op.inline(then_branch if condition.array.item() else else_branch, [])


def folding(most_growth: int) -> Rule:
    """The rule that evaluates a node, unless that adds more than `most_growth` bytes."""

    def fold_constant(op: Builder, *operands: Term | None, **attributes: object) -> Results:
        """An op on constants becomes its result."""
        node, given = op.node, [x for x in operands if x]
        require(given and all(x.is_constant for x in given) and not node.domain)
        require(node.op_type not in RANDOM and not bodies_of(node))
        require(node.op_type != "Identity" or not _is_result(op))
        sizes = {x.value: _bytes(x) for x in given}
        results = [op.result(index) for index, value in enumerate(node.outputs) if value.name]
        freed = sum(size for value, size in sizes.items() if len(value.consumers()) == 1)
        if all(result.is_static for result in results):
            require(sum(_bytes(result) for result in results) - freed <= most_growth)
        else:
            # Their size shows only in the result, and is at most a few times the operand's.
            require(node.op_type in ("NonZero", "Compress", "Unique"))
        largest = max(math.prod(x.static_shape) for x in given)
        require(node.op_type in _QUICK or largest <= _SLOW_ELEMENTS)
        computed = evaluate(node, {x.value.name: x.array for x in given}, op.graph.opset)
        if computed is None:
            raise Declined
        arrays = dict(zip((result.value for result in results), computed, strict=True))
        return [
            op.constant(arrays[value], op.result(index).dtype, _name_for(op, given, index))
            if is_used(value)
            else None
            for index, value in enumerate(node.outputs)
        ]

    return rule(ANY)(fold_constant)


def _is_result(op: Builder) -> bool:
    return op.result().value.is_graph_output()


def _bytes(x: Term) -> int:
    require(x.type != ir.DataType.STRING)
    return math.prod(x.static_shape) * x.dtype.itemsize


def _name_for(op: Builder, operands: list[Term], index: int) -> str:
    largest = max(operands, key=_bytes)
    return (largest if _bytes(largest) > SMALL_BYTES else op.result(index)).value.name or "const"
