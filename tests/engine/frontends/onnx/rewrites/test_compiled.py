"""Models that stock IREE refuses or gets wrong, compiled and run."""

import math
import random

import ml_dtypes
import numpy as np
import onnx
import pytest

from passbench.engine import Control, Recipe, build, export_module, open_model, run
from passbench.engine.jobs.control import Note
from tests.models import real_onnx
from tests.models.batched_suite import unexpected
from tests.models.graphs import Maker
from tests.models.node_cases import plain_cases, verdicts_on
from tests.reference import FILES, assert_close, floats, onnx_runtime, tool


@pytest.fixture
def g():
    return Maker(random.Random(0), 21)


def built(model, folder, recipe=None):
    """The trace, and the notes that came with it."""
    onnx.save(model, folder / "model.onnx")
    events = []
    trace = build(open_model(folder / "model.onnx"), recipe or Recipe(), Control(events.append))
    return trace, " ".join(event.text for event in events if isinstance(event, Note))


def assert_runs_like_onnx_runtime(g, outputs, folder):
    model, expected = g.model(outputs)
    trace, notes = built(model, folder)
    for actual, wanted in zip(run(trace, g.inputs).values(), expected, strict=True):
        if wanted.dtype.kind == "f":
            assert_close(actual, wanted, 1e-2 if wanted.dtype == np.float16 else 1e-4)
        else:
            np.testing.assert_array_equal(actual, wanted, strict=True)
    return notes


@pytest.mark.parametrize(
    ("name", "inputs"),
    [
        ("contrib_gelu", [floats(2, 4)]),
        ("dynamic_instance_norm", [floats(1, 32, 8, 8), floats(3, 32, 5, 12)]),
        ("unique", [np.float32([2, 1, 1, 3, 4, 3]), np.float32([5] * 6)]),
    ],
)
def test_a_sample_that_stock_iree_fails_on_gives_its_result(name, inputs):
    path = FILES / f"{name}.onnxtxt"
    trace = build(open_model(path), Recipe())
    for x in inputs:
        assert_close(run(trace, {"x": x})["y"], onnx_runtime(path, {"x": x})[0])


def test_unsigned_boolean_half_and_rank_0_values_keep_their_meaning(g, tmp_path):
    outputs = []
    for dtype, code in (("u1", 2), ("u4", 12), ("u8", 13)):
        a, b = (
            g.x(8, dtype=dtype),
            g.given(g.array(8, dtype=dtype) >> np.arange(8, dtype=dtype) | 1),
        )
        outputs += [g.Mod(a, b), g.Abs(a), g.Clip(a, g.x(dtype=dtype)), g.Cast(a, to=6)]
        outputs.append(g.Cast(g.x(8, low=100, high=255), to=code))
    outputs += [g.Not(g.x(dtype=bool)), g.ReduceMax(g.x()), g.Softmax(g.x(2, 5, dtype="f2"))]
    assert_runs_like_onnx_runtime(g, outputs, tmp_path)


def test_ops_that_iree_miscounts_along_dynamic_axes(g, tmp_path):
    g.pick = lambda *choices: choices[-1]
    x = g.x(2, 4, 5, 6, dynamic=[0, 2, 3])
    outputs = [
        g.LayerNormalization(x, g.array(1), axis=2),
        g.GroupNormalization(x, g.array(4), g.array(4), num_groups=2),
        g.ArgMax(g.Round(x), axis=2, select_last_index=1),
        g.MaxPool(x, kernel_shape=[2, 3], auto_pad="SAME_UPPER"),
        g.Slice(x, [-1], [0], [3], [-2]),
    ]
    assert_runs_like_onnx_runtime(g, outputs, tmp_path)


def test_two_nonzeros_of_one_dynamic_size_do_not_share_a_buffer(g, tmp_path):
    """Once the stock build is right too, the step `keep-copies-apart` can go."""
    g.name_axis(x := g.given(np.float32([1, -1, 2, 3, -2, 4])), 0, "n")
    model, expected = g.model([g.NonZero(g.Greater(x, limit)) for limit in (-5.0, 0.0)])
    ours, stock = (
        [each.tolist() for each in run(built(model, tmp_path, recipe)[0], g.inputs).values()]
        for recipe in (Recipe(), Recipe(stock=True))
    )
    assert ours == [each.tolist() for each in expected] != stock


def test_loops_heed_their_count_and_their_condition_and_may_grow(g, tmp_path):
    def doubling(at, on, v):
        return [g.Less(g.ReduceMax(v, keepdims=0), 50.0), g.Add(v, v), g.Neg(v)]

    x, outputs = g.x(3, low=1, high=2), []
    for limit in (2, 40):
        body = g.body([("i8", []), (bool, []), ("f4", [3])], doubling)
        outputs += g.Loop(np.array(limit), np.array(True), x, body=body, outputs=2)
    body = g.body(
        [("i8", []), (bool, []), ("f4", [None])], lambda at, on, v: [on, g.Concat(v, x, axis=0)]
    )
    outputs.append(g.Loop(g.given(3), None, x, body=body))
    assert_runs_like_onnx_runtime(g, outputs, tmp_path)


DOUBLES = """<ir_version: 10, opset_import: ["": 21]>
g (double[5] x, bfloat16[2,5] h) => (double[5] y, bfloat16[2,5] z) <bfloat16 two = {16384}>
{ e = Erf(x)  y = Tanh(e)  z = Mul(h, two) }"""


def test_f64_and_bf16_keep_their_precision(tmp_path):
    model, x = onnx.parser.parse_model(DOUBLES), np.array([-7, -0.3, 1e-9, 0.7, 2.5])
    inputs = {"x": x, "h": floats(2, 5).astype(ml_dtypes.bfloat16)}
    expected = np.tanh([math.erf(number) for number in x])
    trace, notes = built(model, tmp_path)
    outputs = run(trace, inputs)
    np.testing.assert_allclose(outputs["y"], expected, rtol=1e-12, strict=True)
    np.testing.assert_array_equal(outputs["z"], inputs["h"] + inputs["h"], strict=True)
    assert "runs only on this operating system" in notes


def test_f64_becomes_f32_if_the_user_asks(g, tmp_path):
    model, (expected,) = g.model(g.Add(g.x(200, dtype="f8"), g.array(200, dtype="f8")))
    trace, _ = built(model, tmp_path, Recipe(flags=("--iree-input-demote-f64-to-f32=true",)))
    assert_close(*run(trace, g.inputs).values(), expected.astype(np.float32))


def test_every_unsupported_op_is_reported_at_once(tmp_path):
    model = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["": 13, "acme": 2, "ai.onnx.ml": 1]>
        g (float[3,3] x) => (float[3,3] y) {
            [namesake] a = acme.Relu(x)  b = Tanh(a)  [after] c = acme.Twist(b)
            [binary] d = ai.onnx.ml.SVMRegressor(x)  y = Add(c, d)
        }""")
    failure = built(model, tmp_path)[0].failure
    assert failure.error == (
        "IREE cannot lower Relu (domain acme, opset 2) at node 'namesake'; "
        "Twist (domain acme, opset 2) at node 'after'; "
        "SVMRegressor (domain ai.onnx.ml, opset 1) at node 'binary'."
    )
    lines = failure.before.read_text().split("\n")
    marked = {d.node: lines[d.line - 1] for d in failure.diagnostics if d.node}
    assert marked.keys() == {"namesake", "after", "binary"}
    assert "Twist" in marked["after"]


def test_weights_that_are_kept_apart_go_with_the_module(g, tmp_path):
    model, (expected,) = g.model(g.MatMul(g.x(2, 256), g.array(256, 256)))
    # As in old files, the weights are listed as an input too.
    model.graph.input.append(onnx.helper.make_tensor_value_info("w3", 1, [256, 256]))
    trace, _ = built(model, tmp_path, Recipe(weights="apart"))
    assert_close(run(trace, g.inputs)["v2"], expected)
    export_module(trace, tmp_path / "model.vmfb")
    assert (tmp_path / "model.vmfb").stat().st_size < 100_000 < trace.weights.stat().st_size
    np.save(tmp_path / "x.npy", g.inputs["x1"])
    arguments = ("--module=model.vmfb", "--parameters=model=model.irpa", "--input=@x.npy")
    tool("iree-run-module", *arguments, "--output=@y.npy", cwd=tmp_path)
    assert_close(np.load(tmp_path / "y.npy"), expected)


@pytest.mark.claims
def test_a_seeded_sample_of_onnxs_node_cases():
    """The cases of one opset share a model, so a sample from a few opsets needs few builds."""
    cases = [case for case in plain_cases() if case.model.opset_import[0].version in (13, 22, 29)]
    sample = random.Random(4).sample(cases, 45)
    verdicts = list(verdicts_on(sample))
    assert len(verdicts) == len(sample)
    assert unexpected(verdicts) == []


def test_an_old_image_model_matches(tmp_path):
    path, inputs = real_onnx.light(tmp_path, "squeezenet")
    outputs = run(build(open_model(path), Recipe()), inputs).values()
    for actual, expected in zip(outputs, onnx_runtime(path, inputs), strict=True):
        assert_close(actual, expected)


@pytest.mark.slow
def test_the_quantized_minilm_matches(tmp_path):
    """One activation that rounds the other way changes all later ones, in ONNX Runtime too."""
    trace, errors = build(open_model(real_onnx.quantized_minilm(tmp_path)[0]), Recipe()), []
    for batch, length in ((1, 3), (1, 4), (1, 6), (1, 8), (2, 3), (2, 6)):
        path, inputs = real_onnx.quantized_minilm(tmp_path, batch=batch, length=length)
        (expected,), (actual,) = onnx_runtime(path, inputs), run(trace, inputs).values()
        errors.append(np.linalg.norm(actual - expected) / np.linalg.norm(expected))
    assert min(errors) < 1e-5
    assert max(errors) < 0.2


def test_a_score_threshold_and_a_subgraph_with_slashes_in_its_names():
    """The suite puts a prefix such as `case0/` before each name."""
    names = ("test_nonmaxsuppression_suppress_by_IOU_and_scores", "test_flexattention_soft_cap")
    cases = [case for case in plain_cases() if case.name in names]
    assert [verdict for _, verdict, _ in verdicts_on(cases)] == ["right", "right"]
