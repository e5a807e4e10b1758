"""The size of the values near each element of a tensor."""

import numpy as np

from passbench.engine.model.arrays import Array

_LONGEST_RUN, _SMALLEST_SLICE = 32, 8


def local_scale(sizes: Array) -> Array:
    """For each element, the least of the maxima of the parts that it is in.

    A part is a run of neighbours in memory, or all that share an index on one axis. So scores are
    measured against scores, whether boxes lie in other rows, other columns or further along.
    """
    flat = sizes.ravel()
    run = min(max(flat.size // 4, 1), _LONGEST_RUN)
    maxima = _over_runs(np.maximum, flat, run)
    scale = _over_runs(np.minimum, np.pad(maxima, run - 1, constant_values=np.inf), run)
    scale = scale.reshape(sizes.shape)
    for axis, length in enumerate(sizes.shape):
        if length > 1 and sizes.size >= length * _SMALLEST_SLICE:
            others = tuple(n for n in range(sizes.ndim) if n != axis)
            scale = np.minimum(scale, sizes.max(others, keepdims=True))
    return scale


def _over_runs(combine: np.ufunc, values: Array, length: int) -> Array:
    """One result for each run of `length` values. Each round doubles the length that is covered."""
    covered = 1
    while covered < length:
        shift = min(covered, length - covered)
        values, covered = combine(values[:-shift], values[shift:]), covered + shift
    return values
