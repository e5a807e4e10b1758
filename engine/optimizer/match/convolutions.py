"""Convolutions and pooling. They work with the channels last, whatever layout the op has."""

import itertools
import math
from dataclasses import replace
from typing import Any

import numpy as np

from passbench.engine.model.arrays import Array
from passbench.engine.optimizer.cpu.channels import Channels
from passbench.engine.optimizer.cpu.compressed import compressed_layer
from passbench.engine.optimizer.cpu.winograd import tile_for, winograd_layers
from passbench.engine.optimizer.graph.constants import (
    constant_of,
    is_constant,
    number_in,
    whole_array_of,
)
from passbench.engine.optimizer.graph.contractions import Loops, pooling_loops, product_loops
from passbench.engine.optimizer.graph.lifting import Contraction
from passbench.engine.optimizer.graph.tensors import (
    RESULTS,
    Layer,
    Operand,
    Pad,
    Slice,
    Tensor,
    is_static,
    same,
)
from passbench.engine.optimizer.graph.views import arranged, operand, permuted, reshaped
from passbench.engine.optimizer.graph.windows import Window, padding_of, unpadded
from passbench.engine.optimizer.match.products import product_of
from passbench.engine.optimizer.match.quantized import as_bytes, corrected
from passbench.engine.optimizer.settings import Settings
from passbench.engine.optimizer.weights.packing import at_run_time, panel_width, panels
from passbench.engine.passes.rewriting import require

# With fewer channels, a padded copy costs less than a look at each pixel's place.
_FEWEST_CHANNELS_UNPADDED = 16
# Each tap along a window's line is written out.
_WIDEST_WINDOW = 31
_POOLS = {"arith.maximumf": "MaxPool", "arith.maxsi": "MaxPool", "arith.addf": "SumPool"}


def depthwise_kernel(found: Contraction, settings: Settings) -> Tensor:
    """A depthwise convolution works on a vector of channels at a time."""
    loops, window, weights = _convolution(found)
    channels = window.shape[3]
    require(
        weights.shape[2] == 1
        and window.image.shape[3] == channels
        and window.size[1] <= _WIDEST_WINDOW
    )
    image, padding = unpadded(window.image)
    taps, epilogue = reshaped(weights, (math.prod(window.size), channels)), RESULTS["f32"]
    array = whole_array_of(taps) if is_constant(taps) else None
    if image.element == "i8":
        require(array is not None and not loops.x.unsigned)
        in_bytes = None if array is None else as_bytes(image, array, (loops.x, loops.weights))
        assert in_bytes
        array, epilogue = in_bytes.weights, corrected(in_bytes, loops.x.zero)
    attributes = settings.vectors_for(channels) | window.attributes | {"pads": [0, 0]} | padding
    inputs = operand(image)

    def operands_for(array: Array | None) -> list[Operand]:
        return [
            inputs,
            operand(taps if array is None else constant_of(np.ascontiguousarray(array))),
        ]

    layer = Layer(
        window.shape,
        found.element,
        "Depthwise",
        attributes,
        operands_for,
        epilogue,
        (found.op,),
        array,
    )
    return window.as_result(layer)


def conv_kernel(found: Contraction, settings: Settings) -> Tensor:
    """A convolution is a product that reads each window where it lies, with no im2col copy."""
    loops, window, weights = _convolution(found)
    padding = padding_of(window.image)
    is_transposed = padding and max(padding.strides) > 1
    if settings.is_basic:
        require(not is_transposed and weights.shape[2] == window.image.shape[3])
    if padding and is_transposed and is_constant(weights):
        return window.as_result(_transposed(window, padding, weights, loops, found, settings))
    return window.as_result(_dense(window, weights, loops, found, settings))


def pooling_kernel(found: Contraction, settings: Settings) -> Tensor:
    """Pooling keeps the channels last too, and pads as it reads."""
    loops, start = pooling_loops(found), number_in(found.init)
    require(found.combine in _POOLS and start is not None and found.element in ("f32", "i8"))
    require(not (settings.is_basic and found.combine == "arith.addf"))
    require(len(loops.rows) == 2 and not (loops.groups or loops.features or loops.depth))
    window = Window.of(loops, loops.rows[:1], loops.rows[1:], loops.rows[1:])
    require(window.size[1] <= _WIDEST_WINDOW)
    image, padding = unpadded(window.image)
    attributes = settings.vectors_for(window.shape[3]) | window.attributes
    attributes |= {"pads": [0, 0], "fill": 0, "start": start} | padding
    inputs, kind, epilogue = [operand(image)], _POOLS[found.combine], RESULTS[found.element]
    return window.as_result(
        Layer(
            window.shape, found.element, kind, attributes, lambda _: inputs, epilogue, (found.op,)
        )
    )


def _convolution(found: Contraction) -> tuple[Loops, Window, Tensor]:
    """The weights are [height, width, a group's channels, features]."""
    loops = product_loops(found)
    features = [*loops.groups, *loops.features]
    window = Window.of(loops, loops.rows, [*loops.groups, *loops.depth], features)
    taps = [[], *([each.tap] for each in loops.slides)][-2:]
    weights = arranged(
        loops.weights.tensor, [loops.weights.axes(*each) for each in (*taps, loops.depth, features)]
    )
    require(is_static(*weights.shape))
    return loops, window, weights


def _dense(
    window: Window, weights: Tensor, loops: Loops, found: Contraction, settings: Settings
) -> Tensor:
    groups, features = window.image.shape[3] // weights.shape[2], window.shape[3]
    keeps_pixels = all(map(same, window.image.shape[:3], window.shape[:3]))
    is_product = groups == 1 and window.size == window.strides == [1, 1] and keeps_pixels
    if is_product and (
        layer := compressed_layer(window.image, weights, window.shape, found, settings)
    ):
        return layer
    if groups > 1:
        require(is_constant(weights) and (weights.element == "f32" or not loops.weights.zero))
        weights, groups = _with_wider_groups(
            whole_array_of(weights), groups, settings.options["lanes"]
        )
    product = product_of(window.image, weights, loops, features // groups, found, settings)
    window = window.with_image(product.x)
    is_plain = groups == 1 and product.weights is not None
    if is_plain and product.steps == 1 and (side := tile_for(window, settings)):
        return winograd_layers(window, product.weights, side, found.op, settings)
    image, padding = window.image, dict[str, Any]()
    if (image.shape[3] >= _FEWEST_CHANNELS_UNPADDED or groups > 1) and not settings.is_basic:
        image, padding = unpadded(image)
    is_pointwise = window.size == window.strides == [1, 1] and not padding
    if not (is_pointwise and all(map(same, image.shape[:3], window.shape[:3]))):
        product.attributes |= window.attributes | padding
    channels = Channels(image, product.steps) if is_plain else None
    first, *others = channels.operands if channels else [operand(image)]
    product.attributes |= (channels.attributes(1) if channels else {}) | (
        {"groups": groups} if groups > 1 else {}
    )
    width = panel_width(features // groups, product.attributes)
    if product.weights is None:
        apart, more = at_run_time(arranged(weights, [[], [0, 1, 2], [3]]), width)
        product.attributes |= more

    def operands_for(array: Array | None) -> list[Operand]:
        if array is None:
            return [first, apart]
        array = (
            array[:, :, channels.order]
            if channels and channels.order != sorted(channels.order)
            else array
        )
        return [
            first,
            panels(array.reshape(1, -1, features), width, product.steps, groups),
            *others,
        ]

    return product.layer(window.shape, operands_for, found)


def _with_wider_groups(weights: Array, groups: int, lanes: int) -> tuple[Tensor, int]:
    """Groups with fewer features than a vector has lanes are merged, with zeros between them."""
    height, width, channels, features = weights.shape
    each = features // groups
    merged = max(
        n for n in range(1, groups + 1) if groups % n == 0 and (n == 1 or n * each <= lanes)
    )
    wider = np.zeros(
        (height, width, merged, channels, groups // merged, merged, each), weights.dtype
    )
    split = weights.reshape(height, width, channels, groups // merged, merged, each)
    for n in range(merged):
        wider[:, :, n, :, :, n] = split[..., n, :]
    return constant_of(wider.reshape(height, width, merged * channels, features)), groups // merged


def _transposed(
    window: Window,
    spread: Pad,
    weights: Tensor,
    loops: Loops,
    found: Contraction,
    settings: Settings,
) -> Tensor:
    """Each phase of the result gets its own features, which skips the zeros between pixels."""
    require(
        window.strides == window.dilations == [1, 1]
        and spread.fill == 0
        and weights.element == "f32"
    )
    require(weights.shape[2] == spread.shape[3])
    steps, (batch, *sizes, features), image = spread.strides[1:3], window.shape, spread.source
    shifts, taps = zip(*map(_phases, window.size, steps, spread.low[1:3]), strict=True)
    firsts = [min(each.values()) for each in taps]
    size = [max(each.values()) - first + 1 for each, first in zip(taps, firsts, strict=True)]
    old, new = (
        whole_array_of(weights),
        np.zeros((*size, image.shape[3], *steps, features), np.float32),
    )
    for ((py, ky), y), ((px, kx), x) in itertools.product(taps[0].items(), taps[1].items()):
        new[y - firsts[0], x - firsts[1], :, py, px] = old[ky, kx]
    places = [-(-(n + shift) // step) for n, shift, step in zip(sizes, shifts, steps, strict=True)]
    require(max(firsts) <= 0)
    low = (0, -firsts[0], -firsts[1], 0)
    high = (
        0,
        *(
            max(p + k - 1 + f - n, 0)
            for p, k, f, n in zip(places, size, firsts, image.shape[1:3], strict=True)
        ),
        0,
    )
    if any((*low, *high)):
        image = Pad(
            tuple(map(sum, zip(image.shape, low, high, strict=True))),
            "f32",
            image,
            low,
            high,
            (1,) * 4,
            0.0,
        )
    inner = replace(
        window.with_image(image), size=size, shape=(batch, *places, math.prod(steps) * features)
    )
    phases = _dense(inner, constant_of(new.reshape(*new.shape[:3], -1)), loops, found, settings)
    woven = permuted(reshaped(phases, (batch, *places, *steps, features)), (0, 1, 3, 2, 4, 5))
    whole = reshaped(woven, (batch, places[0] * steps[0], places[1] * steps[1], features))
    return (
        whole if whole.shape == window.shape else Slice(window.shape, "f32", whole, (0, *shifts, 0))
    )


def _phases(size: int, step: int, low: int) -> tuple[int, dict[tuple[int, int], int]]:
    """The result's shift with the smallest window, and the pixel for each phase and tap."""

    def taps_for(shift: int) -> dict[tuple[int, int], int]:
        distances = {(p, k): p - shift + k - low for p in range(step) for k in range(size)}
        return {
            key: distance // step for key, distance in distances.items() if distance % step == 0
        }

    shift = min(range(step), key=lambda shift: len({*taps_for(shift).values()}))
    return shift, taps_for(shift)
