"""ResNet-18 as a TFLite model, with the same weights as the PyTorch one."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from torch.nn.utils import fuse_conv_bn_eval

from tests.models.tflite_writer import make, write_model

OPERATORS = ("CONV_2D", "MAX_POOL_2D", "ADD", "MEAN", "FULLY_CONNECTED")
RELU = schema.ActivationFunctionType.RELU


def write_resnet18(path, model):
    """Strided windows are padded as TensorFlow does, so its numbers are not PyTorch's."""
    tensors, operators, buffers = [make("Tensor", name="image", shape=[1, 224, 224, 3])], [], []

    def constant(name, array, type=schema.TensorType.FLOAT32):
        buffers.append(np.ascontiguousarray(array))
        shape = list(array.shape)
        tensors.append(make("Tensor", name=name, shape=shape, buffer=len(buffers), type=type))
        return len(tensors) - 1

    def call(op, name, inputs, shape, options, **fields):
        tensors.append(make("Tensor", name=name, shape=shape))
        operator = make("Operator", opcodeIndex=OPERATORS.index(op), inputs=inputs)
        operator.outputs = [len(tensors) - 1]
        operator.builtinOptionsType = getattr(schema.BuiltinOptions, options)
        operator.builtinOptions = make(options, **fields)
        operators.append(operator)
        return len(tensors) - 1

    def convolve(name, x, conv, norm, activation=0):
        fused, stride = fuse_conv_bn_eval(conv, norm).requires_grad_(False), conv.stride[0]
        kernel = constant(f"{name}.weight", fused.weight.numpy().transpose(0, 2, 3, 1))
        inputs = [x, kernel, constant(f"{name}.bias", fused.bias.numpy())]
        size = tensors[x].shape[1] // stride
        fields = {"strideH": stride, "strideW": stride, "fusedActivationFunction": activation}
        shape = [1, size, size, conv.out_channels]
        return call("CONV_2D", name, inputs, shape, "Conv2DOptions", **fields)

    x = convolve("conv1", 0, model.conv1, model.bn1, RELU)
    window = {"strideH": 2, "strideW": 2, "filterHeight": 3, "filterWidth": 3}
    x = call("MAX_POOL_2D", "maxpool", [x], [1, 56, 56, 64], "Pool2DOptions", **window)
    for name in (f"layer{stage}.{block}" for stage in range(1, 5) for block in range(2)):
        block = model.get_submodule(name)
        y = convolve(f"{name}.conv1", x, block.conv1, block.bn1, RELU)
        y = convolve(f"{name}.conv2", y, block.conv2, block.bn2)
        if block.conv1.stride[0] > 1:
            x = convolve(f"{name}.downsample", x, *block.downsample)
        shape = tensors[y].shape
        x = call("ADD", f"{name}.add", [x, y], shape, "AddOptions", fusedActivationFunction=RELU)
    axes = constant("axes", np.int32([1, 2]), schema.TensorType.INT32)
    x = call("MEAN", "avgpool", [x, axes], [1, 512], "ReducerOptions")
    weights = [constant(f"fc.{n}", p.detach().numpy()) for n, p in model.fc.named_parameters()]
    x = call("FULLY_CONNECTED", "fc", [x, *weights], [1, 1000], "FullyConnectedOptions")
    main = make(
        "SubGraph", name="main", tensors=tensors, inputs=[0], outputs=[x], operators=operators
    )
    return write_model(path, OPERATORS, [main], buffers)
