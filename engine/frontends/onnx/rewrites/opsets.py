"""Raises a graph's opset with ONNX's converter, and does the ops that it gets wrong."""

from typing import Any

import onnx
import onnx_ir as ir
from onnx_ir.passes import common

from passbench.engine.errors import first_line
from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.graph import Graph
from passbench.engine.frontends.onnx.rewrites.rules import Results, Sweep, rule
from passbench.engine.frontends.onnx.rewrites.terms import Term, require
from passbench.engine.frontends.onnx.rewrites.values import label_of, nodes_in, shape_of

# The converter leaves alone what is in a domain that it does not know.
_OLD, _UNKNOWN = "passbench.old", "passbench.unknown"
# By op, the opset in which it changed its meaning.
_CHANGED = {"Softmax": 13, "LogSoftmax": 13, "Hardmax": 13, "Resize": 11, "Upsample": 11, "Scan": 9}


def inline_functions(graph: Graph) -> None:
    if functions := graph.model.functions:
        calls = [node for node in nodes_in(graph.model.graph) if node.op_identifier() in functions]
        summary = "A call of one of the model's own functions becomes its body."
        graph.record("inline-local-function", summary, map(label_of, calls))
        common.InlinePass()(graph.model)
        functions.clear()
        graph.revision += 1
        graph.adopt()


def raise_opset(graph: Graph, version: int) -> str:
    """Returns why the graph stays as it is, if it does."""
    inline_functions(graph)
    old, imports = graph.opset, graph.model.opset_imports
    if not old:
        imports[""] = version
    if not 0 < old < version:
        return ""
    for node in nodes_in(graph.model.graph):
        if not node.domain and old < _CHANGED.get(node.op_type, 0) <= version:
            node.domain = _OLD
        elif not node.domain and not onnx.defs.has(node.op_type, old):
            # ONNX Runtime's optimizer puts ops such as LayerNormalization into older opsets.
            node.domain = _UNKNOWN
    imports |= {_OLD: 1, _UNKNOWN: 1}
    obstacle = ""
    try:
        graph.load(onnx.version_converter.convert_version(graph.to_proto(), version))
    except (RuntimeError, onnx.version_converter.ConvertError) as error:
        obstacle = first_line(error)
    for node in nodes_in(graph.model.graph):
        if node.domain == _UNKNOWN or (obstacle and node.domain == _OLD):
            node.domain = ""
    if not obstacle:
        summary = f"Opset {old} becomes {version}, which IREE lowers well."
        graph.record("raise-opset", summary, [graph.model.graph.name or ""])
        Sweep([old_softmax, old_resize, old_scan]).run(graph)
    graph.drop_unused_opsets()
    return obstacle


@rule(f"{_OLD}.Softmax", f"{_OLD}.LogSoftmax", f"{_OLD}.Hardmax")
def old_softmax(op: Builder, x: Term, *, axis: int = 1) -> Results:
    """Before opset 13, Softmax and its kin worked on all axes from the given one on."""
    if axis == -1 or all(size == 1 for size in x.shape[axis + 1 :]):
        return op.make(op.node.op_type, x, axis=axis)
    return op.make(op.node.op_type, op.Flatten(x, axis=axis), axis=1).reshape(x.extents)


@rule(f"{_OLD}.Resize", f"{_OLD}.Upsample")
def old_resize(
    op: Builder, x: Term, factors: Term | None = None, *, mode: str = "nearest", **old: list[float]
) -> Results:
    """Upsample, and Resize before opset 11, placed their samples from the corner."""
    require(factors or "scales" in old)
    factors = factors or op.constant(old["scales"], ir.DataType.FLOAT.numpy())
    how = {
        "mode": mode.replace("bilinear", "linear"),
        "coordinate_transformation_mode": "asymmetric",
    }
    may_shrink = not factors.is_constant or (factors.array < 1).any()
    if mode == "nearest" and op.node.op_type == "Resize" and may_shrink:
        # An axis that shrinks rounds up, and one that grows rounds down.
        x = op.Resize(
            x, None, op.Min(factors, factors.like(1)).folded(), nearest_mode="ceil", **how
        )
        factors = op.Max(factors, factors.like(1)).folded()
    return op.Resize(x, None, factors, nearest_mode="floor", **how)


@rule(f"{_OLD}.Scan")
def old_scan(
    op: Builder, lengths: None, *operands: Term, directions: list[int] | None = None, **others: Any
) -> Results:
    """Before opset 9, Scan had a batch axis, which the converter drops from the model's inputs."""
    require(not lengths)
    runs = []
    for index in range(operands[0].length(0)):
        own = [op.Gather(x, index) for x in operands]
        body = op.body(
            [(x.dtype, shape_of(x)) for x in others["body"].inputs],
            lambda *x: op.inline(others["body"], x),
        )
        attributes = {**others, "body": body, "scan_input_directions": directions}
        runs.append(op.several(len(op.node.outputs), "Scan", *own, **attributes))
    return [op.stack(results, 0) for results in zip(*runs, strict=True)]
