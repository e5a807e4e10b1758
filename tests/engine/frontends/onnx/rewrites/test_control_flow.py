"""Detectors, recurrent layers and branches, whose sizes and ranks are known only in a run."""

import numpy as np
import onnx
import pytest

from passbench.engine import PassbenchError, run
from tests.engine.frontends.onnx.rewrites.building import Built, all_dynamic
from tests.engine.frontends.onnx.rewrites.test_compiled import built
from tests.engine.frontends.onnx.rewrites.transforming import Transform
from tests.models.graphs import outputs_of

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}


def detections(g, batch, classes, count):
    """Boxes with their corners in any order, and scores of which many are equal."""
    return g.array(batch, count, 4, low=0, high=9), np.round(g.array(batch, classes, count), 1)


def test_a_detector_takes_any_number_of_images_classes_and_boxes(tmp_path):
    g = all_dynamic()
    boxes, scores = (g.given(x) for x in detections(g, 2, 3, 40))
    for name, sizes in ((boxes, "BN"), (scores, "BCN")):
        for axis, size in enumerate(sizes):
            g.name_axis(name, axis, size)
    most, least = g.given([7]), g.given(np.float32([0.3]))
    kept = g.NonMaxSuppression(boxes, scores, most, np.float32([0.4]), least)
    kept_scores = g.GatherND(scores, kept)
    kept_boxes = g.GatherND(boxes, g.Gather(kept, [0, 2], axis=1))
    best, order = g.TopK(kept_scores, g.Min(g.Shape(kept_scores), [5]), outputs=2)
    detector = Built(g, [kept, best, g.Gather(kept_boxes, order)], tmp_path)
    for sizes, limit, threshold in [
        ((1, 1, 1), 3, -9),
        ((3, 80, 150), 2**63 - 1, 1.5),
        ((2, 2, 0), 3, 0),
        ((2, 2, 9), 0, 0),
        ((2, 2, 9), 3, 99),
    ]:
        arrays = *detections(g, *sizes), np.int64([limit]), np.float32([threshold])
        detector.assert_matches(dict(zip(g.inputs, arrays, strict=True)))


@pytest.mark.claims
def test_suppression_of_any_number_of_boxes_without_a_threshold(tmp_path):
    g = all_dynamic()
    boxes, scores = (g.given(x) for x in detections(g, 1, 1, 30))
    g.name_axis(boxes, 1, "N")
    g.name_axis(scores, 2, "N")
    suppression = Built(g, [g.NonMaxSuppression(boxes, scores, [10], np.float32([0.4]))], tmp_path)
    suppression.assert_matches(dict(zip(g.inputs, detections(g, 1, 1, 7), strict=True)))


@pytest.mark.claims
def test_suppression_with_static_sizes_without_limits_and_behind_a_filter(tmp_path):
    g = all_dynamic()
    boxes, scores = (g.given(x) for x in detections(g, 1, 3, 30))
    first = g.Slice(scores, [0], [1], [1])
    good = g.Squeeze(g.NonZero(g.Greater(g.Reshape(first, [-1]), 0.0)), [0])
    some = g.Gather(boxes, good, axis=1), g.Gather(first, good, axis=2)
    outputs = [
        g.NonMaxSuppression(boxes, scores, [10], np.float32([0.4]), np.float32([0.3])),
        g.NonMaxSuppression(boxes, scores, [4], center_point_box=1),
        g.NonMaxSuppression(boxes, scores, [4], None, np.float32([0.3])),
        g.NonMaxSuppression(boxes, scores),
        g.NonMaxSuppression(*some, [10], np.float32([0.4])),
    ]
    suppression = Built(g, outputs, tmp_path)
    suppression.assert_matches(g.inputs | {scores: -np.abs(g.inputs[scores])})


@pytest.mark.claims
def test_a_detector_with_many_anchors_needs_no_larger_stack(tmp_path):
    g = all_dynamic()
    boxes, scores = (g.given(x) for x in detections(g, 1, 4, 120_000))
    kept = g.NonMaxSuppression(boxes, scores, [100], np.float32([0.5]), np.float32([3]))
    assert "Retrying" not in Built(g, kept, tmp_path).notes


def recurrent(g, kind, direction, time, lengths, with_states):
    sides, batch = 1 + (direction == "bidirectional"), len(lengths)
    x, given = g.x(time, batch, 4), g.given(np.int32(lengths))
    states = [g.x(sides, batch, 3) for _ in range((1 + (kind == "LSTM")) * with_states)]
    g.name_axis(x, 0, "T")
    for name, axis in ((x, 1), (given, 0), *((state, 1) for state in states)):
        g.name_axis(name, axis, "B")
    rows = 3 * GATES[kind]
    weights = g.array(sides, rows, 4), g.array(sides, rows, 3), g.array(sides, 2 * rows)
    how = {"hidden_size": 3, "direction": direction, "outputs": 2 + (kind == "LSTM")}
    return g.op(kind, x, *weights, given, *states, **how)


@pytest.mark.parametrize(
    ("kind", "direction", "with_states"),
    [
        ("LSTM", "forward", False),
        pytest.param("LSTM", "bidirectional", True, marks=pytest.mark.claims),
        pytest.param("GRU", "reverse", True, marks=pytest.mark.claims),
        pytest.param("RNN", "bidirectional", False, marks=pytest.mark.claims),
    ],
)
def test_a_recurrent_layer_heeds_each_length(kind, direction, with_states, tmp_path):
    g = all_dynamic()
    layer = Built(g, recurrent(g, kind, direction, 5, [5, 2, 1], with_states), tmp_path)
    for time, lengths in ((1, [1]), (70, [3, 70, 0, 69] * 5)):
        other = all_dynamic()
        recurrent(other, kind, direction, time, lengths, with_states)
        layer.assert_matches(other.inputs)


def test_a_recurrent_layer_may_have_its_batch_first():
    """ONNX Runtime lacks that layout, so it gets the transposed inputs."""
    g = all_dynamic()
    model, (y, *finals) = g.model(recurrent(g, "LSTM", "bidirectional", 5, [5, 2, 1], True))
    model.graph.node[0].attribute.append(onnx.helper.make_attribute("layout", 1))
    for value in model.graph.input:
        if len(sizes := value.type.tensor_type.shape.dim) == 3:
            sizes.insert(0, sizes.pop(1))
    inputs = {name: x.swapaxes(0, 1) if x.ndim == 3 else x for name, x in g.inputs.items()}
    expected = [np.moveaxis(y, 2, 0), *(final.swapaxes(0, 1) for final in finals)]
    Transform(model).run().assert_gives(inputs, expected)


def test_loops_and_branches_pass_on_tensors_of_dynamic_size(tmp_path):
    g = all_dynamic()
    x = g.x(3, 5, low=1, high=2, dynamic=[0])

    def step(at, on, a, b):
        return [g.Less(g.ReduceMax(a, keepdims=0), 50.0), g.Add(a, b), g.Mul(a, 0.5)]

    body = g.body([("i8", []), (bool, []), *[("f4", [None, 5])] * 2], step)
    outputs = g.Loop(np.array(40), np.array(True), g.Sqrt(x), g.Exp(x), body=body, outputs=2)
    branches = {
        "then_branch": g.body([], lambda: [g.Concat(x, x, axis=0), g.Neg(x), g.Neg(g.array(2))]),
        "else_branch": g.body([], lambda: [g.Sqrt(x), g.Exp(x), g.Neg(g.array(3))]),
    }
    outputs += map(g.Abs, g.If(condition := g.given(True), outputs=3, **branches))
    Built(g, outputs, tmp_path).assert_matches({x: g.array(40, 5) ** 2, condition: np.array(False)})


def squeezed(g, x, axis):
    """As PyTorch's tracing exporter writes it."""
    is_one = g.Equal(g.Gather(g.Shape(x), [axis]), [1])
    then_branch = g.body([], lambda: [g.Squeeze(x, [axis])])
    return g.If(is_one, then_branch=then_branch, else_branch=g.body([], lambda: [x]))


@pytest.mark.parametrize(("length", "other"), [(1, 3), (3, 1)])
def test_a_squeeze_takes_the_branch_that_gives_the_declared_rank(length, other, tmp_path):
    g = all_dynamic()
    x = g.x(2, 4, length, dynamic=[0, 2])
    trace = Built(g, g.Relu(squeezed(g, x, 2)), tmp_path).trace
    with pytest.raises(PassbenchError, match="do not fit together"):
        run(trace, {x: g.array(2, 4, other)})


def test_both_branches_stay_where_their_ranks_soon_agree(tmp_path):
    g = all_dynamic()
    x = g.x(1, 4, dynamic=[0])
    y = g.Relu(squeezed(g, x, 0))
    Built(g, g.Reshape(g.Add(y, g.Neg(g.Sqrt(y))), [-1, 2]), tmp_path).assert_matches(
        {x: g.array(3, 4)}
    )


def test_branches_on_the_rank_of_a_squeezed_tensor_fold(tmp_path):
    """This is how PyTorch writes an LSTMCell behind a squeeze, as in Silero's voice detector."""
    g = all_dynamic()
    x = g.x(2, 4, 1, dynamic=[0, 2])
    y = squeezed(g, x, 2)
    branches = {
        "then_branch": g.body([], lambda: [y]),
        "else_branch": g.body([], lambda: [g.Unsqueeze(y, [0])]),
    }
    batched = g.If(g.Equal(g.Size(g.Shape(y)), 2), **branches)
    model, expected = g.model(g.MatMul(batched, g.array(4, 3)))
    transform = Transform(model).run()
    assert transform.ops.count("If") == 1
    np.testing.assert_allclose(outputs_of(transform.model, g.inputs)[0], expected[0], 1e-5)
    (actual,) = run(built(model, tmp_path)[0], g.inputs).values()
    np.testing.assert_allclose(actual, expected[0], 1e-5)
