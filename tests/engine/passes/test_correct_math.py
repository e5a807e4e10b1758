import numpy as np
import pytest

from passbench.engine import Recipe, build, open_model, run
from tests.models.onnx_text import model_of

FUNCTIONS = {
    "Sin": np.sin,
    "Cos": np.cos,
    "Tan": np.tan,
    "Sinh": np.sinh,
    "Cosh": np.cosh,
    "Asinh": np.arcsinh,
    "Acosh": np.arccosh,
    "Atanh": np.arctanh,
}
_NEAR_ONE = np.logspace(-7, -1, 7)
_SIZES = [np.logspace(-30, 38, 137), np.linspace(0, 89.3, 200), 1 - _NEAR_ONE, 1 + _NEAR_ONE]
SIZES = np.concatenate([*_SIZES, [1, np.inf, np.nan]]).astype(np.float32)


@pytest.mark.parametrize("arch", ["x86-64", pytest.param("host", marks=pytest.mark.claims)])
def test_functions_are_right_at_every_magnitude(arch, tmp_path):
    outputs = ", ".join(f"float[N] {name.lower()}" for name in FUNCTIONS)
    body = " ".join(f"{name.lower()} = {name}(x)" for name in FUNCTIONS)
    recipe = Recipe(arch=arch)
    trace = build(open_model(model_of(tmp_path, f"(float[N] x) => ({outputs})", body)), recipe)
    assert trace.recipe == recipe, "it needs the system's library"
    x = np.concatenate([SIZES, -SIZES])
    for (name, function), y in zip(FUNCTIONS.items(), run(trace, {"x": x}).values(), strict=True):
        with np.errstate(all="ignore"):
            expected = function(x.astype(np.float64)).astype(np.float32)
        np.testing.assert_allclose(y, expected, rtol=2e-5, err_msg=name)


def test_the_arcsine_of_a_small_half_is_not_zero(tmp_path):
    model = model_of(tmp_path, "(float16[4] x) => (float16[4] y)", "y = Asin(x)")
    x = np.float16([2.4e-5, -3e-6, 1e-3, 0.9])
    (y,) = run(build(open_model(model), Recipe()), {"x": x}).values()
    np.testing.assert_allclose(y, np.arcsin(np.float32(x)), rtol=1e-3)


def test_the_sine_of_a_small_angle_has_its_digits_on_vulkan(tmp_path):
    model = model_of(tmp_path, "(float[6] x) => (float[6] y)", "y = Sin(x)")
    x = np.float32([-6e-21, 3e-9, 1e-4, -0.24, 0.26, 2])
    (y,) = run(build(open_model(model), Recipe(target="vulkan")), {"x": x}).values()
    np.testing.assert_allclose(y, np.sin(x), rtol=2e-6)
