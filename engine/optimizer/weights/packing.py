"""Lays weights out in the panels that a matrix product reads."""

import math
from typing import Any

import numpy as np

from passbench.engine.model.arrays import Array
from passbench.engine.optimizer.graph.constants import element_of
from passbench.engine.optimizer.graph.tensors import (
    Constant,
    Operand,
    Parameter,
    Tensor,
    is_static,
)
from passbench.engine.optimizer.graph.views import base_of, operand, permuted, reshaped

_MANY_PANELS, _ODD_COST = 16, 1.03


def panel_width(features: int, attributes: dict[str, Any], *, in_pairs: bool = False) -> int:
    """The columns that are computed together: the fewest in all, in wide panels if they can be.

    With `in_pairs`, an even number of panels is preferred. One row has only those to share out.
    """
    lanes = attributes["lanes"]
    # By the vectors side by side, the time that a column takes. A narrow panel waits for loads.
    costs = (
        {4: 1.0, 3: 1.02, 2: 1.08, 1: 1.5}
        if attributes["registers"] > 16
        else {2: 1.0, 3: 1.02, 1: 1.5}
    )
    if attributes.get("dot") and attributes["registers"] <= 16:
        del costs[3]
    widths = {count * lanes: cost for count, cost in costs.items() if count * lanes <= features}

    def time_for(width: int) -> float:
        count = math.ceil(features / width)
        is_odd = in_pairs and count % 2 == 1 and count < _MANY_PANELS
        return count * width * widths[width] * (_ODD_COST if is_odd else 1)

    return int(min(widths, key=time_for))


def panels(matrices: Array, width: int, steps: int = 1, groups: int = 1) -> Operand:
    """From [matrices, depth, features]. An instruction takes several `steps` of depth at once.

    They are packed only when they are written, which is after all earlier layers have been.
    Otherwise every layer's copy would be in memory at once.
    """
    count, depth, features = matrices.shape
    each = features // groups
    starts = [g * each + min(n, each - width) for g in range(groups) for n in range(0, each, width)]
    shape = count, len(starts), depth // steps, width * steps

    def packed() -> Array:
        array = np.empty((*shape[:3], width, steps), matrices.dtype)
        for number, start in enumerate(starts):
            panel = matrices[..., start : start + width].reshape(count, -1, steps, width)
            array[:, number] = panel.swapaxes(-1, -2)
        return array.reshape(shape)

    return operand(Constant(shape, element_of(matrices), packed))


def at_run_time(matrices: Tensor, width: int) -> tuple[Operand, dict[str, Any]]:
    """For weights that cannot be read now, with the attributes that the kernel then needs.

    Parameters are packed when the module loads. Others are read as they lie.
    """
    source, (count, depth, features) = base_of(matrices), matrices.shape
    if not (isinstance(source, Parameter) and is_static(*matrices.shape)) or features % width:
        return operand(matrices), {"columns": width}
    split = reshaped(matrices, (count, depth, features // width, width))
    return operand(permuted(split, (0, 2, 1, 3))), {}
