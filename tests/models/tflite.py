"""TFLite models to test with, and LiteRT's answers for them."""

import subprocess
import sys
import zipfile

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType


def mediapipe_models(folder):
    """Google's published models, by name, out of the wheel that ships them."""
    download = ("download", "--quiet", "--no-deps", "--only-binary=:all:", "--python-version=3.11")
    command = [sys.executable, "-m", "pip", *download, "--dest", folder, "mediapipe==0.10.21"]
    subprocess.run(command, check=True, capture_output=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        names = [name for name in wheel.namelist() if name.endswith(".tflite")]
        return {name.split("/")[-1].split(".")[0]: wheel.extract(name, folder) for name in names}


class LiteRT:
    def __init__(self, path):
        # The reference kernels round as the specification says; the optimized ones need not.
        kernels = OpResolverType.BUILTIN_REF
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


def _make(kind, **fields):
    value = getattr(schema, f"{kind}T")()
    vars(value).update(fields)
    return value


def write_running_sum(path):
    """A model with a variable that starts at 1, 2, 3, and to which each call adds its input."""
    names = ("CALL_ONCE", "VAR_HANDLE", "READ_VARIABLE", "ASSIGN_VARIABLE", "ADD")
    codes = [getattr(schema.BuiltinOperator, name) for name in names]

    def op(name, inputs, outputs, options=None, **fields):
        operator = _make("Operator", opcodeIndex=names.index(name), inputs=inputs, outputs=outputs)
        if options:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, options)
            operator.builtinOptions = _make(options, **fields)
        return operator

    def vector(name, buffer=0):
        return _make("Tensor", name=name, shape=[3], buffer=buffer, hasRank=True)

    def handle():
        return _make(
            "Tensor", name="handle", shape=[], type=schema.TensorType.RESOURCE, hasRank=True
        )

    variable = op("VAR_HANDLE", [], [0], "VarHandleOptions", container="", sharedName="total")
    main = _make(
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
    start = _make(
        "SubGraph",
        name="NoOp",
        tensors=[handle(), vector("start", 1)],
        inputs=[],
        outputs=[],
        operators=[variable, op("ASSIGN_VARIABLE", [0, 1], [])],
    )
    model = _make(
        "Model",
        version=3,
        operatorCodes=[
            _make("OperatorCode", builtinCode=code, deprecatedBuiltinCode=min(code, 127))
            for code in codes
        ],
        subgraphs=[main, start],
        buffers=[_make("Buffer"), _make("Buffer", data=np.float32([1, 2, 3]).view(np.uint8))],
    )
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    path.write_bytes(builder.Output())
    return path
