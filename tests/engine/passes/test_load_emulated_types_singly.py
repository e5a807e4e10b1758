import numpy as np
import pytest

from passbench.engine import Recipe, build, open_model, run
from passbench.engine.targets.vulkan import PORTABLE_VULKAN
from tests.models.onnx_text import model_of
from tests.models.shader_faults import WIDENED_BYTES, written
from tests.reference import floats
from tests.traces import result_of


@pytest.mark.parametrize("arch", [PORTABLE_VULKAN, "adreno"])
def test_bytes_are_right_without_storage_of_their_own(arch, tmp_path):
    trace = build(open_model(written(WIDENED_BYTES, tmp_path)), Recipe("vulkan", arch))
    x = np.random.default_rng(0).integers(-128, 128, 4096, np.int8)
    np.testing.assert_array_equal(run(trace, {"arg0": x})["result0"], x.view(np.uint8))


def test_a_mask_is_right_without_storage_of_its_own(tmp_path):
    signature = "(bool[64,64] m, float[64,64] a, float[64,64] b) => (float[64,64] y, bool[64,64] z)"
    model = open_model(model_of(tmp_path, signature, "y = Where(m, a, b) z = Less(a, b)"))
    inputs = {"m": floats(64, 64) > 0, "a": floats(64, 64, seed=2), "b": floats(64, 64, seed=3)}
    y, z = run(build(model, Recipe("vulkan", PORTABLE_VULKAN)), inputs).values()
    np.testing.assert_array_equal(y, np.where(*inputs.values()))
    np.testing.assert_array_equal(z, inputs["a"] < inputs["b"])


def test_a_repeated_number_of_64_bits_compiles_without_that_type(tmp_path):
    signature = "(int64 n, int64[1280] x) => (int64[1280] y)"
    model = open_model(model_of(tmp_path, signature, "y = Add(x, n)"))
    recipe = Recipe("vulkan", PORTABLE_VULKAN, microkernels=False)
    trace = build(model, recipe)
    assert trace.recipe == recipe
    x = np.arange(1280) * 2**24
    np.testing.assert_array_equal(run(trace, {"n": np.array(-5), "x": x})["y"], x - 5)


def test_floats_keep_their_vectors(tmp_path):
    model = open_model(model_of(tmp_path, "(float[4096] x) => (float[4096] y)", "y = Relu(x)"))
    trace = build(model, Recipe("vulkan", PORTABLE_VULKAN, microkernels=False))
    assert result_of(trace, "hal/load-emulated-types-singly").state == "unchanged"
