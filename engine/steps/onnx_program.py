"""An ONNX graph, with its weights held apart so that no step copies or prints them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

import onnx

from passbench.engine.steps.diagnostics import StepFailed
from passbench.engine.steps.program import Program

# Shape inference reads small tensors, such as the operand of a Reshape.
_SMALL_BYTES = 1024
_WEIGHTS = re.compile(r'\["location": "#\d+"\]| ?\{(?:[-+.\w]+,){16,}[-+.\w]+\}')
_STRUCTURE = ("name", "data_type", "dims")


class OnnxProgram:
    def __init__(self, model: onnx.ModelProto) -> None:
        self._weights: dict[str, bytes] = {}
        for tensor in tensors_in(model):
            if len(data := tensor.SerializeToString()) > _SMALL_BYTES:
                # ONNX takes a location that starts with # as data in memory.
                key = f"#{len(self._weights)}"
                self._weights[key] = data
                for field, _ in tensor.ListFields():
                    if field.name not in _STRUCTURE:
                        tensor.ClearField(field.name)
                tensor.data_location = onnx.TensorProto.EXTERNAL
                tensor.external_data.add(key="location", value=key)
        # Protobuf frees cleared fields only with the whole message.
        self.model = onnx.ModelProto.FromString(model.SerializeToString())

    def text(self) -> str:
        # The printer puts every initializer and value type on one line, which no diff can show.
        text = _WEIGHTS.sub("{...}", onnx.printer.to_text(self.model))
        return "\n".join(_one_item_a_line(line) for line in text.split("\n"))

    def full_text(self) -> str:
        return onnx.printer.to_text(self.with_weights())

    def op_counts(self) -> dict[str, int]:
        return dict(Counter(node.domain or "onnx" for node in _nodes_in(self.model)))

    def with_weights(self) -> onnx.ModelProto:
        model = onnx.ModelProto()
        model.CopyFrom(self.model)
        for tensor in tensors_in(model):
            if tensor.data_location == onnx.TensorProto.EXTERNAL:
                name = tensor.name
                tensor.ParseFromString(self._weights[tensor.external_data[0].value])
                tensor.name = name
        return model


def as_onnx(program: Program) -> OnnxProgram:
    if not isinstance(program, OnnxProgram):
        raise StepFailed("This pass works on an ONNX graph, so it must run before import-onnx.")
    return program


def graphs_in(model: onnx.ModelProto) -> Iterator[onnx.GraphProto]:
    yield model.graph
    for node in _nodes_in(model):
        yield from _subgraphs(node)


def tensors_in(model: onnx.ModelProto) -> Iterator[onnx.TensorProto]:
    for graph in graphs_in(model):
        yield from graph.initializer
    for node in _nodes_in(model):
        yield from (attribute.t for attribute in node.attribute if attribute.HasField("t"))


def _nodes_in(model: onnx.ModelProto) -> Iterator[onnx.NodeProto]:
    def walk(nodes: Iterable[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
        for node in nodes:
            yield node
            for graph in _subgraphs(node):
                yield from walk(graph.node)

    for owner in (model.graph, *model.functions):
        yield from walk(owner.node)


def _subgraphs(node: onnx.NodeProto) -> Iterator[onnx.GraphProto]:
    return (attribute.g for attribute in node.attribute if attribute.HasField("g"))


def _one_item_a_line(line: str) -> str:
    if not (line.startswith(" ") and line.lstrip().startswith("<") and line.endswith(">")):
        return line
    indent = line[: line.index("<") + 1].replace("<", " ")
    items: list[str] = []
    for piece in line.split(", "):
        if items and items[-1].count("[") > items[-1].count("]"):
            items[-1] += f", {piece}"
        else:
            items.append(piece)
    return f",\n{indent}".join(items)
