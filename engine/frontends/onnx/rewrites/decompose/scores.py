"""What the models of `ai.onnx.ml` do with their scores, which have a column for each class."""

import math
from collections.abc import Sequence

from passbench.engine.frontends.onnx.rewrites.terms import Term, require

# SOFTMAX_ZERO takes a score that is no larger than this for a class without votes.
_NO_VOTES = 1e-7


def as_rows(x: Term) -> Term:
    """A vector is the features of one sample."""
    require(x.rank in (1, 2))
    return x if x.rank == 2 else x.unsqueeze(0)


def transformed(scores: Term, post_transform: str) -> Term:
    if post_transform == "NONE":
        return scores
    # For a single column, ONNX asks for the transform and ONNX Runtime leaves it out.
    require(scores.length(1) > 1)
    op = scores.op
    if post_transform == "LOGISTIC":
        return op.Sigmoid(scores)
    if post_transform == "SOFTMAX_ZERO":
        return op.Softmax((op.Abs(scores) > _NO_VOTES).where(scores, -math.inf), axis=1)
    require(post_transform == "SOFTMAX")
    return op.Softmax(scores, axis=1)


def top_label(scores: Term, labels: Sequence[int]) -> Term:
    """Of equal scores, the first wins."""
    return scores.op.Gather(labels, scores.op.ArgMax(scores, axis=1, keepdims=0))


def one_of_two(score: Term, threshold: float, labels: Sequence[int]) -> Term:
    """The label, from a single column that speaks for the second class."""
    require(len(labels) == 2)
    return (score.squeeze(1) > threshold).where(score.op.constant(labels[1]), labels[0])


def both_scores(score: Term, post_transform: str, is_probability: bool) -> Term:
    """The columns of two classes, from that of the second."""
    require(post_transform in ("NONE", "LOGISTIC"))
    first = 1 - score if is_probability and post_transform == "NONE" else -score
    return transformed(score.op.concat([first, score], 1), post_transform)
