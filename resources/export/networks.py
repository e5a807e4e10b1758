"""The self-test's networks, as layers. Passbench writes them as ONNX, and PyTorch runs them as is.

Batch normalization is folded into the convolutions, as it is for inference.
"""

from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

Tensor = NDArray[np.float32]
_CLASSES = 1000
_BIAS_EXPONENT = -5
# The gains that keep the size of the values: before a ReLU, before none, and on a residual branch.
_RECTIFIED = 2.0
_PLAIN = 1.0
_BRANCH = 0.25
_HEAD_WIDTH = 64
# Each stage's expansion, channels, blocks and stride.
_MOBILENET_STAGES = (
    (1, 16, 1, 1),
    (6, 24, 2, 2),
    (6, 32, 3, 2),
    (6, 64, 4, 2),
    (6, 96, 3, 1),
    (6, 160, 3, 2),
    (6, 320, 1, 1),
)


class Source(Protocol):
    """As seeded.Weights."""

    def matrix(self, shape: tuple[int, ...], gain: float) -> Tensor: ...

    def tensor(self, shape: tuple[int, ...], exponent: int) -> Tensor: ...


@dataclass(frozen=True)
class Conv:
    """It pads by half its window."""

    weight: Tensor
    bias: Tensor
    stride: int
    groups: int


@dataclass(frozen=True)
class Dense:
    weight: Tensor
    bias: Tensor


@dataclass(frozen=True)
class LayerNorm:
    scale: Tensor
    bias: Tensor


@dataclass(frozen=True)
class Attention:
    query: Dense
    key: Dense
    value: Dense
    heads: int


@dataclass(frozen=True)
class Residual:
    """The sum of the two."""

    branch: list["Layer"]
    shortcut: list["Layer"]


# "max_pool" has a window of 3 and a stride of 2. "mean" is over the whole picture.
Weightless = Literal["relu", "relu6", "gelu", "max_pool", "mean"]
Layer = Conv | Dense | LayerNorm | Attention | Residual | Weightless


@dataclass(frozen=True)
class Network:
    """`sizes` are the channels of a ResNet's stages, or an encoder's width and depth."""

    name: str
    family: Literal["resnet", "mobilenet", "encoder"]
    input_shape: tuple[int, ...]
    sizes: tuple[int, ...] = ()

    def layers(self, weights: Source) -> list[Layer]:
        if self.family == "resnet":
            return _resnet(weights, self.sizes)
        if self.family == "encoder":
            return _encoder(weights, *self.sizes)
        return _mobilenet(weights)


NETWORKS = (
    Network("resnet-18", "resnet", (1, 3, 224, 224), (64, 128, 256, 512)),
    Network("mobilenet-v2", "mobilenet", (1, 3, 224, 224)),
    Network("bert-small", "encoder", (1, 128, 512), (512, 4)),
)


def _resnet(weights: Source, stages: tuple[int, ...]) -> list[Layer]:
    channels = stages[0]
    layers: list[Layer] = [_conv(weights, 3, channels, 7, _RECTIFIED, stride=2), "relu", "max_pool"]
    for width in stages:
        for _ in range(2):
            stride = 1 if width == channels else 2
            first = _conv(weights, channels, width, 3, _RECTIFIED, stride=stride)
            second = _conv(weights, width, width, 3, _BRANCH)
            shortcut: list[Layer] = []
            if stride > 1:
                shortcut.append(_conv(weights, channels, width, 1, _PLAIN, stride=stride))
            layers += [Residual([first, "relu", second], shortcut), "relu"]
            channels = width
    return [*layers, "mean", _dense(weights, channels, _CLASSES, _PLAIN)]


def _mobilenet(weights: Source) -> list[Layer]:
    channels = 32
    layers: list[Layer] = [_conv(weights, 3, channels, 3, _RECTIFIED, stride=2), "relu6"]
    for expansion, width, blocks, first_stride in _MOBILENET_STAGES:
        for number in range(blocks):
            hidden = channels * expansion
            stride = 1 if number else first_stride
            block: list[Layer] = []
            if expansion > 1:
                block += [_conv(weights, channels, hidden, 1, _RECTIFIED), "relu6"]
            depthwise = _conv(weights, hidden, hidden, 3, _RECTIFIED, stride=stride, groups=hidden)
            projection = _conv(weights, hidden, width, 1, _BRANCH if number else _PLAIN)
            block += [depthwise, "relu6", projection]
            layers += [Residual(block, [])] if number else block
            channels = width
    last = _conv(weights, channels, 1280, 1, _RECTIFIED)
    return [*layers, last, "relu6", "mean", _dense(weights, 1280, _CLASSES, _PLAIN)]


def _encoder(weights: Source, width: int, depth: int) -> list[Layer]:
    """BERT's, from the embeddings on."""
    layers: list[Layer] = []
    for _ in range(depth):
        query, key, value, output = (_dense(weights, width, width, _PLAIN) for _ in range(4))
        attention = Attention(query, key, value, width // _HEAD_WIDTH)
        layers += [Residual([attention, output], []), _norm(weights, width)]
        up = _dense(weights, width, 4 * width, _PLAIN)
        down = _dense(weights, 4 * width, width, _PLAIN)
        layers += [Residual([up, "gelu", down], []), _norm(weights, width)]
    return layers


def _conv(
    weights: Source,
    inputs: int,
    outputs: int,
    window: int,
    gain: float,
    stride: int = 1,
    groups: int = 1,
) -> Conv:
    filters = weights.matrix((outputs, inputs // groups, window, window), gain)
    return Conv(filters, weights.tensor((outputs,), _BIAS_EXPONENT), stride, groups)


def _dense(weights: Source, inputs: int, outputs: int, gain: float) -> Dense:
    matrix = weights.matrix((outputs, inputs), gain)
    return Dense(matrix, weights.tensor((outputs,), _BIAS_EXPONENT))


def _norm(weights: Source, width: int) -> LayerNorm:
    return LayerNorm(weights.tensor((width,), -1), weights.tensor((width,), _BIAS_EXPONENT))
