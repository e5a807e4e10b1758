"""Chooses the width of the panels that a product's weights are packed into."""

import math

from passbench.engine.optimizer.cpu.kernels.vectors import Vectors

# By the vectors side by side, the time that a column takes. A narrow panel waits for loads.
_WITH_MANY_REGISTERS = {4: 1.0, 3: 1.02, 2: 1.08, 1: 1.5}
_WITH_FEW_REGISTERS = {2: 1.0, 3: 1.02, 1: 1.5}
_BYTES_WITH_FEW_REGISTERS = {2: 1.0, 1: 1.5}
_MANY_PANELS, _ODD_COST = 16, 1.03


def panel_width(
    features: int, vectors: Vectors, *, of_bytes: bool = False, in_pairs: bool = False
) -> int:
    """The columns that are computed together: the fewest in all, in wide panels if they can be.

    With `in_pairs`, an even number of panels is preferred. One row has only those to share out.
    """
    costs = _WITH_MANY_REGISTERS
    if vectors.registers <= 16:
        costs = _BYTES_WITH_FEW_REGISTERS if of_bytes else _WITH_FEW_REGISTERS
    widths = {count * vectors.lanes: cost for count, cost in costs.items()}

    def time_for(width: int) -> float:
        count = math.ceil(features / width)
        is_odd = in_pairs and count % 2 == 1 and count < _MANY_PANELS
        return count * width * widths[width] * (_ODD_COST if is_odd else 1)

    return min((width for width in widths if width <= features), key=time_for)
