"""Pools and scans of dynamic size, and those of the types that IREE cannot take."""

from dataclasses import dataclass
from typing import Any

from iree.compiler import ir
from iree.compiler.dialects import tensor

from passbench.engine.frontends.stablehlo.rewrites.bodies import applied, body_of
from passbench.engine.frontends.stablehlo.rewrites.loops import loop_nest
from passbench.engine.frontends.stablehlo.rewrites.scans import scanned
from passbench.engine.frontends.stablehlo.rewrites.sizes import as_extent, numbers_in, sizes_in
from passbench.engine.frontends.stablehlo.rewrites.terms import (
    HALVES,
    Size,
    Term,
    as_term,
    operands_of,
)
from passbench.engine.frontends.stablehlo.rewrites.windows import (
    Padding,
    padded,
    padding_in,
    padding_of,
    steps_of,
    windows_in,
)
from passbench.engine.passes.rewriting import Rules, require

RULES = Rules("stablehlo.")

_STEPS = ("window_strides", "base_dilations", "window_dilations")


@dataclass(frozen=True)
class _Pool:
    """`inputs` and `starts` have f32 in the place of 16-bit floats."""

    inputs: list[Term]
    starts: list[Term]
    window: list[Size]
    strides: list[int]
    spacings: list[int]
    dilations: list[int]
    padding: Padding


def _pool_of(op: Any) -> _Pool:
    count = len(op.results)
    operands = [x.to("f32") if x.element in HALVES else x for x in operands_of(op)]
    rank = operands[0].rank
    if op.name == "stablehlo.reduce_window":
        window: list[Size] = list(op.attributes["window_dimensions"])
        strides, spacings, dilations = (steps_of(op, name, rank) for name in _STEPS)
        padding: Padding = padding_of(op, rank)
    else:
        window = sizes_in(operands[2 * count])
        strides, spacings, dilations = map(numbers_in, operands[2 * count + 1 : -1])
        padding = padding_in(operands[-1])
    starts = operands[count : 2 * count]
    return _Pool(operands[:count], starts, window, strides, spacings, dilations, padding)


def _iree_lacks(op: Any) -> bool:
    if op.name == "stablehlo.custom_call":
        return bool(op.attributes["call_target_name"].value == "stablehlo.dynamic_reduce_window")
    x = Term(op.operands[0])
    return None in x.shape or x.is_unsigned or x.is_complex or x.element == "i1"


@RULES("reduce_window", "custom_call", when=_iree_lacks)
def window_as_scan(op: Any) -> list[Any]:
    """A window that reaches back to the start of an axis becomes a scan."""
    require(len(op.results) == 1)
    pool = _pool_of(op)
    require(all(step == 1 for step in (*pool.strides, *pool.spacings, *pool.dilations)))
    (x,) = pool.inputs
    axis, is_reversed = _direction(pool)
    require(0 not in x.shape)
    length = pool.window[axis]
    width = pool.padding[axis][is_reversed]
    if isinstance(length, int):
        require(length == x.static_size(axis) and width == length - 1)
    else:
        require(x.shape[axis] is None and not isinstance(width, int))
        _assert_spanning(length.eq(x.size(axis)) & as_term(width).eq(length - 1))
    body = body_of(op)
    y = (
        scanned(x.reverse([axis]), body, axis).reverse([axis])
        if is_reversed
        else scanned(x, body, axis)
    )
    (y,) = applied(body, [pool.starts[0].broadcast(y.sizes()), y])
    return [y.to(Term(op.result).element).value]


def _direction(pool: _Pool) -> tuple[int, bool]:
    """The only axis with a window, and whether it is padded at its end and not at its start."""
    axes = [axis for axis, size in enumerate(pool.window) if size != 1]
    widths = [width for pair in pool.padding for width in pair]
    sides = [divmod(place, 2) for place, width in enumerate(widths) if width != 0]
    require(len(axes) == 1 and [axis for axis, _ in sides] == axes)
    return axes[0], bool(sides[0][1])


def _assert_spanning(spans: Term) -> None:
    attributes = {
        "call_target_name": ir.StringAttr.get("shape_assertion"),
        "error_message": ir.StringAttr.get("A window of a dynamic size must span its axis."),
        "has_side_effect": ir.BoolAttr.get(True),
    }
    ir.Operation.create("stablehlo.custom_call", operands=[spans.value], attributes=attributes)


@RULES("reduce_window", "custom_call", when=_iree_lacks)
def pool_as_loops(op: Any) -> list[Any]:
    """A pool becomes Linalg's loops."""
    pool = _pool_of(op)
    starts = [part for start in pool.starts for part in start.parts]
    parts = [part for x in pool.inputs for part in x.parts]
    parts = [padded(*each, pool.padding, pool.spacings) for each in zip(parts, starts, strict=True)]
    sizes = list(map(windows_in, parts[0].sizes(), pool.window, pool.strides, pool.dilations))
    pooled = [axis for axis, length in enumerate(pool.window) if length != 1]
    places = [f"p{axis}" for axis in range(len(sizes))]
    taps = [f"k{axis}" for axis in pooled]
    index = [f"p{axis} * {stride}" for axis, stride in enumerate(pool.strides)]
    for axis in pooled:
        index[axis] += f" + k{axis} * {pool.dilations[axis]}"
    # Its only use is to give the loops over the window their lengths.
    lengths = [as_extent(pool.window[axis]) for axis in pooled]
    window = Term(tensor.empty(lengths, parts[0].signed.value.type.element_type))

    def joined(parts: list[Term]) -> list[Term]:
        remaining = iter(parts)
        return [
            Term.of_parts([next(remaining) for _ in range(1 + x.is_complex)]) for x in pool.inputs
        ]

    def step(*elements: Term) -> list[Term]:
        arguments = joined(list(elements[-len(parts) :])) + joined(list(elements[: len(parts)]))
        return [part for result in applied(body_of(op), arguments) for part in result.parts]

    results = [start.broadcast(sizes) for start in starts]
    if 0 not in results[0].shape:
        reads = [*((part, index) for part in parts), (window, taps)]
        results = loop_nest(reads, results, places, taps, step)
    pairs = zip(joined(results), op.results, strict=True)
    return [y.to(Term(result).element).value for y, result in pairs]
