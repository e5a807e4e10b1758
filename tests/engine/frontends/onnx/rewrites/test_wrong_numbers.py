"""Ops that once compiled into wrong numbers, or not at all, against ONNX Runtime."""

import random

import numpy as np
import onnx
import pytest

from passbench.engine import InputError, Recipe, build, open_model, run
from tests.engine.frontends.onnx.rewrites import standard_graphs
from tests.engine.frontends.onnx.rewrites.test_compiled import assert_runs_like_onnx_runtime
from tests.engine.frontends.onnx.rewrites.transforming import Transform
from tests.engine.optimizer.test_microkernels import fired, selecting
from tests.models.graphs import Maker
from tests.models.onnx_text import model_of
from tests.reference import FILES, assert_close, floats, onnx_runtime

POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 123456\n"


@pytest.fixture
def g():
    maker = Maker(random.Random(0), 19)
    maker.pick = lambda *choices: choices[-1]
    return maker


@pytest.mark.parametrize(
    "name", ["ceil_pool", "resize10_computed_scales", "causal_cross_attention"]
)
def test_a_sample_gives_onnx_runtimes_result(name):
    model = open_model(path := FILES / f"{name}.onnxtxt")
    inputs = {x.name: floats(*x.shape, seed=n) for n, x in enumerate(model.entries[0].inputs)}
    assert_close(*run(build(model, Recipe()), inputs).values(), *onnx_runtime(path, inputs))


def test_a_microkernel_pools_to_the_real_size_and_not_the_declared_one(g, tmp_path):
    how = {"kernel_shape": [2, 2], "strides": [2, 2], "pads": [1] * 4, "ceil_mode": 1}
    pooled = g.MaxPool(g.Conv(g.x(1, 16, 5, 5), g.array(16, 16, 3, 3), pads=[1] * 4), **how)
    model, (expected,) = g.model(pooled)
    # As PyTorch's exporter declares it.
    model.graph.output[0].type.CopyFrom(onnx.helper.make_tensor_type_proto(1, [1, 16, 4, 4]))
    onnx.save(model, tmp_path / "model.onnx")
    trace = build(open_model(tmp_path / "model.onnx"), selecting())
    assert "pooling-kernel" in fired(trace)
    assert_close(run(trace, g.inputs)[pooled], expected)


def test_pooling_rounds_up_behind_a_convolution_and_on_dynamic_sizes(g, tmp_path):
    features = g.Relu(g.Conv(g.x(1, 16, 4, 8), g.x(1, 16, 3, 3), pads=[1] * 4))
    how = {"kernel_shape": [3, 3], "strides": [3, 3], "pads": [1, 0, 0, 1], "ceil_mode": 1}
    image = g.x(1, 2, 7, 9, dynamic=[2, 3])
    outputs = [
        g.MaxPool(features, **how),
        *(g.op(kind, image, **how) for kind in ("MaxPool", "AveragePool", "LpPool")),
        g.AveragePool(g.x(1, 2, 12, 12), dilations=[2, 2], **how),
        g.MaxPool(
            g.x(1, 2, 4, 4, dtype="i1", low=-99, high=-1), kernel_shape=[2, 2], pads=[1, 1, 0, 0]
        ),
    ]
    assert "Retrying" not in assert_runs_like_onnx_runtime(g, outputs, tmp_path)


def test_ngrams_are_counted_along_a_dynamic_length(g, tmp_path):
    picks = iter([(2,), 9, "i8", 1, "TFIDF", 3, 2])
    g.pick = lambda *choices: next(picks, choices[-1])
    assert_runs_like_onnx_runtime(g, standard_graphs.count_ngrams(g), tmp_path)


@pytest.mark.parametrize(("queries", "keys"), [(2, 4), (4, 2), (1, 3), (3, 3)])
def test_causal_attention_counts_from_the_past(queries, keys, g):
    operands = [g.x(2, length, 8, dynamic=[1]) for length in (queries, keys, keys)]
    past = [g.x(2, 2, 3, 4, dynamic=[2]) for _ in "kv"]
    how = {"num_heads": 2, "unidirectional": 1, "outputs": 3}
    model, expected = g.model(g.ms("MultiHeadAttention", *operands, None, None, None, *past, **how))
    Transform(model).run().assert_gives(g.inputs, expected)


@pytest.mark.parametrize("count", [2, 4000])
def test_a_git_lfs_pointer_is_not_read_as_weights(count, g, tmp_path):
    model, _ = g.model(g.Add(g.x(count), np.ones(count, np.float32)))
    path = tmp_path / "model.onnx"
    onnx.save(model, path, save_as_external_data=True, location="weights.bin", size_threshold=0)
    (tmp_path / "weights.bin").write_text(POINTER)
    with pytest.raises(InputError, match=r"weights\.bin, which is a Git LFS pointer.*git lfs pull"):
        open_model(path)


def test_a_scatter_compares_bytes_without_a_sign_and_adds_booleans_as_an_or(tmp_path):
    signature = "(uint8[3] x, uint8[2] new, bool[3] a, bool[2] b) => (uint8[3] y, bool[3] z)"
    body = """at = Constant<value = int64[2,1] {0, 2}>()
        y = ScatterND<reduction = "min">(x, at, new)
        z = ScatterND<reduction = "add">(a, at, b)"""
    inputs = {
        "x": np.uint8([151, 1, 7]),
        "new": np.uint8([52, 200]),
        "a": np.array([True, False, False]),
        "b": np.array([True, True]),
    }
    y, z = run(
        build(open_model(model_of(tmp_path, signature, body, 18)), Recipe()), inputs
    ).values()
    assert (y.tolist(), z.tolist()) == ([52, 1, 7], [True, False, True])
