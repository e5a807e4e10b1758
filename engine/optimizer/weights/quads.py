"""Lays weights out as a GPU's products read them."""

import math
from dataclasses import dataclass

import numpy as np

from passbench.engine.model.arrays import Array
from passbench.engine.optimizer.emit.types import QUAD
from passbench.engine.optimizer.graph.tensors import Constant

_WORD_BYTES = 4


@dataclass(frozen=True)
class Quads:
    """[groups, quads of features, lines of depth, 4], padded with zeros.

    The depth is all axes but the last. Narrow weights share a word of 32 bits with the next steps
    of depth. `channels` is the order in which the kernel reads the last axis but one, if another.
    """

    groups: int = 1
    channels: tuple[int, ...] = ()

    def packed(self, weights: Array) -> Constant:
        depth = math.prod(weights.shape[:-1])
        features = weights.shape[-1] // self.groups
        steps = _WORD_BYTES // weights.itemsize
        shape = (self.groups, math.ceil(features / QUAD), math.ceil(depth / steps), QUAD)
        is_float = weights.dtype == np.float32

        def words() -> Array:
            ordered = weights[..., self.channels, :] if self.channels else weights
            padded = np.zeros((self.groups, shape[1] * QUAD, shape[2] * steps), weights.dtype)
            padded[:, :features, :depth] = ordered.reshape(depth, -1).T.reshape(-1, features, depth)
            lines = padded if is_float else padded.view(np.int32)
            return np.ascontiguousarray(lines.reshape(*shape[:2], QUAD, -1).swapaxes(2, 3))

        return Constant(shape, "f32" if is_float else "i32", words)
