"""Rounds a matrix of weights, [features, depth], to fewer bits."""

from dataclasses import dataclass

import ml_dtypes
import numpy as np

from passbench.engine.model.arrays import Array

_FLOATS = {"f16": np.float16, "bf16": ml_dtypes.bfloat16}
# What a group's largest weight may become in int4, before the scale is fitted to all of them.
_EXTREMES = (-8.0, -8.6, -7.4)
# So many weights at a time stay in the cache.
_BLOCK = 1 << 15


@dataclass(frozen=True)
class Rounded:
    """As in `storage.py`. With `scales`, rows are padded to whole groups."""

    values: Array
    scales: Array | None
    # The f32 matrix that they stand for.
    restored: Array

    @property
    def bytes(self) -> int:
        return self.values.nbytes + (0 if self.scales is None else self.scales.nbytes)


def rounded(matrix: Array, precision: str, group: int) -> Rounded:
    if precision in _FLOATS:
        with np.errstate(over="ignore"):
            narrow = matrix.astype(_FLOATS[precision], order="C")
        return Rounded(narrow.view(np.int16), None, narrow.astype(np.float32))
    features, depth = matrix.shape
    padded = np.pad(matrix, ((0, 0), (0, -depth % group))) if depth % group else matrix
    groups = padded.reshape(-1, group)
    numbers, scales = np.empty(groups.shape, np.int8), np.empty(len(groups), ml_dtypes.bfloat16)
    choose, limits = (_int8_scales, (-127, 127)) if precision == "int8" else (_int4_scales, (-8, 7))
    for start in range(0, len(groups), count := _BLOCK // group):
        block = slice(start, start + count)
        # NumPy reduces far faster across rows than along short ones.
        columns = np.ascontiguousarray(groups[block].T)
        scales[block] = choose(columns)
        numbers[block] = _steps(columns, scales[block].astype(np.float32), *limits).T
    restored = (numbers * scales.astype(np.float32)[:, None]).reshape(features, -1)[:, :depth]
    values = numbers.reshape(features, -1)
    if precision == "int4":
        values = (values[:, ::2] & 15 | values[:, 1::2] << 4).view(np.int32)
    return Rounded(values, scales.view(np.int16).reshape(features, -1), restored)


def _steps(columns: Array, scales: Array, low: int, high: int) -> Array:
    steps = np.rint(columns / np.where(scales == 0, 1, scales))
    return np.asarray(steps.clip(low, high, out=steps))


def _int8_scales(columns: Array) -> Array:
    scales: Array = np.abs(columns).max(axis=0) / 127
    return scales


def _int4_scales(columns: Array) -> Array:
    """With the least squared error. The largest weight gets -8, the step that has no opposite."""
    low, high = columns.min(axis=0), columns.max(axis=0)
    extreme = np.where(-low > high, low, high)
    best, best_gain = np.zeros_like(extreme), np.zeros_like(extreme)
    for target in _EXTREMES:
        steps = _steps(columns, extreme / target, -8, 7)
        overlap, length = (np.einsum("ij,ij->j", steps, each) for each in (columns, steps))
        scales = overlap / np.maximum(length, 1)
        best = np.where((gain := scales * overlap) > best_gain, scales, best)
        best_gain = np.maximum(gain, best_gain)
    return np.asarray(best)
