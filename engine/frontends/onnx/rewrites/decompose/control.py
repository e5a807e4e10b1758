"""Scan, and the Loops that collect a row in each trip."""

from collections.abc import Callable, Sequence

import numpy as np
import onnx_ir as ir

from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.rules import Results, rule
from passbench.engine.frontends.onnx.rewrites.terms import Term, require
from passbench.engine.frontends.onnx.rewrites.values import Size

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
    for index in np.flatnonzero(scan_input_directions).tolist():
        sequences[index] = sequences[index].reversed(0)
    trips = sequences[0].extent(0)

    def step(at: Term | int, states: Sequence[Term]) -> list[Term]:
        return op.inline(body, [*states, *(op.Gather(each, at) for each in sequences)])

    if isinstance(trips, int) and 0 < trips * max(len(body), 1) <= _UNROLLED_NODES:
        rows: list[list[Term]] = []
        for trip in range(trips):
            results = step(trip, states)
            states, rows = results[:carried], [*rows, results[carried:]]
        stacked = [op.stack(column, 0) for column in zip(*rows, strict=True)]
    else:
        # One trip ahead of the loop, which nothing uses, shows the shapes of the rows.
        empty = [row.like(0).expand([trips, *row.extents]) for row in step(0, states)[carried:]]
        results = _loop(
            op,
            op.term(trips),
            None,
            states,
            [x.shape for x in states],
            empty,
            lambda at, on, now: [on, *step(at, now)],
        )
        states, stacked = results[:carried], results[carried:]
    for index in np.flatnonzero(scan_output_directions).tolist():
        stacked[index] = stacked[index].reversed(0)
    for index, axis in enumerate(scan_output_axes):
        stacked[index] = stacked[index].move_axis(0, axis)
    return [*states, *stacked]


@rule("Loop")
def carry_rows(
    op: Builder, limit: Term, condition: Term | None = None, *states: Term, body: ir.Graph
) -> Results:
    """IREE's loops collect nothing, so the rows of a Loop go into tensors that it carries."""
    rows = [Term(op, value) for value in body.outputs[1 + len(states) :]]
    require(rows and limit and (not limit.is_constant or limit.ints[0] <= _MOST_TRIPS))
    trips = op.Max(limit.reshape([1]), [0])
    empty = [row.like(0).expand([trips, *row.static_shape]) for row in rows]

    def step(at: Term, on: Term, now: Sequence[Term]) -> list[Term]:
        go_on, *results = op.inline(body, [at, on, *now[:-1]])
        return [go_on.reshape([]), *results[: len(states)], at + 1, *results[len(states) :]]

    shapes = [Term(op, value).shape for value in body.inputs[2:]]
    results = _loop(op, trips, condition, [*states, op.constant(0)], [*shapes, ()], empty, step)
    count, buffers = results[len(states)].reshape([1]), results[len(states) + 1 :]
    return [*results[: len(states)], *(buffer.slice(0, 0, count) for buffer in buffers)]


def _loop(
    op: Builder,
    trips: Term,
    condition: Term | None,
    states: list[Term],
    shapes: list[tuple[Size, ...]],
    buffers: list[Term],
    step: Callable[[Term, Term, Sequence[Term]], list[Term]],
) -> list[Term]:
    """`step` gives the next condition, the next states and a row for each of `buffers`."""

    def body(at: Term, on: Term, *carried: Term) -> list[Term]:
        results = step(at, on, carried[: len(states)])
        filled = zip(carried[len(states) :], results[1 + len(states) :], strict=True)
        written = [op.ScatterND(rows, at.reshape([1, 1]), row.unsqueeze(0)) for rows, row in filled]
        return [*results[: 1 + len(states)], *written]

    start = condition.reshape([]) if condition else op.constant(True, bool)
    operands = [trips.reshape([]), start, *states, *buffers]
    shapes = [(), (), *shapes, *(each.shape for each in buffers)]
    types = [(each.type, shape) for each, shape in zip(operands, shapes, strict=True)]
    return op.several(len(operands) - 2, "Loop", *operands, body=op.body(types, body))
