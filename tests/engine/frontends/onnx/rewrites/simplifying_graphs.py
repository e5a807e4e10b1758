"""For each rewrite of canonicalize, conv-opt and constant propagation, graphs in which it fires."""

import numpy as np
from onnx import TensorProto, numpy_helper

from tests.engine.frontends.onnx.rewrites.standard_graphs import image, reduced, window


def conv(g, x=None, kernel=(3, 2), group=1):
    weights, bias = g.array(4, 4 // group, *kernel), g.pick(None, g.array(4))
    return g.Conv(x or image(g, 4), weights, bias, group=group, **window(g))


def layer(g):
    """A Conv or Gemm with four channels, and the shape of a constant that has one for each."""
    if g.pick(0, 1):
        return conv(g, group=g.pick(1, 2)), g.pick((4, 1, 1), (1, 4, 1, 1), ())
    how = {"transB": g.pick(0, 1), "alpha": g.pick(1.0, 0.5), "beta": g.pick(1.0, 2.0)}
    return g.Gemm(g.x(2, 4), g.array(4, 4), g.array(*g.pick((4,), (2, 1))), **how), (4,)


def normalized(g, x):
    statistics = g.array(4), g.array(4, low=0.5, high=2)
    return g.BatchNormalization(x, g.array(4), g.array(4), *statistics, epsilon=0.01)


def transposed(g, order=None):
    return g.Transpose(g.x(3, 3, 3, dynamic=[0]), perm=order or g.pick([1, 2, 0], [0, 2, 1]))


def drop_identity(g):
    return g.Identity(g.Relu(g.Identity(g.x(3))))


def drop_neutral(g):
    kind, neutral = g.pick(("Add", 0), ("Sub", 0), ("Mul", 1), ("Div", 1), ("Pow", 1))
    x = g.op(kind, g.Relu(g.x(2, 3)), np.full(g.pick((), (3,)), neutral, "f4"))
    # Neither of these is neutral: one is not quite 0, and the other adds an axis.
    return g.Reciprocal(g.Add(x, 1e-12)), g.Mul(x, np.ones((2, 1, 1), "f4"))


def drop_choice(g):
    return g.Where(np.full(3, g.pick(True, False)), g.x(2, 3), g.x(2, 3))


def drop_same_shape(g):
    x = g.x(2, 3)
    return g.pick(lambda: g.Reshape(x, [0, -1]), lambda: g.Expand(x, [1]), lambda: g.Sum(x))()


def drop_whole_slice(g):
    return g.Slice(g.x(2, 3), [0], [g.pick(3, 99)], [1])


def drop_empty_pad(g):
    return g.Pad(g.x(2, 3), [0] * 4)


def drop_empty_parts(g):
    return g.Concat(g.x(2, 3), g.x(2, 0), *[g.x(2, 1)] * g.pick(0, 1), axis=1)


def drop_unused_outputs(g):
    return g.LayerNormalization(g.x(2, 3), g.array(3), outputs=3)[: g.pick(1, 2)]


def fold_batch_norm(g):
    return normalized(g, layer(g)[0])


def fold_pad(g):
    padded = g.Pad(image(g, 4), [0, 0, *g.sizes(2, 1, 2)] * 2)
    return g.Conv(padded, g.array(2, 4, 3, 3), pads=g.sizes(4, 0, 1))


def cancel_transposes(g):
    return g.Transpose(transposed(g), perm=g.pick([2, 0, 1], [0, 2, 1]))


def merge_unsqueezes(g):
    return g.Unsqueeze(g.Unsqueeze(g.x(2, 3), [g.pick(0, 1, 2)]), [g.pick(0, 1, 3)])


def drop_cast(g):
    return g.Cast(g.x(3), to=TensorProto.FLOAT)


def drop_relu(g):
    return g.Relu(g.Relu(g.x(3)))


def fold_scale(g):
    y, shape = layer(g)
    return g.op(g.pick("Mul", "Div"), y, g.array(*shape, low=0.5, high=2))


def fold_shift(g):
    y, shape = layer(g)
    return g.Add(g.array(*shape), y) if g.pick(0, 1) else g.Sub(y, g.array(*shape))


def split_batch_norm(g):
    return normalized(g, g.Transpose(g.x(2, 3, 4), perm=[0, 2, 1]))


def assemble_pads(g):
    given = g.Concat(g.given(g.sizes(1)), [1], g.given(g.sizes(2)), [0, 0], axis=0)
    pairs = g.Gather(g.Reshape(given, [-1, 2]), [2, 1, 0])
    return g.Pad(g.x(2, 3, 4), g.Reshape(g.Transpose(pairs), [-1]))


def sink_past_unary(g):
    x = transposed(g) if g.pick(0, 1) else g.Reshape(g.x(2, 6, dynamic=[0]), [0, 2, 3])
    return g.pick(
        lambda: g.Elu(x, alpha=0.3), lambda: g.Clip(x, None, 0.5), lambda: g.Cast(x, to=7)
    )()


def sink_transpose(g):
    order = g.pick([1, 2, 0], [0, 2, 1])
    if g.pick(0, 1):
        return g.Concat(transposed(g, order), transposed(g, order), axis=g.pick(0, 1, -1))
    other = g.pick(transposed(g, order), g.array(3), g.array(3, 1), g.x(1))
    return g.Sub(other, transposed(g, order))


def sink_past_reduction(g):
    kind, x = g.pick("ReduceMean", "ReduceMax"), transposed(g)
    return reduced(g, kind, x)


def transpose_to_reshape(g):
    return g.Transpose(g.Reshape(g.x(6), [2, 1, 3]), perm=g.pick([1, 0, 2], [0, 2, 1]))


def merge_reshapes(g):
    return g.Reshape(
        g.Reshape(g.x(2, 6, dynamic=[0]), [0, 2, 3]), g.pick([0, 6], [-1, 4], [0, 3, 2])
    )


def merge_casts(g):
    dtype, wide, last = g.pick(("f2", 1, 10), ("f4", 11, 6), ("i1", 7, 2), ("u1", 1, 2))
    exact = g.Cast(g.Cast(g.x(5, dtype=dtype), to=wide), to=last)
    return exact, g.Cast(g.Cast(g.x(5, low=-9, high=9), to=TensorProto.INT64), to=TensorProto.FLOAT)


def pointwise_to_matmul(g):
    return conv(g, kernel=(1, 1))


def im2col(g):
    return conv(g)


def channels_last_conv(g):
    return conv(g, kernel=g.sizes(2, 1, 3), group=g.pick(1, 4))


def channels_last_pool(g):
    x = g.Transpose(g.x(2, 7, 6, 3), perm=[0, 3, 1, 2])
    how = {"strides": g.sizes(2, 1, 3), "pads": g.sizes(4, 0, 1), "ceil_mode": g.pick(0, 1)}
    return g.MaxPool(x, kernel_shape=[3, 2], **how)


def channels_last_mean(g):
    return g.GlobalAveragePool(g.Transpose(g.x(2, 4, 5, 3, dynamic=[1]), perm=[0, 3, 1, 2]))


def lift_constant(g):
    value = g.pick({"value_float": 2.0}, {"value": numpy_helper.from_array(g.array(300))})
    return g.Add(g.x(1), g.Constant(**value))


def fold_shape(g):
    x = g.x(2, 3, 4, dynamic=[0])
    return g.Tile(g.x(2), g.Gather(g.Shape(x), [g.pick(1, -1)]))


def fold_size(g):
    return g.Size(g.x(*g.sizes(2)))


def fold_reshape_operand(g):
    x = g.x(2, 3, 8, dynamic=[0, 1])
    return g.Reshape(x, g.Concat(g.Shape(x, end=2), [g.pick(2, 4), -1], axis=0))


def fold_branch(g):
    x = g.x(3)
    branches = {
        "then_branch": g.body([], lambda: [g.Add(x, 1.0)]),
        "else_branch": g.body([], lambda: [x]),
    }
    return g.If(np.array(g.pick(True, False)), **branches)


def fold_constant(g):
    weights = g.Transpose(g.array(4, g.pick(3, 300)))
    return g.MatMul(g.op(g.pick("Sigmoid", "Neg"), weights), g.x(4, 2))
