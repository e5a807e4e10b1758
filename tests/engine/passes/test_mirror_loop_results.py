import numpy as np

from passbench.engine import Recipe, build, open_model, run

# It carries three tensors, and has one result.
DOUBLING = """
func.func @main(%x: tensor<3xf32>) -> tensor<3xf32> {
  %zero = arith.constant 0 : index
  %limit = arith.constant 100.0 : f32
  %y = scf.while (%a = %x, %b = %x, %c = %x)
      : (tensor<3xf32>, tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32> {
    %sum = arith.addf %a, %b : tensor<3xf32>
    %first = tensor.extract %c[%zero] : tensor<3xf32>
    %goes_on = arith.cmpf olt, %first, %limit : f32
    scf.condition(%goes_on) %sum : tensor<3xf32>
  } do {
  ^bb0(%sum: tensor<3xf32>):
    %size = math.absf %sum : tensor<3xf32>
    %square = arith.mulf %sum, %sum : tensor<3xf32>
    scf.yield %sum, %size, %square : tensor<3xf32>, tensor<3xf32>, tensor<3xf32>
  }
  return %y : tensor<3xf32>
}"""


def test_a_loop_may_have_fewer_results_than_it_carries_values(tmp_path):
    (path := tmp_path / "doubling.mlir").write_text(DOUBLING)
    trace = build(open_model(path), Recipe())
    (step,) = (each for each in trace.results if each.step == "stream/mirror-loop-results")
    assert step.state == "changed"
    (y,) = run(trace, {"arr_0": np.float32([1, -2, 3])}).values()
    assert y.tolist() == [32, 0, 96]
