"""The models of `ai.onnx.ml`, compiled, run and checked."""

import random

import numpy as np
import onnx
import pytest

from passbench.engine import ModelError, Recipe, build, check, open_model, run
from tests.engine.frontends.onnx.rewrites import ml_graphs
from tests.engine.frontends.onnx.rewrites.transforming import Transform
from tests.models.graphs import Maker, outputs_of


@pytest.fixture
def g():
    return Maker(random.Random(0), 17)


def test_a_pipeline_as_scikit_learn_exports_it_matches(g, tmp_path):
    """One classifier is descended level by level, and the deeper one in a loop."""
    g.opset, x, outputs = 13, ml_graphs.samples(g, missing=True), []
    g.name_axis(x, 0, "samples")
    scaled = g.ml("Scaler", x, offset=[1.0, 0.0, -1.0], scale=[1.0, 0.5, 2.0])
    for depths in ([3, 0, 2], [12, 5]):
        trees = ml_graphs.trees_by_id(g, "class", lambda _: range(3), depths, low=0, high=1)
        labels = {"classlabels_int64s": [4, 7, 9]}
        label, scores = g.ml("TreeEnsembleClassifier", scaled, outputs=2, **labels, **trees)
        outputs += [label, g.ml("ZipMap", g.ml("Normalizer", scores, norm="L1"), **labels)]
    model, expected = g.model(outputs)
    onnx.save(model, tmp_path / "model.onnx")
    opened = open_model(tmp_path / "model.onnx")
    assert [each.dtype for each in opened.entry().outputs] == ["int64", "float32"] * 2
    trace = build(opened, Recipe())
    for actual, wanted in zip(run(trace, g.inputs).values(), expected, strict=True):
        np.testing.assert_allclose(actual, wanted, rtol=1e-5, strict=True)
    assert check(trace).matches


def test_the_transforms_of_tree_ensemble_have_the_numbers_that_onnx_gives_them(g):
    model, _ = g.model(ml_graphs.tree_ensemble(g))
    (code,) = (each for each in model.graph.node[0].attribute if each.name == "post_transform")
    code.i = 0
    powers = np.exp(outputs_of(model, g.inputs)[0])
    code.i = 1
    Transform(model).run().assert_gives(g.inputs, [powers / powers.sum(1, keepdims=True)])
    code.i = 2
    Transform(model).run().assert_gives(g.inputs, [powers / (1 + powers)])


@pytest.mark.parametrize(
    ("name", "number", "complaint"),
    [("nodes_featureids", 3, "does not have"), ("nodes_truenodeids", 0, "cycle")],
)
def test_a_damaged_tree_is_refused(g, name, number, complaint):
    model, _ = g.model(ml_graphs.tree_regressor(g))
    (damaged,) = (each for each in model.graph.node[0].attribute if each.name == name)
    damaged.ints[0] = number
    with pytest.raises(ModelError, match=complaint):
        Transform(model).run()


def test_a_transform_that_onnx_runtime_leaves_out_is_not_guessed_at(g):
    y = g.ml("LinearRegressor", g.x(2, 1), coefficients=[2.0], post_transform="LOGISTIC")
    assert Transform(g.model(y)[0]).run().ops == ["LinearRegressor"]
