import iree.runtime
import numpy as np
import pytest

from passbench.engine import Recipe, build, open_model, run

WRITES = """
func.func @update(%x: tensor<6xf32>, %new: tensor<2xf32>) -> tensor<6xf32> {
  %y = tensor.insert_slice %new into %x[1][2][1] : tensor<2xf32> into tensor<6xf32>
  return %y : tensor<6xf32>
}
func.func @strided(%x: tensor<?xf32>, %new: tensor<2xf32>) -> tensor<?xf32> {
  %y = tensor.insert_slice %new into %x[1][2][3] : tensor<2xf32> into tensor<?xf32>
  return %y : tensor<?xf32>
}
func.func @reshaped(%x: tensor<6xf32>, %new: tensor<2xf32>) -> tensor<3x2xf32> {
  %rows = tensor.expand_shape %x [[0, 1]] output_shape [3, 2] : tensor<6xf32> into tensor<3x2xf32>
  %y = tensor.insert_slice %new into %rows[1, 0][1, 2][1, 1] : tensor<2xf32> into tensor<3x2xf32>
  return %y : tensor<3x2xf32>
}
func.func @looped(%x: tensor<6xf32>, %new: tensor<2xf32>) -> tensor<6xf32> {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %c6 = arith.constant 6 : index
  %y = scf.for %i = %c0 to %c6 step %c3 iter_args(%old = %x) -> tensor<6xf32> {
    %next = tensor.insert_slice %new into %old[%i][2][1] : tensor<2xf32> into tensor<6xf32>
    scf.yield %next : tensor<6xf32>
  }
  return %y : tensor<6xf32>
}
func.func @same(%x: tensor<f32>) -> tensor<f32> {
  return %x : tensor<f32>
}"""
RESULTS = {
    "update": [0, 10, 20, 3, 4, 5],
    "strided": [0, 10, 2, 3, 20, 5],
    "reshaped": [0, 1, 10, 20, 4, 5],
    "looped": [10, 20, 2, 10, 20, 5],
}


@pytest.fixture
def model(tmp_path):
    (path := tmp_path / "writes.mlir").write_text(WRITES)
    return open_model(path)


def _call(trace, name):
    """The result, and the first input afterwards, as a program that keeps its arrays sees them."""
    context = iree.runtime.SystemContext(config=iree.runtime.Config("local-sync"))
    context.add_vm_module(
        iree.runtime.VmModule.copy_buffer(context.instance, trace.module.read_bytes())
    )
    x = iree.runtime.asdevicearray(context.config.device, np.arange(6, dtype=np.float32))
    result = context.modules.module[name](x, np.float32([10, 20]))
    return result.to_host().ravel().tolist(), x.to_host().tolist()


def test_a_call_leaves_its_inputs_alone(model):
    trace = build(model, Recipe())
    for name, expected in RESULTS.items():
        assert _call(trace, name) == (expected, [0, 1, 2, 3, 4, 5]), name
    assert list(run(trace, {"arr_0": np.array(8, np.float32)}, entry="same").values()) == [8]


def test_stock_iree_writes_into_an_input(model):
    """Once this fails, the step `keep-inputs` can go."""
    result, x = _call(build(model, Recipe(stock=True)), "update")
    assert x == result
