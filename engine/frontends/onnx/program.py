"""An ONNX graph, with its weights held apart so that no step copies or prints them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

import numpy as np
import onnx
from numpy.typing import NDArray

from passbench.engine.compiler.diagnostics import StepFailed
from passbench.engine.compiler.program import Program

_WEIGHTS = re.compile(r'\["location": "#\d+"\]| ?\{(?:[-+.\w]+,){16,}[-+.\w]+\}')
_STRUCTURE = ("name", "data_type", "dims")

Weights = dict[str, NDArray[Any] | onnx.TensorProto]


@dataclass
class OnnxProgram:
    """A large tensor in `model` refers to `weights`: an array, or a tensor with typed fields.

    `opsets` are those of the model's file. `pinned` has the inputs that became constants.
    """

    model: onnx.ModelProto
    weights: Weights
    opsets: dict[str, int]
    pinned: dict[str, NDArray[Any]] = field(default_factory=dict)

    def text(self) -> str:
        # The printer puts every initializer and value type on one line, which no diff can show.
        text = _WEIGHTS.sub("{...}", onnx.printer.to_text(self.model))
        return "\n".join(_one_item_a_line(line) for line in text.split("\n"))

    def full_text(self) -> str:
        return onnx.printer.to_text(self.with_weights())

    def op_counts(self) -> dict[str, int]:
        return dict(Counter(node.domain or "onnx" for node in nodes_in(self.model)))

    def resumable_copy(self) -> "OnnxProgram":
        model = onnx.ModelProto()
        model.CopyFrom(self.model)
        return OnnxProgram(model, dict(self.weights), dict(self.opsets), dict(self.pinned))

    def with_weights(self) -> onnx.ModelProto:
        model = onnx.ModelProto()
        model.CopyFrom(self.model)
        for tensor in tensors_in(model):
            if (data := self.held(tensor)) is not None:
                name = tensor.name
                tensor.ClearField("data_location")
                tensor.ClearField("external_data")
                if isinstance(data, onnx.TensorProto):
                    tensor.CopyFrom(data)
                else:
                    tensor.raw_data = data.tobytes()
                tensor.name = name
        return model

    def held(self, tensor: onnx.TensorProto) -> NDArray[Any] | onnx.TensorProto | None:
        external = tensor.data_location == onnx.TensorProto.EXTERNAL
        return self.weights[tensor.external_data[0].value] if external else None


@runtime_checkable
class _Rewritten(Protocol):
    def as_onnx(self) -> OnnxProgram: ...


def as_onnx(program: Program) -> OnnxProgram:
    if isinstance(program, _Rewritten):
        return program.as_onnx()
    if not isinstance(program, OnnxProgram):
        raise StepFailed("This pass works on an ONNX graph, so it must run before import-onnx.")
    return program


def hold(tensor: onnx.TensorProto, weights: Weights, data: NDArray[Any] | None = None) -> None:
    """Move the tensor's contents, for which `data` can stand, to `weights`."""
    # ONNX takes a location that starts with # as data in memory.
    key = f"#{len(weights)}"
    if data is not None:
        weights[key] = data
    elif tensor.HasField("raw_data"):
        weights[key] = np.frombuffer(tensor.raw_data, np.uint8)
    else:
        weights[key] = onnx.TensorProto.FromString(tensor.SerializeToString())
    for each in tensor.DESCRIPTOR.fields:
        if each.name not in _STRUCTURE:
            tensor.ClearField(each.name)
    tensor.data_location = onnx.TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value=key)


def graphs_in(model: onnx.ModelProto) -> Iterator[onnx.GraphProto]:
    yield model.graph
    for node in nodes_in(model):
        yield from subgraphs(node)


def tensors_in(model: onnx.ModelProto) -> Iterator[onnx.TensorProto]:
    for graph in graphs_in(model):
        yield from graph.initializer
    for node in nodes_in(model):
        yield from (attribute.t for attribute in node.attribute if attribute.HasField("t"))


def type_attributes_in(model: onnx.ModelProto) -> Iterator[onnx.AttributeProto]:
    """Those that give the element type of a node's result."""
    attributes = (attribute for node in nodes_in(model) for attribute in node.attribute)
    return (attribute for attribute in attributes if attribute.name in ("to", "dtype"))


def nodes_in(model: onnx.ModelProto) -> Iterator[onnx.NodeProto]:
    def walk(nodes: Iterable[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
        for node in nodes:
            yield node
            for graph in subgraphs(node):
                yield from walk(graph.node)

    for owner in (model.graph, *model.functions):
        yield from walk(owner.node)


def subgraphs(node: onnx.NodeProto) -> Iterator[onnx.GraphProto]:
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
