"""A source node's constant operands, in a few figures."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import ml_dtypes  # noqa: F401 (it gives NumPy the names of the small types)
import numpy as np

from passbench.engine.model.arrays import Array
from passbench.engine.model.model import describe_array

_MOST_LISTED = 8
# The figures must not hold up the list of a large model's nodes.
_LARGEST_READ, _MOST_READ = 1 << 24, 1 << 26
_LONGEST_VALUE = 200


@dataclass(frozen=True)
class Figures:
    """Over the finite numbers. `zeros` is their share."""

    min: float
    max: float
    mean: float
    std: float
    zeros: float

    def __str__(self) -> str:
        zeros = f", {self.zeros:.0%} zeros" if self.zeros >= 0.005 else ""
        return f"{self.min:.3g} to {self.max:.3g}, mean {self.mean:.2g} ± {self.std:.2g}{zeros}"


@dataclass(frozen=True)
class Weight:
    """A small one has its `values` as text. What is not known, or too costly to find, is None."""

    name: str
    type: str
    bytes: int | None = None
    values: str | None = None
    figures: Figures | None = None

    def __str__(self) -> str:
        size = None if self.bytes is None or self.values else f"{self.bytes:,} bytes"
        return ", ".join(str(each) for each in (self.type, size, self.values, self.figures) if each)


class WeightReader:
    """For one model. It stops reading when it has read many numbers."""

    def __init__(self) -> None:
        self._room = _MOST_READ

    def describe(
        self, name: str, dtype: str, shape: Sequence[int], read: Callable[[], Array | None]
    ) -> Weight:
        """`read` gives its numbers, or None if it cannot."""
        type = describe_array(dtype, tuple(shape))
        count = math.prod(shape)
        size = _bytes_of(dtype, count)
        is_cheap = count <= max(min(self._room, _LARGEST_READ), _MOST_LISTED)
        array = read() if is_cheap else None
        if array is None or array.dtype.kind in "OSUc":
            return Weight(name, type, size)
        self._room -= count
        if count <= _MOST_LISTED:
            numbers = array.ravel().tolist()
            return Weight(name, type, size, values=as_text(numbers if shape else numbers[0]))
        return Weight(name, type, size, figures=_figures_of(array))


def as_text(value: object) -> str:
    """An attribute's value, cut short if it is long."""
    if isinstance(value, bytes):
        text = value[:_LONGEST_VALUE].decode(errors="replace")
    elif isinstance(value, list | tuple):
        text = f"[{', '.join(map(as_text, value[:_LONGEST_VALUE]))}]"
    else:
        text = f"{value:.6g}" if isinstance(value, float) else str(value)
    return text if len(text) < _LONGEST_VALUE else f"{text[: _LONGEST_VALUE - 1]}…"


def _bytes_of(dtype: str, count: int) -> int | None:
    if dtype in ("int4", "uint4", "float4_e2m1fn"):
        return (count + 1) // 2
    with suppress(TypeError):
        return None if dtype in ("object", "string") else count * np.dtype(dtype).itemsize
    return None


def _figures_of(array: Array) -> Figures | None:
    numbers = array.ravel().astype(np.float64)
    finite = numbers[np.isfinite(numbers)]
    if not finite.size:
        return None
    low = float(finite.min())
    high = float(finite.max())
    zeros = 1 - np.count_nonzero(finite) / finite.size
    # In units of the largest magnitude, so that no square overflows.
    unit = max(-low, high) or 1.0
    finite /= unit
    return Figures(low, high, float(finite.mean()) * unit, float(finite.std()) * unit, float(zeros))
