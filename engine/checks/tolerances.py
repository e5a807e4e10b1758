"""How far each element of an output may be from the reference. docs/checking.md has the rules."""

from dataclasses import dataclass

import numpy as np

from passbench.engine.checks.scales import local_scale
from passbench.engine.errors import InputError
from passbench.engine.model.arrays import Array
from passbench.engine.model.values import Lineage, precision_of
from passbench.engine.pipeline.type_flags import converted_types
from passbench.engine.trace.results import Trace


@dataclass(frozen=True)
class _Limits:
    """For one precision.

    `share` is the absolute tolerance, as a share of the largest value near an element. The inputs
    are changed by about `nudge` of their size, and an element may be off by `gain` times as much
    as the reference then moves.
    """

    rtol: float
    share: float
    nudge: float
    gain: float


# By the bits of a float's fraction.
_FLOATS = {
    52: _Limits(1e-8, 1e-9, 2.0**-49, 32),
    23: _Limits(1e-4, 5e-5, 2.0**-20, 32),
    10: _Limits(5e-3, 5e-3, 2.0**-10, 4),
    7: _Limits(4e-2, 4e-2, 2.0**-7, 4),
    3: _Limits(0.15, 0.1, 2.0**-3, 1),
}
_SINGLE_BITS = 23
# This makes some activations round the other way, as another implementation's arithmetic does.
QUANTIZED_NUDGE, _QUANTIZED_GAIN = 2.0**-8, 2
# One activation that rounds the other way can grow to this share in a quantized transformer.
_QUANTIZED_SHARE, _QUANTIZED_STEPS = 0.12, 3
# Where noise tells nothing, a small value may be what is left of terms this share of the largest.
_CANCELLED = 1 / 16
# Functions such as tanh are off by a few units in the last place of numbers up to this size.
_APPROXIMATED_SCALE = 4
# Masks hold the most negative float, which says nothing about the size of the rest.
_LARGEST_SCALE = 1e30
# One element may always round the other way, in a tensor that has this many.
_ENOUGH_FOR_ONE = 64


@dataclass(frozen=True)
class Allowance:
    """An element matches within `atol + rtol * abs(expected)`, and `atol` has a number for each.

    Besides, up to `rare` elements may be off by as much as `jump`. `scale` is the size of the
    values near each element.
    """

    rtol: float
    atol: Array
    scale: Array
    rare: int = 0
    jump: float = 0.0


@dataclass(frozen=True)
class Tolerance:
    """The user's `rtol` and `atol` replace the defaults. `converted` is as in converted_types."""

    rtol: float | None = None
    atol: float | None = None
    converted: tuple[tuple[str, str], ...] = ()

    @staticmethod
    def of(trace: Trace, rtol: float | None = None, atol: float | None = None) -> "Tolerance":
        if not all(each is None or 0 <= each < float("inf") for each in (rtol, atol)):
            raise InputError("A tolerance must be a number that is not negative.")
        return Tolerance(rtol, atol, tuple(converted_types(trace.pipeline.flags).items()))

    def nudge(self, dtype: str, lineage: Lineage) -> float | None:
        """The relative change of the inputs that shows an output's noise. None if it has none."""
        bits = self._bits(dtype, lineage)
        if self.atol is not None or (bits is None and not lineage.quantized):
            return None
        nudge = _FLOATS[bits].nudge if bits else 0.0
        return max(nudge, QUANTIZED_NUDGE) if lineage.quantized else nudge

    def allowance(
        self, dtype: str, lineage: Lineage, expected: Array, noise: Array | None
    ) -> Allowance:
        """`noise` is how far the reference moves under the nudge, and zeros if that is not known.

        None gives the strictest allowance: what matches that needs no measurement of the noise.
        """
        sizes = np.abs(expected)
        sizes = np.where(sizes < _LARGEST_SCALE, sizes, 0)
        scale, bits = local_scale(sizes), self._bits(dtype, lineage)
        is_float = precision_of(dtype) is not None
        rtol = _FLOATS[bits].rtol if is_float and bits else 0.0
        rtol = rtol if self.rtol is None else self.rtol
        if self.atol is not None:
            return Allowance(rtol, np.full(sizes.shape, float(self.atol)), scale)
        atol = np.zeros(sizes.shape)
        if is_float and bits:
            atol = _rounding(bits, lineage, sizes, scale, noise)
        if noise is None:
            return Allowance(rtol, atol, scale)
        if lineage.quantized and dtype != "bool":
            atol = atol + _quantization(dtype, sizes, noise)
            if dtype == "int16":
                atol = np.maximum(atol, _QUANTIZED_STEPS)
            # Features that are far larger than the rest take far larger errors too.
            rare = sizes.size // 1000 if is_float else 0
            return Allowance(rtol, atol, scale, rare, 2 * float(atol.max(initial=0)))
        gain = _FLOATS[bits].gain if is_float and bits else 1
        widened = atol + gain * np.maximum(noise, local_scale(noise))
        if not lineage.stepped:
            return Allowance(rtol, widened, scale)
        # The build's errors cross other thresholds than the nudges do, but about as many at most.
        jumps = int((noise > atol + rtol * sizes).sum()) if noise.any() else sizes.size // 2000
        rare = min(2 * jumps, sizes.size // 100)
        if sizes.size >= _ENOUGH_FOR_ONE:
            rare += 1
        jump = 2 * noise.max(initial=0) if is_float else max(noise.max(initial=0), 1)
        return Allowance(rtol, widened, scale, rare, float(jump))

    def _bits(self, dtype: str, lineage: Lineage) -> int | None:
        """Of the narrowest float that the output is computed in."""
        names = {dtype, *lineage.floats}
        names |= {now for source, now in self.converted if source in names}
        return min(filter(None, map(precision_of, names)), default=None)


def _rounding(
    bits: int, lineage: Lineage, sizes: Array, scale: Array, noise: Array | None
) -> Array:
    largest = float(sizes.max(initial=0))
    # A zero, as behind a ReLU, shows neither the size of its terms nor their noise.
    uninformative = True if noise is not None and not noise.any() else sizes == 0
    atol: Array = _FLOATS[bits].share * np.maximum(
        scale, np.where(uninformative, _CANCELLED * largest, 0)
    )
    if lineage.approximated:
        atol = atol + 2.0 ** (1 - bits) * min(largest, _APPROXIMATED_SCALE)
    if lineage.saturated:
        atol = atol + 2.0 ** (1 - max(bits, _SINGLE_BITS))
    return atol


def _quantization(dtype: str, sizes: Array, noise: Array) -> Array | float:
    if dtype in ("int8", "uint8"):
        return _QUANTIZED_STEPS
    if dtype == "int64":
        # These are indices, such as the top class.
        return noise
    if not noise.any():
        return _QUANTIZED_SHARE * float(sizes.max(initial=0))
    # Where the nudges happened to move nothing, a step is likely as large as the least elsewhere.
    moves: Array = np.maximum(np.maximum(noise, local_scale(noise)), noise[noise > 0].min())
    return _QUANTIZED_GAIN * moves
