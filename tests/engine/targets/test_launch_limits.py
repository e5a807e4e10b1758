"""Launches at ten times the usual size, with the microkernels and with IREE's kernels."""

import pytest

from passbench.engine import Recipe, build, open_model
from tests.benchmarks.gpu_targets import COLUMNS
from tests.launches import launches_of
from tests.models.onnx_text import model_of

# The first layers of a classifier, and then ops that are left to IREE.
SIGNATURE = "(float[{0},3,224,224] x, float[64,3,3,3] w) => (float[{0},111,111,64] y)"
BODY = """
  features = Conv(x, w)
  pooled = MaxPool<kernel_shape=[2,2], strides=[2,2]>(features)
  pixels = Transpose<perm=[0,2,3,1]>(pooled)
  scale = ReduceProd<axes=[3]>(pixels)
  y = Mul(pixels, scale)"""


def assert_within_limits(path, column, shapes):
    recipe = Recipe(*COLUMNS[column])
    trace = build(open_model(path), recipe)
    assert trace.compiled_module()
    assert trace.recipe == recipe
    launches = launches_of(trace, shapes)
    assert launches
    assert all(None not in each.workgroups for each in launches)
    assert [each for each in launches if not each.fits(recipe.target)] == []


@pytest.mark.claims
@pytest.mark.parametrize("batch", [10, "n"])
@pytest.mark.parametrize("column", ["cuda", "hip", "vulkan", "metal"])
def test_a_batch_of_ten_pictures(column, batch, tmp_path):
    path = model_of(tmp_path, SIGNATURE.format(batch), BODY)
    assert_within_limits(path, column, [(10, 3, 224, 224), (64, 3, 3, 3)])


@pytest.mark.claims
def test_minilm_on_ten_of_its_longest_texts(minilm):
    assert_within_limits(minilm, "metal", [(10, 512)] * 3)
