"""Convolutions and products, in the forms that IREE's own lowering cannot take."""

import re
from typing import Any

import numpy as np

from passbench.engine.frontends.stablehlo.rewrites.loops import Read, loop_nest
from passbench.engine.frontends.stablehlo.rewrites.sizes import quotient
from passbench.engine.frontends.stablehlo.rewrites.terms import (
    Term,
    dimension_numbers,
    operands_of,
    scalar,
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

_NUMBERS = r"b?f\d+|u?i(8|\d\d)"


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
    """IREE flattens the summed axes, and without batch axes also the others.

    It drops an axis of length 1.
    """
    if all(x.type.has_static_shape for x in op.operands):
        return False
    numbers = dimension_numbers(op.attributes["dot_dimension_numbers"])
    if len(numbers["lhs_contracting_dimensions"]) != 1:
        return True
    are_matrices = all(x.type.rank == 2 for x in op.operands)
    has_unit_axis = any(1 in x.type.shape for x in op.operands)
    return has_unit_axis or not (are_matrices or numbers["lhs_batching_dimensions"])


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
    total = _contracted((x, loops["lhs"]), (y, loops["rhs"]), zeros, kept, summed)
    return [total.to(result.element).value]


def _contracted(x: Read, w: Read, zeros: Term, kept: list[str], summed: list[str]) -> Term:
    if 0 in (*x[0].shape, *w[0].shape, *zeros.shape):
        return zeros
    return loop_nest([x, w], [zeros], kept, summed, lambda a, b, total: [total + a * b])[0]


def _layouts_of(op: Any) -> list[list[str]]:
    """The names of the axes of a convolution's input, weights and result."""
    layouts = re.findall(r"\[(.*?)\]", str(op.attributes["dimension_numbers"]))
    return [layout.split(", ") for layout in layouts]


def _iree_lacks(op: Any) -> bool:
    sizes = zip(_layouts_of(op)[0], op.operands[0].type.shape, strict=True)
    if any(name != "b" and size < 0 for name, size in sizes):
        return True
    shapes = [x.type.shape for x in (*op.operands, op.result)]
    if op.name == "stablehlo.dynamic_conv" or min(shapes[1]) < 0 or any(0 in n for n in shapes):
        return True
    is_grouped: bool = op.attributes["feature_group_count"].value > 1
    if op.result.type.has_static_shape:
        return is_grouped and op.operands[0].type.element_type != op.result.type.element_type
    return is_grouped or bool(np.any(np.less(padding_of(op, op.result.type.rank - 2), 0)))


@RULES("convolution", "dynamic_conv", when=_iree_lacks)
def convolution_as_loops(op: Any) -> list[Any]:
    """A convolution that IREE cannot lower, as over a dynamic length, becomes loops."""
    x, w, *computed = operands_of(op)
    given = Term(op.result).element
    require(op.attributes["batch_group_count"].value == 1 and re.fullmatch(_NUMBERS, given))
    x, w = x.to(given).signed, w.to(given).signed
    element = x.element
    rank = x.rank - 2
    strides, spacings, dilations = (
        steps_of(op, name, rank) for name in ("window_strides", "lhs_dilation", "rhs_dilation")
    )
    of_x, of_w, of_y = _layouts_of(op)
    spatial = [str(axis) for axis in range(rank)]
    x = x.transpose([of_x.index(name) for name in ("b", *spatial, "f")])
    w = w.transpose([of_w.index(name) for name in (*spatial, "i", "o")])
    if "window_reversal" in op.attributes and any(flips := list(op.attributes["window_reversal"])):
        w = w.reverse([axis for axis, flip in enumerate(flips) if flip])
    padding: Padding = padding_in(computed[0]) if computed else padding_of(op, rank)
    x = padded(x, scalar(0, element), [[0, 0], *padding, [0, 0]], [1, *spacings, 1])
    y = _convolved(x, w, op.attributes["feature_group_count"].value, strides, dilations)
    return [y.transpose([["b", *spatial, "f"].index(name) for name in of_y]).to(given).value]


def _convolved(x: Term, w: Term, groups: int, strides: list[int], dilations: list[int]) -> Term:
    """Channels come last in both, and in the result."""
    *kernel, depth, filters = w.sizes()
    batch, *lengths, _ = x.sizes()
    sizes = [batch, *map(windows_in, lengths, kernel, strides, dilations)]
    x = x.reshape([batch, *lengths, groups, depth])
    w = w.reshape([*kernel, depth, groups, quotient(filters, groups)])
    zeros = scalar(0, x.element).broadcast([*sizes, groups, quotient(filters, groups)])
    axes = range(len(kernel))
    places = [f"p{axis}" for axis in axes]
    taps = [f"k{axis}" for axis in axes]
    reads = [f"p{axis} * {strides[axis]} + k{axis} * {dilations[axis]}" for axis in axes]
    kept = ["n", *places, "g", "f"]
    y = _contracted(
        (x, ["n", *reads, "g", "c"]), (w, [*taps, "c", "g", "f"]), zeros, kept, [*taps, "c"]
    )
    return y.reshape([*sizes, filters])
