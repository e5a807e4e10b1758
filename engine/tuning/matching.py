"""Decides whether a candidate computes what the reference does."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from passbench.engine.errors import ModelError
from passbench.engine.runs.arrays import Array

# Errors are relative, in the L2 norm of an output. These are for sums that are only reordered.
_BY_BYTES = {1: 1e-1, 2: 1e-2, 4: 1e-4, 8: 1e-9}
# In a quantized model, one activation that rounds the other way can grow to nearly this.
_HOPELESS = 0.25


@dataclass(frozen=True)
class Reference:
    title: str
    outputs: Sequence[Array]
    tolerances: tuple[float, ...]

    @staticmethod
    def of(title: str, outputs: Sequence[Array], start: Sequence[Array]) -> "Reference":
        """Where the starting build is further off than its type explains, twice that is allowed."""
        errors = _errors(start, outputs)
        if (worst := max(errors, default=0)) > _HOPELESS:
            raise ModelError(
                f"The build to start from does not match {title}: it is {_off(worst)}. "
                "There is no telling right from wrong candidates, so nothing was tuned."
            )
        pairs = zip(start, errors, strict=False)
        return Reference(title, outputs, tuple(max(_rounding(x), 2 * e) for x, e in pairs))

    def objection(self, outputs: Sequence[Array]) -> str:
        """Nothing, if they match."""
        pairs = zip(_errors(outputs, self.outputs), self.tolerances, strict=True)
        worst = max((error for error, allowed in pairs if error > allowed), default=None)
        return "" if worst is None else f"does not match {self.title}: {_off(worst)}"


def _rounding(array: Array) -> float:
    if array.dtype.kind in "iub":
        return 0.0
    return _BY_BYTES[array.real.dtype.itemsize if array.dtype.kind == "c" else array.itemsize]


def _errors(outputs: Sequence[Array], expected: Sequence[Array]) -> list[float]:
    """A compiled model may return its state too, behind the source's own outputs."""
    missing = [math.inf] * (len(expected) - len(outputs))
    return [_error(*pair) for pair in zip(outputs, expected, strict=False)] + missing


def _error(actual: Array, expected: Array) -> float:
    if actual.shape != expected.shape:
        return math.inf
    wide = np.complex128 if expected.dtype.kind == "c" else np.float64
    actual, expected = actual.astype(wide), expected.astype(wide)
    finite = np.isfinite(expected)
    if not np.array_equal(actual[~finite], expected[~finite], equal_nan=True):
        return math.inf
    difference = float(np.linalg.norm(actual[finite] - expected[finite]))
    scale = float(np.linalg.norm(expected[finite])) or 1.0
    return difference / scale if math.isfinite(difference) else math.inf


def _off(error: float) -> str:
    return (
        "off in shape, NaN or infinity" if error == math.inf else f"off by {error:.2g} of its size"
    )
