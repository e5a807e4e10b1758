import ml_dtypes
import numpy as np

from passbench.engine import Recipe, build, open_model, run

BIAS = """
func.func @main(%x: tensor<2xbf16>) -> tensor<2xbf16> {
  %bias = arith.constant dense_resource<bias> : tensor<2xbf16>
  %y = arith.addf %x, %bias : tensor<2xbf16>
  return %y : tensor<2xbf16>
}
{-# dialect_resources: {builtin: {bias: "0x02000000803F00C0"}} #-}"""


def test_a_small_bias_of_bf16_compiles_with_no_retry(tmp_path):
    (path := tmp_path / "m.mlir").write_text(BIAS)
    trace = build(open_model(path), Recipe())
    assert trace.recipe == Recipe()
    (y,) = run(trace, {"arr_0": np.array([3, 5], ml_dtypes.bfloat16)}).values()
    assert y.tolist() == [4, 3]
