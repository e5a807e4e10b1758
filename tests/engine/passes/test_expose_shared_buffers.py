import numpy as np

from passbench.engine import Recipe, build, open_model, run

UPDATES = """
func.func @main(%x: tensor<5xf32>, %new: tensor<2xf32>) -> (tensor<5xf32>, tensor<5xf32>) {
  %y = math.absf %x : tensor<5xf32>
  %hidden = util.optimization_barrier %y : tensor<5xf32>
  %updated = tensor.insert_slice %new into %hidden[1][2][1] : tensor<2xf32> into tensor<5xf32>
  %sum = arith.addf %updated, %y : tensor<5xf32>
  return %updated, %sum : tensor<5xf32>, tensor<5xf32>
}
func.func @constant(%new: tensor<2xf32>) -> tensor<5xf32> {
  %table = arith.constant dense<[1.0, 2.0, 3.0, 4.0, 5.0]> : tensor<5xf32>
  %hidden = util.optimization_barrier %table : tensor<5xf32>
  %updated = tensor.insert_slice %new into %hidden[1][2][1] : tensor<2xf32> into tensor<5xf32>
  return %updated : tensor<5xf32>
}"""


def test_a_write_behind_a_barrier_leaves_the_tensor_before_it_alone(tmp_path):
    """Once the stock build is right too, the step `expose-shared-buffers` can go."""
    (path := tmp_path / "updates.mlir").write_text(UPDATES)
    model = open_model(path)
    x = np.float32([1, -2, 3, -4, 5])
    new = np.float32([10, 20])
    inputs = {"arr_0": x, "arr_1": new}
    trace = build(model, Recipe())

    updated, total = run(trace, inputs, entry="main").values()
    assert updated.tolist() == [1, 10, 20, 4, 5]
    assert total.tolist() == (updated + abs(x)).tolist()
    (table,) = run(trace, {"arr_0": new}, entry="constant").values()
    assert table.tolist() == [1, 10, 20, 4, 5]

    _, stock_total = run(build(model, Recipe(stock=True)), inputs, entry="main").values()
    assert stock_total.tolist() != total.tolist()
