"""torchvision's non-maximum suppression, as a loop that keeps one box in each round.

Only the import makes loops, so this cannot wait for the rewrites.
"""

from typing import Any

import numpy as np
import torch


def suppress_in_loop(boxes: Any, scores: Any, most_overlap: float) -> Any:
    """A decomposition of `torchvision::nms`."""
    limit = _f32_at_most(most_overlap)

    def any_left(left: Any, kept: Any, boxes: Any, places: Any) -> Any:
        return left.any()

    def keep_best(left: Any, kept: Any, boxes: Any, places: Any) -> Any:
        best = torch.where(left, places, torch.iinfo(places.dtype).max).amin(0, keepdim=True)
        is_best = places == best
        suppressed = overlaps(boxes[best], boxes)[0] > limit
        return left & ~suppressed & ~is_best, kept | is_best

    order = scores.argsort(descending=True, stable=True)
    count = scores.shape[0]
    # With a spare box, which is never kept, PyTorch need not assert that there are any.
    places = torch.arange(count + 1)
    fixed = torch.nn.functional.pad(boxes[order].float(), (0, 0, 0, 1)), places
    start = places < count, places < 0
    _, kept = torch.ops.higher_order.while_loop(any_left, keep_best, start, fixed)
    return order[kept.nonzero()[:, 0]]


def _f32_at_most(number: float) -> float:
    """torchvision compares an overlap in f32 with a limit in f64."""
    nearest = np.float32(number)
    return float(nearest if float(nearest) <= number else np.nextafter(nearest, -np.inf))


def overlaps(first: Any, second: Any) -> Any:
    """For each two boxes, the area of their intersection over that of their union."""
    a = first[:, None].unbind(-1)
    b = second[None].unbind(-1)
    width = (torch.minimum(a[2], b[2]) - torch.maximum(a[0], b[0])).clamp(min=0)
    height = (torch.minimum(a[3], b[3]) - torch.maximum(a[1], b[1])).clamp(min=0)
    shared = width * height
    return shared / (_area(*a) + _area(*b) - shared)


def _area(left: Any, top: Any, right: Any, bottom: Any) -> Any:
    return (right - left) * (bottom - top)
