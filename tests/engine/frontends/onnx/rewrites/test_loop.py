"""The whole transform on generated networks."""

import random
import re

import numpy as np
import onnx
import pytest
from hypothesis import Phase, given, settings, strategies as st

from passbench.engine import Edit
from passbench.engine.frontends.onnx.program import as_onnx
from tests.engine.frontends.onnx.rewrites.simplifying_graphs import normalized
from tests.engine.frontends.onnx.rewrites.transforming import (
    AS_PRODUCTS,
    CHANNELS_LAST,
    LOOP,
    REPEATABLE,
    Transform,
)
from tests.models.graphs import Maker


def branch(g, x, other):
    # ONNX Runtime loses the result of two Casts if a body is what reads it.
    x = g.Abs(x)
    then, otherwise = (g.body([], lambda: [network(g, x, 2)]) for _ in "ab")
    condition = g.pick(g.given, np.array)(g.pick(True, False))
    return g.If(condition, then_branch=then, else_branch=otherwise)


def loop(g, x, other):
    types = [("i8", []), (bool, []), ("f4", [None, 4, 4, 4])]
    return g.Loop(
        np.array(2), None, x, body=g.body(types, lambda at, on, v: [on, network(g, v, 2)])
    )


def conv(g, x, other):
    group, size = g.pick(1, 1, 2, 4), g.pick(1, 3)
    weights = g.array(4, 4 // group, size, size) / 3
    return g.Conv(x, weights, g.pick(None, g.array(4)), group=group, pads=[size // 2] * 4)


def reshaped(g, x, other):
    batch = g.Unsqueeze(g.Gather(g.Shape(other), np.array(0)), [0])
    return g.Reshape(g.Tanh(g.Reshape(x, g.Concat(batch, [-1], axis=0))), g.Shape(other))


# Each keeps the shape [batch, 4, 4, 4].
LAYERS = (
    conv,
    conv,
    reshaped,
    lambda g, x, other: normalized(g, x),
    lambda g, x, other: g.op(g.pick("Relu", "Sigmoid", "Identity", "Dropout", "LogSoftmax"), x),
    lambda g, x, other: g.op(g.pick("Add", "Sub", "Max"), x, other),
    lambda g, x, other: g.op(
        g.pick("Add", "Mul"), x, g.pick(0.0, 1.0, g.array(4, 1, 1), g.array(4))
    ),
    lambda g, x, other: g.Transpose(x, perm=g.pick([0, 2, 3, 1], [0, 3, 1, 2], [0, 1, 2, 3])),
    lambda g, x, other: g.Cast(g.Cast(x, to=onnx.TensorProto.DOUBLE), to=onnx.TensorProto.FLOAT),
    lambda g, x, other: g.MaxPool(x, kernel_shape=[3, 3], pads=[1] * 4),
    lambda g, x, other: g.Add(g.GlobalAveragePool(x), other),
    lambda g, x, other: g.ms("BiasGelu", x, g.array(4)),
    lambda g, x, other: g.Einsum(x, g.array(4, 4), equation="nchw,cd->ndhw"),
)


def network(g, x, depth, layers=LAYERS):
    values = [x]
    for _ in range(depth):
        values.append(g.pick(*layers)(g, g.pick(*values[-2:]), g.pick(*values)))
    return values[-1]


@pytest.mark.parametrize(
    "edits", [(), (CHANNELS_LAST,), (AS_PRODUCTS,)], ids=["default", "channels-last", "products"]
)
@settings(REPEATABLE, phases=[Phase.generate], max_examples=20)
@given(st.integers(0, 1 << 32))
def test_the_loop_keeps_the_outputs_and_a_second_run_changes_nothing(edits, seed):
    g = Maker(random.Random(seed), (13, 17, 21)[seed % 3])
    x = g.x(2, 4, 4, 4, dynamic=[0])
    middle = network(g, x, 6, (*LAYERS, branch, loop))
    model, expected = g.model([network(g, middle, 6), middle])
    first = Transform(model).run(*edits)
    first.assert_gives(g.inputs, expected)
    assert not first.messages
    second = Transform(first.model).run(*edits)
    assert not second.fired
    # The names of unknown sizes depend on the order in which they turn up.
    texts = {re.sub(r"size\d+|x1_0", "?", each.program.text()) for each in (first, second)}
    assert len(texts) == 1


def small_cnn(g):
    x = g.Relu(normalized(g, g.Conv(g.x(1, 4, 8, 8), g.array(4, 4, 3, 3), pads=[1] * 4)))
    x = g.MaxPool(x, kernel_shape=[2, 2], strides=[2, 2])
    y = g.Conv(g.Conv(x, g.array(4, 1, 3, 3), group=4, pads=[1] * 4), g.array(4, 4, 1, 1))
    return g.model(g.Relu(g.Add(x, y)))


@pytest.fixture
def g():
    return Maker(random.Random(0), 17)


def test_with_channels_last_only_the_two_ends_are_transposed(g):
    model, expected = small_cnn(g)
    transform = Transform(model).run(CHANNELS_LAST)
    assert transform.ops.count("Transpose") == 2
    assert not {"Conv", "MaxPool"} & set(transform.ops)
    transform.assert_gives(g.inputs, expected)


@pytest.mark.parametrize("option", ["target-cpu", "enable-conv-opt-pass"])
def test_conv_opt_runs_only_on_a_cpu_and_when_it_is_on(g, option):
    off = Edit(LOOP, options=((option, "false"), ("simd-data-layout", "true")))
    assert Transform(small_cnn(g)[0]).run(off, AS_PRODUCTS).ops.count("Conv") == 3


def test_a_fused_node_keeps_its_name_and_knows_its_sources(g):
    model, _ = small_cnn(g)
    conv, norm, *others = (node.name for node in model.graph.node)
    first, *rest = Transform(model).run().model.graph.node
    assert (first.name, [node.name for node in rest]) == (conv, others)
    assert conv in first.metadata_props[0].value and norm in first.metadata_props[0].value


def test_rewrites_reach_into_bodies(g):
    def step(total, row):
        return [g.ms("Gelu", g.Add(total, g.Mul(row, 1.0)))]

    body = g.body([("f4", [3])] * 2, step)
    model, expected = g.model(g.Scan(g.x(3), g.x(500, 3), body=body, num_scan_inputs=1))
    transform = Transform(model).run()
    assert {"contrib-gelu", "drop-neutral"} <= transform.fired.keys()
    transform.assert_gives(g.inputs, expected)


def test_weights_are_neither_copied_nor_printed(g):
    weights = g.array(64, 64)
    model, _ = g.model(g.Relu(g.MatMul(g.Identity(g.x(2, 64)), weights)))
    transform = Transform(model)
    (before,) = transform.program.weights.values()
    program = as_onnx(transform.run().program)
    assert transform.fired
    assert [held is before for held in program.weights.values()] == [True]
    assert program.model.ByteSize() < 1000


def test_a_fold_that_would_grow_the_model_is_left(g):
    small, large = (g.Expand(1.5, [size, 8]) for size in (4, 100_000))
    model, _ = g.model([g.Add(g.x(8), small), g.Add(g.x(8), large)])
    assert Transform(model).run().ops.count("Expand") == 1


def test_shape_arithmetic_of_a_deep_model_needs_no_round_for_each_layer(g):
    x = g.x(2, 6)
    for _ in range(30):
        x = g.Tanh(g.Reshape(x, g.Cast(g.Cast(g.Gather(g.Shape(x), [1, 0]), to=1), to=7)))
    transform = Transform(g.model(x)[0]).run()
    assert transform.rounds <= 3
    assert "Shape" not in transform.ops


def test_the_models_own_functions_are_inlined():
    model = onnx.parser.parse_model("""
        <ir_version: 9, opset_import: ["": 11, "own": 1]>
        g (float[2,3,4] x) => (float[2,3,4] y) { y = own.Soft<along=1>(x) }
        <domain: "own", opset_import: ["": 11]>
        Soft <along> (a) => (b) { b = Softmax<axis: int = @along>(a) }
    """)
    x = np.arange(24, dtype="f4").reshape(2, 3, 4) / 9
    expected = np.exp(x) / np.exp(x).sum((1, 2), keepdims=True)
    Transform(model).run().assert_gives({"x": x}, [expected])
