"""MobileNetV1 as a TFLite model in int8, with seeded random weights."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tests.models.tflite_writer import make, write_model

OPERATORS = ("CONV_2D", "DEPTHWISE_CONV_2D")
# Each block's stride and features.
BLOCKS = (
    (1, 64),
    (2, 128),
    (1, 128),
    (2, 256),
    (1, 256),
    (2, 512),
    *[(1, 512)] * 5,
    (2, 1024),
    (1, 1024),
)
_STEP = 6 / 255


def write_int8(path):
    random, tensors, operators, buffers = np.random.default_rng(0), [], [], []

    def tensor(shape, scales, zero=0, array=None, axis=0):
        zeros = np.full(len(scales), zero, np.int64)
        steps = make(
            "QuantizationParameters",
            scale=np.float32(scales),
            zeroPoint=zeros,
            quantizedDimension=axis,
        )
        is_bias = array is not None and array.dtype == np.int32
        type = schema.TensorType.INT32 if is_bias else schema.TensorType.INT8
        buffers.extend([] if array is None else [array])
        buffer = 0 if array is None else len(buffers)
        tensors.append(
            make(
                "Tensor",
                name=f"t{len(tensors)}",
                shape=list(shape),
                type=type,
                quantization=steps,
                buffer=buffer,
            )
        )
        return len(tensors) - 1

    def convolve(x, size, stride, features=None):
        """It is depthwise if it has no `features`."""
        _, side, _, channels = tensors[x].shape
        shape = (features, size, size, channels) if features else (1, size, size, channels)
        count, depth = features or channels, size * size * (channels if features else 1)
        scales = random.uniform(0.8, 1.2, count) / 64 / np.sqrt(depth)
        weights = random.integers(-127, 128, shape, np.int8)
        bias = (random.uniform(0, 1, count) / scales / _STEP).astype(np.int32)
        inputs = [
            x,
            tensor(shape, scales, array=weights, axis=0 if features else 3),
            tensor([count], scales * _STEP, array=bias),
        ]
        y = tensor((1, side // stride, side // stride, count), [_STEP], -128)
        kind = "Conv2DOptions" if features else "DepthwiseConv2DOptions"
        operator = make("Operator", opcodeIndex=int(not features), inputs=inputs, outputs=[y])
        operator.builtinOptionsType = getattr(schema.BuiltinOptions, kind)
        fields = {"strideH": stride, "strideW": stride} | (
            {} if features else {"depthMultiplier": 1}
        )
        operator.builtinOptions = make(
            kind, fusedActivationFunction=schema.ActivationFunctionType.RELU6, **fields
        )
        operators.append(operator)
        return y

    x = convolve(tensor((1, 224, 224, 3), [_STEP]), 3, 2, 32)
    for stride, features in BLOCKS:
        x = convolve(convolve(x, 3, stride), 1, 1, features)
    main = make(
        "SubGraph", name="main", tensors=tensors, inputs=[0], outputs=[x], operators=operators
    )
    return write_model(path, OPERATORS, [main], buffers)
