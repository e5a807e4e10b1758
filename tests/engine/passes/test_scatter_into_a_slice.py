import numpy as np
import pytest

from passbench.engine import Recipe, build, open_model, run
from tests.models.shader_faults import SCATTER_INTO_A_SLICE, written
from tests.reference import floats


def built_at_once(recipe, folder):
    trace = build(open_model(written(SCATTER_INTO_A_SLICE, folder)), recipe)
    assert trace.compiled_module()
    assert trace.recipe == recipe
    return trace


def test_it_is_right_on_vulkan(tmp_path):
    x = floats(150, 128)
    places = np.int32([[0, 0], [3, 126], [149, 5], [70, 70], [149, 126]])
    updates = floats(5, seed=2)
    expected = x[:, :127].copy()
    expected[tuple(places.T)] = updates
    trace = built_at_once(Recipe("vulkan"), tmp_path)
    result = run(trace, {"arg0": x, "arg1": places, "arg2": updates})["result0"]
    np.testing.assert_array_equal(result, expected)


@pytest.mark.claims
@pytest.mark.parametrize("target", ["cuda", "metal"])
def test_it_compiles_for_other_gpus(target, tmp_path):
    built_at_once(Recipe(target), tmp_path)
