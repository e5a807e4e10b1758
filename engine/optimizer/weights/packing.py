"""Lays weights out as a kernel reads them."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from passbench.engine.compiler.mlir.attribute_arrays import DTYPES
from passbench.engine.model.arrays import Array
from passbench.engine.optimizer.graph.constants import element_of
from passbench.engine.optimizer.graph.tensors import Constant, Parameter, Tensor, is_static
from passbench.engine.optimizer.graph.views import base_of, permuted, reshaped


class Unpacked:
    def packed(self, weights: Array) -> Constant:
        return Constant(weights.shape, element_of(weights), lambda: weights)


@dataclass(frozen=True)
class Panels:
    """For one matrix, whose depth is all the axes but the last. See `in_panels`.

    `channels` is the order in which the kernel reads the last axis but one, if not as it is.
    """

    width: int
    steps: int = 1
    groups: int = 1
    channels: tuple[int, ...] = ()

    def packed(self, weights: Array) -> Constant:
        shape = (1, math.prod(weights.shape[:-1]), weights.shape[-1])

        def matrix() -> Array:
            is_reordered = list(self.channels) != sorted(self.channels)
            return (weights[..., self.channels, :] if is_reordered else weights).reshape(shape)

        return in_panels(matrix, shape, element_of(weights), self.width, self.steps, self.groups)


def in_panels(
    matrices: Callable[[], Array],
    shape: tuple[int, ...],
    element: str,
    width: int,
    steps: int = 1,
    groups: int = 1,
) -> Constant:
    """From [matrices, depth, features]. An instruction takes several `steps` of depth at once.

    They are packed only when they are written, which is after all earlier layers have been.
    Otherwise every layer's copy would be in memory at once.
    """
    count, depth, features = shape
    each = features // groups
    starts = [g * each + min(n, each - width) for g in range(groups) for n in range(0, each, width)]
    outer = count, len(starts), depth // steps

    def packed() -> Array:
        plain = matrices()
        array = np.empty((*outer, width, steps), DTYPES[element])
        for number, start in enumerate(starts):
            panel = plain[..., start : start + width].reshape(count, -1, steps, width)
            array[:, number] = panel.swapaxes(-1, -2)
        return array.reshape(*outer, -1)

    return Constant((*outer, width * steps), element, packed)


def packed_when_loaded(matrices: Tensor, width: int) -> Tensor | None:
    """Parameters, which cannot be read now, are packed when the module loads."""
    count, depth, features = matrices.shape
    is_parameter = isinstance(base_of(matrices), Parameter) and is_static(*matrices.shape)
    if not is_parameter or features % width:
        return None
    split = reshaped(matrices, (count, depth, features // width, width))
    return permuted(split, (0, 2, 1, 3))
