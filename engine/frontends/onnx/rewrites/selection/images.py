"""Convolutions and pooling, with the channels last. The transposes between them cancel."""

import math
from typing import Any

import numpy as np

from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.rules import Results, rule
from passbench.engine.frontends.onnx.rewrites.selection.nodes import kernel, lanes_of, packed
from passbench.engine.frontends.onnx.rewrites.terms import Term, require
from passbench.engine.frontends.onnx.rewrites.values import Array, Size
from passbench.engine.frontends.onnx.rewrites.windows import Window
from passbench.engine.microkernels.names import MATMUL_NODE
from passbench.engine.microkernels.winograd import WEIGHT_TRANSFORMS

# Each tap of a depthwise window is written out.
_MOST_TAPS = 49
# With fewer channels, Winograd's transforms cost more than its products save.
_FEWEST_CHANNELS = 32
# Its weights are up to four times as many, and each should be used this often once it is read.
_FEWEST_TILES = 12


@rule("Conv")
def winograd_kernels(
    op: Builder, x: Term, weights: Term, bias: Term | None = None, group: int = 1, **others: Any
) -> Results:
    """A 3x3 convolution takes up to four times fewer products by Winograd's transforms."""
    window, (batch, height, width, features) = _window(op, x, weights, others)
    require(group == 1 and window.kernel == [3, 3] and window.strides == window.dilations == [1, 1])
    require(min(x.length(1), features) >= _FEWEST_CHANNELS)
    counts = {
        side: (math.ceil(height / side), math.ceil(width / side))
        for side in WEIGHT_TRANSFORMS
        if side <= op.graph.settings["winograd"]
    }
    sides = [side for side, count in counts.items() if math.prod(count) >= _FEWEST_TILES]
    require(sides)
    side, (down, across) = max(sides), counts[max(sides)]

    def transformed() -> Array:
        matrix = np.array(WEIGHT_TRANSFORMS[side], np.float32)
        both = np.kron(matrix, matrix) @ weights.array.transpose(2, 3, 1, 0).reshape(9, -1)
        return np.asarray(both).reshape(-1, x.length(1), features)

    points = (batch, (side + 2) ** 2, down * across)
    tiling: dict[str, Any] = {"tile": side, "across": across}
    image, panels = x.move_axis(1, -1), packed(weights, ("winograd", side), transformed)
    y = kernel(op, "WinogradInput", [image], (*points, x.length(1)), pads=window.before, **tiling)
    y = kernel(op, MATMUL_NODE, [y, panels], (*points, features))
    y = kernel(op, "WinogradOutput", [y], (batch, height, width, features), **tiling)
    return _channels_first(y, bias)


@rule("Conv")
def conv_kernel(
    op: Builder, x: Term, weights: Term, bias: Term | None = None, group: int = 1, **others: Any
) -> Results:
    """A convolution is a product that reads each window where it lies, with no im2col copy."""
    window, shape = _window(op, x, weights, others)
    require(group == 1)
    panels = packed(
        weights, "conv", lambda: weights.array.transpose(2, 3, 1, 0).reshape(1, -1, shape[3])
    )
    image = window.padded(x.move_axis(1, -1), channels_last=True)
    sliding = {} if window.kernel == window.strides == [1, 1] else _sliding(window)
    return _channels_first(kernel(op, MATMUL_NODE, [image, panels], shape, **sliding), bias)


@rule("Conv")
def depthwise_kernel(
    op: Builder, x: Term, weights: Term, bias: Term | None = None, group: int = 1, **others: Any
) -> Results:
    """A depthwise convolution works on a vector of channels at a time."""
    window, shape = _window(op, x, weights, others)
    require(group == shape[3] == x.length(1) and math.prod(window.kernel) <= _MOST_TAPS)
    taps = op.constant(weights.array.reshape(group, -1).T.copy(), np.float32, "taps")
    operands = [x.move_axis(1, -1), taps]
    y = kernel(op, "Depthwise", operands, shape, pads=window.before, **_sliding(window))
    return _channels_first(y, bias)


@rule("MaxPool")
def max_pool_kernel(
    op: Builder, x: Term, *, kernel_shape: list[int], storage_order: int = 0, **others: Any
) -> Results:
    """Pooling behind a convolution keeps its layout."""
    require(x.kind == "Transpose" and len(op.node.outputs) == 1)
    require(math.prod(kernel_shape) <= _MOST_TAPS)
    shape, window = _result_shape(op, x), Window.of(x, kernel_shape, **others)
    y = kernel(op, "MaxPool", [x.move_axis(1, -1)], shape, pads=window.before, **_sliding(window))
    return y.move_axis(-1, 1)


def _result_shape(op: Builder, x: Term) -> tuple[Size, int, int, int]:
    """With the channels last. Only the batch may be dynamic."""
    require(x.rank == 4 and x.dtype == np.float32 and all(x.length(n) for n in (1, 2, 3)))
    features, height, width = (op.result().length(axis) for axis in (1, 2, 3))
    require(features >= lanes_of(op))
    return x.shape[0], height, width, features


def _window(
    op: Builder, x: Term, weights: Term, attributes: dict[str, Any]
) -> tuple[Window, tuple[Size, int, int, int]]:
    require(weights.is_constant and x.length(1) % weights.length(1) == 0)
    shape = _result_shape(op, x)
    return Window.of_conv(x, weights, **attributes), shape


def _sliding(window: Window) -> dict[str, Any]:
    return {"window": window.kernel, "strides": window.strides, "dilations": window.dilations}


def _channels_first(y: Term, bias: Term | None) -> Term:
    return (y + bias if bias else y).move_axis(-1, 1)
