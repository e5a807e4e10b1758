"""ONNX models, drawn from ONNX's schemas and computed by ONNX Runtime."""

import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from passbench.engine.fuzzing.draft import Draft, Value
from passbench.engine.fuzzing.generators import onnx_schemas
from passbench.engine.fuzzing.generators.onnx_calls import MICROSOFT
from passbench.engine.fuzzing.generators.onnx_validity import require_specified
from passbench.engine.fuzzing.layers import Sliding
from passbench.engine.fuzzing.programs import Node, Program, case_name, is_dynamic, shape_of
from passbench.engine.model.arrays import Array


class OnnxModels:
    dtypes = onnx_schemas.DTYPES
    least_size = 0

    def ops(self) -> list[str]:
        return list(onnx_schemas.schemas())

    def draw(self, draft: Draft, op: str, x: Value) -> list[Value]:
        call = onnx_schemas.guessed_call(draft, op, x)
        operands = list(call.operands)
        while operands[-1] is None:
            operands.pop()
        attributes = {name: each for name, each in call.attributes.items() if each is not None}
        return draft.add(op, *operands, results=call.results, **attributes)

    def layers(self, draft: Draft) -> "OnnxLayers":
        return OnnxLayers(draft)

    def evaluate(self, node: Node, values: Mapping[str, Any]) -> list[Array]:
        operands = {name: values[name] for name in node.operands}
        require_specified(node, operands)
        # A session for any sizes can be used again, but ONNX Runtime's own ops need to know some.
        inputs = [
            _declared(name, x.dtype, [None] * x.ndim if onnx.defs.has(node.op) else x.shape)
            for name, x in operands.items()
        ]
        outputs = [onnx.ValueInfoProto(name=name) for name in node.results]
        model = _model(helper.make_graph([_node(node, "")], "node", inputs, outputs))
        return list(_session(model.SerializeToString()).run(None, operands))

    def can_write(self, program: Program) -> bool:
        """ONNX's inference must agree with what ONNX Runtime has computed."""
        graph = onnx.GraphProto(name="main")
        self._add(program, "", graph)
        _make_inputs_of_foreign_results(graph)
        try:
            onnx.checker.check_model(_model(graph), full_check=True)
        except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError):
            return False
        return True

    def write(self, programs: Sequence[Program], path: Path) -> None:
        graph = onnx.GraphProto(name="main")
        for number, program in enumerate(programs):
            self._add(program, f"{case_name(number)}_", graph)
        onnx.save(_model(graph), path)

    def _add(self, program: Program, prefix: str, graph: onnx.GraphProto) -> None:
        def apply(number: int, node: Node, values: dict[str, Any]) -> list[Array]:
            return self.evaluate(node, values)

        values = program.compute(program.inputs_of(0), apply)
        for name, arrays in program.inputs.items():
            shape = [
                f"{prefix}{'_'.join(map(str, size))}" if is_dynamic(size) else size[0]
                for size in shape_of(arrays)
            ]
            graph.input.append(_declared(prefix + name, arrays[0].dtype, shape))
        for name, array in program.constants.items():
            graph.initializer.append(numpy_helper.from_array(array, prefix + name))
        graph.node.extend(_node(node, prefix) for node in program.nodes)

        def declared(name: str) -> onnx.ValueInfoProto:
            return _declared(prefix + name, values[name].dtype, [None] * values[name].ndim)

        graph.output.extend(map(declared, program.outputs))
        # As ONNX Runtime's tools do, since ONNX infers nothing about their ops.
        foreign = [node for node in program.nodes if not onnx.defs.has(node.op)]
        graph.value_info.extend(declared(name) for node in foreign for name in node.results)


class OnnxLayers:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft

    def matmul(self, a: Value, b: Value) -> Value:
        return self._add("MatMul", a, b)

    def convolve(self, x: Value, weights: Value, sliding: Sliding, groups: int) -> Value:
        return self._add("Conv", x, weights, group=groups, **_sliding(sliding))

    def convolve_transposed(self, x: Value, weights: Value, sliding: Sliding, groups: int) -> Value:
        more = [self._draft.random.randrange(stride) for stride in sliding.strides]
        how = _sliding(sliding)
        return self._add("ConvTranspose", x, weights, group=groups, output_padding=more, **how)

    def pool(self, kind: str, x: Value, window: list[int], sliding: Sliding) -> Value:
        op = "MaxPool" if kind == "max" else "AveragePool"
        return self._add(op, x, kernel_shape=window, **_sliding(sliding))

    def unary(self, kind: str, x: Value) -> Value:
        return self._add(kind.capitalize(), x)

    def binary(self, kind: str, a: Value, b: Value) -> Value:
        return self._add(kind.capitalize(), a, b)

    def reduce(self, kind: str, x: Value, axis: int) -> Value:
        return self._add(f"Reduce{kind.capitalize()}", x, self._list([axis]))

    def softmax(self, x: Value, axis: int) -> Value:
        return self._add("Softmax", x, axis=axis)

    def transpose(self, x: Value, order: Sequence[int]) -> Value:
        return self._add("Transpose", x, perm=list(order))

    def reshape(self, x: Value, shape: Sequence[int | None]) -> Value:
        return self._add("Reshape", x, self._list([size or 0 for size in shape]))

    def concatenate(self, parts: Sequence[Value], axis: int) -> Value:
        return self._add("Concat", *parts, axis=axis)

    def slice(self, x: Value, axis: int, start: int, stop: int) -> Value:
        return self._add("Slice", x, *(self._list([each]) for each in (start, stop, axis)))

    def quantized(self, x: Value, scale: float, zero: int) -> Value:
        form = self._draft.constant(scale, "float32"), self._draft.constant(zero, "int8")
        return self._add("DequantizeLinear", self._add("QuantizeLinear", x, *form), *form)

    def dequantized(self, steps: Value, scale: float) -> Value:
        return self._add("DequantizeLinear", steps, self._draft.constant(scale, "float32"))

    def _add(self, op: str, *operands: Value, **attributes: Any) -> Value:
        return self._draft.add(op, *operands, **attributes)[0]

    def _list(self, numbers: list[int]) -> Value:
        return self._draft.constant(numbers, "int64")


def _make_inputs_of_foreign_results(graph: onnx.GraphProto) -> None:
    """ONNX's inference would pass over any error after an op that it does not know."""
    for node in [each for each in graph.node if each.domain or not onnx.defs.has(each.op_type)]:
        graph.node.remove(node)
    graph.input.extend(graph.value_info)
    del graph.value_info[:]


def _sliding(sliding: Sliding) -> dict[str, list[int]]:
    return {"strides": sliding.strides, "pads": sliding.padding * 2, "dilations": sliding.dilations}


def _node(node: Node, prefix: str) -> onnx.NodeProto:
    operands = [prefix + each.name if each else "" for each in node.arguments]
    results = [prefix + name for name in node.results]
    domain, _, op = node.op.rpartition(".")
    name = f"{results[0]}_{op}"
    return helper.make_node(op, operands, results, name, domain=domain, **node.attributes)


def _declared(name: str, dtype: np.dtype[Any], shape: Sequence[Any]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), shape)


def _model(graph: onnx.GraphProto) -> onnx.ModelProto:
    opset = onnx_schemas.opset_of(node.op_type for node in graph.node if not node.domain)
    opsets = [helper.make_opsetid("", opset)]
    if any(node.domain for node in graph.node):
        opsets.append(helper.make_opsetid(MICROSOFT, 1))
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


@functools.lru_cache(maxsize=256)
def _session(model: bytes) -> Any:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    # An arena would keep the memory of each node's largest run.
    options.enable_cpu_mem_arena = False
    # As IREE's kernels do, within an op too.
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


onnxruntime.set_default_logger_severity(4)
GENERATOR = OnnxModels()
