"""ONNX Runtime is asked only for what the model means."""

import onnx
import pytest

from passbench.engine import Recipe, build, check, open_model
from tests.engine.frontends.onnx.rewrites.building import all_dynamic
from tests.engine.frontends.onnx.rewrites.test_control_flow import squeezed


def test_a_product_that_may_round_its_activations_is_checked_without_that(tmp_path):
    g = all_dynamic()
    operands = g.x(4, 256), g.array(64, 8, 16, dtype="u1"), g.array(64, 8)
    how = {"K": 256, "N": 64, "bits": 4, "block_size": 32, "accuracy_level": 4}
    model, _ = g.model(g.ms("MatMulNBits", *operands, **how))
    onnx.save(model, tmp_path / "model.onnx", save_as_external_data=True)
    result = check(build(open_model(tmp_path / "model.onnx"), Recipe()))
    assert result.matches, str(result)


@pytest.mark.claims
def test_a_squeeze_is_checked_at_the_sizes_that_give_the_declared_rank(tmp_path):
    g = all_dynamic()
    model, _ = g.model(g.Relu(squeezed(g, g.x(2, 4, 1, dynamic=[0, 2]), 2)))
    onnx.save(model, tmp_path / "model.onnx")
    opened = open_model(tmp_path / "model.onnx")
    result = check(build(opened, Recipe()))
    assert result.matches and {case.arrays[0].shape[2] for case in result.cases} == {1}
