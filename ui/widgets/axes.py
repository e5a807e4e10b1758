"""An axis whose labels stay apart on a logarithmic scale too."""

import math
from collections.abc import Sequence

import numpy as np
import pyqtgraph as pg

# The first digits of the ticks in each decade, from many to few.
_DIGITS = ((1, 2, 3, 4, 6), (1, 2, 5), (1, 3), (1,))
# The pixels that a label needs along its axis.
_ROOM = {"left": 20, "bottom": 44}


class Axis(pg.AxisItem):  # type: ignore[misc]
    def logTickValues(
        self, low: float, high: float, pixels: float, linear: object
    ) -> list[tuple[None, list[float]]]:
        """All values are exponents of ten."""
        least_gap = _ROOM[self.orientation] * (high - low) / pixels
        digits = next((each for each in _DIGITS if _smallest_gap(each) >= least_gap), (1,))
        decades = range(math.floor(low), math.ceil(high) + 1, max(math.ceil(least_gap), 1))
        ticks = [decade + math.log10(digit) for decade in decades for digit in digits]
        return [(None, [tick for tick in ticks if low <= tick <= high])]

    def logTickStrings(self, values: Sequence[float], scale: float, spacing: object) -> list[str]:
        return [f"{10**value:.6g}" for value in values]


def _smallest_gap(digits: Sequence[int]) -> float:
    return float(np.diff(np.log10([*digits, 10])).min())
