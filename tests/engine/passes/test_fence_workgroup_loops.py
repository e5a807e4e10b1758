import numpy as np
import pytest

from passbench.engine import Recipe, build, open_model, run
from passbench.engine.pipeline.recipe import Edit
from tests.models.onnx_text import model_of
from tests.models.shader_faults import ROWS
from tests.reference import floats

STEP = "hal/fence-workgroup-loops"


@pytest.mark.claims
def test_rows_past_the_last_workgroup_are_right_only_with_the_barrier(tmp_path):
    """When the second half fails, the step can go."""
    signature = f"(float[{ROWS},512] x) => (float[{ROWS},512] y)"
    model = open_model(model_of(tmp_path, signature, "m = ReduceMax<axes=[1]>(x) y = Sub(x, m)"))
    x = floats(ROWS, 512)
    expected = x - x.max(1, keepdims=True)

    def result(*edits):
        return run(build(model, Recipe("vulkan", microkernels=False, edits=edits)), {"x": x})["y"]

    assert np.array_equal(result(), expected)
    assert not np.array_equal(result(Edit(STEP, enabled=False)), expected)
