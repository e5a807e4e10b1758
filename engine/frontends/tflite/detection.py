"""Writes non-maximum suppression, and the last step of an SSD detector, as loops. For workers.

Each round takes the best box that is left. No round reads a value back from the device.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from passbench.engine.compiler.mlir.program import as_mlir
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.frontends.tflite.terms import (
    Term,
    concatenate,
    constant,
    elementwise,
    index,
    iota,
    repeat,
    where,
)
from passbench.engine.frontends.tflite.withheld import Withheld, rule_for
from passbench.engine.passes.rewriting import Rules, require
from passbench.engine.passes.tosa_ops import array_of, element_of, static_shape
from passbench.engine.pipeline.steps import Step

RULES = Rules("tosa.")

# The score of a box that is out. TOSA's maximum of a tensor is never lower.
_OUT = float(np.finfo(np.float32).min)
_DETECTIONS_PER_CLASS = 100
# Gives the next round's scores, from these and each row's choice.
_Suppress = Callable[[Term, Term], Term]


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    return RULES.apply(as_mlir(program), compiler)


@dataclass(frozen=True)
class _Ranking:
    """For each row of scores, the best first. Where none is left, the index is 0."""

    indices: Term
    scores: Term

    @property
    def found(self) -> Term:
        return self.scores > _OUT

    @property
    def count(self) -> Term:
        return self.found.to("i32").reduce("sum")


def _without_chosen(scores: Term, chosen: Term) -> Term:
    return where(iota(scores.shape[1]).equals(chosen), _OUT, scores)


def _ranked(scores: Term, count: int, suppress: _Suppress = _without_chosen) -> _Ranking:
    """Of equal scores, the first wins."""
    rows, length = scores.shape

    def body(_: Any, *state: Any) -> list[Any]:
        left, indices, bests, round = map(Term, state)
        left = where(round.equals(0), scores, left)
        best = left.reduce("max")
        chosen = where(left.equals(best), iota(length), length - 1).reduce("min")
        is_now = iota(count).equals(round)
        indices = where(is_now, chosen, indices)
        bests = where(is_now, best, bests)
        return [each.value for each in (suppress(left, chosen), indices, bests, round + 1)]

    starts = (
        np.zeros((rows, length), np.float32),
        np.zeros((rows, count), np.int32),
        np.zeros((rows, count), np.float32),
        np.zeros(1, np.int32),
    )
    state = repeat(index(count), body, *(constant(each).value for each in starts))
    return _Ranking(Term(state[1]), Term(state[2]))


def _overlaps(corners: Term, chosen: Term) -> Term:
    """The intersection over the union of each row's chosen box with all. 0 for an empty box."""
    own = corners.take(chosen).reshape(chosen.shape[0], 4)
    ours = [own.columns(n) for n in range(4)]
    theirs = [corners.columns(n).reshape(1, corners.shape[0]) for n in range(4)]

    def area(top: Term, left: Term, bottom: Term, right: Term) -> Term:
        return elementwise("maximum", bottom - top, 0) * elementwise("maximum", right - left, 0)

    extremes = ("maximum", "maximum", "minimum", "minimum")
    shared = area(*map(elementwise, extremes, ours, theirs))
    return where(shared > 0, shared / (area(*ours) + area(*theirs) - shared), 0)


def _floats(op: Any, count: int) -> list[Term]:
    operands = list(op.operands)[:count]
    require(all(element_of(x) == "f32" and all(static_shape(x)) for x in operands))
    return [Term(x) for x in operands]


@rule_for(RULES, "NON_MAX_SUPPRESSION_V4", "NON_MAX_SUPPRESSION_V5")
def suppression_as_loop(op: Any) -> list[Any]:
    """A non-maximum suppression, hard or soft, becomes a loop with a round for each result."""
    boxes, scores = _floats(op, 2)
    most = int(array_of(op.operands[2]).item())
    require(most > 0)
    overlap_limit, score_limit, *sigma = map(Term, list(op.operands)[3:])
    ends = boxes.columns(0, 2), boxes.columns(2, 2)
    corners = concatenate([elementwise("minimum", *ends), elementwise("maximum", *ends)], 1)

    def above_limit(scores: Term) -> Term:
        return where(scores > score_limit, scores, _OUT)

    def suppress(scores: Term, chosen: Term) -> Term:
        overlaps = _overlaps(corners, chosen)
        if sigma:
            decay = elementwise("exp", overlaps * overlaps * -0.5 / sigma[0])
            scores = above_limit(where(scores > _OUT, scores * where(sigma[0] > 0, decay, 1), _OUT))
        # As in LiteRT, only its overlap with itself puts the chosen box out.
        return where(overlaps >= overlap_limit, _OUT, scores)

    scores = scores.reshape(1, *scores.shape)
    ranking = _ranked(above_limit(scores), most, suppress)
    count = elementwise("minimum", ranking.count, (scores > score_limit).to("i32").reduce("sum"))
    columns = [ranking.indices, ranking.scores] if sigma else [ranking.indices]
    results = [where(count > iota(most), each, 0).reshape(most) for each in columns]
    return [each.value for each in (*results, count.reshape())]


@rule_for(RULES, "TFLite_Detection_PostProcess")
def detections_as_loop(op: Any) -> list[Any]:
    """An SSD detector's last step decodes its boxes, and then suppresses them in a loop."""
    encodings, predictions, anchors = _floats(op, 3)
    options = Withheld.of(op).options
    batch, length, columns = predictions.shape
    require(batch == 1)
    corners = _decoded(encodings.reshape(*encodings.shape[1:]), anchors, options)
    # A first column beyond the classes is the background's.
    classes = options["num_classes"]
    scores = predictions.reshape(length, columns).columns(columns - classes, classes)
    detect = _by_class if options.get("use_regular_nms") else _by_best_class
    chosen, labels, best, count = detect(corners, scores, options)
    size = math.prod(chosen.shape)
    found = (best > _OUT).reshape(size, 1)
    room = op.results[0].type.shape[1]
    results = []
    for each in (corners.take(chosen).reshape(size, 4), labels.to("f32"), best):
        rows = where(found, each.reshape(size, math.prod(each.shape) // size), 0)
        results.append(_padded(rows, room))
    results.append(count.to("f32"))
    return [x.reshape(*y.type.shape).value for x, y in zip(results, op.results, strict=True)]


def _decoded(encodings: Term, anchors: Term, options: dict[str, Any]) -> Term:
    scales = np.array([options[f"{name}_scale"] for name in "yxhw"], np.float32)
    moves = encodings.columns(0, 4) / constant(scales)
    sizes = anchors.columns(2, 2)
    centres = moves.columns(0, 2) * sizes + anchors.columns(0, 2)
    halves = elementwise("exp", moves.columns(2, 2)) * 0.5 * sizes
    return concatenate([centres - halves, centres + halves], 1)


def _suppressed(corners: Term, scores: Term, count: int, options: dict[str, Any]) -> _Ranking:
    def suppress(scores: Term, chosen: Term) -> Term:
        is_hidden = _overlaps(corners, chosen) > options["nms_iou_threshold"]
        return where(is_hidden, _OUT, _without_chosen(scores, chosen))

    return _ranked(where(scores >= options["nms_score_threshold"], scores, _OUT), count, suppress)


def _by_class(corners: Term, scores: Term, options: dict[str, Any]) -> tuple[Term, ...]:
    """Each detection's box, class and score, and then their number."""
    most = options["max_detections"]
    each = min(options.get("detections_per_class", _DETECTIONS_PER_CLASS), most)
    within = _suppressed(corners, scores.transpose(1, 0), each, options)
    total = math.prod(within.scores.shape)
    overall = _ranked(within.scores.reshape(1, total), most)
    chosen = within.indices.reshape(total, 1).take(overall.indices)
    return chosen, elementwise("intdiv", overall.indices, each), overall.scores, overall.count


def _by_best_class(corners: Term, scores: Term, options: dict[str, Any]) -> tuple[Term, ...]:
    """As _by_class. A box competes with its best score, and is then listed for several classes."""
    most = options["max_detections"]
    length, classes = scores.shape
    boxes = _suppressed(corners, scores.reduce("max").reshape(1, length), most, options)
    own_scores = scores.take(boxes.indices).reshape(most, classes)
    own_scores = where(boxes.found.reshape(most, 1), own_scores, _OUT)
    labels = _ranked(own_scores, options["max_classes_per_detection"])
    chosen = Term(boxes.indices.reshape(most, 1).tiled(labels.indices.shape))
    return chosen, labels.indices, labels.scores, boxes.count


def _padded(x: Term, rows: int) -> Term:
    zeros = np.zeros((rows - x.shape[0], x.shape[1]), np.float32)
    return concatenate([x, constant(zeros)], 0) if zeros.size else x
