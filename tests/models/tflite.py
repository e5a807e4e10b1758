"""TFLite models to test with, and LiteRT's answers for them."""

import functools
import subprocess
import sys
import zipfile
from dataclasses import dataclass

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from tests.models.batched_suite import mismatch
from tests.models.tflite_writer import make, write_model


def mediapipe_models(folder):
    """Google's published models, by name, out of the wheel that ships them."""
    download = ("download", "--quiet", "--no-deps", "--only-binary=:all:", "--python-version=3.11")
    command = [sys.executable, "-m", "pip", *download, "--dest", folder, "mediapipe==0.10.21"]
    subprocess.run(command, check=True, capture_output=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        names = [name for name in wheel.namelist() if name.endswith(".tflite")]
        return {name.split("/")[-1].split(".")[0]: wheel.extract(name, folder) for name in names}


class LiteRT:
    # The reference kernels round as the specification says; the optimized ones need not.
    def __init__(self, path, kernels=OpResolverType.BUILTIN_REF):
        self._interpreter = Interpreter(str(path), experimental_op_resolver_type=kernels)
        self._interpreter.allocate_tensors()

    def random_inputs(self):
        random, details = np.random.default_rng(0), self._interpreter.get_input_details()
        return {
            each["name"]: (
                random.random(each["shape"])
                if each["dtype"] == np.float32
                else random.integers(-128, 128, each["shape"])
            ).astype(each["dtype"])
            for each in details
        }

    def __call__(self, inputs):
        interpreter = self._interpreter
        for each in interpreter.get_input_details():
            interpreter.set_tensor(each["index"], inputs[each["name"]])
        interpreter.invoke()
        return [interpreter.get_tensor(each["index"]) for each in interpreter.get_output_details()]


@dataclass
class WholeModel:
    """A float model as a case of a suite. LiteRT is asked only once it has compiled."""

    name: str
    path: str

    @functools.cached_property
    def inputs(self):
        details = Interpreter(self.path).get_input_details()
        random = np.random.default_rng(0)
        return {each["name"]: random.random(each["shape"], np.float32) for each in details}

    @functools.cached_property
    def expected(self):
        return LiteRT(self.path)(self.inputs)

    def mismatch(self, outputs):
        """An output may also be off by twice as much as LiteRT's fast kernels are."""
        fast = LiteRT(self.path, OpResolverType.AUTO)(self.inputs)
        for ours, theirs, expected in zip(outputs, fast, self.expected, strict=True):
            reason = mismatch([ours], [expected])
            if (ours.dtype, ours.shape) != (expected.dtype, expected.shape):
                return reason
            if reason and not abs(ours - expected).max() <= 2 * abs(theirs - expected).max():
                return reason
        return ""


def as_it_is(cases, folder):
    (model,) = cases
    return model.path, list(model.inputs.values())


def write_running_sum(path):
    """A model with a variable that starts at 1, 2, 3, and to which each call adds its input."""
    names = ("CALL_ONCE", "VAR_HANDLE", "READ_VARIABLE", "ASSIGN_VARIABLE", "ADD")

    def op(name, inputs, outputs, options=None, **fields):
        operator = make("Operator", opcodeIndex=names.index(name), inputs=inputs, outputs=outputs)
        if options:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, options)
            operator.builtinOptions = make(options, **fields)
        return operator

    def vector(name, buffer=0):
        return make("Tensor", name=name, shape=[3], buffer=buffer, hasRank=True)

    def handle():
        return make(
            "Tensor", name="handle", shape=[], type=schema.TensorType.RESOURCE, hasRank=True
        )

    variable = op("VAR_HANDLE", [], [0], "VarHandleOptions", container="", sharedName="total")
    main = make(
        "SubGraph",
        name="main",
        tensors=[handle(), vector("x"), vector("old"), vector("new")],
        inputs=[1],
        outputs=[3],
        operators=[
            op("CALL_ONCE", [], [], "CallOnceOptions", initSubgraphIndex=1),
            variable,
            op("READ_VARIABLE", [0], [2]),
            op("ADD", [1, 2], [3], "AddOptions"),
            op("ASSIGN_VARIABLE", [0, 3], []),
        ],
    )
    start = make(
        "SubGraph",
        name="NoOp",
        tensors=[handle(), vector("start", 1)],
        inputs=[],
        outputs=[],
        operators=[variable, op("ASSIGN_VARIABLE", [0, 1], [])],
    )
    return write_model(path, names, [main, start], [np.float32([1, 2, 3])])


def write_upsampler(path, resizes):
    """A GELU of an image of any size, and then resizes to one less than twice each input's size.

    Each resize is an op's name with its options.
    """
    tensors, operators, names, buffers = [], [], [], []

    def image(name):
        shapes = {"shape": [1, 1, 1, 2], "shapeSignature": [-1, -1, -1, 2]}
        tensors.append(make("Tensor", name=name, **shapes, hasRank=True))
        return len(tensors) - 1

    def sizes(count, buffer=0):
        form = {"shape": [count], "type": schema.TensorType.INT32, "hasRank": True}
        tensors.append(make("Tensor", name=f"sizes{len(tensors)}", buffer=buffer, **form))
        return len(tensors) - 1

    def constant(number):
        buffers.append(np.int32([number]))
        return sizes(1, len(buffers))

    def op(name, inputs, result, **options):
        kind = f"{name.title().replace('_', '')}Options"
        operator = make("Operator", opcodeIndex=len(names), inputs=inputs, outputs=[result])
        operator.builtinOptionsType = getattr(schema.BuiltinOptions, kind)
        operator.builtinOptions = make(kind, **options)
        names.append(name)
        operators.append(operator)
        return result

    x, one, two = op("GELU", [image("image")], image("gelu")), constant(1), constant(2)
    for number, (name, options) in enumerate(resizes):
        shape = op("SHAPE", [x], sizes(4), outType=schema.TensorType.INT32)
        twice = op("MUL", [op("SLICE", [shape, one, two], sizes(2)), two], sizes(2))
        x = op(name, [x, op("SUB", [twice, one], sizes(2))], image(f"large{number}"), **options)
    main = make(
        "SubGraph", name="main", tensors=tensors, inputs=[0], outputs=[x], operators=operators
    )
    return write_model(path, names, [main], buffers)


def write_lookup(path, rows, count):
    """A model that gathers `count` rows from a table."""
    gather = make(
        "Operator",
        inputs=[0, 1],
        outputs=[2],
        builtinOptionsType=schema.BuiltinOptions.GatherOptions,
        builtinOptions=make("GatherOptions"),
    )
    tensors = [
        make("Tensor", name="table", shape=[rows, 2], buffer=1),
        make("Tensor", name="ids", shape=[count], type=schema.TensorType.INT32),
        make("Tensor", name="found", shape=[count, 2]),
    ]
    main = make(
        "SubGraph", name="main", tensors=tensors, inputs=[1], outputs=[2], operators=[gather]
    )
    return write_model(path, ["GATHER"], [main], [np.arange(2 * rows, dtype=np.float32)])
