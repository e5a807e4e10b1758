"""ResNet-18 in JAX, with the same weights as the PyTorch one."""

import jax
import numpy as np

from tests.models import resnet


def stablehlo_text():
    weights = {name: value.numpy() for name, value in resnet.pretrained().state_dict().items()}

    def layer(x, conv, norm, stride):
        kernel = weights[f"{conv}.weight"]
        x = jax.lax.conv(x, kernel, (stride, stride), "SAME_LOWER" if stride == 1 else "VALID")
        scale = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + 1e-5)
        shift = weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * scale
        return x * scale[:, None, None] + shift[:, None, None]

    def padded(x, size):
        return jax.numpy.pad(x, ((0, 0), (0, 0), (size, size), (size, size)))

    def forward(x):
        x = jax.nn.relu(layer(padded(x, 3), "conv1", "bn1", 2))
        x = jax.lax.reduce_window(
            padded(x, 1), -np.inf, jax.lax.max, (1, 1, 3, 3), (1, 1, 2, 2), "VALID"
        )
        for name in (f"layer{stage}.{block}" for stage in range(1, 5) for block in range(2)):
            halves = f"{name}.downsample.0.weight" in weights
            y = layer(padded(x, int(halves)), f"{name}.conv1", f"{name}.bn1", 1 + halves)
            y = layer(jax.nn.relu(y), f"{name}.conv2", f"{name}.bn2", 1)
            if halves:
                x = layer(x, f"{name}.downsample.0", f"{name}.downsample.1", 2)
            x = jax.nn.relu(x + y)
        return x.mean((2, 3)) @ weights["fc.weight"].T + weights["fc.bias"]

    return jax.export.export(jax.jit(forward))(resnet.example()[0].numpy()).mlir_module()
