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

_NUMBERS = r"b?f\d+|u?i(8|\d\d)"
_CONTRACTION = """
func.func @contract(%x: {x}, %w: {w}, %zeros: {y}) -> {y} {{
  %y = linalg.generic {{
    indexing_maps = [
      affine_map<({loops}) -> ({of_x})>,
      affine_map<({loops}) -> ({of_w})>,
      affine_map<({loops}) -> ({of_y})>],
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


def _needs_dynamic_reshape(op: Any) -> bool:
    """IREE flattens the summed axes, and without batch axes also the others."""
    numbers = dimension_numbers(op.attributes["dot_dimension_numbers"])
    is_dynamic = not all(x.type.has_static_shape for x in op.operands)
    has_one_sum = len(numbers["lhs_contracting_dimensions"]) == 1
    are_matrices = all(x.type.rank == 2 for x in op.operands)
    return is_dynamic and not (has_one_sum and (are_matrices or numbers["lhs_batching_dimensions"]))


@RULES("dot_general", when=_needs_dynamic_reshape)
def product_as_loops(op: Any) -> list[Any]:
    """A product of dynamic size that IREE would reshape into matrices becomes loops."""
    result = Term(op.result)
    x, y = (each.to(result.element).signed for each in operands_of(op))
    require(re.fullmatch(_NUMBERS, result.element))
    numbers = dimension_numbers(op.attributes["dot_dimension_numbers"])
    # By operand, the name of the loop along each axis.
    loops = {}
    for side, term in (("lhs", x), ("rhs", y)):
        names = {axis: f"{side}{axis}" for axis in range(term.rank)}
        for kind in ("batching", "contracting"):
            axes = numbers[f"{side}_{kind}_dimensions"]
            names |= {axis: f"{kind}{number}" for number, axis in enumerate(axes)}
        loops[side] = list(names.values())
    sizes = dict(zip(loops["lhs"] + loops["rhs"], x.sizes() + y.sizes(), strict=True))
    kept = [f"batching{number}" for number in range(len(numbers["lhs_batching_dimensions"]))]
    kept += [name for name in sizes if name.startswith(("lhs", "rhs"))]
    summed = [name for name in sizes if name not in kept]
    zeros = scalar(0, x.element).broadcast([sizes[name] for name in kept])
    total = _contracted(x, loops["lhs"], y, loops["rhs"], zeros, kept, summed)
    return [total.to(result.element).value]


def _contracted(
    x: Term,
    of_x: list[str],
    w: Term,
    of_w: list[str],
    zeros: Term,
    kept: list[str],
    summed: list[str],
) -> Term:
    """Each operand comes with its indices, in terms of the loops that are kept and summed."""
    text = _CONTRACTION.format(
        x=x.value.type,
        w=w.value.type,
        y=zeros.value.type,
        loops=", ".join(kept + summed),
        of_x=", ".join(of_x),
        of_w=", ".join(of_w),
        of_y=", ".join(kept),
        iterators=json.dumps(["parallel"] * len(kept) + ["reduction"] * len(summed)),
        element=x.element,
        kind="f" if "f" in x.element else "i",
    )
    (y,) = splice_here(parsed_here(text), [x.value, w.value, zeros.value])
    return Term(y)


def _layouts_of(op: Any) -> list[list[str]]:
    """The names of the axes of a convolution's input, weights and result."""
    layouts = re.findall(r"\[(.*?)\]", str(op.attributes["dimension_numbers"]))
    return [layout.split(", ") for layout in layouts]


def _iree_lacks(op: Any) -> bool:
    sizes = zip(_layouts_of(op)[0], op.operands[0].type.shape, strict=True)
    if any(name.isdigit() and size < 0 for name, size in sizes):
        return True
    is_grouped: bool = op.attributes["feature_group_count"].value > 1
    if op.result.type.has_static_shape:
        return is_grouped and op.operands[0].type.element_type != op.result.type.element_type
    return is_grouped or bool(np.any(np.less(padding_of(op, op.result.type.rank - 2), 0)))


@RULES("convolution", when=_iree_lacks)
def convolution_as_loops(op: Any) -> list[Any]:
    """A convolution that IREE cannot lower, as over a dynamic length, becomes loops."""
    x, w = operands_of(op)
    given = Term(op.result).element
    require(op.attributes["batch_group_count"].value == 1 and re.fullmatch(_NUMBERS, given))
    x, w = x.to(given).signed, w.to(given).signed
    element = x.element
    require("window_reversal" not in op.attributes or not any(op.attributes["window_reversal"]))
    rank = x.rank - 2
    strides, spacings, dilations = (
        steps_of(op, name, rank) for name in ("window_strides", "lhs_dilation", "rhs_dilation")
    )
    of_x, of_w, of_y = _layouts_of(op)
    spatial = [str(axis) for axis in range(rank)]
    x = x.transpose([of_x.index(name) for name in ("b", *spatial, "f")])
    w = w.transpose([of_w.index(name) for name in (*spatial, "i", "o")])
    padding = [[0, 0], *padding_of(op, rank), [0, 0]]
    x = padded(x, scalar(0, element), padding, [1, *spacings, 1])
    y = _convolved(x, w, op.attributes["feature_group_count"].value, strides, dilations)
    return [y.transpose([["b", *spatial, "f"].index(name) for name in of_y]).to(given).value]


def _convolved(x: Term, w: Term, groups: int, strides: list[int], dilations: list[int]) -> Term:
    """Channels come last in both, and in the result."""
    *kernel, depth, filters = (w.static_size(axis) for axis in range(w.rank))
    batch, *lengths, _ = x.sizes()
    sizes = [batch, *map(windows_in, lengths, kernel, strides, dilations)]
    x = x.reshape([batch, *lengths, groups, depth])
    w = w.reshape([*kernel, depth, groups, filters // groups])
    zeros = scalar(0, x.element).broadcast([*sizes, groups, filters // groups])
    axes = range(len(kernel))
    places = [f"p{axis}" for axis in axes]
    taps = [f"k{axis}" for axis in axes]
    reads = [f"p{axis} * {strides[axis]} + k{axis} * {dilations[axis]}" for axis in axes]
    kept = ["n", *places, "g", "f"]
    y = _contracted(
        x, ["n", *reads, "g", "c"], w, [*taps, "c", "g", "f"], zeros, kept, [*taps, "c"]
    )
    return y.reshape([*sizes, filters])
