"""The linear models of `ai.onnx.ml`."""

from collections.abc import Sequence

import numpy as np

from passbench.engine.frontends.onnx.conventions import ML
from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.decompose.scores import (
    as_rows,
    both_scores,
    one_of_two,
    top_label,
    transformed,
)
from passbench.engine.frontends.onnx.rewrites.rules import Results, rule
from passbench.engine.frontends.onnx.rewrites.terms import Term


@rule(f"{ML}.LinearRegressor")
def linear_regressor(
    op: Builder,
    x: Term,
    *,
    coefficients: Sequence[float],
    intercepts: Sequence[float] = (),
    targets: int = 1,
    post_transform: str = "NONE",
) -> Results:
    """LinearRegressor becomes a matrix product."""
    return transformed(_scores(x, coefficients, intercepts, targets), post_transform)


@rule(f"{ML}.LinearClassifier")
def linear_classifier(
    op: Builder,
    x: Term,
    *,
    coefficients: Sequence[float],
    classlabels_ints: Sequence[int],
    intercepts: Sequence[float] = (),
    multi_class: int = 0,
    post_transform: str = "NONE",
) -> Results:
    """LinearClassifier becomes a matrix product and an ArgMax."""
    count = len(intercepts) or len(coefficients) // x.length(-1)
    scores = _scores(x, coefficients, intercepts, count)
    if count == 1:
        label = one_of_two(scores, 0, classlabels_ints)
        return label, both_scores(scores, post_transform, is_probability=True)
    return top_label(scores, classlabels_ints), transformed(scores, post_transform)


def _scores(
    x: Term, coefficients: Sequence[float], intercepts: Sequence[float], count: int
) -> Term:
    weights = np.ascontiguousarray(np.reshape(coefficients, (count, -1)).T)
    product = as_rows(x).cast(np.float32) @ weights
    return product + intercepts if intercepts else product
