"""Reads an output as the scores of classes."""

from collections.abc import Sequence

import numpy as np

from passbench.engine.model.arrays import Array

_SHOWN, _MOST_ROWS = 5, 64


def top_classes(scores: Array, labels: Sequence[str]) -> list[list[tuple[str, float]]]:
    """For each row, the likeliest labels with their chances. Empty if it has no score for each.

    Scores that are not chances already get a softmax. Whole numbers are quantized chances.
    """
    if not labels or scores.shape[-1:] != (len(labels),) or scores.dtype.kind not in "fiu":
        return []
    rows = scores.reshape(-1, len(labels))[:_MOST_ROWS].astype(np.float64)
    if not np.isfinite(rows).all():
        return []
    if scores.dtype.kind != "f":
        rows = (rows - np.iinfo(scores.dtype).min) / 2 ** (8 * scores.itemsize)
    elif len(labels) == 1:
        rows = (1 + np.tanh(rows / 2)) / 2
    elif rows.min(initial=0) < 0 or not np.allclose(rows.sum(axis=1), 1, atol=0.01):
        powers = np.exp(rows - rows.max(axis=1, keepdims=True))
        rows = powers / powers.sum(axis=1, keepdims=True)
    best = np.argsort(-rows, axis=1, kind="stable")[:, :_SHOWN]
    return [[(labels[n], float(row[n])) for n in top] for row, top in zip(rows, best, strict=True)]
