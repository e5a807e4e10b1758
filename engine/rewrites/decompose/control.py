"""Loops in the form that IREE runs: a trip count, a condition and carried values."""

from collections.abc import Callable, Sequence

import numpy as np
import onnx_ir as ir

from passbench.engine.rewrites.builder import Builder
from passbench.engine.rewrites.rules import Results, rule
from passbench.engine.rewrites.terms import END, Extent, Term, require

# Beyond this many nodes, a loop compiles faster than its copies run.
_UNROLLED_NODES = 400
_MOST_TRIPS = 1 << 24


@rule("Scan")
def scan(
    op: Builder,
    *operands: Term,
    body: ir.Graph,
    num_scan_inputs: int,
    scan_input_axes: Sequence[int] = (),
    scan_input_directions: Sequence[int] = (),
    scan_output_axes: Sequence[int] = (),
    scan_output_directions: Sequence[int] = (),
) -> Results:
    """A short Scan is unrolled, and a long one becomes a Loop."""
    carried = len(operands) - num_scan_inputs
    states, sequences = list(operands[:carried]), list(operands[carried:])
    for index, axis in enumerate(scan_input_axes):
        sequences[index] = sequences[index].move_axis(axis, 0)
    for index in np.flatnonzero(scan_input_directions):
        sequences[index] = _reversed(sequences[index])
    trips = sequences[0].extent(0)

    def step(at: Term | int, states: Sequence[Term]) -> list[Term]:
        return op.inline(body, [*states, *(op.Gather(each, at) for each in sequences)])

    if isinstance(trips, int) and 0 < trips * max(len(body), 1) <= _UNROLLED_NODES:
        rows = []
        for trip in range(trips):
            results = step(trip, states)
            states, rows = results[:carried], [*rows, results[carried:]]
        stacked = [op.stack(column, 0) for column in zip(*rows, strict=True)]
    else:
        # One trip ahead of the loop, which nothing uses, shows the shapes of the rows.
        empty = [row.like(0).expand([trips, *row.extents]) for row in step(0, states)[carried:]]
        results = _loop(op, trips, None, states, empty, lambda at, on, now: [on, *step(at, now)])
        states, stacked = results[:carried], results[carried:]
    for index in np.flatnonzero(scan_output_directions):
        stacked[index] = _reversed(stacked[index])
    for index, axis in enumerate(scan_output_axes):
        stacked[index] = stacked[index].move_axis(0, axis)
    return [*states, *stacked]


@rule("Loop")
def plain_loop(
    op: Builder,
    limit: Term | None = None,
    condition: Term | None = None,
    *states: Term,
    body: ir.Graph,
) -> Results:
    """A Loop gets both its trip count and its condition, and carries the rows that it collects."""
    rows = [Term(op, value) for value in body.outputs[1 + len(states) :]]
    # IREE does not test the condition before the first trip if the body only passes it on.
    tested = condition and (
        condition.array if condition.is_constant else limit and limit.kind == "Where"
    )
    require(rows or not limit or not tested)
    trips = limit.reshape([1]) if limit else op.term(END)
    if rows:
        require(limit and (not limit.is_constant or limit.ints[0] <= _MOST_TRIPS))
        trips = op.Max(trips, [0])
    empty = [row.like(0).expand([trips, *row.static_shape]) for row in rows]

    def step(at: Term, on: Term, now: Sequence[Term]) -> list[Term]:
        go_on, *results = op.inline(body, [at, on, *now[:-1]])
        # Without a condition to start with, ONNX ignores the one that the body computes.
        return [
            go_on.reshape([]) if condition else on,
            *results[: len(states)],
            at + 1,
            *results[len(states) :],
        ]

    results = _loop(op, trips, condition, [*states, op.constant(0)], empty, step)
    count, buffers = results[len(states)].reshape([1]), results[len(states) + 1 :]
    return [*results[: len(states)], *(buffer.slice(0, 0, count) for buffer in buffers)]


def _loop(
    op: Builder,
    trips: Extent,
    condition: Term | None,
    states: list[Term],
    buffers: list[Term],
    step: Callable[[Term, Term, Sequence[Term]], list[Term]],
) -> list[Term]:
    """`step` gives the next condition, the next states and a row for each of `buffers`."""

    def body(at: Term, on: Term, *carried: Term) -> list[Term]:
        results = step(at, on, carried[: len(states)])
        filled = zip(carried[len(states) :], results[1 + len(states) :], strict=True)
        written = [op.ScatterND(all, at.reshape([1, 1]), row.unsqueeze(0)) for all, row in filled]
        return [*results[: 1 + len(states)], *written]

    limit, start = op.term(trips).reshape([]), op.constant(True, bool)
    if condition:
        start = condition.reshape([])
        limit = start.where(limit, 0)
    types = [(each.type, each.shape) for each in (limit, start, *states, *buffers)]
    return op.several(
        len(types) - 2, "Loop", limit, start, *states, *buffers, body=op.body(types, body)
    )


def _reversed(x: Term) -> Term:
    return x.op.Gather(x, (x.op.term(x.extent(0)) - 1) - x.op.count(x.extent(0)))
