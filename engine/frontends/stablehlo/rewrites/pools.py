"""Pools and scans of tensors that have a dynamic size, which IREE's own lowering cannot take."""

import json
import math
from typing import Any

import numpy as np
from iree.compiler import ir

from passbench.engine.compiler.mlir.building import (
    made as made_of_type,
    module_of,
    parsed_here,
    splice_here,
)
from passbench.engine.frontends.stablehlo.rewrites.terms import (
    Term,
    as_term,
    elementwise,
    integer,
    integers,
    made,
    operands_of,
    scalar,
    tensor_type,
)
from passbench.engine.frontends.stablehlo.rewrites.windows import (
    padded,
    padding_of,
    steps_of,
    windows_in,
)
from passbench.engine.passes.rewriting import Rules, require

RULES = Rules("stablehlo.")

# For floats, and for signed integers.
_STEPS = {
    "add": ("addf", "addi"),
    "multiply": ("mulf", "muli"),
    "maximum": ("maximumf", "maxsi"),
    "minimum": ("minimumf", "minsi"),
}
_SPACINGS = ("window_strides", "base_dilations", "window_dilations")
_POOL = """
func.func @pool(%x: {x}, %start: {y}) -> {y} {{
  %window = tensor.empty() : {window}
  %y = linalg.generic {{
    indexing_maps = [
      affine_map<({loops}) -> ({reads})>,
      affine_map<({loops}) -> ({taps})>,
      affine_map<({loops}) -> ({places})>],
    iterator_types = {iterators}
  }} ins(%x, %window : {x}, {window}) outs(%start : {y}) {{
  ^bb0(%next: {element}, %unused: {element}, %so_far: {element}):
    %more = {step} %so_far, %next : {element}
    linalg.yield %more : {element}
  }} -> {y}
  return %y : {y}
}}"""


@RULES("reduce_window", when=lambda op: not op.results[0].type.has_static_shape)
def scan_of_static_axis(op: Any) -> list[Any]:
    """A window that reaches back to the start of an axis becomes IREE's scan."""
    require(len(op.results) == 1)
    x, start = operands_of(op)
    require(all(step == 1 for name in _SPACINGS for step in steps_of(op, name, x.rank)))
    window = list(op.attributes["window_dimensions"])
    padding = [size for pair in padding_of(op, x.rank) for size in pair]
    axis, is_reversed = _direction(window, padding)
    require(window[axis] == x.static_size(axis) == sum(padding) + 1)
    return [_scanned(x, start, op.regions[0].blocks[0], axis, is_reversed)]


@RULES("reduce_window", when=lambda op: not op.results[0].type.has_static_shape)
def pool_as_loops(op: Any) -> list[Any]:
    """A pool of a tensor that has a dynamic size becomes Linalg's loops."""
    require(len(op.results) == 1)
    x, start = operands_of(op)
    window = list(op.attributes["window_dimensions"])
    strides, spacings, dilations = (steps_of(op, name, x.rank) for name in _SPACINGS)
    x = padded(x, start, padding_of(op, x.rank), spacings)
    starts = start.broadcast(list(map(windows_in, x.sizes(), window, strides, dilations)))
    pooled = [axis for axis, size in enumerate(window) if size > 1]
    places = [f"p{axis}" for axis in range(x.rank)]
    taps = [f"k{axis}" for axis in pooled]
    reads = [f"p{axis} * {stride}" for axis, stride in enumerate(strides)]
    for axis in pooled:
        reads[axis] += f" + k{axis} * {dilations[axis]}"
    text = _POOL.format(
        x=x.value.type,
        y=starts.value.type,
        window=tensor_type([window[axis] for axis in pooled], x.element),
        loops=", ".join(places + taps),
        reads=", ".join(reads),
        taps=", ".join(taps),
        places=", ".join(places),
        iterators=json.dumps(["parallel"] * len(places) + ["reduction"] * len(taps)),
        element=x.element,
        step=_scalar_op(_step_of(op.regions[0].blocks[0]), x),
    )
    return splice_here(parsed_here(text), [x.value, starts.value])


def _is_dynamic_window(op: Any) -> bool:
    return bool(op.attributes["call_target_name"].value == "stablehlo.dynamic_reduce_window")


@RULES("custom_call", when=_is_dynamic_window)
def scan_of_dynamic_axis(op: Any) -> list[Any]:
    """The same along a dynamic axis. The module checks that the window is as long as the axis."""
    require(len(op.results) == 1)
    x, start, window, *spacings, padding = operands_of(op)
    require(all(step == 1 for each in spacings for step in _known(each)))
    axis, is_reversed = _direction(_known(window), _known(padding))
    size = as_term(x.size(axis))
    length = window.slice(0, axis, 1).reshape([]).to("i32")
    pad = padding.reshape([2 * x.rank]).slice(0, 2 * axis + is_reversed, 1).reshape([]).to("i32")
    attributes = {
        "call_target_name": ir.StringAttr.get("shape_assertion"),
        "error_message": ir.StringAttr.get("A window of a dynamic size must span its axis."),
        "has_side_effect": ir.BoolAttr.get(True),
    }
    spans = length.eq(size) & pad.eq(size - 1)
    ir.Operation.create("stablehlo.custom_call", operands=[spans.value], attributes=attributes)
    reducer = ir.SymbolTable(module_of(op))[op.attributes["called_computations"][0].value]
    return [_scanned(x, start, reducer.regions[0].blocks[0], axis, is_reversed)]


def _known(x: Term) -> list[int | None]:
    """The elements of a list of sizes, with None for those that are computed."""
    shape = [x.static_size(axis) for axis in range(x.rank)]
    kind = x.producer.name.removeprefix("stablehlo.") if x.producer is not None else ""
    if kind == "constant":
        return list(np.broadcast_to(np.array(x.producer.attributes["value"]), shape).ravel())
    if kind in ("reshape", "convert") or (
        kind == "concatenate" and x.producer.attributes["dimension"].value == 0
    ):
        return [element for each in operands_of(x.producer) for element in _known(each)]
    return [None] * math.prod(shape)


def _direction(window: list[Any], padding: list[Any]) -> tuple[int, bool]:
    """The only axis with a window, and whether it is padded at its end and not at its start."""
    axes = [axis for axis, size in enumerate(window) if size != 1]
    sides = [divmod(place, 2) for place, size in enumerate(padding) if size != 0]
    require(len(axes) == 1 and [axis for axis, _ in sides] == axes)
    return axes[0], bool(sides[0][1])


def _step_of(body: Any) -> str:
    """The name of the one op by which a window's elements are combined."""
    step, *rest = (each.operation for each in body)
    name = str(step.name).removeprefix("stablehlo.")
    require(len(rest) == 1 and name in _STEPS and set(step.operands) == set(body.arguments))
    return name


def _scalar_op(step: str, x: Term) -> str:
    of_floats, of_integers = _STEPS[step]
    if isinstance(x.value.type.element_type, ir.FloatType):
        return f"arith.{of_floats}"
    require(x.element in ("i8", "i16", "i32", "i64"))
    return f"arith.{of_integers}"


def _scanned(x: Term, start: Term, body: Any, axis: int, is_reversed: bool) -> Any:
    name = _step_of(body)

    def in_order(x: Term) -> Term:
        if not is_reversed:
            return x
        return made("reverse", x.shape, x.element, x, dimensions=integers([axis]))

    wide = in_order(x.to("f32") if x.element in ("f16", "bf16") else x)
    others = [size for n, size in enumerate(wide.sizes()) if n != axis]
    rooms = [scalar(0, wide.element).broadcast(sizes).value for sizes in (wide.sizes(), others)]
    attributes = {
        "dimension": integer(axis),
        "inclusive": ir.BoolAttr.get(True),
        "operandSegmentSizes": ir.DenseI32ArrayAttr.get([1, 2]),
    }
    types = [room.type for room in rooms]
    scan = ir.Operation.create(
        "iree_linalg_ext.scan", types, [wide.value, *rooms], attributes, regions=1
    )
    element = wide.value.type.element_type
    block = scan.regions[0].blocks.append(element, element, arg_locs=[ir.Location.current] * 2)
    with ir.InsertionPoint(block):
        result = made_of_type(_scalar_op(name, x), element, *block.arguments)
        ir.Operation.create("iree_linalg_ext.yield", operands=[result])
    return elementwise(name, in_order(Term(scan.results[0])), start).to(x.element).value
