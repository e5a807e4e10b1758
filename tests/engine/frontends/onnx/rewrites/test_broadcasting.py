"""Dynamic axes broadcast as in ONNX Runtime, and the module refuses the sizes that it refuses."""

import random
import re

import onnx
import pytest

from passbench.engine import ModelError, Recipe, build, open_model, plan, run
from passbench.engine.frontends.onnx.passes import BROADCAST
from tests.engine.frontends.onnx.rewrites.transforming import Transform
from tests.engine.optimizer.test_microkernels import fired, selecting
from tests.models.graphs import Maker, outputs_of
from tests.reference import FILES, assert_close, floats, tool

CLASH = "The sizes of the inputs do not fit together"
ROWS = FILES / "broadcast_rows.onnxtxt"


@pytest.fixture
def g():
    return Maker(random.Random(0), 21)


def named(g, *shape):
    """An input whose named axes have the size 2 for now."""
    x = g.x(*(2 if isinstance(size, str) else size for size in shape))
    for axis, size in enumerate(shape):
        if isinstance(size, str):
            g.name_axis(x, axis, size)
    return x


def inputs_for(model, **sizes):
    def shape(value):
        return [sizes.get(n.dim_param, n.dim_value) for n in value.type.tensor_type.shape.dim]

    return {x.name: floats(*shape(x), seed=n) for n, x in enumerate(model.graph.input)}


def compiled(model, folder, recipe=None):
    onnx.save(model, folder / "model.onnx")
    return build(open_model(folder / "model.onnx"), recipe or Recipe())


def assert_matches(trace, model, **sizes):
    inputs = inputs_for(model, **sizes)
    for actual, wanted in zip(run(trace, inputs).values(), outputs_of(model, inputs), strict=True):
        assert_close(actual, wanted)


def assert_refuses(trace, model, **sizes):
    inputs = inputs_for(model, **sizes)
    with pytest.raises(Exception, match="ONNXRuntimeError"):
        outputs_of(model, inputs)
    with pytest.raises(ModelError, match=CLASH):
        run(trace, inputs)


def stretched(model):
    """The transformed model, and the nodes that had an axis stretched."""
    transform = Transform(model).run()
    transform.program = BROADCAST.run(BROADCAST.step(), transform.program, transform)
    return transform.model, [node for each in transform.findings.rewrites for node in each.nodes]


def test_rows_broadcast_in_either_direction_and_the_module_refuses_a_clash():
    trace = build(open_model(ROWS), Recipe())
    for n, m in ((100_000, 1), (1, 4)):
        inputs = {"x": floats(n, 16), "b": floats(m, 16, seed=2)}
        assert_close(run(trace, inputs)["y"], inputs["x"] + inputs["b"])
    arguments = (f"--module={trace.module}", "--input=4x16xf32=1", "--input=2x16xf32=1")
    assert CLASH in tool("iree-run-module", "--function=g", *arguments, status=1).stderr


def test_every_kind_of_op_broadcasts(g, tmp_path):
    x, b = named(g, "n", 3, 3), named(g, "m", 3, 3)
    branches = {
        "then_branch": g.body([], lambda: [g.Mul(x, b)]),
        "else_branch": g.body([], lambda: [g.Sub(x, b)]),
    }
    rows, row = named(g, 4, 3), named(g, "k", 3)
    outputs = [
        g.Where(g.Greater(x, 0.0), b, 2.0),
        g.Mean(x, 1.0, b),
        g.MatMul(x, b),
        g.Expand(x, g.Shape(b)),
        g.If(g.Greater(g.ReduceMax(x, keepdims=0), 0.0), **branches),
    ]
    g.inputs[row] = floats(1, 3)
    outputs += [g.Gemm(rows, g.array(3, 3), row), g.PRelu(rows, row)]
    model, _ = g.model(outputs)
    trace = compiled(model, tmp_path)
    assert_matches(trace, model, n=4, m=1, k=1)
    assert_matches(trace, model, n=1, m=4, k=4)
    assert_refuses(trace, model, n=4, m=4, k=2)


@pytest.mark.parametrize("route", ["tosa", "hybrid"])
def test_the_routes_through_tosa_broadcast_too(route, g, tmp_path):
    x, b = named(g, "n", 3, 3), named(g, "m", 3, 3)
    model, _ = g.model(g.MatMul(x, b) if route == "tosa" else g.Expand(x, g.Shape(b)))
    trace = compiled(model, tmp_path, Recipe(route=route))
    assert_matches(trace, model, n=1, m=4)
    assert_refuses(trace, model, n=4, m=2)


def test_microkernels_take_operands_that_broadcast(g, tmp_path):
    product = g.MatMul(named(g, "n", 16), g.array(16, 16))
    q, k, v = named(g, 1, 2, "s", 8), named(g, 1, 2, 8, "t"), named(g, 1, 2, "t", 8)
    scores = g.Add(g.MatMul(q, k), named(g, 1, 1, 1, "u"))
    model, _ = g.model([g.Add(named(g, "m", 16), product), g.MatMul(g.Softmax(scores), v)])
    trace = compiled(model, tmp_path, selecting())
    assert {"matmul-kernel", "attention-kernel"} <= fired(trace)
    assert_matches(trace, model, n=1, m=4, s=3, t=5, u=1)
    assert_matches(trace, model, n=4, m=1, s=1, t=5, u=5)
    assert_refuses(trace, model, n=4, m=4, s=3, t=5, u=2)


def test_other_sizes_that_must_agree_are_checked(g, tmp_path):
    outputs = [
        g.Concat(named(g, "n", 3), named(g, "m", 3), axis=1),
        g.MatMul(named(g, 3, "j"), named(g, "k", 3)),
        g.Expand(named(g, 2), g.Shape(named(g, "e"))),
        g.Add(g.Slice(g.array(6), [0], g.Shape(x := named(g, "s"))), x),
    ]
    model, _ = g.model(outputs)
    trace, sizes = compiled(model, tmp_path), {"n": 3, "m": 3, "j": 4, "k": 4, "e": 1, "s": 6}
    assert_matches(trace, model, **sizes)
    for name in "mkes":
        assert_refuses(trace, model, **sizes | {name: 7})


COMPUTED = {
    "slice": lambda g, x: g.Slice(x, [1], [2**31], [0]),
    "head": lambda g, x: g.Slice(x, [0], [1], [0]),
    "pad": lambda g, x: g.Pad(x, [-1, 0]),
    "range": lambda g, x: g.Cast(g.Range(1, g.Size(x), 1), to=1),
    "pool": lambda g, x: g.Reshape(
        g.MaxPool(g.Reshape(x, [1, 1, -1]), kernel_shape=[1], strides=[2]), [-1]
    ),
}


@pytest.mark.parametrize("kind", COMPUTED)
def test_a_computed_size_that_can_be_1_is_stretched(kind, g):
    x = named(g, "n")
    model, _ = g.model(g.Add(COMPUTED[kind](g, x), x))
    transformed, nodes = stretched(model)
    inputs = inputs_for(model, n=2)
    assert_close(*outputs_of(transformed, inputs), *outputs_of(model, inputs))
    assert nodes


def test_sizes_that_go_together_are_not_stretched(g):
    image, weights = named(g, 1, 2, "h", "w"), g.array(2, 2, 3, 3)
    same = g.Add(g.Conv(image, weights, pads=[1] * 4), image)
    halved = g.Conv(same, weights, pads=[1] * 4, strides=[2, 2])
    shortcut = g.Conv(same, g.array(2, 2, 1, 1), strides=[2, 2])
    tokens, past = named(g, "s"), named(g, "p")
    start = g.Squeeze(g.Shape(past))
    positions = g.Range(start, g.Add(start, g.Squeeze(g.Shape(tokens))), 1)
    model, _ = g.model([g.Add(halved, shortcut), g.Add(tokens, g.Cast(positions, to=1))])
    assert stretched(model)[1] == []


def test_a_check_behind_a_cast_moves_in_front_of_all_kernels(g, tmp_path):
    x = g.Cast(g.Cast(g.Abs(named(g, "n", 3)), to=5), to=1)
    model, _ = g.model(g.Concat(x, named(g, "m", 3), axis=1))
    onnx.save(model, tmp_path / "model.onnx")
    trace = build(open_model(tmp_path / "model.onnx"), Recipe(), until="abi/refuse-size-clashes")
    text = trace.results[-1].after.read_text()
    assert text.rindex(CLASH) < text.index("linalg.")


def test_minilm_keeps_its_kernels_in_one_command_buffer(minilm):
    """Four dispatches guard the indices. Stretching axes and checking sizes add none."""
    model, recipe = open_model(minilm), Recipe(arch="x86-64-v3")
    last = [step.id for step in plan(model, recipe).pipeline.walk() if "stream/" in step.id][-1]
    text = build(model, recipe, until=last).results[-1].after.read_text()
    called = re.findall(r"stream\.cmd\.dispatch @(\S+)", text)
    assert (len(called), text.count("stream.cmd.execute")) == (62, 1)
    assert sum(name.startswith("micro_") for name in called) == 54
    assert CLASH in text
