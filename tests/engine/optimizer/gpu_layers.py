"""Layers for each way in which the GPU's kernels read and share out their work."""

import re

import numpy as np

from tests.engine.optimizer.layers import activation, weights


def dynamic(g, *shape, axes=(0,), **how):
    x = g.x(*shape, **how)
    for axis in axes:
        g.name_axis(x, axis, f"{x}_{axis}")
    return x


def one_row(g):
    depth = g.pick(260, 259)
    y = g.MatMul(g.x(g.pick(1, 3), depth), weights(g, g.pick(36, 35), depth).T)
    return activation(g, y)


def normalized_row(g):
    """As in a step of decoding."""
    x = g.LayerNormalization(g.x(1, 264), g.array(264), g.array(264))
    return tuple(g.MatMul(x, weights(g, features, 264).T) for features in (24, 8, 7))


def deep(g):
    """Its result is too small to fill a GPU."""
    y = g.Conv(g.x(1, 260, 5, 5), weights(g, g.pick(24, 22), 260, 3, 3), pads=[1] * 4)
    return activation(g, y)


def few_rows(g):
    return g.Relu(g.MatMul(dynamic(g, 19, 200), weights(g, 384, 200).T))


def many_rows(g):
    """The same kernel as for few, which then takes its second tiling."""
    return g.Relu(g.MatMul(dynamic(g, 2100, 200), weights(g, 384, 200).T))


def dynamic_depth(g):
    x = g.x(2, 9, 70)
    y = g.x(2, 70, 12)
    g.name_axis(x, 2, "depth")
    g.name_axis(y, 1, "depth")
    return g.MatMul(x, y)


def turned_factors(g):
    x = g.Transpose(g.x(3, 20, 18), perm=[0, 2, 1])
    return g.MatMul(x, g.Transpose(g.x(3, 24, 20), perm=[0, 2, 1]))


def dynamic_features(g):
    """As the scores of an attention whose weights are an output."""
    keys = g.Transpose(dynamic(g, 2, 37, g.pick(16, 7), axes=(1,)), perm=[0, 2, 1])
    depth = g.inputs[list(g.inputs)[-1]].shape[2]
    scores = g.MatMul(dynamic(g, 2, 11, depth, axes=(1,)), keys)
    return g.Softmax(scores, axis=-1), g.Tanh(g.MatMul(g.x(2, 5, depth), keys))


def _heads(g, x):
    return g.Transpose(g.Reshape(x, [0, 0, 4, 16]), perm=[0, 2, 1, 3])


def _attended(g, q, k, v):
    scores = g.MatMul(_heads(g, q), g.Transpose(_heads(g, k), perm=[0, 1, 3, 2]))
    attended = g.MatMul(g.Softmax(g.Div(scores, 4.0), axis=-1), _heads(g, v))
    merged = g.Reshape(g.Transpose(attended, perm=[0, 2, 1, 3]), [0, 0, 64])
    return g.MatMul(merged, weights(g, 64, 64))


def siblings(g):
    x = dynamic(g, 2, 70, 64, axes=(0, 1))
    return _attended(g, *(g.Add(g.MatMul(x, weights(g, 64, 64)), g.array(64)) for _ in range(3)))


def split_heads(g):
    """As in GPT-2, one product gives the queries, the keys and the values."""
    whole = g.MatMul(g.x(2, 37, 64, dynamic=[1]), weights(g, 192, 64).T)
    return _attended(g, *g.Split(whole, [64] * 3, axis=2, outputs=3))


def long_rows(g):
    features = g.pick(1100, 515)
    return g.LayerNormalization(dynamic(g, 5, features), g.array(features), g.array(features))


def halves(g):
    def half(*shape):
        return weights(g, *shape).astype("f2")

    x = dynamic(g, 2, 8, 9, 9, dtype="f2")
    y = g.Relu(g.Conv(x, half(16, 8, 3, 3), g.array(16, dtype="f2"), pads=[1] * 4))
    y = g.Conv(y, half(16, 1, 3, 3), group=16, pads=[1] * 4)
    y = g.MaxPool(y, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    rows = g.Reshape(g.Transpose(y, perm=[0, 2, 3, 1]), [0, 25, 16])
    y = g.Tanh(g.MatMul(rows, half(24, 16).T))
    return g.LayerNormalization(y, np.ones(24, "f2"), g.array(24, dtype="f2"))


def attention_in_halves(g):
    q, k, v = (g.x(2, 3, 21, 16, dtype="f2") for _ in range(3))
    for each in (q, k, v):
        g.name_axis(each, 2, "length")
    scores = g.Mul(g.MatMul(q, g.Transpose(k, perm=[0, 1, 3, 2])), np.float16(0.25))
    return g.MatMul(g.Softmax(scores, axis=-1), v)


OF_GPUS = (
    one_row,
    normalized_row,
    deep,
    few_rows,
    many_rows,
    dynamic_depth,
    turned_factors,
    dynamic_features,
    siblings,
    split_heads,
    long_rows,
)
IN_HALVES = (halves, attention_in_halves)


def module_for(executable, body, updated):
    """One that calls a static kernel with that body, which writes the `updated` tensors too."""
    *operands, result = (
        f"tensor<{'x'.join(map(str, each.shape))}x{each.element}>" for each in executable.tensors
    )
    private = body.replace("func.func", "func.func private", 1)
    declared = re.sub(r"func\.func private .*", lambda _: private, executable.declaration("k", {}))
    names = [f"%x{number}" for number in range(len(operands))]
    arguments = ", ".join(f"{name}: {type}" for name, type in zip(names, operands, strict=True))
    results = ", ".join((result, *(names[number] for number in updated)))
    return f"""{declared}
        func.func @main({arguments}) -> {result} {{
          %y:{1 + len(updated)} = flow.dispatch @k::@k({", ".join(names)})
            : ({", ".join(operands)}) -> ({results})
          return %y#0 : {result}
        }}"""
