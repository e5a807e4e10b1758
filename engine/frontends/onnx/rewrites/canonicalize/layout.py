"""Moves transposes and reshapes towards the outputs, where they cancel. Merges casts too."""

import numpy as np

from passbench.engine.frontends.onnx.conventions import REDUCTIONS
from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.rules import Results, rule
from passbench.engine.frontends.onnx.rewrites.terms import Term, require

_UNARY = (
    "Abs Cast Ceil Cos Elu Erf Exp Floor Gelu HardSigmoid HardSwish LeakyRelu Log Mish Neg Not "
    "Reciprocal Relu Round Selu Sigmoid Sign Sin Softplus Sqrt Tanh"
).split()
BROADCASTING = (
    "Add And Div Equal Greater GreaterOrEqual Less LessOrEqual Max Min Mul Or Pow PRelu Sub Sum "
    "Where Xor"
).split()
_RESHAPES = ("Reshape", "Flatten", "Squeeze", "Unsqueeze")


@rule(*_UNARY, "Clip")
def sink_past_unary(op: Builder, x: Term, *bounds: Term | None, **attributes: object) -> Results:
    """A transpose or a reshape moves behind an op that treats each element alone."""
    (source, *others), layout = x.producer("Transpose", *_RESHAPES)
    require(x.used_once and not source.is_constant)
    return op.make(x.kind, op.same(source, *bounds)[0], *others, **layout)


@rule(*BROADCASTING, "Concat")
def sink_transpose(op: Builder, *operands: Term, axis: int | None = None) -> Results:
    """Operands that are all transposed alike, or constant, are combined before the transpose."""
    moved = [x for x in operands if x.kind == "Transpose" and not _source(x).is_constant]
    require(any(each.used_once for each in moved))
    order = _order(moved[0])
    require(all(_order(x) == order for x in moved) and op.result().rank == len(order))
    back = np.argsort(order).tolist()

    def before(x: Term) -> Term:
        if x in moved:
            return _source(x)
        if x.rank <= len(order) and all(size == 1 for size in x.shape) and axis is None:
            return x
        array = x.array.reshape([1] * (len(order) - x.rank) + x.static_shape)
        return op.constant(array.transpose(back), x.dtype, x.value.name or "const")

    inner = op.same(*map(before, operands), axis=None if axis is None else order[axis])[0]
    return inner.transpose(order)


@rule(*REDUCTIONS)
def sink_past_reduction(
    op: Builder, x: Term, chosen: Term | None = None, *, keepdims: int = 1, **others: list[int]
) -> Results:
    """A transpose moves behind a reduction, where there is less to transpose."""
    order = _order(x)
    axes = [order[axis] for axis in (chosen.ints if chosen else others.get("axes", []))]
    require(x.used_once and axes)
    reduced = _source(x).reduce(op.node.op_type.removeprefix("Reduce"), axes, bool(keepdims))
    left = [axis for axis in order if keepdims or axis not in axes]
    return reduced.transpose([sorted(left).index(axis) for axis in left])


@rule("Transpose")
def transpose_to_reshape(op: Builder, x: Term, *, perm: list[int] | None = None) -> Results:
    """A transpose that only moves axes of length 1 is a reshape, which copies nothing."""
    if _order(op.result()) == list(range(x.rank)):
        return x
    order = [axis for axis in _order(op.result()) if x.length(axis) != 1]
    # Until it meets a reshape, it may still meet the transpose that undoes it.
    require(order == sorted(order) and x.kind in _RESHAPES)
    return x.reshape(op.result().static_shape)


@rule(*_RESHAPES)
def merge_reshapes(op: Builder, x: Term, *others: Term, **attributes: object) -> Results:
    """Two reshapes become one, or none."""
    source, shape = x.producer(*_RESHAPES)[0][0], op.result().shape
    if None not in shape and source.shape == shape:
        return source
    sizes = [size if isinstance(size, int) else -1 for size in shape]
    require(sizes.count(-1) <= 1 and 0 not in sizes and (-1 not in sizes or x.kind == "Reshape"))
    require(op.node.op_type == "Reshape" or -1 not in sizes)
    return source.reshape(sizes)


@rule("Cast")
def merge_casts(op: Builder, x: Term, *, to: int, **others: object) -> Results:
    """A cast that loses nothing goes if another cast follows it."""
    source = x.producer("Cast")[0][0]
    plain = all(dtype.kind in "biuf" for dtype in (source.dtype, x.dtype))
    # NumPy calls int64 to float64 safe, and integers wrap where floats do not.
    exact = x.is_float == source.is_float or source.dtype == op.result().dtype
    wider = x.dtype.itemsize > source.dtype.itemsize or source.dtype == bool
    require(plain and exact and wider and np.can_cast(source.dtype, x.dtype))
    return source if source.type == to else op.Cast(source, to=to, **others)


def _source(x: Term) -> Term:
    return x.producer("Transpose")[0][0]


def _order(x: Term) -> list[int]:
    return list(x.producer("Transpose")[1].get("perm", range(x.rank)[::-1]))
