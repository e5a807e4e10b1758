"""Runs a network of the self-test in eager PyTorch, in full float32 as IREE does."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np
import torch
from networks import Attention, Conv, Dense, Layer, LayerNorm, Network, Residual
from seeded import Weights
from torch.nn import functional

_Function = Callable[[Any], Any]
_WEIGHTLESS: dict[str, _Function] = {
    "relu": functional.relu,
    "relu6": functional.relu6,
    "gelu": functional.gelu,
    "max_pool": partial(functional.max_pool2d, kernel_size=3, stride=2, padding=1),
    "mean": partial(torch.mean, dim=(2, 3)),
}


class LoadedNetwork:
    """It is on the CPU unless it `wants_gpu` and PyTorch has one."""

    def __init__(
        self, network: Network, sample: np.ndarray, wants_gpu: bool, threads: int | None
    ) -> None:
        if threads:
            torch.set_num_threads(threads)
        torch.set_grad_enabled(False)
        torch.backends.cudnn.allow_tf32 = False
        torch.backends.cudnn.benchmark = True
        self._device = "cpu"
        self._wait: Callable[[], None] = lambda: None
        name = "the CPU" if wants_gpu else ""
        if wants_gpu and torch.cuda.is_available():
            self._device = "cuda"
            self._wait = torch.cuda.synchronize
            name = torch.cuda.get_device_name()
        elif wants_gpu and torch.backends.mps.is_available():
            self._device = "mps"
            self._wait = torch.mps.synchronize
            name = "Apple's GPU"
        title = f"PyTorch {torch.__version__}"
        if wants_gpu and self._device == "cpu":
            title += " (CPU)"
        self.details = {"title": title, "device": self._device, "device_name": name}
        self._sample = sample
        self._input = self._tensor(sample)
        self._network = self._sequence(network.layers(Weights()))

    def invoke(self) -> None:
        self._output = self._network(self._input)
        self._wait()

    def outputs(self) -> list[np.ndarray]:
        return [self._output.cpu().numpy()]

    def transfer(self) -> bool:
        self._input = self._tensor(self._sample)
        self.outputs()
        return self._device != "cpu"

    def _tensor(self, array: np.ndarray) -> Any:
        return torch.from_numpy(array).to(self._device)

    def _sequence(self, layers: Sequence[Layer]) -> _Function:
        functions = [self._function(layer) for layer in layers]
        return lambda x: reduce(lambda value, function: function(value), functions, x)

    def _function(self, layer: Layer) -> _Function:
        if isinstance(layer, Conv):
            return partial(
                functional.conv2d,
                weight=self._tensor(layer.weight),
                bias=self._tensor(layer.bias),
                stride=layer.stride,
                padding=layer.weight.shape[-1] // 2,
                groups=layer.groups,
            )
        if isinstance(layer, Dense):
            weight = self._tensor(layer.weight)
            return partial(functional.linear, weight=weight, bias=self._tensor(layer.bias))
        if isinstance(layer, LayerNorm):
            return partial(
                functional.layer_norm,
                normalized_shape=layer.scale.shape,
                weight=self._tensor(layer.scale),
                bias=self._tensor(layer.bias),
            )
        if isinstance(layer, Attention):
            return self._attention(layer)
        if isinstance(layer, Residual):
            branch = self._sequence(layer.branch)
            shortcut = self._sequence(layer.shortcut)
            return lambda x: branch(x) + shortcut(x)
        return _WEIGHTLESS[layer]

    def _attention(self, layer: Attention) -> _Function:
        projections = [self._function(each) for each in (layer.query, layer.key, layer.value)]

        def attend(x: Any) -> Any:
            heads = (
                each(x).unflatten(2, (layer.heads, -1)).transpose(1, 2) for each in projections
            )
            return functional.scaled_dot_product_attention(*heads).transpose(1, 2).flatten(2)

        return attend
