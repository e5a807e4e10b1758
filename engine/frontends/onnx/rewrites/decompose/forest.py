"""The trees of an ensemble as tables, in which all samples descend all trees at once."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from passbench.engine.frontends.onnx.rewrites.terms import Term, require
from passbench.engine.frontends.onnx.rewrites.values import Array

# By mode, whether a test holds for a feature below, at and above its threshold, and for NaN.
TESTS = {
    "BRANCH_LEQ": (True, True, False, False),
    "BRANCH_LT": (True, False, False, False),
    "BRANCH_GTE": (False, True, True, False),
    "BRANCH_GT": (False, False, True, False),
    "BRANCH_EQ": (False, True, False, False),
    "BRANCH_NEQ": (True, False, True, True),
}
_BELOW, _AT, _ABOVE, _MISSING = range(4)
_OUTCOMES = 4
# Deeper trees are descended in a loop, which compiles once for all levels.
_UNROLLED_LEVELS = 8
_COMBINE = {"SUM": np.add, "AVERAGE": np.add, "MIN": np.fmin, "MAX": np.fmax}


@dataclass(frozen=True)
class Branch:
    mode: str
    feature: int
    threshold: float
    if_true: Hashable
    if_false: Hashable
    missing_is_true: bool

    @property
    def children(self) -> list[Hashable]:
        """One for each outcome of the comparison."""
        *ordered, unordered = TESTS[self.mode]
        if np.isnan(self.threshold):
            ordered = [unordered] * 3
        holds = (*ordered, unordered or self.missing_is_true)
        return [self.if_true if each else self.if_false for each in holds]


@dataclass(frozen=True)
class Vote:
    leaf: Hashable
    target: int
    weight: float


class Forest:
    """A node is known by any key. One that is not among `branches` is a leaf."""

    def __init__(
        self, roots: Sequence[Hashable], branches: Mapping[Hashable, Branch], votes: Sequence[Vote]
    ) -> None:
        require(roots and all(branch.mode in TESTS for branch in branches.values()))
        self._roots, self._branches, self.votes = roots, branches, votes
        children = (key for each in branches.values() for key in (each.if_true, each.if_false))
        leaves = [key for key in dict.fromkeys([*roots, *children]) if key not in branches]
        # The leaves come first, so that a leaf's number is also its row of weights.
        self._numbers = {key: number for number, key in enumerate([*leaves, *branches])}
        self._leaf_count = len(leaves)

    def leaves_for(self, rows: Term) -> Term:
        """For each sample and tree, the number of the leaf that it reaches."""
        op = rows.op
        features, thresholds, children = self._tables(rows)

        def descend(at: Term) -> Term:
            value = op.GatherElements(rows, op.Gather(features, at), axis=1)
            threshold = op.Gather(thresholds, at)
            outcome = (value > threshold).where(at.like(_ABOVE), _AT)
            outcome = op.IsNaN(value).where(_MISSING, (value < threshold).where(_BELOW, outcome))
            return op.Gather(children, at * _OUTCOMES + outcome)

        roots = op.constant([[self._numbers[root] for root in self._roots]])
        at, depth = roots.expand([rows.extent(0), len(self._roots)]), self._depth()
        if depth <= _UNROLLED_LEVELS:
            for _ in range(depth):
                at = descend(at)
            return at
        carried = (op.constant(depth), op.constant(True, bool), at)
        types = [(each.type, each.shape) for each in carried]
        return op.Loop(*carried, body=op.body(types, lambda _, on, now: [on, descend(now)]))

    def scores(self, leaves: Term, targets: int, aggregate: str, like: Term) -> Term:
        """For each sample and target, the votes of its leaves. Without a vote, that is 0."""
        require(aggregate in _COMBINE)
        neutral = {"MIN": np.inf, "MAX": -np.inf}.get(aggregate, 0)
        weights = leaves.op.Gather(like.like(self._weights(targets, aggregate, neutral)), leaves)
        if neutral:
            extreme = weights.reduce(aggregate.capitalize(), [1])
            return extreme.equals(neutral).where(0, extreme)
        total = weights.reduce("Sum", [1])
        return total / len(self._roots) if aggregate == "AVERAGE" else total

    def has_votes(self, leaves: Term, targets: int) -> Term:
        """For each sample and target, whether any of its leaves votes for it."""
        voted = np.isfinite(self._weights(targets, "MAX", -np.inf))
        if voted.all():
            return leaves.op.constant(True, bool)
        return leaves.op.Gather(leaves.op.constant(voted, np.int32), leaves).reduce("Max", [1]) > 0

    def _weights(self, targets: int, aggregate: str, neutral: float) -> Array:
        table = np.full((self._leaf_count, targets), neutral, np.float64)
        votes = [vote for vote in self.votes if vote.leaf in self._numbers]
        rows = np.array([self._numbers[vote.leaf] for vote in votes], np.int64)
        columns = np.array([vote.target for vote in votes], np.int64)
        _COMBINE[aggregate].at(table, (rows, columns), [vote.weight for vote in votes])
        return table

    def _tables(self, rows: Term) -> tuple[Term, Term, Term]:
        """By node: its feature, its threshold and its children. A leaf leads to itself."""
        branches, count = self._branches.values(), self._leaf_count
        features = [0] * count + [each.feature for each in branches]
        # The compiled model does not check its indices.
        width = rows.shape[1]
        if min(features) < 0 or (isinstance(width, int) and max(features) >= width):
            raise ValueError("A tree tests a feature that the input does not have.")
        thresholds = [0.0] * count + [each.threshold for each in branches]
        children = [leaf for leaf in range(count) for _ in range(_OUTCOMES)]
        children += [self._numbers[key] for each in branches for key in each.children]
        return rows.op.constant(features), rows.like(thresholds), rows.op.constant(children)

    def _depth(self) -> int:
        """The most tests between a root and a leaf."""
        level = set(self._roots)
        for depth in range(len(self._branches) + 1):
            branches = [self._branches[key] for key in level if key in self._branches]
            if not branches:
                return depth
            level = {key for each in branches for key in (each.if_true, each.if_false)}
        raise ValueError("A tree has a cycle.")
