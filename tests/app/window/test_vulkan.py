"""Vulkan in the window."""

import numpy as np

from tests.driver import choose
from tests.reference import FILES, floats


def test_f16_is_right_on_the_chosen_vulkan_device(user, tmp_path):
    x, w = (floats(8, 16, seed=seed).astype(np.float16) for seed in (1, 2))
    np.savez(tmp_path / "inputs.npz", x=x, w=w)
    user.drop(FILES / "f16_add.onnxtxt", tmp_path / "inputs.npz")
    choose(user.bench.run.setup.device, "Vulkan")
    np.testing.assert_array_equal(user.run()[0], x + w)
    assert user.trace.recipe.target == "vulkan"
