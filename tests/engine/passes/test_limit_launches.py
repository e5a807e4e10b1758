import pytest

from passbench.engine import Recipe, build, open_model, run
from tests.launches import launches_of
from tests.models.onnx_text import model_of
from tests.models.shader_faults import MANY_ROWS, ROWS, written
from tests.reference import TWO_FUNCTIONS, assert_close, floats
from tests.traces import result_of


def test_more_rows_than_workgroups_are_right_on_vulkan(tmp_path):
    trace = build(open_model(written(MANY_ROWS, tmp_path)), Recipe("vulkan", microkernels=False))
    assert [each.workgroups for each in launches_of(trace, [])] == [(65535, 1, 1)]
    x = 1 + floats(ROWS, 32) / 16
    assert_close(run(trace, {"arg0": x})["result0"], x.prod(1))


@pytest.mark.claims
@pytest.mark.parametrize("rows", [ROWS, "n"])
@pytest.mark.parametrize(("target", "arch"), [("vulkan", "rdna3"), ("metal", "")])
def test_static_and_dynamic_sizes_stay_within_the_limit(target, arch, rows, tmp_path):
    path = model_of(
        tmp_path, f"(float[{rows},64] x) => (float[{rows},1] y)", "y = ReduceMax<axes=[1]>(x)"
    )
    trace = build(open_model(path), Recipe(target, arch, microkernels=False))
    assert max(max(each.workgroups) for each in launches_of(trace, [(ROWS, 64)])) == 65535


def test_small_kernels_are_left_alone():
    trace = build(open_model(TWO_FUNCTIONS), Recipe("metal"))
    assert result_of(trace, "hal/limit-launches").state == "unchanged"
