"""Makes the nodes that replace one node. `op.Relu(x)` adds a Relu, and infers its type."""

import functools
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import onnx_ir as ir
from numpy.typing import DTypeLike

from passbench.engine.frontends.onnx.conventions import REDUCTIONS, SOURCES
from passbench.engine.frontends.onnx.rewrites.graph import Graph
from passbench.engine.frontends.onnx.rewrites.shapes import Shape, merge_into
from passbench.engine.frontends.onnx.rewrites.terms import Extent, Operand, Term
from passbench.engine.frontends.onnx.rewrites.values import (
    bodies_of,
    label_of,
    shape_of,
    sources_of,
)


class Builder:
    """Rewrites spell ops as opset 18 does, and the builder translates where the graph differs."""

    def __init__(self, graph: Graph, node: ir.Node) -> None:
        self.graph = graph
        self.node = node
        self.nodes: list[ir.Node] = []

    def __getattr__(self, kind: str) -> Callable[..., Term]:
        return functools.partial(self.make, kind)

    def result(self, index: int = 0) -> Term:
        """An output of the node that is being replaced, to ask about and not to use."""
        return Term(self, self.node.outputs[index])

    def make(self, kind: str, /, *operands: Operand, **attributes: Any) -> Term:
        return self.several(1, kind, *operands, **attributes)[0]

    def several(
        self, count: int, kind: str, /, *operands: Operand, **attributes: Any
    ) -> list[Term]:
        """Plain operands become int64. Attributes that are None are left out."""
        terms = [x if x is None or isinstance(x, Term) else self.constant(x) for x in operands]
        inputs = [None if term is None else term.value for term in terms]
        while inputs and inputs[-1] is None:
            inputs.pop()
        if kind in REDUCTIONS and kind != "ReduceSum" and self.graph.opset < 18 and inputs[1:]:
            attributes["axes"] = Term(self, inputs.pop() or ir.Value()).ints
        given = {name: value for name, value in attributes.items() if value is not None}
        converted = ir.convenience.convert_attributes(given)
        return self.add(ir.Node("", kind, inputs, converted, num_outputs=count, name=""))

    def add(self, node: ir.Node) -> list[Term]:
        for value in node.outputs:
            value.name = self.graph.fresh_name(f"{self._stem}_{node.op_type.lower()}")
        self._append(node)
        return [Term(self, value) for value in node.outputs]

    def _append(self, node: ir.Node) -> None:
        node.meta["new"] = True
        self.nodes.append(node)
        self.graph.inference.infer(node)

    @functools.cached_property
    def _stem(self) -> str:
        # Rewrites of rewrites would otherwise pile up suffixes.
        return sources_of(self.node)[0]

    def same(self, *operands: Operand, **changes: Any) -> list[Term]:
        """The node that is being replaced, with other operands and any attributes changed."""
        node = self.node
        attributes = {**node.attributes, **changes}
        return self.several(len(node.outputs), node.op_type, *operands, **attributes)

    def constant(self, data: Operand, dtype: DTypeLike = np.int64, name: str = "const") -> Term:
        assert not isinstance(data, Term)
        with np.errstate(over="ignore"):
            return Term(self, self.graph.constant(np.asarray(data).astype(dtype, copy=False), name))

    def vector(self, sizes: Sequence[Extent]) -> Term:
        """A shape operand."""
        if not any(isinstance(size, Term) for size in sizes):
            return self.constant(sizes)
        parts = [size if isinstance(size, Term) else [size] for size in sizes]
        return self.Concat(*parts, axis=0) if len(parts) > 1 else self.term(sizes[0])

    def term(self, extent: Extent) -> Term:
        return extent if isinstance(extent, Term) else self.constant([extent])

    def count(self, extent: Extent) -> Term:
        """0, 1, 2 and so on, as int64."""
        limit = extent.squeeze(0) if isinstance(extent, Term) else extent
        return self.Range(0, limit, 1)

    def refused_from(self, end: Extent, numbers: Term) -> Term:
        """The numbers, as int64. The guard on indices refuses one that is negative or too large."""
        numbers = numbers.cast("i8")
        return self.Gather(
            self.count(end), (numbers < 0).where(self.term(end).reshape([]), numbers)
        )

    def concat(self, parts: Sequence[Term], axis: int) -> Term:
        return self.Concat(*parts, axis=axis) if len(parts) > 1 else parts[0]

    def stack(self, parts: Sequence[Term], axis: int) -> Term:
        return self.concat([part.unsqueeze(axis) for part in parts], axis)

    def take(
        self, nodes: Sequence[ir.Node], weights: Sequence[ir.Value], outputs: Sequence[ir.Value]
    ) -> list[Term]:
        """Adopt what another library has made, and return the terms for `outputs`."""
        for value in weights:
            assert value.const_value is not None
            value.replace_all_uses_with(self.graph.constant(value.const_value, value.name or "w"))
        for node in nodes:
            node.name = ""
            self.add(node)
        return [Term(self, value) for value in outputs]

    def body(
        self, types: Sequence[tuple[ir.DataType, Shape]], compute: Callable[..., Sequence[Term]]
    ) -> ir.Graph:
        """A graph with inputs of these types, and the nodes that `compute` makes from them."""
        inputs = [ir.Value(name=self.graph.fresh_name(f"{self._stem}_carried")) for _ in types]
        for value, (dtype, shape) in zip(inputs, types, strict=True):
            merge_into(value, ir.TensorType(dtype), shape)
        start = len(self.nodes)
        outputs = [self.Identity(x).value for x in compute(*(Term(self, x) for x in inputs))]
        nodes, self.nodes = self.nodes[start:], self.nodes[:start]
        return ir.Graph(inputs, outputs, nodes=nodes, name="body")

    def inline(self, body: ir.Graph, arguments: Sequence[Term | None]) -> list[Term]:
        """Copy a graph's nodes, with `arguments` for its inputs, and return its outputs."""
        values = [argument.value if argument else None for argument in arguments]
        values += [None] * (len(body.inputs) - len(values))
        copies = dict(zip(body.inputs, values, strict=False))
        for node in self._copied_nodes(body, copies):
            self._append(node)
        return [Term(self, copies.get(value) or value) for value in body.outputs]

    def _copied_nodes(
        self, body: ir.Graph, copies: dict[ir.Value, ir.Value | None]
    ) -> list[ir.Node]:
        for value in body.initializers.values():
            assert value.const_value is not None
            copies[value] = self.graph.constant(value.const_value, value.name or "const")
        nodes = []
        for node in body:
            inputs = [copies.get(value, value) if value else None for value in node.inputs]
            while inputs and inputs[-1] is None:
                inputs.pop()
            attributes = [self._copied_attribute(a, copies) for a in node.attributes.values()]
            copy = ir.Node(
                node.domain,
                node.op_type,
                inputs,
                attributes,
                num_outputs=len(node.outputs),
                name="",
            )
            if bodies_of(self.node):
                copy.name = self.graph.fresh_name(label_of(node))
                copy.metadata_props[SOURCES] = json.dumps(sources_of(node))
            for old, new in zip(node.outputs, copy.outputs, strict=True):
                copies[old] = self._like(old, new)
            nodes.append(copy)
        return nodes

    def _copied_attribute(
        self, each: ir.Attr, outer: Mapping[ir.Value, ir.Value | None]
    ) -> ir.Attr:
        if each.type != ir.AttributeType.GRAPH:
            return each
        body: ir.Graph = each.value
        inputs = [self._like(value, ir.Value()) for value in body.inputs]
        copies = {**outer, **dict(zip(body.inputs, inputs, strict=True))}
        nodes = self._copied_nodes(body, copies)
        outputs = []
        for value in body.outputs:
            nodes.append(ir.Node("", "Identity", [copies.get(value, value)], name=""))
            outputs.append(self._like(value, nodes[-1].outputs[0]))
        return ir.AttrGraph(each.name, ir.Graph(inputs, outputs, nodes=nodes, name=body.name))

    def _like(self, old: ir.Value, new: ir.Value) -> ir.Value:
        new.name = old.name and self.graph.fresh_name(old.name)
        # A size with a name may differ from one copy to the next.
        shape = shape_of(old)
        merge_into(new, old.type, shape and tuple(s if isinstance(s, int) else None for s in shape))
        return new
