"""NonMaxSuppression, as a loop that picks one box for every image and class in each trip."""

import math
from dataclasses import dataclass

import numpy as np

from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.rules import Results, rule
from passbench.engine.frontends.onnx.rewrites.terms import Term

_NO_BOX = -1
_PAST_ALL = np.iinfo(np.int32).max


@dataclass(frozen=True)
class _Boxes:
    """Where each box begins and ends, along the two axes of its image."""

    starts: list[Term]
    ends: list[Term]

    @staticmethod
    def of(coordinates: Term, centred: bool) -> "_Boxes":
        op = coordinates.op
        numbers = [op.Gather(coordinates, n, axis=coordinates.rank - 1) for n in range(4)]
        pairs = list(zip(numbers[:2], numbers[2:], strict=True))
        if centred:
            starts = [centre - size / 2 for centre, size in pairs]
            return _Boxes(starts, [centre + size / 2 for centre, size in pairs])
        return _Boxes([op.Min(*pair) for pair in pairs], [op.Max(*pair) for pair in pairs])

    @property
    def sides(self) -> list[Term]:
        return [end - start for start, end in zip(self.starts, self.ends, strict=True)]

    @property
    def area(self) -> Term:
        height, width = self.sides
        return height * width

    def overlap(self, other: "_Boxes", most: Term) -> Term:
        """Whether the intersection is more than that share of the union."""
        op = most.op
        common = _Boxes(
            [op.Max(*pair) for pair in zip(self.starts, other.starts, strict=True)],
            [op.Min(*pair) for pair in zip(self.ends, other.ends, strict=True)],
        )
        height, width = common.sides
        shared = height * width
        return (height > 0) & (width > 0) & (shared / (self.area + other.area - shared) > most)


@rule("NonMaxSuppression")
def suppress_boxes(
    op: Builder,
    boxes: Term,
    scores: Term,
    most: Term | None = None,
    most_overlap: Term | None = None,
    least_score: Term | None = None,
    *,
    center_point_box: int = 0,
) -> Results:
    """IREE suppresses boxes of one image and class only, so NonMaxSuppression becomes a Loop."""
    if most is None or 0 in scores.shape:
        return op.constant(np.empty((0, 3)))
    # One more box, which is never picked, keeps the tensors from being empty.
    last = op.term(scores.extent(2))
    is_spare = op.count(last + 1).equals(last.reshape([]))
    boxes = boxes.pad([0, 0], [1, 0])
    scores = scores.pad([0], [1], -math.inf)
    # In the loop, the lowest score marks the boxes that are out.
    if least_score:
        scores = (scores > least_score.reshape([])).where(scores, -math.inf)
    else:
        lowest = float(np.finfo(np.float32).min)
        scores = is_spare.where(scores, (scores > lowest).where(scores, lowest))
    origins = None
    # Most of a detector's boxes score too low in every class, and the loop need not see them.
    # IREE also crashes if the loop reads a padded tensor of dynamic size directly.
    if least_score or not all(isinstance(size, int) for size in scores.shape):
        is_needed = (scores.reduce("Max", [0, 1]) > -math.inf) | is_spare
        origins = op.NonZero(is_needed).squeeze(0)
        boxes = op.Gather(boxes, origins, axis=1)
        scores = op.Gather(scores, origins, axis=2)
    trips = most.reshape([1]).clip(0, op.term(scores.extent(2)) - 1).folded()
    overlap = most_overlap.reshape([]) if most_overlap else boxes.like(0)
    picks = _picks(boxes, scores, trips, overlap, bool(center_point_box))

    flat = picks.reshape([-1])
    places = op.NonZero(flat > _NO_BOX).squeeze(0)
    box = op.Gather(flat, places).cast(np.int64)
    group = places // op.term(picks.extent(2))
    classes = op.term(scores.extent(1))
    image = group // classes
    box = op.Gather(origins, box) if origins else box
    return op.stack([image, group - image * classes, box], 1)


def _picks(boxes: Term, scores: Term, trips: Term, most_overlap: Term, centred: bool) -> Term:
    """By image and class, the boxes in the order in which they are picked, and then `_NO_BOX`."""
    op = boxes.op
    slots = op.Max(trips, [1]).folded()
    none_yet = op.constant(_NO_BOX, np.int32).expand(
        [*scores.extents[:2], slots.ints[0] if slots.is_constant else slots]
    )

    def pick(trip: Term, going: Term, left: Term, picks: Term) -> list[Term]:
        numbers = op.count(left.extent(2)).cast(np.int32)
        top = left.reduce("Max", [2], keep=True)
        # Of boxes with equal scores, the first wins.
        best = left.equals(top).where(numbers, _PAST_ALL).reduce("Min", [2], keep=True)
        is_found = top > -math.inf
        at = best.cast(np.int64).expand([*left.extents[:2], 4])
        winner = _Boxes.of(op.GatherElements(boxes, at, axis=1).unsqueeze(2), centred)
        is_out = winner.overlap(_Boxes.of(boxes.unsqueeze(1), centred), most_overlap)
        left = (is_out | numbers.equals(best)).where(-math.inf, left)
        picks = (op.count(picks.extent(2)).equals(trip) & is_found).where(best, picks)
        return [top.reduce("Max", [0, 1, 2]) > -math.inf, left, picks]

    operands = [trips.reshape([]), op.constant(True, bool), scores, none_yet]
    body = op.body([(x.type, x.shape) for x in operands], pick)
    return op.several(2, "Loop", *operands, body=body)[1]
