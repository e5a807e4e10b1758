"""A ResNet in JAX, with the same weights as the PyTorch one."""

import jax
import numpy as np

from tests.models import resnet


def forward_of(model):
    """It follows the module's exported graph, which has only the ops of a ResNet."""
    import torch

    program = torch.export.export(model.eval(), resnet.example())
    state = {name: value.detach().numpy() for name, value in program.state_dict.items()}
    names = program.graph_signature.inputs_to_parameters | program.graph_signature.inputs_to_buffers

    def forward(image):
        values = {}
        for node in program.graph.nodes:
            arguments = torch.fx.node.map_arg(node.args, values.get)
            if node.op == "output":
                return arguments[0][0]
            if node.op == "placeholder":
                values[node] = state[names[node.name]] if node.name in names else image
            else:
                values[node] = _OPS[str(node.target).split(".")[1].rstrip("_")](*arguments)
        return None

    return forward


def stablehlo_text(model=None, example=None):
    example = resnet.example()[0].numpy() if example is None else example
    return jax.export.export(jax.jit(forward_of(model or resnet.pretrained())))(
        example
    ).mlir_module()


def _conv(x, kernel, bias=None, stride=(1, 1), padding=(0, 0)):
    return jax.lax.conv(x, kernel, stride, [(n, n) for n in padding])


def _norm(x, weight, bias, mean, variance, training, momentum, epsilon, *_):
    scale = weight / np.sqrt(variance + epsilon)
    return x * scale[:, None, None] + (bias - mean * scale)[:, None, None]


def _max_pool(x, size, stride, padding):
    pads = [(n, n) for n in (0, 0, *padding)]
    return jax.lax.reduce_window(x, -np.inf, jax.lax.max, (1, 1, *size), (1, 1, *stride), pads)


_OPS = {
    "conv2d": _conv,
    "batch_norm": _norm,
    "max_pool2d": _max_pool,
    "relu": jax.nn.relu,
    "add": jax.numpy.add,
    "mean": lambda x, axes: x.mean(tuple(axes)),
    "adaptive_avg_pool2d": lambda x, _: x.mean((2, 3), keepdims=True),
    "flatten": lambda x, *_: x.reshape(len(x), -1),
    "linear": lambda x, weight, bias: x @ weight.T + bias,
}
