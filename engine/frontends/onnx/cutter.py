"""Makes smaller ONNX models out of some of a model's nodes. For workers."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import onnx
from numpy.typing import NDArray

from passbench.engine.compiler.program import Reader
from passbench.engine.errors import ModelError
from passbench.engine.frontends.onnx.graph_passes import pin_sizes
from passbench.engine.frontends.onnx.node_details import GraphWeights, attributes_of
from passbench.engine.frontends.onnx.private_data import (
    count_weights,
    remove_notes,
    replace_weights,
)
from passbench.engine.frontends.onnx.program import OnnxProgram, as_onnx, subgraphs
from passbench.engine.frontends.onnx.reader import shape_of
from passbench.engine.jobs.control import Listener
from passbench.engine.model.graph import Node, SourceGraph
from passbench.engine.model.model import Source, describe_array

Array = NDArray[Any]


class OnnxCutter:
    def __init__(
        self, emit: Listener, source: Source, read: Reader, entry: str, dims: Mapping[str, int]
    ) -> None:
        self._program = as_onnx(read(source, None))
        model = self._program.model
        pin_sizes(model, dims)
        with suppress(onnx.shape_inference.InferenceError):
            model = onnx.shape_inference.infer_shapes(model, data_prop=True)
        self._graph = graph = model.graph
        self._types = {v.name: v for v in (*graph.value_info, *graph.output, *graph.input)}
        self._weights = {tensor.name: tensor for tensor in graph.initializer}
        self._inputs = [value for value in graph.input if value.name not in self._weights]

    def graph(self) -> SourceGraph:
        nodes = []
        weights = GraphWeights(self._program, self._graph)
        for node in self._graph.node:
            outputs = tuple(filter(None, node.output))
            first = outputs[0] if outputs else ""
            name = node.name or first or node.op_type
            op = f"{node.domain}.{node.op_type}".removeprefix("ai.onnx.").lstrip(".")
            inputs, type = tuple(_operands(node)), self._described(first)
            nodes.append(
                Node(
                    name,
                    op,
                    inputs,
                    outputs,
                    type,
                    is_constant=op == "Constant",
                    attributes=attributes_of(node),
                    weights=weights.among(inputs),
                )
            )
        outputs = tuple(value.name for value in self._graph.output)
        return SourceGraph(tuple(nodes), tuple(value.name for value in self._inputs), outputs)

    def write(
        self,
        kept: Sequence[int],
        outputs: Sequence[str],
        seen: Mapping[str, tuple[Any, tuple[int, ...]]],
        constants: Mapping[str, Array],
        path: Path,
        random: bool,
    ) -> tuple[list[str], int]:
        """The values that are its inputs, and the count of numbers in the weights that it holds.

        `seen` has the type and shape of values in a run. An output of unknown type stays untyped.
        """
        nodes = [self._graph.node[index] for index in kept]
        made = {name for node in nodes for name in node.output}
        needed = [x for x in dict.fromkeys(x for n in nodes for x in _operands(n)) if x not in made]
        weights = [self._weights[name] for name in needed if name in self._weights]
        weights += [onnx.numpy_helper.from_array(constants[x], x) for x in needed if x in constants]
        inputs = [x for x in needed if x not in self._weights and x not in constants]
        sizes: dict[str, int] = {}
        declared = [self._declared(name, seen, sizes) for name in inputs]
        if not all(value.type.WhichOneof("value") for value in declared):
            raise ModelError("The type of a value at the cut is not known.")
        model = onnx.ModelProto()
        source = self._program.model
        model.ir_version = max(source.ir_version, 4)
        model.opset_import.extend(source.opset_import)
        model.functions.extend(_functions_used_by(nodes, source))
        results = [self._declared(name, seen, None) for name in outputs]
        model.graph.CopyFrom(onnx.helper.make_graph(nodes, "main", declared, results, weights))
        model = OnnxProgram(model, self._program.weights, {}).with_weights()
        remove_notes(model)
        if random:
            replace_weights(model)
        path.write_bytes(model.SerializeToString())
        return inputs, 0 if random else count_weights(model)

    def _described(self, name: str) -> str:
        tensor = self._types.get(name, onnx.ValueInfoProto()).type.tensor_type
        if not tensor.elem_type:
            return ""
        sizes = (size.dim_value or size.dim_param for size in tensor.shape.dim)
        shape = tuple("?" if str(size).startswith("unk__") else size or "?" for size in sizes)
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        return describe_array(dtype, shape if tensor.HasField("shape") else None)

    def _declared(
        self,
        name: str,
        seen: Mapping[str, tuple[Any, tuple[int, ...]]],
        sizes: dict[str, int] | None,
    ) -> onnx.ValueInfoProto:
        """A dynamic size stays dynamic, as the fault may need that. `sizes` is for inputs."""
        inferred: onnx.ValueInfoProto = self._types.get(name, onnx.ValueInfoProto(name=name))
        if name not in seen:
            return inferred
        dtype, actual = seen[name]
        declared = shape_of(inferred)
        if len(declared) != len(actual):
            declared = tuple(f"{name}.{axis}" for axis in range(len(actual)))
        dynamic = any(isinstance(size, str) for value in self._inputs for size in shape_of(value))
        shape: list[int | str | None] = []
        for axis, (size, real) in enumerate(zip(declared, actual, strict=True)):
            if size == real or (sizes is not None and not dynamic):
                shape.append(real)
            elif sizes is None:
                shape.append(None)
            else:
                # Exporters give unequal dimensions one name.
                shared = isinstance(size, str) and sizes.setdefault(size, real) == real
                shape.append(size if shared else f"{name}.{axis}")
        return onnx.helper.make_tensor_value_info(
            name, onnx.helper.np_dtype_to_tensor_dtype(dtype), shape
        )


def _operands(node: onnx.NodeProto) -> Iterator[str]:
    yield from filter(None, node.input)
    for body in subgraphs(node):
        own = {each.name for each in (*body.input, *body.initializer)}
        own |= {name for inner in body.node for name in inner.output}
        used = (
            *(x for inner in body.node for x in _operands(inner)),
            *(o.name for o in body.output),
        )
        yield from (name for name in used if name not in own)


def _functions_used_by(
    nodes: Sequence[onnx.NodeProto], model: onnx.ModelProto
) -> list[onnx.FunctionProto]:
    """The others would give away the rest of the model."""
    used: set[tuple[str, str]] = set()
    pending = list(nodes)
    while pending:
        node = pending.pop()
        pending += [inner for body in subgraphs(node) for inner in body.node]
        if (called := (node.domain, node.op_type)) not in used:
            used.add(called)
            pending += [n for f in model.functions if (f.domain, f.name) == called for n in f.node]
    return [each for each in model.functions if (each.domain, each.name) in used]


def as_text(emit: Listener, data: bytes) -> bytes:
    """A worker's task: a binary model in ONNX's text syntax."""
    return onnx.printer.to_text(onnx.ModelProto.FromString(data)).encode()
