"""Powers, sums of narrow floats, shuffles and empty tensors, compiled and run."""

import ml_dtypes
import numpy as np
import onnx
import pytest

from passbench.engine import run
from tests.engine.frontends.onnx.rewrites.building import Built, all_dynamic
from tests.engine.frontends.onnx.rewrites.test_compiled import built
from tests.engine.frontends.onnx.rewrites.transforming import Transform


def test_powers_of_any_types_and_signs(tmp_path):
    g = all_dynamic()
    bases = np.float32([-2, -2, -3, 0, 0, -1, 1, -np.inf, -2, 9, -0.0, np.nan, -1.01, -1])
    exponents = np.float32([2, 3, 1, 0, -1, np.inf, np.nan, 3, 0.5, 0.5, -1, 0, 201, 1e10])
    x = g.given(bases)
    whole = g.given(np.int32([3, 2, 9, 4, 27, -2, -2, 2, 0, 10, -1]))
    outputs = [
        g.Pow(x, g.given(exponents)),
        g.Pow(x, exponents),
        g.Pow(x, g.given(np.arange(14) - 5)),
        g.Pow(x, np.float32([33])),
        g.Pow(-2.5, g.given(exponents)),
        g.Cast(g.Pow(2.0, g.given(np.arange(24, dtype="f4"))), to=7),
        g.Pow(whole, g.given(np.float32([4.05, 2.95, 0.5, 1.5, 1 / 3, 3, 2, -1, 0, 9, -3]))),
        g.Pow(g.given(np.int64([-2, 100003])), 3.0),
    ]
    Built(g, outputs, tmp_path)


def test_pixels_are_shuffled_in_every_mode(tmp_path):
    g = all_dynamic()
    images = g.x(1, 36, 6, 6), g.x(2, 36, 6, 12, dynamic=[0, 2, 3])
    outputs = [
        g.DepthToSpace(x, blocksize=size, mode=mode)
        for x, size in zip(images, (2, 3), strict=True)
        for mode in ("CRD", "DCR")
    ]
    Built(g, [*outputs, *(g.SpaceToDepth(x, blocksize=3) for x in images)], tmp_path)


@pytest.mark.claims
def test_empty_tensors_with_static_and_dynamic_sizes(tmp_path):
    g = all_dynamic()
    weights, outputs = g.array(4, 3), []
    for dynamic in ([0], [0, 1]):
        prefix, keys = g.x(2, 0, 4, dynamic=dynamic), g.x(2, 0, 8, dynamic=dynamic)
        scores = g.MatMul(g.x(2, 3, 8, dynamic=[1]), g.Transpose(keys, perm=[0, 2, 1]))
        outputs += [
            g.Concat(g.MatMul(prefix, weights), g.MatMul(g.x(2, 2, 4), weights), axis=1),
            g.MatMul(prefix, weights),
            g.MatMul(g.Softmax(scores), keys),
            g.ReduceMax(keys, [1]),
            g.Gemm(g.x(2, 0, dynamic=dynamic), g.x(3, 0, dynamic=dynamic[1:]), transB=1),
        ]
    Built(g, outputs, tmp_path)


def test_resizing_behind_strides_and_odd_transposed_convolutions(tmp_path):
    g = all_dynamic()
    part = g.Slice(g.x(1, 3, 48, 48), [1, 1], [99, 99], [2, 3], [2, 2])
    beyond = {"strides": [3], "pads": [2, 2], "output_padding": [2]}
    outputs = [
        *(g.Resize(part, None, np.float32([1, 1, 2, 2]), mode=m) for m in ("linear", "nearest")),
        g.ConvTranspose(g.x(1, 4, 8), g.array(4, 5, 2), **beyond),
        g.ConvTranspose(g.x(1, 4, 9), g.array(4, 1, 3), strides=[2], group=4),
    ]
    assert "Retrying" not in Built(g, outputs, tmp_path).notes


def test_rounding_by_a_large_constant_is_not_folded_into_a_bias():
    g = all_dynamic()
    y = g.Sub(g.Add(g.Gemm(g.x(4, 8), g.array(8, 5), g.array(5)), 12582912.0), 12582912.0)
    model, expected = g.model(y)
    assert (expected[0] % 1 == 0).all()
    Transform(model).run().assert_gives(g.inputs, expected)


def accumulations(g, narrow, dtype):
    """By name, ops on numbers that `narrow` holds. Their sums lose much in it, or do not fit."""

    def array(*shape, low=0, high=1):
        return g.array(*shape, low=low, high=high).astype(narrow).astype(dtype)

    def x(*shape, **bounds):
        return g.given(array(*shape, **bounds))

    image, row, tokens = x(1, 2, 64, 64, high=40), x(2, 4096), x(2, 768, low=-600, high=600)
    alike = [x(1, 1, length, 64, low=100, high=101) for length in (2, 5)]
    return {
        "global pool": g.GlobalAveragePool(image),
        "pool": g.AveragePool(image, kernel_shape=[60, 60], strides=[8, 8], ceil_mode=1),
        "sum": g.ReduceSum(row, [1]),
        "mean": g.ReduceMean(image, [2, 3]),
        "product": g.ReduceProd(x(2, 512, low=0.97, high=1.03), [1]),
        "running sum": g.CumSum(row, np.array(1)),
        "matmul": g.MatMul(row, array(4096, 8)),
        "gemm": g.Gemm(x(2, 4096, high=100), array(4096, 8), array(8), alpha=1 / 64),
        "conv": g.Conv(x(1, 256, 5, 5), array(2, 256, 3, 3), array(2)),
        "layer norm": g.LayerNormalization(tokens, array(768), array(768)),
        "rms norm": g.RMSNormalization(tokens, array(768)),
        "skip norm": g.ms("SkipSimplifiedLayerNormalization", tokens, tokens, array(768)),
        "variance": g.MeanVarianceNormalization(x(1, 2, 16, 16, high=600)),
        "mean of three": g.Mean(*(x(8, low=3e4, high=6e4) for _ in range(3))),
        "attention": g.Attention(*alike, x(1, 1, 5, 64)),
        "loss": g.SoftmaxCrossEntropyLoss(x(4096, 3, high=40), g.given(np.zeros(4096, "i8"))),
        "scatter": g.ScatterElements(x(2), np.zeros(4096, "i8"), x(4096), reduction="add"),
    }


@pytest.mark.parametrize(
    "narrow", [np.float16, pytest.param(ml_dtypes.bfloat16, marks=pytest.mark.claims)]
)
def test_narrow_floats_are_summed_in_f32_and_rounded_once(narrow, tmp_path):
    """ONNX Runtime computes the same numbers in f32, as it has few kernels for bf16."""
    wide = all_dynamic(23)
    model, expected = wide.model(accumulations(wide, narrow, np.float32).values())
    g = all_dynamic(23)
    names = accumulations(g, narrow, narrow)
    for output in model.graph.output:
        output.type.tensor_type.elem_type = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(narrow))
    outputs = run(built(g.with_outputs(model.graph.output), tmp_path)[0], g.inputs).values()
    step = float(ml_dtypes.finfo(narrow).eps)
    for name, actual, wanted in zip(names, outputs, expected, strict=True):
        assert actual.dtype == narrow
        np.testing.assert_allclose(actual.astype("f4"), wanted, 0.7 * step, 1e-5, err_msg=name)
