"""A product, its absolute value and a tanh in each format, for `abs_to_ceil.py` to break."""

from tests.models.onnx_text import model_of
from tests.reference import floats

WEIGHTS = floats(6, 4)


def onnx(folder):
    numbers = ", ".join(map(str, WEIGHTS.ravel()))
    signature = f"(float[n,6] x) => (float[n,4] y) <float[6,4] w = {{{numbers}}}>"
    return model_of(folder, signature, "p = MatMul(x, w) a = Abs(p) y = Tanh(a)")


def pytorch(folder):
    import torch

    class Net(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.weights = torch.nn.Parameter(torch.tensor(WEIGHTS))

        def forward(self, x):
            return (x @ self.weights).abs().tanh()

    torch.export.save(torch.export.export(Net(), (torch.zeros(3, 6),)), folder / "m.pt2")
    return folder / "m.pt2"


def stablehlo(folder):
    import jax
    import jax.numpy as jnp

    exported = jax.export.export(jax.jit(lambda x: jnp.tanh(jnp.abs(x @ WEIGHTS))))(floats(3, 6))
    (folder / "m.jax").write_bytes(exported.serialize())
    return folder / "m.jax"


def tflite(folder):
    from ai_edge_litert import schema_py_generated as schema

    from tests.models.tflite_writer import make, write_model

    shapes = {"x": [3, 6], "w": [4, 6], "p": [3, 4], "a": [3, 4], "y": [3, 4]}
    tensors = [
        make("Tensor", name=name, shape=shape, buffer=int(name == "w"))
        for name, shape in shapes.items()
    ]
    operands = ([0, 1, -1], [2], [3])
    operators = [
        make("Operator", opcodeIndex=number, inputs=inputs, outputs=[number + 2])
        for number, inputs in enumerate(operands)
    ]
    operators[0].builtinOptions = make("FullyConnectedOptions")
    operators[0].builtinOptionsType = schema.BuiltinOptions.FullyConnectedOptions
    ends = {"inputs": [0], "outputs": [4]}
    main = make("SubGraph", name="main", tensors=tensors, operators=operators, **ends)
    ops = ["FULLY_CONNECTED", "ABS", "TANH"]
    return write_model(folder / "m.tflite", ops, [main], [WEIGHTS.T.copy()])


def linalg(folder):
    (folder / "m.mlir").write_text(f"""\
func.func @main(%x: tensor<3x6xf32>) -> tensor<3x4xf32> {{
  %w = arith.constant dense<{WEIGHTS.tolist()}> : tensor<6x4xf32>
  %zeros = arith.constant dense<0.0> : tensor<3x4xf32>
  %p = linalg.matmul ins(%x, %w : tensor<3x6xf32>, tensor<6x4xf32>)
      outs(%zeros : tensor<3x4xf32>) -> tensor<3x4xf32>
  %a = math.absf %p : tensor<3x4xf32>
  %y = math.tanh %a : tensor<3x4xf32>
  return %y : tensor<3x4xf32>
}}""")
    return folder / "m.mlir"
