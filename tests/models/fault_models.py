"""Small networks in each format and precision, in which to plant faults.

The detector puts boxes up to 640 and scores below 1 into one tensor. The encoder has a table of
words, a mask and attention. Their weights are seeded and random.
"""

import warnings

import jax
import jax.numpy as jnp
import numpy as np
import torch
from ai_edge_litert import schema_py_generated as schema
from onnxruntime import quantization
from torch import nn

from tests.models import small
from tests.models.tflite_writer import make, write_model
from tests.reference import FILES, floats

WORDS, LENGTH, WIDTH, SIDE = 50, 12, 16, 16
STEP = 1 / 32


class Detector(nn.Module):
    def __init__(self, quantized):
        super().__init__()
        self.stem = nn.Conv2d(3, WIDTH, 3, padding=1)
        self.body, self.head = nn.Conv2d(WIDTH, WIDTH, 3), nn.Linear(WIDTH, 8)
        self.quantized = quantized

    def forward(self, image):
        x = nn.functional.max_pool2d(nn.functional.hardswish(self.stem(self.rounded(image))), 2)
        x = nn.functional.leaky_relu(self.body(self.rounded(x)), 0.1)
        x = (4 * self.head(self.rounded(x.flatten(2).transpose(1, 2)))).sigmoid()
        return torch.cat((640 * x[..., :4], x[..., 4:]), -1)

    def rounded(self, x):
        return (x / STEP).round().clamp(-128, 127) * STEP if self.quantized else x


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.norm = nn.Embedding(WORDS, WIDTH), nn.LayerNorm(WIDTH)
        self.query, self.key, self.value, self.out = (nn.Linear(WIDTH, WIDTH) for _ in range(4))

    def forward(self, ids, attention_mask):
        x = self.words(ids)
        mask = attention_mask.to(x.dtype)
        scores = self.query(x) @ self.key(x).transpose(1, 2) / 4 - 1e4 * (1 - mask[:, None])
        x = self.norm(x + scores.softmax(-1) @ self.value(x))
        x = x + nn.functional.gelu(self.out(x))
        return x, (x * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


def _module(network, precision, rounds):
    torch.manual_seed(0)
    dtype = torch.float16 if precision == "f16" else torch.float32
    if network == "detector":
        return Detector(rounds).to(dtype).eval(), (torch.zeros(1, 3, SIDE, SIDE, dtype=dtype),)
    ids = torch.zeros(2, LENGTH, dtype=torch.long)
    return Encoder().to(dtype).eval(), (ids, ids + 1)


def pytorch(folder, network, precision):
    return small.save(*_module(network, precision, precision == "quantized"), folder / "m.pt2")


def onnx(folder, network, precision):
    module, example = _module(network, precision, False)
    names, path = (
        ["image"] if network == "detector" else ["ids", "attention_mask"],
        folder / "m.onnx",
    )
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(module, example, path, dynamo=False, input_names=names, opset_version=17)
    if precision != "quantized":
        return path
    if network == "encoder":
        quantization.quantize_dynamic(path, folder / "int8.onnx")
    else:
        quantization.quantize_static(
            path, folder / "int8.onnx", _Calibration(), op_types_to_quantize=["Conv", "MatMul"]
        )
    return folder / "int8.onnx"


class _Calibration(quantization.CalibrationDataReader):
    def __init__(self):
        self._batches = iter({"image": floats(1, 3, SIDE, SIDE, seed=n)} for n in range(8))

    def get_next(self):
        return next(self._batches, None)


def stablehlo(folder, network, precision):
    dtype = np.float16 if precision == "f16" else np.float32
    seeds = iter(range(99))

    def weights(*shape):
        return (floats(*shape, seed=next(seeds)) / np.sqrt(np.prod(shape[:-1]))).astype(dtype)

    def dense(x, width):
        matrix = weights(x.shape[-1], width)
        if precision != "quantized":
            return x @ matrix
        x, matrix = (jnp.clip(jnp.round(y / STEP), -128, 127).astype(np.int8) for y in (x, matrix))
        return jnp.matmul(x, matrix, preferred_element_type=np.int32).astype(dtype) * STEP**2

    def detector(image):
        layout = ("NHWC", "HWIO", "NHWC")
        kernel = weights(3, 3, 3, WIDTH)
        x = jax.lax.conv_general_dilated(image, kernel, (2, 2), "SAME", dimension_numbers=layout)
        x = jax.nn.leaky_relu(dense(jax.nn.hard_swish(x), WIDTH), 0.1)
        x = jax.nn.sigmoid(4 * dense(x, 8))
        return jnp.concatenate((640 * x[..., :4], x[..., 4:]), -1)

    def encoder(ids, mask):
        x, mask = jnp.asarray(7 * weights(WORDS, WIDTH))[ids], mask.astype(dtype)
        scores = dense(x, WIDTH) @ dense(x, WIDTH).swapaxes(1, 2) / 4 - 1e4 * (1 - mask[:, None])
        x = jax.nn.standardize(x + jax.nn.softmax(scores) @ dense(x, WIDTH))
        x = x + jax.nn.gelu(dense(x, WIDTH))
        return x, (x * mask[..., None]).sum(1) / mask.sum(1, keepdims=True)

    if network == "detector":
        exported = jax.export.export(jax.jit(detector))(np.zeros((1, SIDE, SIDE, 3), dtype))
    else:
        exported = jax.export.export(jax.jit(encoder))(*np.zeros((2, 2, LENGTH), np.int32))
    (folder / "m.mlir").write_text(exported.mlir_module())
    return folder / "m.mlir"


def tflite(folder, network, precision):
    """TFLite computes in no f16. Its f16 models store their weights so, and dequantize them."""
    if network == "classifier":
        return FILES / ("cnn_int8.tflite" if precision == "quantized" else "cnn_f32.tflite")
    graph = _TfliteGraph(precision == "f16")
    image, half = graph.tensor(1, SIDE, SIDE, 3), SIDE // 2
    x = graph.conv(image, 3, WIDTH, 3, SIDE)
    x = graph.op("HARD_SWISH", [x], (1, SIDE, SIDE, WIDTH))
    pooling = make("Pool2DOptions", strideW=2, strideH=2, filterWidth=2, filterHeight=2)
    x = graph.op("MAX_POOL_2D", [x], (1, half, half, WIDTH), pooling)
    x = graph.conv(x, WIDTH, WIDTH, 3, half)
    x = graph.op("LEAKY_RELU", [x], (1, half, half, WIDTH), make("LeakyReluOptions", alpha=0.1))
    shape = (1, half, half, 4)
    boxes, scores = (graph.op("LOGISTIC", [graph.conv(x, WIDTH, 4, 1, half)], shape) for _ in "bs")
    boxes = graph.op("MUL", [boxes, graph.weights(np.float32([640]))], shape, make("MulOptions"))
    joining = make("ConcatenationOptions", axis=3)
    return graph.write(folder / "m.tflite", image, graph.op(
        "CONCATENATION", [boxes, scores], (1, half, half, 8), joining
    ))  # fmt: skip


class _TfliteGraph:
    def __init__(self, halves):
        self._halves, self._tensors, self._buffers, self._ops, self._names = halves, [], [], [], []

    def tensor(self, *shape, **fields):
        name = f"t{len(self._tensors)}"
        self._tensors.append(make("Tensor", name=name, shape=list(shape), **fields))
        return len(self._tensors) - 1

    def weights(self, array):
        self._buffers.append(array.astype(np.float16 if self._halves else np.float32))
        type = schema.TensorType.FLOAT16 if self._halves else schema.TensorType.FLOAT32
        stored = self.tensor(*array.shape, buffer=len(self._buffers), type=type)
        return self.op("DEQUANTIZE", [stored], array.shape) if self._halves else stored

    def conv(self, x, before, after, size, side):
        kernel = floats(after, size, size, before, seed=len(self._ops)) / np.sqrt(size**2 * before)
        operands = [x, self.weights(kernel), self.weights(floats(after) / 10)]
        options = make("Conv2DOptions", strideW=1, strideH=1)
        return self.op("CONV_2D", operands, (1, side, side, after), options)

    def op(self, name, inputs, shape, options=None):
        self._names.append(name)
        result = self.tensor(*shape)
        operator = make("Operator", opcodeIndex=len(self._ops), inputs=inputs, outputs=[result])
        if options:
            operator.builtinOptions = options
            operator.builtinOptionsType = getattr(
                schema.BuiltinOptions, type(options).__name__[:-1]
            )
        self._ops.append(operator)
        return result

    def write(self, path, input, output):
        ends = {"inputs": [input], "outputs": [output]}
        main = make("SubGraph", name="main", tensors=self._tensors, operators=self._ops, **ends)
        return write_model(path, self._names, [main], self._buffers)


# By format and precision: the writer, and the networks that it has in that precision.
BOTH = ("detector", "encoder")
MODELS = {
    ("ONNX", "f32"): (onnx, BOTH),
    ("ONNX", "f16"): (onnx, BOTH),
    ("ONNX", "quantized"): (onnx, BOTH),
    ("PyTorch", "f32"): (pytorch, BOTH),
    ("PyTorch", "f16"): (pytorch, BOTH),
    ("PyTorch", "quantized"): (pytorch, ("detector",)),
    ("JAX", "f32"): (stablehlo, BOTH),
    ("JAX", "f16"): (stablehlo, BOTH),
    ("JAX", "quantized"): (stablehlo, BOTH),
    ("TFLite", "f32"): (tflite, ("detector", "classifier")),
    ("TFLite", "f16"): (tflite, ("detector",)),
    ("TFLite", "quantized"): (tflite, ("classifier",)),
}
