"""The tree ensembles of `ai.onnx.ml`, in their old encoding and their new one."""

import math
from collections.abc import Hashable, Sequence
from itertools import takewhile
from typing import Any

import numpy as np
import onnx_ir as ir

from passbench.engine.frontends.onnx.conventions import ML
from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.decompose.forest import TESTS, Branch, Forest, Vote
from passbench.engine.frontends.onnx.rewrites.decompose.scores import (
    as_rows,
    both_scores,
    one_of_two,
    top_label,
    transformed,
)
from passbench.engine.frontends.onnx.rewrites.rules import Results, rule
from passbench.engine.frontends.onnx.rewrites.terms import Term, require

# TreeEnsemble gives each of these by its position.
_MODES = (*TESTS, "BRANCH_MEMBER")
_AGGREGATES = ("AVERAGE", "SUM", "MIN", "MAX")
_TRANSFORMS = ("NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT")


@rule(f"{ML}.TreeEnsemble")
def tree_ensemble(
    op: Builder,
    x: Term,
    *,
    n_targets: int,
    aggregate_function: int = 1,
    post_transform: int = 0,
    **tables: Any,
) -> Results:
    """TreeEnsemble becomes Gathers that descend all trees at once, level by level."""
    rows, forest = _features(x), _forest_by_position(tables)
    leaves = forest.leaves_for(rows)
    scores = forest.scores(leaves, n_targets, _AGGREGATES[aggregate_function], rows)
    return transformed(scores, _TRANSFORMS[post_transform]).cast(x.dtype)


@rule(f"{ML}.TreeEnsembleRegressor")
def tree_regressor(
    op: Builder,
    x: Term,
    *,
    n_targets: int,
    aggregate_function: str = "SUM",
    post_transform: str = "NONE",
    **tables: Any,
) -> Results:
    """TreeEnsembleRegressor becomes Gathers that descend all trees at once, level by level."""
    rows, forest = _features(x), _forest_by_id(tables, "target")
    scores = forest.scores(forest.leaves_for(rows), n_targets, aggregate_function, rows)
    if base := _column(tables, "base_values"):
        require(len(base) == n_targets)
        scores = scores + base
    return transformed(scores.cast(np.float32), post_transform)


@rule(f"{ML}.TreeEnsembleClassifier")
def tree_classifier(
    op: Builder,
    x: Term,
    *,
    classlabels_int64s: Sequence[int],
    post_transform: str = "NONE",
    **tables: Any,
) -> Results:
    """TreeEnsembleClassifier becomes Gathers that descend all trees at once, and an ArgMax."""
    rows, forest, labels = _features(x), _forest_by_id(tables, "class"), classlabels_int64s
    # With two classes, exporters give only the second one's score, and file it under the first.
    single = len(labels) == 2 and {vote.target for vote in forest.votes} == {0}
    count, leaves = 1 if single else len(labels), forest.leaves_for(rows)
    scores = forest.scores(leaves, count, "SUM", rows)
    if base := _column(tables, "base_values"):
        require(len(base) == count)
        scores = scores + base
    if single:
        is_probability = all(vote.weight >= 0 for vote in forest.votes)
        label = one_of_two(scores, 0.5 if is_probability else 0, labels)
        return label, both_scores(scores.cast(np.float32), post_transform, is_probability)
    candidates = scores if base else forest.has_votes(leaves, count).where(scores, -math.inf)
    return top_label(candidates, labels), transformed(scores.cast(np.float32), post_transform)


def _features(x: Term) -> Term:
    return as_rows(x if x.dtype == np.float64 else x.cast(np.float32))


def _column(tables: dict[str, Any], name: str) -> list[Any]:
    """An attribute, which may be a list or a tensor."""
    given = tables.get(f"{name}_as_tensor", tables.get(name, []))
    return list(given.numpy().ravel().tolist() if isinstance(given, ir.TensorProtocol) else given)


def _rows(tables: dict[str, Any], prefix: str, names: str) -> list[tuple[Any, ...]]:
    columns = (_column(tables, f"{prefix}_{name}") for name in names.split())
    return list(zip(*columns, strict=True))


def _tracks_missing(tables: dict[str, Any], position: int) -> bool:
    tracks = tables.get("nodes_missing_value_tracks_true")
    return bool(tracks and tracks[position])


def _forest_by_id(tables: dict[str, Any], voted_for: str) -> Forest:
    """A node is known by its tree and its id. The first node of a tree is its root."""
    roots: dict[int, Hashable] = {}
    branches: dict[Hashable, Branch] = {}
    nodes = _rows(
        tables, "nodes", "treeids nodeids modes featureids values truenodeids falsenodeids"
    )
    for position, (tree, node, mode, feature, threshold, yes, no) in enumerate(nodes):
        roots.setdefault(tree, (tree, node))
        if mode != "LEAF":
            missing = _tracks_missing(tables, position)
            branches[tree, node] = Branch(
                mode, feature, threshold, (tree, yes), (tree, no), missing
            )
    votes = _rows(tables, voted_for, "treeids nodeids ids weights")
    return Forest(
        list(roots.values()),
        branches,
        [Vote((tree, node), target, weight) for tree, node, target, weight in votes],
    )


def _forest_by_position(tables: dict[str, Any]) -> Forest:
    """A test for membership of a set becomes a chain of tests for equality."""
    members = iter(_column(tables, "membership_values"))
    branches: dict[Hashable, Branch] = {}
    nodes = _rows(
        tables, "nodes", "modes featureids splits trueleafs truenodeids falseleafs falsenodeids"
    )
    for position, (code, feature, split, yes_is_leaf, yes, no_is_leaf, no) in enumerate(nodes):
        if_true = ("leaf", yes) if yes_is_leaf else (yes, 0)
        if_false = ("leaf", no) if no_is_leaf else (no, 0)
        mode, thresholds = _MODES[code], [split]
        if mode == "BRANCH_MEMBER":
            mode = "BRANCH_EQ"
            thresholds = list(takewhile(lambda x: not math.isnan(x), members)) or [math.nan]
        missing = _tracks_missing(tables, position)
        for link, threshold in enumerate(thresholds):
            otherwise = (position, link + 1) if link + 1 < len(thresholds) else if_false
            branches[position, link] = Branch(mode, feature, threshold, if_true, otherwise, missing)
    leaves = enumerate(_rows(tables, "leaf", "targetids weights"))
    votes = [Vote(("leaf", leaf), target, weight) for leaf, (target, weight) in leaves]
    return Forest([(root, 0) for root in tables["tree_roots"]], branches, votes)
