"""Each rewrite, on its own, keeps what ONNX Runtime computes."""

import pytest
from hypothesis import assume, given, settings, strategies as st

from passbench.engine.frontends.onnx.conventions import OLDEST_OPSET
from passbench.engine.frontends.onnx.rewrites import constants, convolutions, opsets, passes
from passbench.engine.frontends.onnx.rewrites.rules import Sweep, rules_in
from passbench.engine.frontends.onnx.transform import RewrittenProgram
from tests.engine.frontends.onnx.rewrites import (
    awkward_graphs,
    contrib_graphs,
    decoder_graphs,
    ml_graphs,
    simplifying_graphs,
    standard_graphs,
)
from tests.engine.frontends.onnx.rewrites.transforming import REPEATABLE, Transform
from tests.models.graphs import Maker

RULES = [
    *passes.DECOMPOSE,
    *passes.CANONICALIZE,
    *rules_in(convolutions, constants),
    constants.folding(1 << 10),
]
GRAPHS = vars(standard_graphs) | vars(contrib_graphs) | vars(decoder_graphs)
GRAPHS |= vars(ml_graphs) | vars(simplifying_graphs) | vars(awkward_graphs)


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)
@settings(REPEATABLE, max_examples=8)
@given(st.randoms())
def test_a_rewrite_keeps_the_outputs(rule, random):
    maker = Maker(random)
    model, expected = maker.model(GRAPHS[rule.name.replace("-", "_")](maker))
    transform = Transform(model)
    transform.program = RewrittenProgram(transform.program)
    graph = transform.program.graph
    opsets.raise_opset(graph, OLDEST_OPSET)
    passes.infer_shapes(graph)
    Sweep([rule]).run(graph)
    # A rewrite may have nothing to gain on some graphs, but not on all: Hypothesis would say so.
    assume(any(name == rule.name for name, _ in graph.fired))
    transform.assert_gives(maker.inputs, expected, steps=int("quantize" in rule.name))
    transform.run().assert_gives(maker.inputs, expected, steps=int("quantize" in rule.name))
    assert not transform.messages
