import numpy as np

from passbench.engine import Recipe, build, open_model, run
from tests.models.onnx_text import model_of
from tests.reference import assert_close, floats, onnx_runtime
from tests.traces import result_of

SIGNATURE = """(float[1,c,4,w] x, float[c] scale, float[c] bias, float16[c] mean, float16[c] spread)
    => (float16[c] new_mean, float16[c] new_spread, float[1,c,4,w] y)"""
BODY = """normal, new_mean, new_spread =
        BatchNormalization<training_mode = 1>(x, scale, bias, mean, spread)
    y = HardSigmoid(normal)"""


def test_each_result_of_a_kernel_has_room_for_its_elements(tmp_path):
    path = model_of(tmp_path, SIGNATURE, BODY)
    halves = np.float16([1, 2])
    inputs = {"x": floats(1, 2, 4, 7), "scale": floats(2), "bias": floats(2)}
    inputs |= {"mean": halves, "spread": halves}
    trace = build(open_model(path), Recipe())
    assert result_of(trace, "dispatch-creation/correct-result-sizes").state == "changed"
    assert_close(run(trace, inputs)["y"], onnx_runtime(path, inputs)[2])
