"""ONNX models, drawn from ONNX's schemas and computed by ONNX Runtime."""

import functools
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from onnx.defs import OpSchema

from passbench.engine.fuzzing.arguments import Arguments, is_named
from passbench.engine.fuzzing.draft import Draft, Value
from passbench.engine.fuzzing.generator import Rejected
from passbench.engine.fuzzing.layers import Sliding
from passbench.engine.fuzzing.programs import Node, Program, case_name, is_dynamic, shape_of
from passbench.engine.model.arrays import Array

_OPSET = 21
_OPTIONAL = OpSchema.FormalParameterOption.Optional
_VARIADIC = OpSchema.FormalParameterOption.Variadic
_RANDOM = re.compile(r"Random|Bernoulli|Multinomial")
# Operands that are attributes in all but name.
_LISTS = r"axes|\w*shape|repeats|pads|starts|ends|steps|split|sizes?"
_NUMBERS = r"k|axis|depth|\w*_length|frame_step|max_output_boxes_per_class"
# How a description spells the values of an attribute.
_WORDS = re.compile(r"""["'`](\w+)["'`]|\b([A-Z]{3,}(?:_[A-Z]+)*)\b|\b(\w+)(?= ?\(default)""")
_LISTED_WORDS = re.compile(r"(?:: |, |\bor |\band )(\w+)(?=[,.]| and\b| or\b|$)")


class OnnxModels:
    dtypes = (
        *["float32"] * 9,
        *["float16"] * 3,
        *("float64", "int64", "int32", "int32", "int16", "int8", "uint8", "uint8", "bool", "bool"),
    )
    least_size = 0

    def ops(self) -> list[str]:
        return list(_schemas())

    def draw(self, draft: Draft, op: str, x: Value) -> list[Value]:
        schema, guess = _schemas()[op], Arguments(draft, x)
        operands = _operands(schema, draft, guess, x)
        attributes = {
            name: _attribute(attribute, draft, guess)
            for name, attribute in sorted(schema.attributes.items())
            if attribute.required or draft.chance(0.45)
        }
        count = draft.random.randint(schema.min_output, min(schema.max_output, 3))
        return draft.add(op, *operands, results=max(count, 1), **attributes)

    def layers(self, draft: Draft) -> "OnnxLayers":
        return OnnxLayers(draft)

    def evaluate(self, node: Node, values: Mapping[str, Any]) -> list[Array]:
        operands = {name: values[name] for name in node.operands}
        _require_fitting_window(node, operands)
        # ONNX Runtime aborts on a signal without its axis of real and imaginary parts.
        if node.op == "STFT" and operands[node.operands[0]].ndim != 3:
            raise Rejected
        inputs = [_declared(name, x.dtype, [None] * x.ndim) for name, x in operands.items()]
        outputs = [onnx.ValueInfoProto(name=name) for name in node.results]
        model = _model(helper.make_graph([_node(node, "")], "node", inputs, outputs))
        return list(_session(model.SerializeToString()).run(None, operands))

    def can_write(self, program: Program) -> bool:
        """ONNX's inference must agree with what ONNX Runtime has computed."""
        try:
            onnx.checker.check_model(self._model_of([program]), full_check=True)
        except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError):
            return False
        return True

    def write(self, programs: Sequence[Program], path: Path) -> None:
        onnx.save(self._model_of(programs), path)

    def _model_of(self, programs: Sequence[Program]) -> onnx.ModelProto:
        graph = onnx.GraphProto(name="main")
        for number, program in enumerate(programs):
            self._add(program, f"{case_name(number)}_", graph)
        return _model(graph)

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
        for name in program.outputs:
            array = values[name]
            graph.output.append(_declared(prefix + name, array.dtype, [None] * array.ndim))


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


@functools.cache
def _schemas() -> dict[str, OpSchema]:
    """Those of the ops on tensors that have no body and draw no random numbers."""
    names = sorted({each.name for each in onnx.defs.get_all_schemas() if not each.domain})
    schemas = [onnx.defs.get_schema(name, _OPSET) for name in names if onnx.defs.has(name, _OPSET)]
    return {
        schema.name: schema
        for schema in schemas
        if schema.inputs
        and not schema.deprecated
        and not _RANDOM.match(schema.name)
        and all(_dtypes_of(each) for each in (*schema.inputs[:1], *schema.outputs))
        and not any(each.type == OpSchema.AttrType.GRAPH for each in schema.attributes.values())
    }


def _dtypes_of(parameter: OpSchema.FormalParameter) -> list[str]:
    names = {"float": "float32", "double": "float64"}
    listed = {names.get(each[7:-1], each[7:-1]) for each in parameter.types}
    return [dtype for dtype in OnnxModels.dtypes if dtype in listed]


def _operands(schema: OpSchema, draft: Draft, guess: Arguments, x: Value) -> list[Value | None]:
    """Operands whose types have one name in the schema get one type."""
    first, *others = schema.inputs
    if x.dtype not in _dtypes_of(first):
        raise Rejected
    if first.option == _VARIADIC:
        return [*guess.neighbours()]
    dtypes, operands = {first.type_str: x.dtype}, list[Value | None]([x])
    for parameter in others:
        allowed = _dtypes_of(parameter)
        if not allowed or (parameter.option == _OPTIONAL and draft.chance(0.4)):
            operands.append(None)
            continue
        dtype = dtypes.setdefault(parameter.type_str, draft.pick(*allowed))
        operands.append(_operand(parameter.name, dtype, draft, guess, x))
    while operands[-1] is None:
        operands.pop()
    return operands


def _operand(name: str, dtype: str, draft: Draft, guess: Arguments, x: Value) -> Value:
    if is_named(name, _LISTS) and "int" in dtype:
        return draft.constant(guess.integers(name), dtype)
    if is_named(name, _NUMBERS):
        return draft.constant(np.full(draft.pick((), (1,)), guess.integer(name)), dtype)
    if name == "scales":
        scales = [draft.pick(0.5, 1.5, 2, 3) for _ in range(x.rank - 2)]
        return draft.constant([1, 1, *scales], dtype)
    if name == "training_mode":
        return draft.constant(False)
    return guess.tensor(name, dtype)


def _attribute(attribute: OpSchema.Attribute, draft: Draft, guess: Arguments) -> Any:
    name, kind = attribute.name, OpSchema.AttrType
    if attribute.type == kind.INT and is_named(name, r"to|\w*dtype|\w*datatype"):
        return helper.np_dtype_to_tensor_dtype(np.dtype(guess.dtype()))
    if attribute.type == kind.INT:
        is_switch = is_named(name, r"keepdims|noop\w*|\w*_mode|trans[ab]|\w*clu(sive|de)\w*")
        return draft.pick(0, 1) if is_switch else guess.integer(name)
    if attribute.type == kind.INTS and (numbers := guess.integers(name)):
        return numbers
    if attribute.type == kind.FLOAT:
        return guess.real(name)
    if attribute.type == kind.STRING and (words := _words_in(attribute.description)):
        return draft.pick(*words)
    raise Rejected


def _words_in(description: str) -> list[str]:
    marked = ["".join(groups) for groups in _WORDS.findall(description)]
    return sorted({*marked, *_LISTED_WORDS.findall(description)})


def _require_fitting_window(node: Node, operands: Mapping[str, Array]) -> None:
    """ONNX Runtime pools with a window that is larger than its padded input, which ONNX forbids."""
    if not node.op.endswith("Pool") or "kernel_shape" not in node.attributes:
        return
    window = np.array(node.attributes["kernel_shape"])
    reach = (window - 1) * node.attributes.get("dilations", 1) + 1
    padding = np.reshape(node.attributes.get("pads", [0, 0]), (2, -1)).sum(axis=0)
    if (reach > np.add(operands[node.operands[0]].shape[2:], padding)).any():
        raise Rejected


def _sliding(sliding: Sliding) -> dict[str, list[int]]:
    return {"strides": sliding.strides, "pads": sliding.padding * 2, "dilations": sliding.dilations}


def _node(node: Node, prefix: str) -> onnx.NodeProto:
    operands = [prefix + each.name if each else "" for each in node.arguments]
    results = [prefix + name for name in node.results]
    return helper.make_node(
        node.op, operands, results, f"{results[0]}_{node.op}", **node.attributes
    )


def _declared(name: str, dtype: np.dtype[Any], shape: Sequence[Any]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), shape)


def _model(graph: onnx.GraphProto) -> onnx.ModelProto:
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", _OPSET)], ir_version=10)


@functools.lru_cache(maxsize=256)
def _session(model: bytes) -> Any:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    # An arena would keep the memory of each node's largest run.
    options.enable_cpu_mem_arena = False
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


GENERATOR = OnnxModels()
