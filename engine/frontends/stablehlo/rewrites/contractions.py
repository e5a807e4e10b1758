"""Convolutions and products, in the forms that IREE's own lowering cannot take."""

import json
import re
from typing import Any

import numpy as np

from passbench.engine.compiler.mlir.building import parsed_here, splice_here
from passbench.engine.frontends.stablehlo.rewrites.terms import (
    Term,
    dimension_numbers,
    operands_of,
    scalar,
)
from passbench.engine.frontends.stablehlo.rewrites.windows import (
    padded,
    padding_of,
    steps_of,
    windows_in,
)
from passbench.engine.passes.rewriting import Rules, require

RULES = Rules("stablehlo.")

_GROUPED = """
func.func @convolve(%x: {x}, %w: {w}, %zeros: {y}) -> {y} {{
  %y = linalg.generic {{
    indexing_maps = [
      affine_map<({loops}) -> (n, {reads}, g, c)>,
      affine_map<({loops}) -> ({taps}, c, g, f)>,
      affine_map<({loops}) -> (n, {places}, g, f)>],
    iterator_types = {iterators}
  }} ins(%x, %w : {x}, {w}) outs(%zeros : {y}) {{
  ^bb0(%a: {element}, %b: {element}, %sum: {element}):
    %product = arith.mul{kind} %a, %b : {element}
    %more = arith.add{kind} %sum, %product : {element}
    linalg.yield %more : {element}
  }} -> {y}
  return %y : {y}
}}"""


@RULES("dot_general", when=lambda op: any(0 in x.type.shape for x in op.operands))
def product_of_nothing(op: Any) -> list[Any]:
    """A product with an empty tensor is zeros, or is empty itself."""
    x, y = operands_of(op)
    numbers = dimension_numbers(op.attributes["dot_dimension_numbers"])
    sizes = [x.size(axis) for axis in numbers["lhs_batching_dimensions"]]
    for side, term in (("lhs", x), ("rhs", y)):
        taken = numbers[f"{side}_batching_dimensions"] + numbers[f"{side}_contracting_dimensions"]
        sizes += [term.size(axis) for axis in range(term.rank) if axis not in taken]
    return [scalar(0, Term(op.result).element).broadcast(sizes).value]


def _iree_lacks(op: Any) -> bool:
    is_grouped: bool = op.attributes["feature_group_count"].value > 1
    if op.result.type.has_static_shape:
        return is_grouped and op.operands[0].type.element_type != op.result.type.element_type
    return is_grouped or bool(np.any(np.less(padding_of(op, op.result.type.rank - 2), 0)))


@RULES("convolution", when=_iree_lacks)
def convolution_as_loops(op: Any) -> list[Any]:
    """A convolution with groups or negative padding becomes loops, where IREE cannot lower it."""
    x, w = operands_of(op)
    element = Term(op.result).element
    require(op.attributes["batch_group_count"].value == 1 and re.fullmatch(r"f\d+|i\d\d", element))
    require("window_reversal" not in op.attributes or not any(op.attributes["window_reversal"]))
    rank = x.rank - 2
    strides, spacings, dilations = (
        steps_of(op, name, rank) for name in ("window_strides", "lhs_dilation", "rhs_dilation")
    )
    layouts = re.findall(r"\[(.*?)\]", str(op.attributes["dimension_numbers"]))
    of_x, of_w, of_y = (layout.split(", ") for layout in layouts)
    spatial = [str(axis) for axis in range(rank)]
    x = x.to(element).transpose([of_x.index(name) for name in ("b", *spatial, "f")])
    w = w.to(element).transpose([of_w.index(name) for name in (*spatial, "i", "o")])
    padding = [[0, 0], *padding_of(op, rank), [0, 0]]
    x = padded(x, scalar(0, element), padding, [1, *spacings, 1])
    y = _convolved(x, w, op.attributes["feature_group_count"].value, strides, dilations)
    return [y.transpose([["b", *spatial, "f"].index(name) for name in of_y]).value]


def _convolved(x: Term, w: Term, groups: int, strides: list[int], dilations: list[int]) -> Term:
    """Channels come last in both, and in the result."""
    *kernel, depth, filters = (w.static_size(axis) for axis in range(w.rank))
    batch, *lengths, _ = x.sizes()
    sizes = [batch, *map(windows_in, lengths, kernel, strides, dilations)]
    x = x.reshape([batch, *lengths, groups, depth])
    w = w.reshape([*kernel, depth, groups, filters // groups])
    zeros = scalar(0, x.element).broadcast([*sizes, groups, filters // groups])
    axes = range(len(kernel))
    places = ", ".join(f"p{axis}" for axis in axes)
    taps = ", ".join(f"k{axis}" for axis in axes)
    iterators = ["parallel"] * (len(kernel) + 3) + ["reduction"] * (len(kernel) + 1)
    text = _GROUPED.format(
        x=x.value.type,
        w=w.value.type,
        y=zeros.value.type,
        loops=f"n, {places}, g, f, {taps}, c",
        reads=", ".join(f"p{n} * {strides[n]} + k{n} * {dilations[n]}" for n in axes),
        places=places,
        taps=taps,
        iterators=json.dumps(iterators),
        element=x.element,
        kind=x.element[0],
    )
    (y,) = splice_here(parsed_here(text), [x.value, w.value, zeros.value])
    return Term(y).reshape([*sizes, filters])
