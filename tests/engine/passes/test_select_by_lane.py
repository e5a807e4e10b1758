import numpy as np

from passbench.engine import Recipe, build, open_model, run
from passbench.engine.targets.vulkan import PORTABLE_VULKAN
from tests.models.shader_faults import written
from tests.reference import floats
from tests.traces import result_of

# A kernel that is written by hand, as a microkernel is.
KERNEL = """
stream.executable private @choice {
  stream.executable.export public @choose workgroups() -> (index, index, index) {
    %one = arith.constant 1 : index
    stream.return %one, %one, %one : index, index, index
  }
  builtin.module {
    func.func @choose(%in: !stream.binding, %out: !stream.binding) {
      %start = arith.constant 0 : index
      %middle = arith.constant 4 : index
      %zero = arith.constant 0.0 : f32
      %x = stream.binding.subspan %in[%start] : !stream.binding -> memref<8xf32>
      %y = stream.binding.subspan %out[%start] : !stream.binding -> memref<4xf32>
      %first = memref.load %x[%start] : memref<8xf32>
      %is_positive = arith.cmpf ogt, %first, %zero : f32
      %low = vector.transfer_read %x[%start], %zero {in_bounds = [true]}
          : memref<8xf32>, vector<4xf32>
      %high = vector.transfer_read %x[%middle], %zero {in_bounds = [true]}
          : memref<8xf32>, vector<4xf32>
      %chosen = arith.select %is_positive, %low, %high : vector<4xf32>
      vector.transfer_write %chosen, %y[%start] {in_bounds = [true]} : vector<4xf32>, memref<4xf32>
      return
    }
  }
}
func.func @main(%x: tensor<8xf32>) -> tensor<4xf32> {
  %y = flow.dispatch @choice::@choose(%x) : (tensor<8xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}"""
STEP = "hal/select-by-lane"


def test_a_choice_between_vectors_is_right_with_the_portable_profile(tmp_path):
    model = open_model(written(KERNEL, tmp_path), trust=True)
    trace = build(model, Recipe("vulkan", PORTABLE_VULKAN))
    assert result_of(trace, STEP).state == "changed"
    x = np.abs(floats(8))
    np.testing.assert_array_equal(run(trace, {"arg0": x})["result0"], x[:4])
    np.testing.assert_array_equal(run(trace, {"arg0": -x})["result0"], -x[4:])


def test_a_newer_gpu_chooses_whole_vectors(tmp_path):
    trace = build(open_model(written(KERNEL, tmp_path)), Recipe("vulkan", "rdna3"), until=STEP)
    assert result_of(trace, STEP).state == "unchanged"
