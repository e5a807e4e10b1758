"""The candidates that compute a convolution as one product."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from passbench.engine.optimizer.cpu.cpu import Cpu
from passbench.engine.optimizer.cpu.kernels.dots import DEPTHS
from passbench.engine.optimizer.cpu.products import (
    Product,
    compressed_call,
    product_of_bytes,
    product_of_floats,
)
from passbench.engine.optimizer.fuse.channels import Channels
from passbench.engine.optimizer.graph.constants import constant_of, is_constant, whole_array_of
from passbench.engine.optimizer.graph.layers import Conv
from passbench.engine.optimizer.graph.tensors import Tensor
from passbench.engine.optimizer.graph.views import arranged, operand, shared
from passbench.engine.optimizer.schedule.calls import call_for
from passbench.engine.optimizer.schedule.windows import sliding_of, unpadded
from passbench.engine.optimizer.weights.packing import Panels
from passbench.engine.passes.rewriting import Declined, require

# With fewer channels, a padded copy costs less than a look at each pixel's place.
_FEWEST_CHANNELS_UNPADDED = 16


def direct(layer: Conv, cpu: Cpu) -> Tensor:
    weights, groups = _in_wide_groups(layer, cpu)
    features = layer.window.shape[3] // groups
    found = product_of_floats(layer, layer.window.image, weights, features, cpu)
    return _call(layer, found, weights, groups, cpu)


def in_bytes(layer: Conv, cpu: Cpu) -> Tensor:
    weights, groups = _in_wide_groups(layer, cpu)
    features = layer.window.shape[3] // groups
    found = product_of_bytes(layer, layer.window.image, weights, features, cpu)
    return _call(layer, found, weights, groups, cpu)


def compressed(layer: Conv, cpu: Cpu) -> Tensor:
    window = layer.window
    require(layer.groups == 1 and window.is_pointwise_on(window.image))
    return compressed_call(layer, window.image, layer.weights, window.shape, cpu)


def can_take_bytes(layer: Conv, cpu: Cpu) -> bool:
    with suppress(Declined):
        return bool(in_bytes(layer, cpu))
    return False


def _call(layer: Conv, found: Product, weights: Tensor, groups: int, cpu: Cpu) -> Tensor:
    window = layer.window.with_image(found.x)
    image = window.image
    border = None
    if cpu.pads and (image.shape[3] >= _FEWEST_CHANNELS_UNPADDED or groups > 1):
        image, border = unpadded(image)
    kernel = replace(found.kernel, groups=groups)
    if border or not window.is_pointwise_on(image):
        kernel = replace(kernel, window=sliding_of(window), border=border)
    layout = Panels(kernel.columns, DEPTHS[kernel.dot], groups)
    images = [operand(image)]
    if groups == 1 and found.weights is not None:
        channels = Channels(image, layout.steps)
        images = channels.operands
        kernel = replace(kernel, sources=channels.sources(others=1))
        layout = replace(layout, channels=channels.order)
    matrix = arranged(weights, [[], [0, 1, 2], [3]])
    kernel, packed = replace(found, kernel=kernel).with_weights(matrix, layout)
    operands = (images[0], packed, *images[1:])
    return call_for(layer, kernel, window.shape, *operands, epilogue=found.epilogue)


def _in_wide_groups(layer: Conv, cpu: Cpu) -> tuple[Tensor, int]:
    """Its weights and groups. Groups with fewer features than a vector has lanes are merged."""
    weights = layer.weights
    # Its phases skip the zeros between the pixels.
    require(not (layer.spread_image and is_constant(weights)))
    groups = layer.groups
    if groups == 1:
        return weights, 1
    require(is_constant(weights), "It has groups, and weights that are not plain constants.")
    require(not layer.factors[1].zero, "It has groups, and weights with a zero point.")
    each = weights.shape[3] // groups
    fitting = (n for n in range(1, groups + 1) if groups % n == 0 and n * each <= cpu.lanes)
    merged = max(fitting, default=1)
    wider = shared(weights, ("merged", groups, merged), lambda: _merged(weights, groups, merged))
    return wider, groups // merged


def _merged(weights: Tensor, groups: int, merged: int) -> Tensor:
    """So many groups become one, with zeros between them."""
    height, width, channels, features = weights.shape
    split = whole_array_of(weights).reshape(height, width, channels, groups // merged, merged, -1)
    wider = np.zeros((height, width, merged, *split.shape[2:]), split.dtype)
    for n in range(merged):
        wider[:, :, n, :, :, n] = split[..., n, :]
    return constant_of(wider.reshape(height, width, merged * channels, features))
