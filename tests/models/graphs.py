"""Builds ONNX graphs from a source of random choices, and runs them in ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

# ONNX Runtime refuses newer ones, so ONNX's reference implementation stands in for it there.
NEWEST_OPSET = 26


def outputs_of(model, inputs):
    if model.opset_import[0].version > NEWEST_OPSET and not model.opset_import[0].domain:
        with np.errstate(all="ignore"):
            return ReferenceEvaluator(model).run(None, inputs)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    results = onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, inputs)
    return [_rows_of(x) if isinstance(x, list) and isinstance(x[0], dict) else x for x in results]


def _rows_of(maps):
    return np.float32([[score for _, score in sorted(each.items())] for each in maps])


class Maker:
    """`g.Relu(x)` adds a node. Operands are names; arrays and lists become initializers."""

    def __init__(self, random, opset=None):
        self.random = random
        self.opset = opset or random.choice([17, 21])
        self.inputs = {}
        self.domains = {"com.microsoft": 1}
        self._numbers = np.random.default_rng(random.randrange(1 << 16))
        self._graph = onnx.GraphProto(name="g")
        self._count = 0

    def __getattr__(self, kind):
        return lambda *operands, **attributes: self.op(kind, *operands, **attributes)

    def pick(self, *choices):
        return self.random.choice(choices)

    def sizes(self, count, low=1, high=4):
        return [self.random.randint(low, high) for _ in range(count)]

    def array(self, *shape, dtype="f4", low=None, high=None):
        dtype = np.dtype(dtype)
        if dtype.kind == "f" and low is None:
            return np.asarray(self._numbers.standard_normal(shape), dtype)
        if dtype.kind == "f":
            return np.asarray(self._numbers.uniform(low, high, shape), dtype)
        limits = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        low, high = limits if low is None else (low, high)
        return np.asarray(self._numbers.integers(low, high, shape, dtype, endpoint=True))

    def x(self, *shape, dynamic=(), **how):
        return self.given(self.array(*shape, **how), dynamic)

    def given(self, array, dynamic=()):
        """An input. Each of the axes in `dynamic` may get a name in the place of its size."""
        name, array = self._name("x"), np.asarray(array)
        shape = [
            f"{name}_{axis}" if axis in dynamic and self.pick(0, 1) else size
            for axis, size in enumerate(array.shape)
        ]
        self.inputs[name] = array
        dtype = helper.np_dtype_to_tensor_dtype(array.dtype)
        self._graph.input.append(helper.make_tensor_value_info(name, dtype, shape))
        return name

    def name_axis(self, name, axis, size):
        (value,) = (each for each in self._graph.input if each.name == name)
        value.type.tensor_type.shape.dim[axis].dim_param = size

    def declared(self, name, dtype, shape):
        dtype = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._graph.value_info.append(helper.make_tensor_value_info(name, dtype, shape))
        return name

    def op(self, kind, *operands, outputs=1, **attributes):
        domain, _, kind = kind.rpartition(".")
        names = [self._name("v") for _ in range(outputs)]
        operands = [self._operand(x) for x in operands]
        attributes = {name: value for name, value in attributes.items() if value is not None}
        node = helper.make_node(kind, operands, names, self._name(kind), None, domain, **attributes)
        self._graph.node.append(node)
        return names[0] if outputs == 1 else names

    def ms(self, kind, *operands, **attributes):
        return self.op(f"com.microsoft.{kind}", *operands, **attributes)

    def ml(self, kind, *operands, **attributes):
        self.domains["ai.onnx.ml"] = 5 if kind == "TreeEnsemble" else 4
        return self.op(f"ai.onnx.ml.{kind}", *operands, **attributes)

    def body(self, arguments, compute):
        """A subgraph. `arguments` are (dtype, shape), and `compute` gives the outputs."""
        names, start = [self._name("a") for _ in arguments], len(self._graph.node)
        outputs = [onnx.ValueInfoProto(name=self.Identity(x)) for x in compute(*names)]
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(d)), shape)
            for name, (d, shape) in zip(names, arguments, strict=True)
        ]
        graph = helper.make_graph(self._graph.node[start:], self._name("body"), inputs, outputs)
        del self._graph.node[start:]
        return graph

    def model(self, outputs):
        """The model, with the types and ranks that its outputs turn out to have, and those."""
        names = [outputs] if isinstance(outputs, str) else list(outputs)
        model = self.with_outputs(onnx.ValueInfoProto(name=name) for name in names)
        expected = [np.asarray(x) for x in outputs_of(model, self.inputs)]
        zipped = {node.output[0] for node in model.graph.node if node.op_type == "ZipMap"}
        for output, array in zip(model.graph.output, expected, strict=True):
            dtype = helper.np_dtype_to_tensor_dtype(array.dtype)
            output.type.CopyFrom(helper.make_tensor_type_proto(dtype, [None] * array.ndim))
            if output.name in zipped:
                score = helper.make_tensor_type_proto(dtype, None)
                scores = helper.make_map_type_proto(onnx.TensorProto.INT64, score)
                output.type.CopyFrom(helper.make_sequence_type_proto(scores))
        return model, expected

    def with_outputs(self, declarations):
        opsets = [helper.make_opsetid(*each) for each in ({"": self.opset} | self.domains).items()]
        model = helper.make_model(self._graph, opset_imports=opsets, ir_version=10)
        model.graph.output.extend(declarations)
        return model

    def _name(self, stem):
        self._count += 1
        return f"{stem}{self._count}"

    def _operand(self, x):
        if x is None or isinstance(x, str):
            return x or ""
        array = np.asarray(x, np.float32 if isinstance(x, float) else None)
        self._graph.initializer.append(numpy_helper.from_array(array, self._name("w")))
        return self._graph.initializer[-1].name
