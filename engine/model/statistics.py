"""What an array holds, in a few figures."""

from dataclasses import dataclass

import numpy as np

from passbench.engine.model.arrays import Array

_TOP, _BINS = 10, 40


@dataclass(frozen=True)
class Statistics:
    """Complex numbers count by their magnitude. All but `elements` are over the finite ones.

    `figures` has the minimum, the maximum, the mean and the standard deviation, if there are any.
    `top` has the index of each of the largest values, and `histogram` the counts from the minimum
    to the maximum.
    """

    elements: int
    zeros: int
    nans: int
    infinities: int
    figures: tuple[float, float, float, float] | None
    top: list[tuple[int, ...]]
    histogram: list[int]


def statistics_of(array: Array) -> Statistics:
    values = (abs(array) if array.dtype.kind == "c" else array).astype(np.float64).ravel()
    places = np.flatnonzero(np.isfinite(values))
    finite, nans = values[places], int(np.isnan(values).sum())
    counts = values.size, int((finite == 0).sum()), nans, values.size - finite.size - nans
    if not finite.size:
        return Statistics(*counts, None, [], [])
    low, high = float(finite.min()), float(finite.max())
    largest = np.argpartition(-finite, min(_TOP, finite.size) - 1)[:_TOP]
    order = sorted(largest.tolist(), key=lambda n: (-finite[n], n))
    top = [tuple(map(int, np.unravel_index(places[n], array.shape))) for n in order]
    # In units of the largest magnitude, so that neither a square nor the range overflows.
    unit = max(-low, high) or 1.0
    scaled = finite / unit
    width = (high / unit - low / unit) or 1.0
    bins = np.minimum((scaled - low / unit) / width * _BINS, _BINS - 1).astype(np.intp)
    figures = low, high, float(scaled.mean()) * unit, float(scaled.std()) * unit
    return Statistics(*counts, figures, top, np.bincount(bins, minlength=_BINS).tolist())
