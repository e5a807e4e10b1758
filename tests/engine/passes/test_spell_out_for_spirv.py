import numpy as np
import pytest

from passbench.engine import Recipe, build, open_model, run
from tests.models.shader_faults import product_of, written
from tests.reference import assert_close, floats
from tests.traces import result_of

QUANTIZED = """
<ir_version: 10, opset_import: ["": 20]>
g (int8[384,8] q, float[8,16] b, int8[8,16] r) => (float[384,16] y, int32[384,16] z)
<float scale = {0.0625}, int8 zero = {20}> {
  a = DequantizeLinear(q, scale, zero)
  y = MatMul(a, b)
  z = MatMulInteger(q, r)
}"""
ANGLES = """
func.func @main(%y: tensor<6xf32>, %x: tensor<6xf32>) -> tensor<6xf32> {
  %angle = stablehlo.atan2 %y, %x : tensor<6xf32>
  return %angle : tensor<6xf32>
}"""


def test_bytes_keep_their_signs_on_vulkan(tmp_path):
    (path := tmp_path / "m.onnxtxt").write_text(QUANTIZED)
    dice = np.random.default_rng(0)
    q, r = (dice.integers(-128, 128, shape, np.int8) for shape in ((384, 8), (8, 16)))
    b = floats(8, 16)
    trace = build(open_model(path), Recipe(target="vulkan"))
    y, z = run(trace, {"q": q, "b": b, "r": r}).values()
    assert_close(y, (np.float32(q) - 20) / 16 @ b)
    np.testing.assert_array_equal(z, np.int32(q) @ np.int32(r))


@pytest.mark.parametrize(
    ("arch", "bits", "batch", "has_dot_products"),
    [
        ("llvmpipe", 8, (), True),
        ("llvmpipe", 8, (4,), False),
        ("llvmpipe", 16, (), False),
        # Like Metal, which cannot run here, it has no such instruction.
        ("llvmpipe-wide", 8, (), False),
    ],
)
def test_a_product_of_narrow_integers_keeps_its_signs(
    arch, bits, batch, has_dot_products, tmp_path
):
    text = product_of(f"i{bits}", "".join(f"{size}x" for size in batch))
    trace = build(open_model(written(text, tmp_path)), Recipe("vulkan", arch, microkernels=False))
    code = result_of(trace, "hal/executable-targets").after.read_text()
    assert ("spirv.SDot" in code) == has_dot_products
    dice = np.random.default_rng(0)
    a = dice.integers(-128, 128, (*batch, 32, 64), f"int{bits}")
    b = dice.integers(-128, 128, (*batch, 64, 32), f"int{bits}")
    product = run(trace, {"arg0": a, "arg1": b})["result0"]
    np.testing.assert_array_equal(product, np.int32(a) @ np.int32(b))


def test_the_origin_has_an_angle_on_vulkan(tmp_path):
    (path := tmp_path / "m.mlir").write_text(ANGLES)
    y, x = np.float32([[0, 0, -0.0, 0, 1, -2], [0, -0.0, -0.0, -3, 0, 5]])
    trace = build(open_model(path), Recipe(target="vulkan"))
    (angles,) = run(trace, {"arr_0": y, "arr_1": x}).values()
    assert_close(angles, np.arctan2(y, x))
