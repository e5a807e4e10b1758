"""Graphs for the rewrites of ops that IREE has, but not at every rank, type or size."""

import numpy as np
from onnx import TensorProto


def pairwise(g):
    parts = g.x(3, 1, 4, dynamic=[0]), g.x(1, 4), g.x(5, 1)
    return [g.op(kind, *parts) for kind in ("Sum", "Mean", "Max", "Min")]


def same_either_way(g):
    condition, x = g.x(2, 3, dtype=bool), g.x(3)
    return [g.Where(condition, x, x), g.Where(condition, 2.0, 2.0)]


def softplus(g):
    return g.Softplus(g.given(np.float32([-200, -20, -1, 0, 1, 20, 200])))


def celu(g):
    return [g.Celu(g.x()), g.Celu(g.x(9), alpha=g.pick(2.0, -1.25))]


def one_hot(g):
    indices = g.x(2, 5, dtype=g.pick("f4", "i8"), low=0, high=5, dynamic=[0])
    depth = g.pick(np.array(4), g.given([4]))
    return [
        g.OneHot(g.Cast(indices, to=TensorProto.INT64), depth, g.x(2), axis=g.pick(-1, 0, 1)),
        g.OneHot(g.given([-5, -4, -1, 3, 4]), np.array(4), [7, -2]),
    ]


def find_non_zeros(g):
    x = g.x(*g.sizes(g.pick(1, 3), 2, 5), dtype=g.pick(bool, "i4"), low=0, high=1, dynamic=[0, 2])
    return [g.NonZero(x), g.NonZero(g.x(2, 0))]


def hardmax(g):
    return g.Hardmax(g.Round(g.x(4, 5, 3, dynamic=[0, 1])), axis=g.pick(0, -1, 1))


def diagonal_of_ones(g):
    x = g.x(3, 5, dtype="i4", dynamic=[0, 1])
    return [g.EyeLike(x, k=g.pick(0, -1, 7)), g.EyeLike(x, k=1, dtype=TensorProto.FLOAT)]


def counted_range(g):
    bounds = [(2, 9, 3), (5, -4, -2), (5, 2, 1), (2, 5, -1), (2, 2, 2)]
    return [
        g.Range(g.given(np.array(start, dtype)), g.given(np.array(end, dtype)), np.array(by, dtype))
        for (start, end, by), dtype in zip(bounds, ("f4", "i2", "i8", "f4", "i4"), strict=True)
    ]


def cosine_window(g):
    size = g.given(np.array(g.pick(8, 13)))
    kinds = ("Hann", "Hamming", "Blackman")
    return [g.op(f"{kind}Window", size, periodic=g.pick(0, 1)) for kind in kinds]


def place_of_extreme(g):
    x = g.given(np.round(g.array(3, 6, 2)), dynamic=[0, 1])
    return [
        g.op(kind, x, axis=g.pick(0, -1, 1), keepdims=g.pick(0, 1), select_last_index=last)
        for kind in ("ArgMax", "ArgMin")
        for last in (0, 1)
    ]


def sorted_top(g):
    return g.ReduceSum(g.TopK(g.x(2, 9), [4], sorted=0, outputs=2)[0], [1])


def exclusive_total(g):
    x = g.given(np.float32([[1, 1e9, 2, 3], [4, 5, 1e9, 6]]), dynamic=[0, 1])
    return [g.CumSum(x, np.array(1), exclusive=1, reverse=reverse) for reverse in (0, 1)]


def batch_norm_in_one_type(g):
    statistics = g.array(3, dtype="f2"), g.array(3, dtype="f2", low=0.5, high=2)
    return g.BatchNormalization(g.x(2, 3, 4), g.array(3), g.array(3), *statistics)


def plain_maximum(g):
    how = {"kernel_shape": [2, 3], "pads": [1, 0, 0, 1]}
    return [
        g.MaxPool(g.x(1, 2, 5, 6, dtype="i1"), **how),
        g.MaxPool(g.x(1, 2, 5, 6), storage_order=1, **how),
    ]


def global_pool(g):
    x = g.x(2, 3, *g.pick((5,), (2, 3, 4), (4, 5)), dynamic=[0, 2])
    return [g.GlobalMaxPool(x), g.GlobalAveragePool(x), g.GlobalLpPool(x, p=g.pick(2, 3))]


def single_window(g):
    return [
        g.AveragePool(g.x(2, 3, 3, 4, 4), kernel_shape=[2] * 3, strides=[2] * 3),
        g.MaxPool(g.x(1, 2, 3, 6, 5), kernel_shape=[3] * 3, strides=[3] * 3, pads=[1] * 6),
        g.AveragePool(g.x(1, 2, 3), kernel_shape=[3], strides=[3], pads=[1, 1]),
    ]


def pool_regions(g):
    rois = g.given(np.float32([[0, 1, 2, 9, 6], [1, 0.6, 0, 3, 13], [1, 30, 30, 40, 40]]), [0])
    x = g.x(2, 3, 7, 8, dynamic=[2])
    return g.MaxRoiPool(x, rois, pooled_shape=[3, 2], spatial_scale=g.pick(1.0, 0.5))


def expand_every_axis(g):
    return g.Expand(g.x(2, 3, 1, dynamic=[0]), g.pick([4], [1, 4]))


def grouped_volume_conv(g):
    how = {"strides": [g.pick(1, 2), 1, 2], "dilations": [g.pick(1, 2), 1, 1], "pads": [1] * 6}
    x = g.x(2, 4, 6, 4, 5, dynamic=[0, 2])
    return g.Conv(x, g.array(6, 2, 3, 2, 2), g.array(6), group=2, **how)


def _sequence(g):
    built = g.SequenceConstruct(g.x(2, 3, dynamic=[0]), g.x(1, 3), g.x(4, 3))
    return g.SequenceErase(g.SequenceInsert(built, g.x(5, 3), np.array(g.pick(0, -1))), np.array(1))


def unroll_map(g):
    body = g.body([("f4", None), ("f4", [3])], lambda x, bias: [g.Add(x, bias)])
    body.output[0].type.tensor_type.elem_type = TensorProto.FLOAT
    return g.ConcatFromSequence(g.SequenceMap(_sequence(g), g.x(3), body=body), axis=0)


def pick_element(g):
    return g.SequenceAt(_sequence(g), np.array(g.pick(0, -1)))


def count_elements(g):
    return g.Add(g.SequenceLength(_sequence(g)), g.given(1))


def join_elements(g):
    pair = g.SequenceConstruct(g.x(2, 3), g.x(2, 3))
    return g.ConcatFromSequence(pair, axis=g.pick(0, -1), new_axis=g.pick(0, 1))
