import numpy as np

from passbench.engine import Recipe, build, open_model, run

PAIR = """
#same = affine_map<(i) -> (i)>
func.func @main(%size: tensor<?xi32>, %new: tensor<1xi32>)
    -> (tensor<?xi32>, tensor<?xi32>, tensor<?xi32>) {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %size, %c0 : tensor<?xi32>
  %empty = tensor.empty(%n) : tensor<?xi32>
  %places, %squares = linalg.generic {indexing_maps = [#same, #same], iterator_types = ["parallel"]}
      outs(%empty, %empty : tensor<?xi32>, tensor<?xi32>) {
  ^bb0(%a: i32, %b: i32):
    %index = linalg.index 0 : index
    %i = arith.index_cast %index : index to i32
    %square = arith.muli %i, %i : i32
    linalg.yield %i, %square : i32, i32
  } -> (tensor<?xi32>, tensor<?xi32>)
  %changed = tensor.insert_slice %new into %squares[0][1][1] : tensor<1xi32> into tensor<?xi32>
  return %places, %squares, %changed : tensor<?xi32>, tensor<?xi32>, tensor<?xi32>
}"""


def test_a_copy_of_a_second_result_is_no_copy_of_the_first(tmp_path):
    """Once the stock build is right too, the step `keep-results-apart` can go."""
    (path := tmp_path / "pair.mlir").write_text(PAIR)
    model = open_model(path)
    inputs = {"arr_0": np.zeros(4, np.int32), "arr_1": np.int32([7])}

    def results(recipe):
        return [each.tolist() for each in run(build(model, recipe), inputs).values()]

    expected = [[0, 1, 2, 3], [0, 1, 4, 9], [7, 1, 4, 9]]
    assert results(Recipe()) == expected
    assert results(Recipe(stock=True)) != expected
