"""The passes of the transform. Each leaves what it did in the graph's `fired`."""

from onnx_ir.passes import common

from passbench.engine.frontends.onnx.conventions import OLDEST_OPSET, SMALL_BYTES
from passbench.engine.frontends.onnx.rewrites import (
    branches,
    broadcasting,
    constants,
    convolutions,
    opsets,
)
from passbench.engine.frontends.onnx.rewrites.canonicalize import (
    layout,
    neutral,
    onnxscript_rules,
    scales,
    shuffles,
)
from passbench.engine.frontends.onnx.rewrites.decompose import (
    contrib,
    contrib_attention,
    contrib_decoders,
    contrib_quantization,
    control,
    detection,
    elementwise,
    empty,
    features,
    functions,
    indexing,
    integers,
    linear_algebra,
    linear_models,
    ngrams,
    normalizations,
    optimizers,
    optionals,
    packed,
    patterns,
    pooling,
    powers,
    quantization,
    recurrent,
    reductions,
    resize,
    sampling,
    sequences,
    signals,
    transposed,
    trees,
    types,
    volumes,
)
from passbench.engine.frontends.onnx.rewrites.graph import Graph
from passbench.engine.frontends.onnx.rewrites.rules import Sweep, rules_in
from passbench.engine.frontends.onnx.rewrites.values import (
    graphs_in,
    is_used,
    label_of,
    nodes_in,
)

DECOMPOSE = rules_in(
    opsets,
    empty,
    types,
    contrib,
    contrib_attention,
    contrib_decoders,
    contrib_quantization,
    control,
    detection,
    elementwise,
    features,
    indexing,
    integers,
    ngrams,
    normalizations,
    optimizers,
    optionals,
    packed,
    patterns,
    pooling,
    powers,
    linear_algebra,
    linear_models,
    quantization,
    recurrent,
    reductions,
    resize,
    sampling,
    sequences,
    signals,
    transposed,
    trees,
    volumes,
    functions,
)
CANONICALIZE = rules_in(neutral, onnxscript_rules, scales, shuffles, layout)
# Behind a layer that computes with its channels last, these carry that layout on to the next.
_KEEPING_LAYOUT = [convolutions.channels_last_mean, *rules_in(layout), onnxscript_rules.transposes]


def decompose(graph: Graph) -> None:
    opsets.raise_opset(graph, OLDEST_OPSET)
    infer_shapes(graph)
    # A function's body is full of shape arithmetic, which would hide the shapes from later rules.
    Sweep(DECOMPOSE, [*rules_in(constants), constants.folding(SMALL_BYTES)]).run(graph)
    graph.drop_unused_opsets()


def infer_shapes(graph: Graph) -> None:
    if graph.inferred_at != graph.revision:
        if graph.inference.infer_graph(graph.model.graph):
            graph.revision += 1
        graph.inferred_at = graph.revision


def canonicalize(graph: Graph) -> None:
    _drop_dead(graph)
    Sweep(CANONICALIZE).run(graph)
    before = list(graph.model.graph)
    # A larger limit would have it hash the weights in Constant nodes.
    if common.CommonSubexpressionEliminationPass(size_limit=10)(graph.model).modified:
        merged = [label_of(node) for node in before if node.graph is None]
        graph.record("merge-equal-nodes", "A node that repeats another goes.", merged)


def optimize_convolutions(graph: Graph, pointwise: int, im2col: int, simd_data_layout: int) -> None:
    if simd_data_layout:
        rules = [convolutions.channels_last_conv, convolutions.channels_last_pool]
        # A pooling op joins in only once the transposes before it have sunk as far as that.
        Sweep([*rules, *_KEEPING_LAYOUT]).run(graph)
    switches = {convolutions.pointwise_to_matmul: pointwise, convolutions.im2col: im2col}
    Sweep([each for each, on in switches.items() if on]).run(graph)


def propagate_constants(graph: Graph, max_growth: int) -> None:
    rules = [*rules_in(constants), constants.folding(max_growth)]
    Sweep(rules).run(graph)
    if not graph.fired and branches.differ_in_rank(graph):
        # Only now is it sure that the conditions which are left are no constants.
        Sweep([*rules, *rules_in(branches)]).run(graph)


def broadcast_dynamic_axes(graph: Graph, for_tosa: int) -> None:
    infer_shapes(graph)
    broadcasting.stretch_axes(graph, bool(for_tosa))


def _drop_dead(graph: Graph) -> None:
    summary = "What no output depends on goes."
    graph.record("drop-dead", summary, map(label_of, graph.erase(nodes_in(graph.model.graph))))
    for each in graphs_in(graph.model.graph):
        unused = [name for name, value in each.initializers.items() if not is_used(value)]
        graph.record("drop-dead", summary, unused)
        for name in unused:
            del each.initializers[name]
