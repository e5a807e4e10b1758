import numpy as np
import pytest

from passbench.engine import Recipe, build, open_model, run

# Each element is compared with itself, and the trues are counted in each row.
COUNT = """
#each = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
func.func @main(%x: tensor<3xSIZExi32>) -> tensor<3xf32> {
  %one = arith.constant 1 : index
  %size = tensor.dim %x, %one : tensor<3xSIZExi32>
  %room = tensor.empty(%size) : tensor<3x?xi1>
  %flags = tensor.cast %room : tensor<3x?xi1> to tensor<3xSIZExi1>
  %same = linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel", "parallel"]}
      ins(%x : tensor<3xSIZExi32>) outs(%flags : tensor<3xSIZExi1>) {
    ^bb0(%value: i32, %unused: i1):
      %flag = arith.cmpi eq, %value, %value : i32
      linalg.yield %flag : i1
  } -> tensor<3xSIZExi1>
  %zeros = arith.constant dense<0.0> : tensor<3xf32>
  %sums = linalg.generic {indexing_maps = [#each, #row], iterator_types = ["parallel", "reduction"]}
      ins(%same : tensor<3xSIZExi1>) outs(%zeros : tensor<3xf32>) {
    ^bb0(%flag: i1, %total: f32):
      %term = arith.uitofp %flag : i1 to f32
      %sum = arith.addf %total, %term : f32
      linalg.yield %sum : f32
  } -> tensor<3xf32>
  return %sums : tensor<3xf32>
}
"""


@pytest.mark.parametrize("size", ["40", "?"])
def test_a_count_of_flags_that_are_known_to_be_set(size, tmp_path):
    (path := tmp_path / "m.mlir").write_text(COUNT.replace("SIZE", size))
    x = np.zeros((3, 40), np.int32)
    (count,) = run(build(open_model(path), Recipe()), {"arr_0": x}).values()
    np.testing.assert_array_equal(count, (x == x).sum(1))
