"""TOSA's sums of 16-bit floats, powers, 48-bit constants and transposed convolutions."""

import ml_dtypes
import numpy as np
import pytest

from passbench.engine import Recipe, build, open_model, run
from tests.reference import assert_close, floats

SUMS = """
func.func @main(%x: tensor<1x64x64x2xT>, %a: tensor<1x2x8192xT>, %b: tensor<1x8192x1xT>,
                %w: tensor<1x64x64x2xT>)
    -> (tensor<1x1x1x2xT>, tensor<1x2x1xT>, tensor<1x2x1xT>, tensor<1x1x1x1xT>) {
  %zero = "tosa.const"() <{values = dense<0.0> : tensor<1xT>}> : () -> tensor<1xT>
  %mean = tosa.avg_pool2d %x, %zero, %zero {acc_type = f32, kernel = array<i64: 64, 64>,
      pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}
      : (tensor<1x64x64x2xT>, tensor<1xT>, tensor<1xT>) -> tensor<1x1x1x2xT>
  %sum = tosa.reduce_sum %a {axis = 2 : i32} : (tensor<1x2x8192xT>) -> tensor<1x2x1xT>
  %dot = tosa.matmul %a, %b, %zero, %zero
      : (tensor<1x2x8192xT>, tensor<1x8192x1xT>, tensor<1xT>, tensor<1xT>) -> tensor<1x2x1xT>
  %conv = tosa.conv2d %w, %w, %zero, %zero, %zero {acc_type = f32, dilation = array<i64: 1, 1>,
      pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}
      : (tensor<1x64x64x2xT>, tensor<1x64x64x2xT>, tensor<1xT>, tensor<1xT>, tensor<1xT>)
      -> tensor<1x1x1x1xT>
  return %mean, %sum, %dot, %conv
      : tensor<1x1x1x2xT>, tensor<1x2x1xT>, tensor<1x2x1xT>, tensor<1x1x1x1xT>
}"""
POWER_AND_BIAS = """
func.func @main(%x: tensor<?x1xf32>, %y: tensor<1x5xf32>, %image: tensor<1x1x1x1xi16>)
    -> (tensor<?x5xf32>, tensor<1x1x1x200xi48>) {
  %power = tosa.pow %x, %y : (tensor<?x1xf32>, tensor<1x5xf32>) -> tensor<?x5xf32>
  %w = "tosa.const"() <{values = dense<3> : tensor<200x1x1x1xi8>}> : () -> tensor<200x1x1x1xi8>
  %bias = "tosa.const"() <{values = dense<BIAS> : tensor<200xi48>}> : () -> tensor<200xi48>
  %short = "tosa.const"() <{values = dense<0> : tensor<1xi16>}> : () -> tensor<1xi16>
  %byte = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %conv = tosa.conv2d %image, %w, %bias, %short, %byte {acc_type = i48,
      dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}
      : (tensor<1x1x1x1xi16>, tensor<200x1x1x1xi8>, tensor<200xi48>, tensor<1xi16>, tensor<1xi8>)
      -> tensor<1x1x1x200xi48>
  return %power, %conv : tensor<?x5xf32>, tensor<1x1x1x200xi48>
}"""
TRANSPOSED = """
func.func @main(%x: tensor<1x6x5x2xf32>, %w: tensor<3x4x2x2xf32>, %b: tensor<3xf32>) -> RESULT {
  %zero = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %y = tosa.transpose_conv2d %x, %w, %b, %zero, %zero
      {acc_type = f32, out_pad = array<i64: PADS>, stride = array<i64: STEP, STEP>}
      : (tensor<1x6x5x2xf32>, tensor<3x4x2x2xf32>, tensor<3xf32>, tensor<1xf32>, tensor<1xf32>)
      -> RESULT
  return %y : RESULT
}"""


def outputs_of(text, folder, *arrays):
    (folder / "m.mlir").write_text(text)
    trace = build(open_model(folder / "m.mlir"), Recipe())
    return list(run(trace, {f"arg{n}": x for n, x in enumerate(arrays)}).values())


@pytest.mark.parametrize(
    ("element", "dtype"),
    [("bf16", ml_dtypes.bfloat16), pytest.param("f16", np.float16, marks=pytest.mark.claims)],
)
def test_sums_of_16_bit_floats(element, dtype, tmp_path):
    random = np.random.default_rng(0)
    shapes = {(1, 64, 64, 2): 40, (1, 2, 8192): 2, (1, 8192, 1): 1}
    arrays = [random.uniform(0, top, shape).astype(dtype) for shape, top in shapes.items()]
    arrays.append((arrays[0] / 20).astype(dtype))
    outputs = outputs_of(SUMS.replace("xT>", f"x{element}>"), tmp_path, *arrays)
    x, a, b, w = (each.astype(np.float64) for each in arrays)
    for ours, exact in zip(outputs, (x.mean((1, 2)), a.sum(2), a @ b, (w * w).sum()), strict=True):
        rtol = float(ml_dtypes.finfo(dtype).eps)
        np.testing.assert_allclose(np.float64(ours).ravel(), exact.ravel(), rtol)


def test_powers_of_negative_numbers_and_a_long_negative_bias(tmp_path):
    x, y = np.float32([[-2], [-1], [0], [3]]), np.float32([[2, 3, 0, -1, 0.5]])
    bias = np.arange(-100, 100) * 2**33
    text = POWER_AND_BIAS.replace("BIAS", str(bias.tolist()))
    power, sums = outputs_of(text, tmp_path, x, y, np.int16([[[[-7]]]]))
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(power, x**y, 1e-5)
    np.testing.assert_array_equal(sums.ravel(), bias - 21)


@pytest.mark.claims
@pytest.mark.parametrize(
    ("step", "pads"), [(3, (2, 5, -1, 4)), (2, (-3, -3, 3, -1)), (1, (-3, 2, 4, -1))]
)
def test_a_transposed_convolution_with_any_padding(step, pads, tmp_path):
    x, w, b = floats(1, 6, 5, 2), floats(3, 4, 2, 2), floats(3)
    room = 10
    full = np.zeros((1, 5 * step + 4 + 2 * room, 4 * step + 2 + 2 * room, 3), np.float32)
    for row, column in np.ndindex(6, 5):
        top, left = room + row * step, room + column * step
        full[0, top : top + 4, left : left + 2] += np.einsum("c,ohwc->hwo", x[0, row, column], w)
    expected = full[:, room - pads[0] : pads[1] - room, room - pads[2] : pads[3] - room] + b
    text = TRANSPOSED.replace("RESULT", f"tensor<{'x'.join(map(str, expected.shape))}xf32>")
    text = text.replace("PADS", str(pads)[1:-1]).replace("STEP", str(step))
    assert_close(*outputs_of(text, tmp_path, x, w, b), expected)
