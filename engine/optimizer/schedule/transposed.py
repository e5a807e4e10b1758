"""A transposed convolution as a plain one, which skips the zeros between its pixels."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from passbench.engine.optimizer.graph.constants import constant_of, is_constant, whole_array_of
from passbench.engine.optimizer.graph.layers import Conv
from passbench.engine.optimizer.graph.tensors import Pad, Slice, Tensor
from passbench.engine.optimizer.graph.views import permuted, reshaped
from passbench.engine.passes.rewriting import require, required


@dataclass(frozen=True)
class _Axis:
    """The result has `step` phases along it, and is shifted so that their window is smallest.

    `pixels` has the image's pixel for each phase and tap, counted from the place's own.
    """

    step: int
    shift: int
    pixels: dict[tuple[int, int], int]
    places: int

    @staticmethod
    def of(size: int, step: int, low: int, length: int) -> "_Axis":
        """For a window of `size` on an image that starts at `low`, with a result of `length`."""

        def pixels_for(shift: int) -> dict[tuple[int, int], int]:
            distances = {(p, k): p - shift + k - low for p in range(step) for k in range(size)}
            return {key: n // step for key, n in distances.items() if n % step == 0}

        shift = min(range(step), key=lambda shift: len({*pixels_for(shift).values()}))
        return _Axis(step, shift, pixels_for(shift), math.ceil((length + shift) / step))

    @property
    def first(self) -> int:
        return min(self.pixels.values())

    @property
    def size(self) -> int:
        """That of the plain convolution's window."""
        return max(self.pixels.values()) - self.first + 1

    def padding_after(self, length: int) -> int:
        return max(self.places + self.size - 1 + self.first - length, 0)


def by_phases(layer: Conv, compute: Callable[[Conv], Tensor]) -> Tensor:
    """Each phase of the result gets its own features of the convolution that it has computed."""
    spread = required(layer.spread_image, Pad)
    window = layer.window
    require(is_constant(layer.weights), "Its weights are not plain constants.")
    require(layer.weights.element == "f32", "Its weights are bytes.")
    require(layer.groups == 1, "It has groups.")
    require(window.strides == window.dilations == (1, 1), "It has dilations.")
    require(spread.fill == 0)
    batch, height, width, features = window.shape
    down = _Axis.of(window.size[0], spread.strides[1], spread.low[1], height)
    across = _Axis.of(window.size[1], spread.strides[2], spread.low[2], width)
    require(max(down.first, across.first) <= 0, "It leaves out its first pixels.")
    plain = replace(
        window.with_image(_padded(spread.source, down, across)),
        size=(down.size, across.size),
        shape=(batch, down.places, across.places, down.step * across.step * features),
    )
    phases = compute(replace(layer, window=plain, weights=_by_phase(layer.weights, down, across)))
    split = reshaped(phases, (*plain.shape[:3], down.step, across.step, features))
    woven = permuted(split, (0, 1, 3, 2, 4, 5))
    whole = reshaped(woven, (batch, down.places * down.step, across.places * across.step, features))
    if whole.shape == window.shape:
        return whole
    return Slice(window.shape, "f32", whole, (0, down.shift, across.shift, 0))


def _by_phase(weights: Tensor, down: _Axis, across: _Axis) -> Tensor:
    old = whole_array_of(weights)
    channels, features = old.shape[2:]
    new = np.zeros((down.size, across.size, channels, down.step, across.step, features), np.float32)
    for ((py, ky), y), ((px, kx), x) in itertools.product(
        down.pixels.items(), across.pixels.items()
    ):
        new[y - down.first, x - across.first, :, py, px] = old[ky, kx]
    return constant_of(new.reshape(*new.shape[:3], -1))


def _padded(image: Tensor, down: _Axis, across: _Axis) -> Tensor:
    low = (0, -down.first, -across.first, 0)
    high = (0, down.padding_after(image.shape[1]), across.padding_after(image.shape[2]), 0)
    if not any((*low, *high)):
        return image
    shape = tuple(map(sum, zip(image.shape, low, high, strict=True)))
    return Pad(shape, "f32", image, low, high, (1,) * 4, 0.0)
