"""Ops that ONNX defines by a function body."""

from typing import Any

import onnx
import onnx_ir as ir

from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.rules import ANY, Results, rule
from passbench.engine.frontends.onnx.rewrites.terms import Term, require

# These have a body too, but IREE or another rule does better with the op as it is.
_KEPT = frozenset(
    "Bernoulli CastLike Clip DepthToSpace Elu Gelu Gemm GreaterOrEqual HardSigmoid HardSwish "
    "LayerNormalization LeakyRelu LessOrEqual LogSoftmax Mish PRelu Range Relu Selu SequenceMap "
    "Softmax Softplus".split()
)


@rule(ANY)
def inline_function(op: Builder, *operands: Term | None, **attributes: object) -> Results:
    """An op that IREE lacks becomes the body that ONNX defines for it."""
    node = op.node
    batched = node.op_type == "Gemm" and operands[0] and operands[0].rank != 2
    require(node.op_type not in _KEPT or batched)
    version = op.graph.model.opset_imports.get(node.domain, 0)
    require(onnx.defs.has(node.op_type, version, node.domain))
    schema = onnx.defs.get_schema(node.op_type, version, node.domain)
    body = onnx.FunctionProto.FromString(_body(op, schema, version))
    # A body declares optional outputs that it does not compute.
    declared, computed = list(body.output), {name for each in body.node for name in each.output}
    body.output[:] = [name for name in declared if name in computed]
    function = ir.serde.deserialize_function(body)
    defaults = {
        name: ir.serde.deserialize_attribute(formal.default_value)
        for name, formal in schema.attributes.items()
        if formal.default_value.type
    }
    given = {**defaults, **node.attributes}
    for inner in function.all_nodes():
        for name, attribute in list(inner.attributes.items()):
            if attribute.ref_attr_name in given:
                bound = given[attribute.ref_attr_name]
                inner.attributes[name] = ir.Attr(name, bound.type, bound.value)
            elif attribute.is_ref():
                del inner.attributes[name]
    results = dict(zip(body.output, op.inline(function.graph, operands), strict=True))
    return [results.get(name) for name in declared]


def _body(op: Builder, schema: Any, version: int) -> bytes:
    fixed = schema.function_opset_versions
    versions = [*fixed, *schema.context_dependent_function_opset_versions]
    require(versions)
    latest = op.graph.opset if op.node.domain else version
    chosen = max((each for each in versions if each <= latest), default=min(versions))
    if chosen in fixed:
        return bytes(schema.get_function_with_opset_version(chosen))
    types = [_type_of(op, value).SerializeToString() for value in op.node.inputs]
    node = _with_plain_names(ir.serde.serialize_node(op.node)).SerializeToString()
    data = schema.get_context_dependent_function_with_opset_version(chosen, node, types)
    require(data)
    return bytes(data)


def _with_plain_names(node: onnx.NodeProto) -> onnx.NodeProto:
    """ONNX pastes the names in FlexAttention's subgraphs into text, which it then parses."""
    for graph in (each.g for each in node.attribute if each.HasField("g")):
        declared = (*graph.input, *graph.initializer, *graph.output, *graph.value_info)
        own = [each.name for each in declared] + [x for each in graph.node for x in each.output]
        plain = {name: f"inner{number}" for number, name in enumerate(own) if name}
        for value in declared:
            value.name = plain[value.name]
        for names in (x for each in graph.node for x in (each.input, each.output)):
            names[:] = [plain.get(name, name) for name in names]
    return node


def _type_of(op: Builder, value: ir.Value | None) -> onnx.TypeProto:
    if value is None:
        return onnx.TypeProto()
    term = Term(op, value)
    return onnx.helper.make_tensor_type_proto(term.type, term.shape)


@rule("CastLike")
def cast_like(op: Builder, x: Term, like: Term, **attributes: object) -> Results:
    """CastLike becomes Cast, and no longer keeps its second operand alive."""
    return x if x.type == like.type else op.Cast(x, to=int(like.type), **attributes)
