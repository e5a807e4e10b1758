"""A model that is being rewritten, and the record of what happened to it."""

import itertools
import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

import onnx
import onnx_ir as ir

from passbench.engine.frontends.onnx.containers import with_tensor_types
from passbench.engine.frontends.onnx.conventions import SMALL_BYTES, SOURCES
from passbench.engine.frontends.onnx.program import Weights
from passbench.engine.frontends.onnx.rewrites.held_tensor import HeldTensor
from passbench.engine.frontends.onnx.rewrites.inference import Inference
from passbench.engine.frontends.onnx.rewrites.shapes import merge_into
from passbench.engine.frontends.onnx.rewrites.values import (
    Array,
    graphs_in,
    is_used,
    label_of,
    nodes_in,
    shape_of,
    sources_of,
)
from passbench.engine.model.model import unnamed_dimension


class Graph:
    """`fired` holds the labels of the nodes that each rewrite, by name and summary, acted on.

    `revision` grows with every change, inferred shapes included.
    """

    def __init__(self, proto: onnx.ModelProto, store: Weights) -> None:
        self.fired: dict[tuple[str, str], list[str]] = defaultdict(list)
        self.revision = 0
        self.store = store
        self._counters: dict[str, Iterator[int]] = defaultdict(lambda: itertools.count(2))
        self._hints: dict[str, str] = {}
        self.load(proto)

    def load(self, proto: onnx.ModelProto) -> None:
        self.model = ir.serde.deserialize_model(with_tensor_types(proto))
        self.model.ir_version = max(self.model.ir_version, 8)
        self._small: dict[object, ir.Value] = {}
        main = self.model.graph
        # Old files list their weights as inputs too.
        main.inputs[:] = [value for value in main.inputs if not value.is_initializer()]
        self.adopt()
        for value in main.inputs:
            if (shape := shape_of(value)) is not None:
                value.shape = ir.Shape(
                    unnamed_dimension(value.name or "", axis) if size is None else size
                    for axis, size in enumerate(shape)
                )
        dimensions = {size for value in main.inputs for size in shape_of(value) or ()}
        self.inference = Inference(self.model.opset_imports, dimensions)

    def adopt(self) -> None:
        """Take stock of the values, after something other than `replace` has made some."""
        self._names: set[str | None] = set()
        self.inferred_at = -1
        for graph in graphs_in(self.model.graph):
            computed = [value for node in graph for value in node.outputs]
            for value in (*graph.inputs, *graph.initializers.values(), *computed):
                self._names.add(value.name)
                _distrust(value, graph is self.model.graph and value.is_graph_input())
            for value in graph.initializers.values():
                assert value.const_value is not None
                value.const_value = self._readable(value.const_value)
                value.type = ir.TensorType(value.const_value.dtype)
                value.shape = ir.Shape(value.const_value.shape.numpy())
            for node in graph:
                self._names.add(node.name)
                node.meta.clear()
                while node.inputs and node.inputs[-1] is None:
                    node.resize_inputs(len(node.inputs) - 1)
                for name, attribute in list(node.attributes.items()):
                    if attribute.type == ir.AttributeType.TENSOR:
                        node.attributes[name] = ir.AttrTensor(name, self._readable(attribute.value))

    def _readable(self, tensor: ir.TensorProtocol) -> ir.TensorProtocol:
        if type(tensor) is ir.ExternalTensor:
            return HeldTensor(self.store, str(tensor.location), tensor)
        return tensor

    def to_proto(self) -> onnx.ModelProto:
        proto = ir.serde.serialize_model(self.model)
        weights = self.model.graph.initializers
        described = [info for info in proto.graph.value_info if info.name not in weights]
        proto.graph.ClearField("value_info")
        proto.graph.value_info.extend(described)
        return proto

    def op_counts(self) -> dict[str, int]:
        roots = (self.model.graph, *(each.graph for each in self.model.functions.values()))
        return dict(Counter(node.domain or "onnx" for root in roots for node in nodes_in(root)))

    @property
    def opset(self) -> int:
        return self.model.opset_imports.get("", 0)

    def drop_unused_opsets(self) -> None:
        used = {"", *(node.domain for node in nodes_in(self.model.graph))}
        for domain in self.model.opset_imports.keys() - used if not self.model.functions else ():
            del self.model.opset_imports[domain]
            self.revision += 1

    def record(self, rewrite: str, summary: str, labels: Iterable[str]) -> None:
        for label in labels:
            self.fired[rewrite, summary].append(label)
            self.revision += 1

    def fresh_name(self, hint: str) -> str:
        name = hint = self._hints.get(hint, hint) if hint in self._names else hint
        while name in self._names:
            name = f"{hint}_{next(self._counters[hint])}"
        self._names.add(name)
        self._hints[name] = hint
        return name

    def constant(self, data: Array | ir.TensorProtocol, hint: str = "const") -> ir.Value:
        """A value with this data, which becomes an initializer once a node in the graph uses it."""
        tensor = data if isinstance(data, ir.TensorProtocol) else ir.Tensor(data)
        key = None
        if tensor.nbytes <= SMALL_BYTES:
            key = (tensor.dtype, tensor.shape.numpy(), tensor.tobytes())
            if key in self._small:
                return self._small[key]
            tensor = ir.Tensor(tensor.numpy().copy(), tensor.dtype)
        elif isinstance(tensor, HeldTensor):
            tensor = HeldTensor(self.store, str(tensor.location), tensor)
        else:
            tensor = HeldTensor.holding(self.store, tensor)
        value = ir.Value(
            name=self.fresh_name(hint),
            type=ir.TensorType(tensor.dtype),
            shape=ir.Shape(tensor.shape.numpy()),
            const_value=tensor,
        )
        if key:
            self._small[key] = value
        return value

    def replace(
        self, node: ir.Node, new: Sequence[ir.Node], values: Sequence[ir.Value | None]
    ) -> None:
        """Put `new` in the place of `node`, and `values` in that of its outputs.

        The values keep their names, and the new nodes are named after those that go.
        """
        graph, new, label = node.graph, list(new), label_of(node)
        assert graph is not None
        sources = sources_of(node)
        for old, value in itertools.zip_longest(node.outputs, values[: len(node.outputs)]):
            if is_used(old):
                assert value is not None, f"{label} has lost an output."
                self._take_over(old, value, new)
        graph.insert_before(node, new)
        made = list(nodes_in(new))
        for each in made:
            self._register(each.inputs)
        gone = self.erase([node, *made])
        self._name([each for each in made if each.graph is not None], gone, label, sources)

    def can_stand_for(self, value: ir.Value, old: ir.Value) -> bool:
        """An output of a graph must be computed in that graph, and has a name to keep."""
        producer = value.producer()
        local = producer is not None and producer.graph is old.graph
        return not old.is_graph_output() or (local and not value.is_graph_output())

    def _take_over(self, old: ir.Value, value: ir.Value, new: list[ir.Node]) -> None:
        producer = value.producer()
        fresh = producer in new and not value.is_graph_output()
        if not fresh and not self.can_stand_for(value, old):
            new.append(ir.Node("", "Identity", [value], name=""))
            merge_into(new[-1].outputs[0], value.type, shape_of(value))
            value, fresh = new[-1].outputs[0], True
        if fresh or old.is_graph_output():
            if producer and not fresh:
                producer.name = label_of(producer)
            known, shape = value.type, shape_of(value)
            value.name, value.type, value.shape = old.name, old.type, old.shape
            merge_into(value, known, shape)
        elif producer:
            merge_into(value, old.type, shape_of(old), overrule=False)
        old.replace_all_uses_with(value, replace_graph_outputs=True)
        self._register([value])

    def _register(self, values: Iterable[ir.Value | None]) -> None:
        for value in filter(None, values):
            if value.const_value is not None and not (value.producer() or value.is_initializer()):
                self.model.graph.register_initializer(value)

    def erase(self, nodes: Iterable[ir.Node]) -> list[ir.Node]:
        """Remove those of `nodes` that nothing uses, and all that only they used."""
        pending, gone = list(nodes), []
        while pending:
            node = pending.pop()
            if node.graph is None or any(is_used(value) for value in node.outputs):
                continue
            users = list(nodes_in([node]))
            operands = [value for user in users for value in user.inputs if value]
            for user in users[:-1]:
                detach(user)
            node.graph.remove(node, safe=True)
            gone.append(node)
            for value in operands:
                if producer := value.producer():
                    pending.append(producer)
                elif value.is_initializer() and not is_used(value) and value.graph is not None:
                    del value.graph.initializers[value.name or ""]
        return gone

    def _name(
        self, new: list[ir.Node], gone: list[ir.Node], label: str, sources: list[str]
    ) -> None:
        merged = [node for node in gone if "new" not in node.meta]
        sources = [*sources, *(s for n in merged if n.op_type != "Constant" for s in sources_of(n))]
        heirs = {node.op_type: label_of(node) for node in reversed(merged)}
        recorded = json.dumps(list(dict.fromkeys(sources)))
        for node in reversed(new):
            node.meta.pop("new", None)
            if not node.name:
                inherited = heirs.pop(node.op_type, None)
                if inherited is None and node is new[-1] and label in heirs.values():
                    inherited = label
                    heirs = {kind: name for kind, name in heirs.items() if name != label}
                node.name = inherited or self.fresh_name(f"{label}/{node.op_type}")
                node.metadata_props[SOURCES] = recorded


def detach(node: ir.Node) -> None:
    for index in range(len(node.inputs)):
        node.replace_input_with(index, None)


def _distrust(value: ir.Value, is_input: bool) -> None:
    """Exporters give unequal dimensions one name. Only those of the inputs are checked in a run."""
    if (shape := shape_of(value)) is not None:
        value.shape = ir.Shape(
            size if (size >= 0 if isinstance(size, int) else is_input and size) else None
            for size in shape
        )
