"""IR as torch-mlir's lit tests have it, with its dialects other than Torch."""

import pytest

from passbench.engine import InputError, Recipe, build, open_model
from passbench.engine.pipeline.hazards import hazards_in

FROM_BUILTIN = """func.func @main(%x: tensor<5x7xf32>) -> tensor<5x7xf32> {
  %0 = torch_c.from_builtin_tensor %x : tensor<5x7xf32> -> !torch.vtensor<[5,7],f32>
  %1 = torch.aten.tanh %0 : !torch.vtensor<[5,7],f32> -> !torch.vtensor<[5,7],f32>
  %2 = torch_c.to_builtin_tensor %1 : !torch.vtensor<[5,7],f32> -> tensor<5x7xf32>
  return %2 : tensor<5x7xf32>
}"""
OLDER_SCATTER = """func.func @main(%x: memref<9xf32>, %at: memref<4x1xi32>, %new: memref<4xf32>) {
  tm_tensor.scatter {dimension_map = array<i64: 0>} unique_indices(false)
      ins(%new, %at : memref<4xf32>, memref<4x1xi32>) outs(%x : memref<9xf32>) {
    ^bb0(%update: f32, %old: f32):
      tm_tensor.yield %update : f32
  }
  return
}"""
SPARSE = """#rows = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed)}>
func.func private @main(!torch.vtensor<[5,7],f32,#rows>)"""


def ir_after(passes, text, folder):
    (path := folder / "test.mlir").write_text(text)
    recipe = Recipe(passes=passes)
    assert list(hazards_in(recipe)) == []
    trace = build(open_model(path), recipe)
    trace.raise_if_failed()
    return trace.results[-1].after.read_text()


def test_an_op_stays_what_it_is_when_a_pass_loads_its_dialect(tmp_path):
    pipeline = "builtin.module(torch-backend-to-linalg-on-tensors-backend-pipeline)"
    after = ir_after(pipeline, FROM_BUILTIN, tmp_path)
    assert "math.tanh" in after and "torch" not in after


def test_the_older_syntax_of_tm_tensor(tmp_path):
    after = ir_after("tm-tensor-to-loops", OLDER_SCATTER, tmp_path)
    assert "memref.store" in after and "tm_tensor" not in after


def test_an_error_in_the_older_syntax_is_the_ops_own(tmp_path):
    with pytest.raises(InputError, match="mismatch in shape of indices and update"):
        ir_after("cse", OLDER_SCATTER.replace("4x1x", "3x1x"), tmp_path)


def test_a_sparse_tensor_is_refused_with_the_reason(tmp_path):
    with pytest.raises(InputError, match="IREE has no sparse_tensor dialect"):
        ir_after("cse", SPARSE, tmp_path)
