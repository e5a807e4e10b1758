"""For each decomposition of a standard op, graphs in which it fires. A function has its name."""

import numpy as np
from onnx import TensorProto


def image(g, channels=None, dtype="f4", rank=2):
    shape = [g.pick(1, 2), channels or g.pick(1, 3), *g.sizes(rank, 5, 8)]
    return g.x(*shape, dtype=dtype, dynamic=(0, 2))


def window(g, rank=2, dilate=True):
    how = {"strides": g.sizes(rank, 1, 3)}
    if g.pick(0, 0, 1):
        return how | {"auto_pad": g.pick("SAME_UPPER", "SAME_LOWER", "VALID")}
    return how | {"pads": g.sizes(2 * rank, 0, 1), "dilations": g.sizes(rank, 1, 1 + dilate)}


def pooled(g, kind, **attributes):
    how = {"kernel_shape": g.sizes(2, 2, 3), "strides": g.sizes(2, 1, 3), "pads": g.sizes(4, 0, 1)}
    return g.op(kind, g.x(2, 2, *g.sizes(2, 4, 8), dynamic=[0, 2, 3]), **how, **attributes)


def reduced(g, kind, x):
    axes, keep = g.pick([0], [-1], [0, 2], None), g.pick(0, 1)
    if g.opset >= 18:
        return g.op(kind, x, axes, keepdims=keep)
    return g.op(kind, x, axes=axes, keepdims=keep)


def old_softmax(g):
    g.opset = g.pick(7, 11, 12)
    kind = g.pick("Softmax", "LogSoftmax", "Hardmax")
    return g.op(kind, g.x(*g.sizes(3), dynamic=(0, 1)), axis=g.pick(0, 1, 2, None))


def old_resize(g):
    g.opset, scales = g.pick(7, 9, 10), np.float32([1, 1, g.pick(2, 1.5), g.pick(1, 3)])
    mode = g.pick("nearest", "linear")
    if g.opset == 7:
        return g.Upsample(image(g), scales=scales.tolist(), mode=mode)
    scales[2] = g.pick(scales[2], 0.5) if g.opset == 10 else scales[2]
    scales = g.pick(scales, g.Concat(scales[:2], scales[2:], axis=0))
    return g.op("Upsample" if g.opset == 9 else "Resize", image(g), scales, mode=mode)


def old_scan(g):
    g.opset = 8
    body = g.body([("f4", [3])] * 2, lambda total, row: [g.Add(total, row), g.Neg(total)])
    how = {"body": body, "num_scan_inputs": 1, "directions": [g.pick(0, 1)]}
    return g.Scan(None, g.x(2, 3), g.x(2, 4, 3), outputs=2, **how)


def empty_result(g):
    return g.Relu(g.Transpose(g.x(2, 0, 3, dynamic=[0])))


def empty_product(g):
    return g.MatMul(g.x(2, 0, dynamic=[0]), g.x(0, 3))


def empty_gemm(g):
    return g.Gemm(g.x(2, 0, dynamic=[0]), g.x(3, 0), g.pick(None, g.array(3)), transB=1, beta=0.5)


def empty_reduction(g):
    kind = g.pick("Sum", "Prod", "Max", "Min")
    g.opset = 18
    return g.op(f"Reduce{kind}", g.x(2, 0, 3, dynamic=[0]), [1], keepdims=g.pick(0, 1))


def widen_float(g):
    return g.op(g.pick("Softmax", "GlobalAveragePool", "ReduceSum"), g.x(2, 3, 5, dtype="f2"))


def scan(g):
    body = g.body([("f4", [3])] * 2, lambda total, row: [g.Add(total, row), g.Mul(total, row)])
    how = {"scan_input_directions": [g.pick(0, 1)], "scan_output_directions": [g.pick(0, 1)]}
    how |= {"scan_input_axes": [1], "scan_output_axes": [g.pick(0, 1)], "num_scan_inputs": 1}
    return g.Scan(g.x(3), g.x(3, g.pick(1, 4, 150), dynamic=[1]), outputs=2, body=body, **how)


def carry_rows(g):
    def step(at, on, v):
        return [g.Less(at, 2) if stops else on, g.Add(v, v), g.Neg(v)]

    stops = g.pick(False, True)
    body = g.body([("i8", []), (bool, []), ("f4", [2])], step)
    condition = g.given(g.pick(True, False)) if stops or g.pick(0, 1) else None
    return g.Loop(g.given(g.pick(1, 5)), condition, g.x(2), outputs=2, body=body)


def log1p(g):
    g.opset = 29
    return g.Mul(g.Log1p(g.given(g.array(9, low=-0.9, high=3) * 1e-9)), 1e9)


def expm1(g):
    g.opset, scale = 29, g.pick(1.0, 1e-9)
    return g.Div(g.Expm1(g.given(g.array(9) * scale)), scale)


def erf_f64(g):
    g.opset = 29
    return g.Cast(g.Erf(g.x(20, dtype="f8", low=-7, high=7)), to=TensorProto.FLOAT)


def gelu(g):
    g.opset = 20
    return g.Gelu(g.x(9), approximate="tanh")


def bounded_shift(g):
    g.opset, dtype = 28, g.pick("i1", "u1", "i4")
    by = g.x(9, dtype=dtype, low=0, high=40)
    return g.BitShift(g.x(9, dtype=dtype), by, direction=g.pick("LEFT", "RIGHT"))


def dropout(g):
    return g.Dropout(g.x(2, 3, dynamic=[0]), 0.0, g.pick(None, np.array(False)), outputs=2)


def state_shape(g):
    picked = g.Gather(g.x(4, 3), g.NonZero(g.given([True, False, True])))
    return g.Relu(g.declared(picked, "f4", [1, 2, 3]))


def asinh(g):
    return g.Asinh(g.given(g.array(9) * g.pick(1e-3, 1, 1e20)))


def unsigned_abs(g):
    return g.Abs(g.x(5, dtype="u1"))


def unsigned_order(g):
    x = g.x(1, 1, 4, 4, dtype=(dtype := g.pick("u1", "u4", "u8")))
    if dtype == "u1" and g.pick(0, 1):
        return g.MaxPool(x, kernel_shape=[2, 2], pads=[1] * 4)
    return g.Clip(
        x, g.array(dtype=dtype) // 2, g.pick(None, np.array(np.iinfo(dtype).max - 9, dtype))
    )


def unsigned_division(g):
    dtype = g.pick("u4", "u8")
    divisors = g.array(9, dtype=dtype) >> g.array(9, dtype=dtype, low=0, high=g.pick(1, 30)) | 1
    return g.op(g.pick("Div", "Mod"), g.x(9, dtype=dtype), g.given(divisors))


def integer_power(g):
    exponents = g.array(9, dtype="i8", low=0, high=12).astype(g.pick("i8", "f4"))
    return g.Pow(g.x(9, dtype="i8", low=-9, high=9), g.pick(exponents, g.given(exponents)))


def float_power(g):
    exponents = g.array(9, dtype="i8", low=-5, high=5).astype(g.pick("i8", "f4"))
    if exponents.dtype == np.float32:
        exponents /= 2
    return g.Pow(g.x(2, 9, dynamic=[0]), g.pick(exponents, g.given(exponents)))


def integer_mean(g):
    return reduced(g, "ReduceMean", g.x(2, 3, 4, dtype="i4", low=-99, high=99, dynamic=[0]))


def negative_pad(g):
    return g.Pad(g.x(4, 5, dynamic=[0]), [-1, *g.sizes(3, -2, 2)], 7.0)


def dynamic_product(g):
    return reduced(g, "ReduceProd", g.x(2, 3, 4, dynamic=[0, 1, 2]))


def explicit_padding(g):
    how = {"auto_pad": g.pick("SAME_UPPER", "SAME_LOWER"), "strides": g.sizes(2, 1, 2)}
    kind, x = g.pick("Conv", "MaxPool", "AveragePool"), g.x(1, 2, 5, 6, dynamic=[2, 3])
    return g.op(kind, x, *[g.array(3, 2, 3, 2)] * (kind == "Conv"), kernel_shape=[3, 2], **how)


def depth_to_space(g):
    return g.DepthToSpace(
        g.x(2, 8, 3, 2, dynamic=[0, 1, 2]), blocksize=2, mode=g.pick("DCR", "CRD")
    )


def space_to_depth(g):
    return g.SpaceToDepth(g.x(2, 3, 6, 12, dynamic=[0, 1, 2]), blocksize=g.pick(2, 3))


def backward_slice(g):
    starts, ends = ([g.pick(-9, -2, 0, 3, 9) for _ in "ab"] for _ in "se")
    steps = [g.pick(-1, -2), g.pick(1, 2, -3)]
    return g.Slice(
        g.x(5, 2, 6, dynamic=[0]), [4, starts[1]], [g.pick(-9, 1), ends[1]], [0, -1], steps
    )


def pad_by_index(g):
    g.opset, pads = 19, [0, *g.sizes(2, 0, 3), 0, *g.sizes(2, 1, 3)]
    pads = g.given(pads) if g.pick(0, 1) else pads
    return g.Pad(g.x(2, 4, 5, dynamic=[1]), pads, mode=g.pick("edge", "reflect", "wrap"))


def squeeze_dynamic_axis(g):
    return g.Squeeze(g.x(2, 1, 3, 1, dynamic=[0, 1, 3]), g.pick([1], [-1], [1, 3]))


def resolve_sizes(g):
    return g.Reshape(
        g.x(2, 3, 4, dynamic=[0]), g.given(g.pick([-1, 4], [0, -1], [3, 2, 2, 2], [0, 0, -1, 2]))
    )


def compress(g):
    return g.Compress(g.x(4, 5), g.x(4, dtype=bool), axis=g.pick(None, 0, -1))


def reverse_sequence(g):
    batch = g.pick(0, 1)
    lengths = g.x(4, dtype="i8", low=1, high=4)
    return g.ReverseSequence(g.x(4, 4, 2), lengths, batch_axis=batch, time_axis=1 - batch)


def tensor_scatter(g):
    g.opset, mode = 24, g.pick("linear", "circular")
    starts = g.x(2, dtype="i8", low=0, high=3 if mode == "linear" else 9)
    return g.TensorScatter(g.x(2, 2, 5, 3), g.x(2, 2, 2, 3), starts, mode=mode)


def scattered(g, reduction, dtype="f4"):
    x, updates = (g.x(3, size, dtype=dtype, low=-9, high=9) for size in (4, 6))
    indices = g.x(3, 6, dtype="i8", low=-4, high=3)
    return g.ScatterElements(x, indices, updates, axis=1, reduction=reduction)


def scatter_mean(g):
    g.opset = 29
    return scattered(g, "mean", g.pick("f4", "i8"))


def scatter_extremes(g):
    g.opset = 18
    return scattered(g, g.pick("max", "min"))


def scatter_in_signed_type(g):
    g.opset = 18
    x, updates = (g.given(g.array(n, dtype="u1", low=0, high=255)) for n in (6, 3))
    return g.ScatterND(x, [[2], [5], [0]], updates, reduction=g.pick("max", "min"))


def unique(g):
    x = g.given(g.array(5, 2, dtype="i8", low=0, high=2).astype(g.pick("f4", "i8")), [0])
    return g.Unique(x, outputs=4, axis=g.pick(None, 0, 1), sorted=g.pick(0, 1))


def suppress_boxes(g):
    batch, count = g.pick(1, 2), g.pick(1, 9)
    boxes = g.x(batch, count, 4, low=0, high=1, dynamic=[0, 1])
    scores = g.given(np.round(g.array(batch, g.pick(1, 3), count), 1), dynamic=[0, 1, 2])
    limits = [g.pick([0], [3], [2**63 - 1]), np.float32([0.2]), np.float32([g.pick(0.3, 9)])]
    given = limits[: g.pick(0, 1, 2, 3, 3)]
    return g.NonMaxSuppression(boxes, scores, *given, center_point_box=g.pick(0, 1))


def padded_average(g):
    return pooled(g, "AveragePool", ceil_mode=1, count_include_pad=g.pick(0, 1))


def padded_maximum(g):
    return pooled(g, "MaxPool", ceil_mode=1)


def lp_pool(g):
    g.opset = 18
    return pooled(g, "LpPool", p=g.pick(1, 2, 3), ceil_mode=g.pick(0, 1))


def max_pool_indices(g):
    return pooled(g, "MaxPool", outputs=2, storage_order=g.pick(0, 1), ceil_mode=g.pick(0, 1))


def count_ngrams(g):
    x = g.x(*g.pick((), (2,)), g.pick(1, 2, 9), dtype=g.pick("i4", "i8"), low=0, high=2)
    g.name_axis(x, g.inputs[x].ndim - 1, "length")
    shortest = g.pick(1, 2, 3)
    return g.TfIdfVectorizer(
        x,
        mode=g.pick("TF", "IDF", "TFIDF"),
        min_gram_length=shortest,
        max_gram_length=g.pick(shortest, 3),
        max_skip_count=g.pick(0, 2),
        pool_int64s=[0, 2, 0, 1, 1, 1, 2, 0, 0, 1, 2, 1, 1, 0],
        ngram_counts=[0, 2, 8],
        ngram_indexes=g.random.sample(range(7), 7),
        weights=g.pick(None, g.array(7, low=1, high=2).tolist()),
    )


def max_unpool(g):
    how = {"kernel_shape": [2, 2], "strides": [2, 2]}
    return g.MaxUnpool(*g.MaxPool(g.x(2, 3, 4, 6), outputs=2, **how), **how)


def vector_product(g):
    return g.MatMul(g.x(3), g.x(2, 3, 4)) if g.pick(0, 1) else g.MatMul(g.x(2, 4, 3), g.x(3))


def einsum(g):
    sizes = dict(zip("abcd", g.sizes(4), strict=True))
    specs = ["".join(g.random.choices("abcd", k=g.pick(1, 2, 3))) for _ in range(g.pick(1, 2, 3))]
    names = sorted(set("".join(specs)))
    dots, batch = g.pick(("", []), ("...", [2]))
    result = "->" + dots + "".join(g.random.sample(names, g.random.randint(0, len(names))))
    operands = [g.x(*batch, *(sizes[name] for name in spec), dynamic=[0]) for spec in specs]
    return g.Einsum(*operands, equation=",".join(dots + s for s in specs) + g.pick(result, ""))


def determinant(g):
    size = g.pick(1, 2, 3, 5)
    return g.Det(g.given(g.array(2, size, size) * (1 - np.eye(size, dtype="f4") * g.pick(0, 1))))


def scale_and_zero(g, *shape, dtype="u1"):
    return g.array(*shape, low=0.01, high=0.1), g.array(*shape, dtype=dtype)


def quantization(g, dtype):
    g.opset, how = 21, g.pick({}, {"axis": 1}, {"axis": 1, "block_size": 2})
    return scale_and_zero(g, *[(), (4,), (3, 2)][len(how)], dtype=dtype), how


def dequantize(g):
    dtype = g.pick("u1", "i1", "u2")
    parameters, how = quantization(g, dtype)
    return g.DequantizeLinear(g.x(3, 4, dtype=dtype), *parameters, **how)


def quantize(g):
    parameters, how = quantization(g, g.pick("u1", "i1", "i2"))
    return g.QuantizeLinear(g.x(3, 4), *parameters, **how)


def dynamic_quantize(g):
    return g.DynamicQuantizeLinear(g.given(g.array(3, 4) * g.pick(0, 1, 9), [0]), outputs=3)


def integer_matmul(g):
    # ONNX Runtime's product of uint8 and int8 saturates, unless the weights have only 7 bits.
    dtype = g.pick("u1", "i1")
    weights = g.array(6, 4, dtype=dtype) // 2
    zeros = g.array(dtype="u1"), g.pick(None, g.array(*g.pick((), (4,)), dtype=dtype))
    return g.MatMulInteger(g.x(2, 3, 6, dtype="u1", dynamic=[0, 1]), weights, *zeros)


def integer_conv(g):
    group, zeros = g.pick(1, 2), (g.array(dtype="u1") for _ in "xw")
    weights = g.array(4, 4 // group, 3, 2, dtype="u1")
    return g.ConvInteger(image(g, 4, "u1"), weights, *zeros, group=group, **window(g))


def quantized_matmul(g):
    a, b = ((g.x(*shape, dtype="u1"), *scale_and_zero(g)) for shape in ((2, 3, 4), (2, 4, 5)))
    return g.QLinearMatMul(*a, *b, 0.9, np.uint8(128))


def quantized_conv(g):
    x = image(g, 2, "u1"), *scale_and_zero(g)
    weights = g.array(3, 2, 3, 3, dtype="u1"), g.array(3, low=0.01, high=0.1), np.uint8(9)
    bias = g.array(3, dtype="i4", low=-999, high=999)
    return g.QLinearConv(*x, *weights, 9.0, np.uint8(128), bias, **window(g))


def recurrent_layer(g):
    kind, gates = g.pick(("RNN", 1), ("GRU", 3), ("LSTM", 4))
    direction = g.pick("forward", "reverse", "bidirectional")
    sides = 1 + (direction == "bidirectional")
    weights = [g.array(sides, 2 * gates, size) for size in (3, 2)]
    optional = [g.array(sides, 4 * gates), np.int32([4, g.pick(0, 2)]), g.x(sides, 2, 2)]
    optional += [g.x(sides, 2, 2), g.array(sides, 6)] * (kind == "LSTM")
    how = {"linear_before_reset": g.pick(0, 1)} if kind == "GRU" else {}
    how |= {"input_forget": g.pick(0, 1)} if kind == "LSTM" else {}
    how |= {"hidden_size": 2, "direction": direction, "outputs": 2 + (kind == "LSTM")}
    return g.op(
        kind, g.x(4, 2, 3, dynamic=[0]), *weights, *(g.pick(x, None) for x in optional), **how
    )


def log_sum_exp(g):
    return reduced(g, "ReduceLogSumExp", g.given(g.array(2, 3, 4) * g.pick(1, 200), [1]))


def reduce_by_sum(g):
    kind = g.pick("L1", "L2", "LogSum", "SumSquare")
    return reduced(g, f"Reduce{kind}", g.x(2, 3, 4, low=0.1, high=2, dynamic=[0]))


def log_softmax(g):
    return g.LogSoftmax(g.given(np.round(g.array(3, 4) * g.pick(1, 50))), axis=g.pick(0, -1))


def running_product(g):
    g.opset = 28
    how = {"exclusive": 0, "reverse": g.pick(0, 1)}
    return g.CumProd(g.x(*g.sizes(2, 1, 7)), np.array(g.pick(0, -1)), **how)


def instance_norm(g):
    return g.InstanceNormalization(image(g, 3, rank=g.pick(1, 2)), g.array(3), g.array(3))


def layer_norm(g):
    x = g.x(2, 3, 4, dynamic=[1])
    return g.LayerNormalization(x, g.array(1, 4), g.pick(None, g.array(4)), axis=1, outputs=3)


def group_norm(g):
    g.opset = 21
    return g.GroupNormalization(image(g, 4), g.array(4), g.array(4), num_groups=g.pick(1, 2, 4))


def lp_norm(g):
    x = g.given(g.array(3, 4) * np.float32([0, 1, 1, 1]))
    return g.LpNormalization(x, axis=g.pick(0, 1), p=g.pick(1, 2))


def response_norm(g):
    return g.LRN(image(g, 6), size=g.pick(1, 3, 5), alpha=0.5, beta=g.pick(0.75, 0.5))


def resize(g):
    g.opset, mode = 19, g.pick("nearest", "linear", "cubic")
    places = g.pick("half_pixel", "asymmetric", "pytorch_half_pixel", "align_corners")
    how = {"mode": mode, "coordinate_transformation_mode": places, "axes": [2, 3]}
    how["nearest_mode"] = g.pick("floor", "ceil", "round_prefer_floor", "round_prefer_ceil")
    how["exclude_outside"] = g.pick(0, int(mode == "cubic"))
    # Powers of two keep points that lie halfway between two elements exactly there.
    x = g.x(1, 2, 4, 8, dynamic=[2])
    if places == "align_corners" or g.pick(0, 1):
        return g.Resize(x, None, None, [g.pick(2, 4) + (places == "align_corners"), 2], **how)
    return g.Resize(x, None, np.float32([g.pick(0.5, 2), g.pick(0.25, 4)]), **how)


def grid_sample(g):
    g.opset = 20
    how = {"mode": g.pick("linear", "nearest", "cubic"), "align_corners": g.pick(0, 1)}
    how["padding_mode"] = g.pick("zeros", "border", "reflection")
    reach = 1 if how["mode"] == "cubic" else 3
    return g.GridSample(
        g.x(2, 3, 4, 5, dynamic=[2]), g.x(2, 3, 2, 2, low=-reach, high=reach), **how
    )


def roi_align(g):
    rois = np.concatenate([g.array(3, 2, low=0, high=3), g.array(3, 2, low=4, high=9)], 1)
    how = {"output_height": 2, "output_width": 3, "sampling_ratio": g.pick(0, 2)}
    how["coordinate_transformation_mode"] = g.pick("half_pixel", "output_half_pixel")
    return g.RoiAlign(g.x(2, 3, 7, 8), g.given(rois), [1, 0, 1], mode=g.pick("avg", "max"), **how)


def deform_conv(g):
    g.opset, groups = 22, g.pick(1, 2)
    offsets, mask = g.x(2, 8 * groups, 5, 3), g.pick(None, g.x(2, 4 * groups, 5, 3))
    how = {"group": 2, "offset_group": groups, "pads": [1, 0, 1, 0]}
    return g.DeformConv(g.x(2, 4, 4, 4), g.array(6, 2, 2, 2), offsets, g.array(6), mask, **how)


def dft(g):
    g.opset, inverse, parts = 17, g.pick(0, 1), g.pick(1, 2)
    how = {
        "axis": g.pick(1, 2),
        "inverse": inverse,
        "onesided": g.pick(0, int(parts == 1 > inverse)),
    }
    return g.DFT(g.x(2, 5, 8, parts, dynamic=[0]), g.pick(None, np.array(6)), **how)


def stft(g):
    return g.STFT(
        g.x(2, 21, 1, dynamic=[1]), np.array(g.pick(2, 5)), g.array(8), onesided=g.pick(0, 1)
    )


def conv_transpose(g):
    rank, group = g.pick(1, 2), g.pick(1, 2)
    how = window(g, rank)
    how["output_padding"] = [g.pick(0, stride - 1) * ("pads" in how) for stride in how["strides"]]
    weights = g.array(4, 3, *g.sizes(rank, 3, 4))
    return g.ConvTranspose(image(g, 4, rank=rank), weights, g.array(3 * group), group=group, **how)


def col2im(g):
    g.opset, stride = 18, g.pick(1, 2)
    count = (4 // stride + 1) * (5 // stride + 1)
    return g.Col2Im(g.x(2, 12, count), [6, 6], [2, 3], strides=[stride] * 2, pads=[0, 1, 0, 1])


def inline_function(g):
    g.opset = 23
    return g.pick(
        lambda: g.RMSNormalization(g.x(2, 3, 4, dynamic=[0]), g.array(4)),
        lambda: g.Attention(
            g.x(1, 4, 3, 8), g.x(1, 2, 5, 8), g.x(1, 2, 5, 8), is_causal=g.pick(0, 1)
        ),
        lambda: g.SoftmaxCrossEntropyLoss(g.x(3, 5), g.x(3, dtype="i8", low=0, high=4)),
        lambda: g.MeanVarianceNormalization(image(g)),
    )()


def cast_like(g):
    return g.CastLike(g.x(3), g.Cast(g.x(2), to=g.pick(TensorProto.DOUBLE, TensorProto.FLOAT)))


def unpack(g):
    g.opset, dtype, count = 29, np.dtype(g.pick("u1", "u4")), g.pick(7, 12)
    width, how = g.pick((3, {"bits": 3}), (8, {"bits": 8}), (4, {"radix": 4, "group_size": 2}))
    words = -(-count // how.get("group_size", 1) * width // (8 * dtype.itemsize))
    axis = g.pick(-1, 0)
    x = g.x(*([2, words] if axis else [words, 2]), dtype=dtype)
    return g.Unpack(x, g.pick(g.given, np.array)(count), axis=axis, **how)


def dequantize_packed(g):
    g.opset, outputs = 29, []
    sizes = {"q4_0": 18, "q4_1": 20, "q5_0": 22, "q5_1": 24, "q8_0": 34, "q8_1": 36}
    for name, size in (sizes | {"iq4_nl": 18, "mxfp4": 17}).items():
        blocks = g.array(2, size, dtype="u1")
        blocks[:, :4] = g.array(4, dtype="f2").view("u1").reshape(2, 4)
        blocks[:, 0] = 125 if name == "mxfp4" else blocks[:, 0]
        x = g.given(blocks.ravel())
        outputs.append(g.DequantizePacked(x, format=f"gguf:{name}", shape=[2, 32]))
    return outputs


def get_element(g):
    g.opset = 21
    return g.Neg(g.OptionalGetElement(g.x(2, 3)))


def has_element(g):
    g.opset = 21
    return g.Where(g.OptionalHasElement(g.pick(None, g.x(2))), g.x(3), g.x(3))
