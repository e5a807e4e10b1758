"""Random layers of the kinds that microkernels take, with awkward sizes."""

import numpy as np


def weights(g, *shape):
    return g.array(*shape) / np.float32(np.sqrt(np.prod(shape[1:])))


def activation(g, y):
    return g.pick(
        lambda: y,
        lambda: g.Relu(y),
        lambda: g.Clip(y, g.pick(None, -0.5), 1.5),
        lambda: g.Mul(y, g.Sigmoid(y)),
        lambda: g.Mul(g.Mul(y, g.Add(g.Erf(g.Div(y, 1.4142135)), 1.0)), 0.5),
        lambda: g.HardSwish(y),
        lambda: g.HardSigmoid(y, alpha=0.3),
        lambda: g.LeakyRelu(y, alpha=0.2),
        lambda: g.Tanh(g.Sub(0.25, y)),
        lambda: g.Min(g.Max(y, -0.25), g.Mul(y, y)),
    )()


def image(g, channels):
    return g.x(g.pick(1, 2), channels, *g.sizes(2, 9, 15), dynamic=[0])


def window(g):
    return {
        "kernel_shape": g.sizes(2, 1, 3),
        "strides": g.sizes(2, 1, 2),
        "dilations": g.sizes(2, 1, 2),
        "pads": g.sizes(4, 0, 2),
    }


def conv(g):
    channels, features, sliding = g.pick(3, 8, 13), g.pick(17, 24, 40), window(g)
    kernel = weights(g, features, channels, *sliding["kernel_shape"])
    y = g.Conv(image(g, channels), kernel, g.pick(None, g.array(features)), **sliding)
    pooled = g.MaxPool(
        activation(g, y),
        kernel_shape=[3, 2],
        strides=[2, 2],
        pads=[1, 1, 1, 0],
        ceil_mode=g.pick(0, 1),
    )
    return activation(g, g.Conv(pooled, weights(g, 19, features, 1, 1)))


def depthwise(g):
    channels, sliding = g.pick(16, 21), window(g)
    kernel = weights(g, channels, 1, *sliding["kernel_shape"])
    y = g.Conv(image(g, channels), kernel, g.array(channels), group=channels, **sliding)
    return activation(g, y)


def residual_block(g):
    channels = g.pick(32, 35)
    x = g.x(g.pick(1, 2), channels, *g.pick((7, 9), (13, 18)), dynamic=[0])
    y = g.Relu(g.Conv(x, weights(g, channels, channels, 3, 3), g.array(channels), pads=[1] * 4))
    return activation(g, g.Add(g.Conv(y, weights(g, channels, channels, 3, 3), pads=[1] * 4), y))


def dense(g):
    depth, features = g.pick(1, 7, 32), g.pick(16, 25, 70)
    x = g.x(g.pick(1, 3), g.pick(1, 5, 40), depth, dynamic=[0, 1])
    y = activation(g, g.Add(g.array(features), g.MatMul(x, weights(g, features, depth).T)))
    return g.Add(g.MatMul(y, weights(g, features, features)), y)


def gemm(g):
    y = g.Gemm(g.x(g.pick(1, 9), 12, dynamic=[0]), weights(g, 33, 12), g.array(33), transB=1)
    return activation(g, y)


def quantized(g):
    indices = g.x(2, g.pick(3, 11), dtype="i8", low=-50, high=49, dynamic=[0, 1])
    x, features = g.Gather(g.array(50, 22, dtype="u1"), indices), g.pick(16, 27)
    # With larger weights, ONNX Runtime saturates.
    y = g.MatMulInteger(x, g.array(22, features, dtype="i1", low=-63, high=63), g.x(dtype="u1"))
    return g.Mul(g.Cast(y, to=1), g.array(features) / 9999)


def attention(g):
    batch, heads, depth, features = g.pick(1, 2), g.pick(1, 3), g.pick(5, 16), g.pick(7, 40)
    queries, keys = g.pick(1, 21), g.pick(3, 150)
    dynamic = g.pick(False, True)

    def given(array, **axes):
        x = g.given(array)
        for name, axis in axes.items() if dynamic else ():
            g.name_axis(x, axis, f"{name}{array.shape[axis]}")
        return x

    q = g.Transpose(given(g.array(batch, queries, heads, depth), queries=1), perm=[0, 2, 1, 3])
    k = g.Transpose(given(g.array(batch, heads, keys, depth), keys=2), perm=[0, 1, 3, 2])
    scores = g.Div(g.MatMul(g.Mul(q, 0.7), k), 2.0)
    if shape := g.pick((), (batch, 1, 1, keys), (queries, keys), (1, heads, queries, keys)):
        mask = g.array(*shape)
        # As left padding does, this hides a whole block of keys.
        mask[..., :-2] = g.pick(-np.inf, np.finfo("f4").min, 0)
        by_query = {"queries": -2} if shape[-2] > 1 else {}
        scores = g.Add(scores, given(mask, keys=-1, **by_query))
    values = given(g.array(batch, heads, keys, features), keys=2)
    return g.MatMul(g.Softmax(scores, axis=-1), values)


def grouped(g):
    groups, each, sliding = g.pick(2, 4), g.pick(3, 4, 20), window(g)
    kernel = weights(g, groups * g.pick(4, 17), each, *sliding["kernel_shape"])
    return activation(g, g.Conv(image(g, groups * each), kernel, group=groups, **sliding))


def transposed(g):
    size, stride = g.pick((2, 2), (3, 2), (4, 2), (5, 3))
    kernel, pads = weights(g, 16, 9, size, size), [g.pick(0, size // 3)] * 4
    y = g.ConvTranspose(g.x(1, 16, 5, 7), kernel, g.array(9), strides=[stride] * 2, pads=pads)
    return activation(g, y)


def one_dimensional(g):
    x = g.x(2, 18, 21, dynamic=[0, 2])
    y = g.Conv(x, weights(g, 20, 18, 3), g.array(20), pads=[2, 1], dilations=[g.pick(1, 2)])
    return g.Conv(activation(g, y), weights(g, 20, 1, 5), group=20, pads=[4, 0])


def any_size(g):
    y = g.Conv(g.x(1, 17, 9, 12, dynamic=[2, 3]), weights(g, 24, 17, 3, 3), pads=[1] * 4)
    return g.Conv(g.Relu(y), weights(g, 24, 1, 3, 3), group=24, pads=[1] * 4, strides=[2, 2])


def shuffled(g):
    x = g.x(1, 8, 14, 15)
    joined = g.Concat(*(g.Relu(g.Conv(x, weights(g, 32, 8, 1, 1))) for _ in range(2)), axis=1)
    split = g.Transpose(g.Reshape(joined, [1, 2, 32, 14, 15]), perm=[0, 2, 1, 3, 4])
    half = g.Slice(g.Reshape(split, [1, 64, 14, 15]), [32], [64], [1])
    pooled = g.AveragePool(g.Conv(half, weights(g, 16, 32, 1, 1)), kernel_shape=[2, 2])
    return g.Conv(pooled, weights(g, 3, 16, 1, 1)), g.Conv(joined, weights(g, 32, 64, 3, 3))


def excited(g):
    y = g.Relu(g.Conv(g.x(2, 8, 6, 5), weights(g, 24, 8, 1, 1)))
    gate = g.Sigmoid(g.Conv(g.GlobalAveragePool(y), weights(g, 24, 24, 1, 1)))
    return g.Conv(g.Mul(y, gate), weights(g, 16, 24, 1, 1))


def normalized(g):
    features = g.pick(16, 37)
    x = g.MatMul(g.x(2, 5, 12, dynamic=[0, 1]), g.array(12, features))
    y = g.LayerNormalization(x, g.array(features), g.array(features))
    mean_square = g.Div(g.ReduceSum(g.Mul(y, y), [-1]), float(features))
    return g.Softmax(g.Mul(g.Div(y, g.Sqrt(g.Add(mean_square, 1e-5))), g.array(features)), axis=-1)


def two_activations(g):
    return g.Relu(g.MatMul(g.x(3, 7, 11, dynamic=[0, 1]), g.x(3, 11, g.pick(5, 40))))


def dequantized(g):
    """As ONNX Runtime's quantizer writes a convolution and a product."""

    def rounded(x):
        zero = g.pick(np.uint8(120), np.int8(-7))
        return g.DequantizeLinear(g.QuantizeLinear(x, 0.05, zero), 0.05, zero)

    def bytes_of(*shape, axis):
        array = g.array(*shape, dtype="i1", low=-60, high=60)
        np.moveaxis(array, axis, 0)[(slice(None), *[0] * (len(shape) - 1))] = 127
        return g.DequantizeLinear(array, np.abs(g.array(shape[axis])) / 999, axis=axis)

    x = rounded(g.x(1, g.pick(3, 16), 8, 9))
    channels = g.inputs[list(g.inputs)[-1]].shape[1]
    y = g.Conv(x, bytes_of(20, channels, 3, 3, axis=0), g.array(20), pads=[1] * 4)
    return y, g.MatMul(rounded(g.x(5, 22)), bytes_of(22, 24, axis=1))


OF_IMAGES = (
    conv,
    depthwise,
    residual_block,
    grouped,
    transposed,
    one_dimensional,
    any_size,
    shuffled,
    excited,
)
OF_SEQUENCES = (dense, gemm, quantized, attention, normalized, two_activations, dequantized)
