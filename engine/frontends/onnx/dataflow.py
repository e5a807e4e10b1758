"""An ONNX model as a flat list of ops for `dataflow`."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import onnx

from passbench.engine.compiler.dataflow import DIVISORS, FlowOp, Value, annotated
from passbench.engine.compiler.op_roles import Role, role_of
from passbench.engine.frontends.onnx.program import nodes_in, subgraphs
from passbench.engine.model.model import TRAINING_MODE, Entry
from passbench.engine.model.values import Domain, precision_of

_ALONG_AN_AXIS = ("Gather", "GatherElements", "Scatter", "ScatterElements")
# The position of the operand that has the type of the result, where that is not the first.
_TYPED_BY = {"CastLike": 1, "DequantizeLinear": 1, "Where": 1}
# The position of each index operand, and of its table.
_EMBEDDINGS = {0: 2, 1: 4, 8: 3}


def with_dataflow(entry: Entry, model: onnx.ModelProto) -> Entry:
    ops = list(_Flattener(model, entry).ops(model.graph.node, ()))
    inputs, outputs = ([((), t.name) for t in each] for each in (entry.inputs, entry.outputs))
    return annotated(entry, ops, inputs, outputs)


def training_notes(model: onnx.ModelProto) -> tuple[str, ...]:
    constants = _constants(model)
    for node in nodes_in(model):
        if _trains(node, constants):
            return (
                f"{TRAINING_MODE}: {node.op_type} "
                f"'{node.name or node.output[0]}' has training_mode set. Export it for inference.",
            )
    return ()


class _Flattener:
    """A value is its name, with the calls of functions that it is inside of."""

    def __init__(self, model: onnx.ModelProto, entry: Entry) -> None:
        graph = model.graph
        self._functions = {(each.domain, each.name): each for each in model.functions}
        self._constants = _constants(model)
        self._dtypes: dict[Value, str] = {((), t.name): t.dtype for t in entry.inputs}
        self._shapes: dict[Value, tuple[int | str, ...]] = {}
        for value in graph.value_info:
            sizes = value.type.tensor_type.shape.dim
            self._shapes[(), value.name] = tuple(s.dim_value or s.dim_param for s in sizes)
        self._shapes |= {((), t.name): t.shape or () for t in entry.inputs}
        for name, tensor in self._constants.items():
            self._dtypes[(), name] = _dtype_name(tensor.data_type)
            self._shapes[(), name] = tuple(tensor.dims)

    def ops(self, nodes: Iterable[onnx.NodeProto], scope: tuple[str, ...]) -> Iterator[FlowOp]:
        for node in nodes:
            operands = tuple((scope, name) for name in node.input)
            results = tuple((scope, name) for name in node.output if name)
            function = self._functions.get((node.domain, node.op_type))
            if function and len(scope) <= len(self._functions):
                inner = (*scope, node.output[0])
                yield from self._moves(operands, [(inner, name) for name in function.input])
                yield from self.ops(function.node, inner)
                yield from self._moves([(inner, name) for name in function.output], results)
                continue
            for body in subgraphs(node):
                yield FlowOp(Role.COMPUTE, operands, tuple((scope, x.name) for x in body.input))
                yield from self.ops(body.node, scope)
                operands += tuple((scope, value.name) for value in body.output)
            yield self._op(node, operands, results)

    def _moves(self, sources: Iterable[Value], targets: Iterable[Value]) -> Iterator[FlowOp]:
        for source, target in zip(sources, targets, strict=False):
            self._dtypes[target] = self._dtypes.get(source, "")
            self._shapes[target] = self._shapes.get(source, ())
            yield FlowOp(Role.MOVE, (source,), (target,))

    def _op(
        self, node: onnx.NodeProto, operands: tuple[Value, ...], results: tuple[Value, ...]
    ) -> FlowOp:
        drops = node.op_type == "Dropout" and _trains(node, self._constants)
        role = Role.RANDOM if drops else role_of(node.op_type)
        dtype = self._dtype_after(node, role, operands)
        if node.op_type != "Constant":
            self._dtypes |= dict.fromkeys(results, dtype)
        if node.op_type in ("DequantizeLinear", "Identity", "Cast") and operands and results:
            self._shapes.setdefault(results[0], self._shapes.get(operands[0], ()))
        return FlowOp(role, operands, results, (dtype,), self._domains(node, operands))

    def _dtype_after(self, node: onnx.NodeProto, role: Role, operands: tuple[Value, ...]) -> str:
        """Only floats need to be right, and ONNX's own inference would copy the weights."""
        if named := _attribute(node, "to", 0) or _attribute(node, "dtype", 0):
            return _dtype_name(named)
        if role in (Role.SHAPE, Role.QUANTIZE) or node.op_type.startswith("Arg"):
            return ""
        dtypes = [self._dtypes.get(x, "") for x in operands[_TYPED_BY.get(node.op_type, 0) :]]
        return next((dtype for dtype in dtypes if precision_of(dtype)), "")

    def _domains(self, node: onnx.NodeProto, operands: tuple[Value, ...]) -> dict[int, Domain]:
        def size(table: int, axis: int) -> int | str:
            shape = self._shapes.get(operands[table], ())
            # Where the size is not known, only the first index is sure to be there.
            return (shape[axis] or 1) if -len(shape) <= axis < len(shape) else 1

        kind = node.op_type
        if len(operands) < 2:
            return {}
        if kind in ("Div", "Mod"):
            return {1: DIVISORS}
        if kind in _ALONG_AN_AXIS:
            return {1: Domain((size(0, _attribute(node, "axis", 0)),), wraps=True)}
        if kind == "GatherBlockQuantized":
            return {1: Domain((size(0, _attribute(node, "gather_axis", 0)),), wraps=True)}
        if kind == "RotaryEmbedding" and node.domain and size(1, 1) != 1:
            return {1: Domain((size(2, 0),))}
        if kind in ("GRU", "LSTM", "RNN") and len(operands) > 4:
            steps = size(0, _attribute(node, "layout", 0))
            return {4: Domain((steps,))} if steps != 1 else {}
        if kind == "ArrayFeatureExtractor":
            return {1: Domain((size(0, -1),))}
        if kind in ("GatherND", "ScatterND"):
            first, depth = _attribute(node, "batch_dims", 0), size(1, -1)
            axes = range(first, first + (depth if isinstance(depth, int) else 1))
            return {1: Domain(tuple(size(0, axis) for axis in axes) or (1,), wraps=True)}
        if kind in ("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"):
            return {1: Domain((size(0, 1),))}
        if kind == "OneHot" and (depth := _single_value(self._constants.get(node.input[1]))):
            return {0: Domain((int(depth),), wraps=True)}
        if kind == "EmbedLayerNormalization":
            given = ((n, table) for n, table in _EMBEDDINGS.items() if n < len(operands))
            return {n: Domain((size(table, 0),)) for n, table in given}
        return {}


def _constants(model: onnx.ModelProto) -> dict[str, onnx.TensorProto]:
    constants = {tensor.name: tensor for tensor in model.graph.initializer}
    for node in model.graph.node:
        if node.op_type == "Constant" and node.attribute and node.attribute[0].HasField("t"):
            constants[node.output[0]] = node.attribute[0].t
    return constants


def _trains(node: onnx.NodeProto, constants: Mapping[str, onnx.TensorProto]) -> bool:
    if node.op_type == "Dropout" and len(node.input) > 2:
        ratio, training = (_single_value(constants.get(name)) for name in node.input[1:3])
        return bool(training) and ratio != 0
    return node.op_type == "BatchNormalization" and bool(_attribute(node, "training_mode", 0))


def _single_value(tensor: onnx.TensorProto | None) -> Any:
    """None unless the file itself holds the tensor, and that is one number."""
    if tensor is not None and tensor.data_location != onnx.TensorProto.EXTERNAL:
        with suppress(ValueError):
            return onnx.numpy_helper.to_array(tensor).item()
    return None


def _attribute(node: onnx.NodeProto, name: str, default: int) -> int:
    return next((each.i for each in node.attribute if each.name == name), default)


def _dtype_name(element_type: int) -> str:
    try:
        return str(onnx.helper.tensor_dtype_to_np_dtype(element_type).name)
    except KeyError:
        return ""
