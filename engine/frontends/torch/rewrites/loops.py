"""Lets a rule repeat a step as often as a dynamic size or the data says.

A trace is a straight line, so it holds the step once, between markers. `close_loops` then moves
all that depends on those into a loop of the Torch dialect.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.mlir.building import made
from passbench.engine.compiler.mlir.program import all_ops
from passbench.engine.frontends.torch.rewrites.building import (
    constant_bool,
    constant_int,
    with_type,
)
from passbench.engine.frontends.torch.rewrites.rules import Value, torch
from passbench.engine.frontends.torch.rewrites.small_integers import unfolded

# So few steps are written out, which lets IREE fuse them, and needs no loop on other routes.
_MOST_UNROLLED = 4
_ENDLESS = 2**31 - 1


def repeated(
    count: Any,
    step: Callable[..., Sequence[Value]],
    *state: Value,
    goes_on: Callable[..., Value] | None = None,
) -> Sequence[Value]:
    """The state after `state = step(k, *state)` for each k below `count`.

    `k` is a tensor without axes. Each part of the state must keep its shape and its type. The loop
    ends early after a step for which `goes_on(k, *state)` has no element that is true.
    """
    if isinstance(count, int) and count <= _MOST_UNROLLED:
        for k in range(count):
            state = tuple(step(torch.full((), k), *state))
        return state
    markers = _markers()
    # IREE drops the condition of a loop that it finds sure to start.
    starts = unfolded(torch.full((), count)) > 0 if goes_on else None
    k = markers.loop_begin(count, starts)
    carried = [markers.loop_carry(k, _as_real(each)) for each in state]
    following = step(k, *map(_like, carried, state))
    condition = goes_on(k, *following).any() if goes_on else None
    end = markers.loop_end(k, carried, [_as_real(each) for each in following], condition)
    results = [markers.loop_result(end, each) for each in carried]
    return [*map(_like, results, state)]


def repeated_while(
    goes_on: Callable[..., Value], step: Callable[..., Sequence[Value]], *state: Value
) -> Sequence[Value]:
    """As `repeated`, with no count. There is at least one step."""
    return repeated(_ENDLESS, step, *state, goes_on=goes_on)


def slice_at(x: Value, axis: int, k: Value) -> Value:
    """It keeps the axis. A subscript would fetch `k` from the device."""
    return x.index_select(axis, k.reshape(1))


def _as_real(x: Value) -> Value:
    return torch.view_as_real(x) if x.is_complex() else x


def _like(carried: Value, original: Value) -> Value:
    return torch.view_as_complex(carried) if original.is_complex() else carried


@functools.cache
def _markers() -> Any:
    def scalar(*arguments: Any, device: Any = None) -> Value:
        return torch.empty((), dtype=torch.long, device=device)

    def like(marker: Value, x: Value) -> Value:
        return x.new_empty(x.shape)

    for name, schema, on_shapes in (
        ("loop_begin", "(SymInt count, Tensor? starts, *, Device? device=None)", scalar),
        ("loop_carry", "(Tensor k, Tensor first)", like),
        ("loop_end", "(Tensor k, Tensor[] carried, Tensor[] following, Tensor? goes_on)", scalar),
        ("loop_result", "(Tensor end, Tensor carried)", like),
    ):
        torch.library.define(f"passbench::{name}", f"{schema} -> Tensor")
        torch.library.register_fake(f"passbench::{name}", on_shapes)
    return torch.ops.passbench


def close_loops(block: Any) -> None:
    """An inner loop ends first, and so is closed first."""
    for end in [view.operation for view in block if _is_marker(view.operation, "loop_end")]:
        with ir.InsertionPoint(end):
            _close(end, block)


def _is_marker(op: Any, name: str) -> bool:
    is_custom = op.name == "torch.operator"
    return bool(is_custom and op.attributes["name"].value == f"torch.passbench.{name}")


def _close(end: Any, block: Any) -> None:
    """The loop carries its own counter, since one with a condition is given none."""
    k, carried_list, following_list, condition = end.operands
    carried = list(carried_list.owner.operands)
    types = [each.type for each in carried]
    count, starts = list(k.owner.operands)[:2]
    firsts = [with_type(each.owner.operands[1], each.type) for each in carried]
    operands = [count, _holds(starts), *firsts, constant_int(0)]
    loop = ir.Operation.create("torch.prim.Loop", [*types, count.type], operands, regions=1)
    body = ir.Block.create_at_start(loop.regions[0], [count.type, *types, count.type])
    trip, *state, counter = body.arguments
    lists = [carried_list.owner.operation, following_list.owner.operation]
    markers = [each.owner.operation for each in (*carried, k)]
    inside = [op for op in _dependents(k, block, loop) if op not in (*lists, *markers)]
    with ir.InsertionPoint(body):
        number = made(
            "torch.prim.NumToTensor.Scalar", k.type, trip if _is_none(starts) else counter
        )
        for op in inside:
            body.append(op)
        following = list(map(with_type, following_list.owner.operands, types))
        counted = made("torch.aten.add.int", count.type, counter, constant_int(1))
        goes_on = _holds(condition)
        if not _is_none(condition):
            has_more = made("torch.aten.lt.int", goes_on.type, counted, count)
            goes_on = made("torch.aten.__and__.bool", goes_on.type, goes_on, has_more)
        ir.Operation.create("torch.prim.Loop.condition", [], [goes_on, *following, counted])
    for result in [use.owner.operation for use in end.result.uses]:
        result.result.replace_all_uses_with(loop.results[carried.index(result.operands[1])])
        result.erase()
    for old, new in zip((*carried, k), (*state, number), strict=True):
        old.replace_all_uses_with(new)
    for op in (end, *lists, *markers):
        op.erase()


def _is_none(value: Any) -> bool:
    return str(value.type) == "!torch.none"


def _holds(condition: Any) -> Any:
    """A tensor as a bool. None is true."""
    if _is_none(condition):
        return constant_bool(True)
    return made("torch.aten.Bool.Tensor", ir.Type.parse("!torch.bool"), condition)


def _dependents(value: Any, block: Any, last: Any) -> list[Any]:
    """The ops of the block, up to `last`, that are computed from the value."""
    reached = {value}
    found = []
    for op in (view.operation for view in block):
        if op == last:
            break
        if any(operand in reached for each in all_ops(op) for operand in each.operands):
            reached.update(op.results)
            found.append(op)
    return found
