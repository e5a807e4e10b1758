"""For each decomposition of an op of ONNX Runtime's, graphs in which it fires."""

import numpy as np

from tests.engine.frontends.onnx.rewrites.standard_graphs import image, scale_and_zero, window


def tokens(g, dtype="f4"):
    return g.x(2, 3, 8, dtype=dtype, dynamic=[1])


def contrib_gelu(g):
    return g.ms("Gelu", tokens(g)) if g.pick(0, 1) else g.ms("BiasGelu", tokens(g), g.array(8))


def fast_gelu(g):
    return g.ms("FastGelu", tokens(g), g.pick(None, g.array(8)))


def quick_gelu(g):
    return g.ms("QuickGelu", tokens(g), alpha=g.pick(None, 1.0))


def fused_conv(g):
    name, parameters = g.pick(("Relu", None), ("LeakyRelu", [0.2]), ("Clip", [0.0, 2.0]))
    how = {"activation": name, "activation_params": parameters, **window(g)}
    return g.ms("FusedConv", image(g, 2), g.array(3, 2, 3, 3), g.array(3), **how)


def fused_gemm(g):
    how = g.pick({"activation": "Tanh"}, {"activation": "LeakyRelu", "activation_alpha": 0.3})
    return g.ms("FusedGemm", g.x(2, 3), g.array(4, 3), g.array(4), transB=1, **how)


def fused_matmul(g):
    flips = {name: g.pick(0, 1) for name in ("transA", "transB", "transBatchA", "transBatchB")}
    return g.ms("FusedMatMul", g.x(3, 3, 3, 3), g.x(3, 3, 3, 3), alpha=0.5, **flips)


def simplified_layer_norm(g):
    g.opset = g.pick(11, 17)
    return g.SimplifiedLayerNormalization(tokens(g), g.array(8), axis=-1, epsilon=1e-3)


def skip_layer_norm(g):
    g.opset, optional = g.pick(11, 17), [g.pick(None, g.array(8)) for _ in "ab"]
    operands = g.x(2, 3, 8), g.x(2, 3, 8), g.array(8), *optional
    return g.ms("SkipLayerNormalization", *operands, epsilon=1e-3, outputs=4)[::3]


def skip_simplified_layer_norm(g):
    operands = g.x(2, 3, 8), g.x(2, 3, 8), g.array(8), g.pick(None, g.array(8))
    return g.ms("SkipSimplifiedLayerNormalization", *operands, epsilon=1e-3, outputs=4)[::3]


def _mask(g):
    return g.given(np.int32([[1, 1, 1], [1, 1, 0]]))


def _ids(g):
    return [g.x(2, 3, dtype="i4", low=0, high=1) for _ in "ab"]


def embed_layer_norm(g):
    tables = g.array(5, 8), g.array(4, 8), g.array(2, 8), g.array(8), g.array(8)
    return g.ms("EmbedLayerNormalization", *_ids(g), *tables, _mask(g), epsilon=1e-3, outputs=2)


def quantized_embed_layer_norm(g):
    tables = [g.array(*shape, dtype="u1") for shape in ((5, 8), (4, 8), (2, 8), (8,), (8,))]
    scales, zeros = zip(*(scale_and_zero(g) for _ in tables), strict=True)
    operands = *_ids(g), *tables, _mask(g), *scales, *zeros
    return g.ms("QEmbedLayerNormalization", *operands, epsilon=1e-3, outputs=2)


def contrib_attention(g):
    mask = g.pick(lambda: None, lambda: _mask(g), lambda: g.given(np.int32([3, 2])))()
    how = {"num_heads": 2, "unidirectional": g.pick(0, 1), "scale": g.pick(None, 0.3)}
    return g.ms("Attention", tokens(g), g.array(8, 24), g.array(24), mask, **how)


def quantized_attention(g):
    operands = tokens(g, "u1"), g.array(8, 24, dtype="u1"), g.array(24), 0.01, 0.01, _mask(g)
    return g.ms("QAttention", *operands, np.uint8(120), np.uint8(130), num_heads=2)


def multi_head_attention(g):
    operands = g.x(2, 4, 8), g.x(2, 3, 8), g.x(2, 3, 8), g.pick(None, g.array(24)), _mask(g)
    how = {"num_heads": 2, "unidirectional": g.pick(0, 1)}
    return g.ms("MultiHeadAttention", *operands, g.pick(None, g.x(2, 2, 4, 3)), **how)


def integer_matmul_to_float(g):
    (a_scale, a_zero), (b_scale, b_zero) = scale_and_zero(g), scale_and_zero(g, *g.pick((), (4,)))
    operands = tokens(g, "u1"), g.array(8, 4, dtype="u1"), a_scale, b_scale, a_zero, b_zero
    return g.ms("MatMulIntegerToFloat", *operands, g.pick(None, g.array(4)))


def dynamic_quantize_matmul(g):
    weights = g.array(8, 4, dtype="u1"), *scale_and_zero(g, *g.pick((), (4,)))
    return g.ms("DynamicQuantizeMatMul", tokens(g), *weights, g.pick(None, g.array(4)))


def _quantized(g, *shape):
    return g.x(*shape, dtype="u1"), *scale_and_zero(g)


def quantized_gemm(g):
    bias, result = g.array(4, dtype="i4", low=-99, high=99), g.pick((), (2.0, np.uint8(128)))
    return g.ms("QGemm", *_quantized(g, 2, 3), *_quantized(g, 4, 3), bias, *result, transB=1)


def quantized_binary(g):
    kind = g.pick("QLinearAdd", "QLinearMul")
    return g.ms(kind, *_quantized(g, 2, 3), *_quantized(g, 3), 0.2, np.uint8(128))


def quantized_unary(g):
    kind, how = g.pick(
        ("Sigmoid", {}),
        ("LeakyRelu", {"alpha": 0.2}),
        ("GlobalAveragePool", {"channels_last": g.pick(0, 1)}),
        ("AveragePool", {"kernel_shape": [2, 2], "channels_last": g.pick(0, 1)}),
        ("Softmax", {"axis": 1, "opset": g.pick(11, 13)}),
    )
    return g.ms(f"QLinear{kind}", *_quantized(g, 1, 3, 4, 4), 1 / 256, np.uint8(0), **how)


def quantized_concat(g):
    parts = *_quantized(g, 2, 3), *_quantized(g, 2, 1)
    return g.ms("QLinearConcat", *scale_and_zero(g), *parts, axis=1)


def quantized_where(g):
    sides = *_quantized(g, 2, 3), *_quantized(g, 2, 3)
    return g.ms("QLinearWhere", g.x(2, 3, dtype=bool), *sides, *scale_and_zero(g))


def packed_matmul(g):
    weights = g.array(3, 3, 8, dtype="u1"), g.array(9), g.pick(None, g.array(6, dtype="u1"))
    return g.ms("MatMulNBits", g.x(2, 40), *weights, K=40, N=3, bits=4, block_size=16)
