"""Places a diagram's boxes in layers, and leads its long arrows past the boxes between."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from passbench.ui.panels.model.graph_boxes import Diagram

# The room that an arrow takes in a layer, as a share of a box's.
_LANE = 0.12
# Arrows give way to boxes.
_LANE_WEIGHT = 0.001
# Beyond so many places in all, long arrows go straight.
_MOST_LANES = 60_000


@dataclass(frozen=True)
class GraphLayout:
    """`places` has each box's layer, and its position across the layer in widths of a box.

    The long arrows from one box share a lane. `lanes` has its position, by that box and the layer.
    """

    places: NDArray[np.float64]
    lanes: dict[tuple[int, int], float]


def layout_of(diagram: Diagram) -> GraphLayout:
    layers = _layers_of(diagram)
    sources: list[list[int]] = [[] for _ in layers]
    reach = list(layers)
    for arrow in diagram.arrows:
        sources[arrow.target].append(arrow.source)
        reach[arrow.source] = max(reach[arrow.source], layers[arrow.target])
    boxes, passing, room = defaultdict(list), defaultdict(list), _MOST_LANES
    for box, layer in enumerate(layers):
        boxes[layer].append(box)
    for box in sorted(range(len(layers)), key=lambda box: reach[box] - layers[box]):
        if (room := room - max(reach[box] - layers[box] - 1, 0)) >= 0:
            for layer in range(layers[box] + 1, reach[box]):
                passing[layer].append(box)

    across, lanes = [0.0] * len(layers), dict[tuple[int, int], float]()
    for layer in range(max(layers, default=-1) + 1):
        # Each is where it would like to be, how much it minds, its width, and whose it is.
        wishes = [
            (lanes.get((box, layer - 1), across[box] + 0.01), _LANE_WEIGHT, _LANE, ~box)
            for box in passing[layer]
        ]
        for box in boxes[layer]:
            flowing = [each for each in sources[box] if not diagram.fixed[each]] or sources[box]
            near = [across[each] for each in flowing if layers[each] == layer - 1]
            near = near or [lanes.get((each, layer - 1), across[each]) for each in flowing]
            wish = sum(near) / len(near) if near else _beside(boxes[layer - 1], across)
            wishes.append((wish, 1.0 if near and not diagram.fixed[box] else 0.01, 1.0, box))
        for owner, position in _spread(sorted(wishes)):
            if owner < 0:
                lanes[~owner, layer] = position
            else:
                across[owner] = position
    return GraphLayout(np.array([layers, across], float).T.reshape(-1, 2), lanes)


def _layers_of(diagram: Diagram) -> list[int]:
    layers = [0] * len(diagram.boxes)
    for arrow in diagram.arrows:
        layers[arrow.target] = max(layers[arrow.target], layers[arrow.source] + 1)
    # A constant stands just before its first user, and not in one wide layer at the start.
    latest: dict[int, int] = {}
    for arrow in reversed(diagram.arrows):
        if diagram.fixed[arrow.source]:
            before = layers[arrow.target] - 1
            layers[arrow.source] = latest[arrow.source] = min(
                before, latest.get(arrow.source, before)
            )
    return layers


def _beside(boxes: list[int], across: list[float]) -> float:
    return min((across[box] for box in boxes), default=0.0) + 0.02


def _spread(wishes: list[tuple[float, float, float, int]]) -> list[tuple[int, float]]:
    """As near to their wishes as they can be without overlap. Neighbours that clash move as one."""
    offsets, edge = [], 0.0
    # Each group is the weighted sum of its wishes, its weight, and its number of members.
    groups: list[tuple[float, float, int]] = []
    for wish, weight, width, _ in wishes:
        offsets.append(edge + width / 2)
        edge += width
        total, count = (wish - offsets[-1]) * weight, 1
        while groups and groups[-1][0] / groups[-1][1] > total / weight:
            other = groups.pop()
            total, weight, count = total + other[0], weight + other[1], count + other[2]
        groups.append((total, weight, count))
    shifts = [total / weight for total, weight, count in groups for _ in range(count)]
    return [
        (wish[3], shift + offset)
        for wish, shift, offset in zip(wishes, shifts, offsets, strict=True)
    ]
