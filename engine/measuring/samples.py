"""What a measurement sends while it runs."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from passbench.engine.machines.readings import Turn, WarmUp

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Entered:
    """An event: these contenders are loaded and warm. Rounds have them in the same order."""

    titles: tuple[str, ...]
    warm_ups: tuple[WarmUp, ...]


@dataclass(frozen=True)
class Round:
    """An event: each contender's turn, which began `starts` seconds into the measurement."""

    starts: tuple[float, ...]
    turns: tuple[Turn, ...]
