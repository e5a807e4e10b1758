import numpy as np
import pytest

from passbench.engine import Recipe, build, open_model, run
from tests.models.onnx_text import model_of
from tests.models.shader_faults import RECURRENT, SUM_BY_PLACE, written
from tests.reference import assert_close, floats, onnx_runtime
from tests.traces import result_of

STEP = "hal/avoid-subgroup-ops"


def built_at_once(path, target):
    """With IREE's kernels, and no retry."""
    recipe = Recipe(target, microkernels=False)
    trace = build(open_model(path), recipe)
    assert trace.compiled_module()
    assert trace.recipe == recipe
    return trace


def test_an_lstm_is_right_on_vulkan(tmp_path):
    path = written(RECURRENT, tmp_path)
    trace = built_at_once(path, "vulkan")
    assert result_of(trace, STEP).state == "changed"
    inputs = {
        "x": floats(3, 1, 8),
        "w": floats(1, 1024, 8) / 4,
        "r": floats(1, 1024, 256) / 16,
        "b": floats(1, 2048) / 4,
    }
    assert_close(run(trace, inputs)["y"], onnx_runtime(path, inputs)[0])


@pytest.mark.claims
def test_an_lstm_compiles_for_metal(tmp_path):
    trace = built_at_once(written(RECURRENT, tmp_path), "metal")
    assert result_of(trace, STEP).state == "changed"
    assert not result_of(trace, STEP).diagnostics


def test_a_sum_that_reads_its_index_is_right_on_vulkan(tmp_path):
    trace = built_at_once(written(SUM_BY_PLACE, tmp_path), "vulkan")
    x = floats(4, 128) / 100
    assert_close(run(trace, {"arg0": x})["result0"], x @ np.arange(128, dtype=np.float32))


@pytest.mark.parametrize("target", ["vulkan", "metal"])
def test_a_plain_sum_keeps_its_subgroup(target, tmp_path):
    path = model_of(tmp_path, "(float[256] x) => (float[1] y)", "y = ReduceSum(x)")
    trace = built_at_once(path, target)
    assert result_of(trace, STEP).state == "unchanged"
    assert "spirv.GroupNonUniform" in result_of(trace, "hal/executable-targets").after.read_text()
