"""Gives products and convolutions operands of the types that IREE multiplies rightly.

It takes every integer for a signed one, and a true for -1. It also drops a conversion to a wider
type from an operand, whatever that conversion does.
"""

from typing import Any

from passbench.engine.compiler.mlir.building import attributes_of
from passbench.engine.frontends.stablehlo.rewrites.terms import Term, elementwise, made, operands_of
from passbench.engine.passes.rewriting import Rules

RULES = Rules("stablehlo.")


def _is_signed(x: Term) -> bool:
    return x.element.startswith("i") and x.element != "i1"


def _are_of_a_kind(x: Term, y: Term) -> bool:
    return (x.is_float and y.is_float) or (_is_signed(x) and _is_signed(y))


def _is_converted(x: Term) -> bool:
    """From a narrower type of another kind."""
    if x.producer is None or x.producer.name != "stablehlo.convert":
        return False
    source = Term(x.producer.operands[0])
    return (source.width < x.width and not _are_of_a_kind(source, x)) or _is_converted(source)


def _mixes_kinds(op: Any) -> bool:
    result = Term(op.result)
    factors = operands_of(op)[:2]
    if not all(x.width for x in (*factors, result)):
        return False
    fit = all(_are_of_a_kind(x, result) and x.width <= result.width for x in factors)
    return not fit or any(map(_is_converted, factors))


@RULES("dot", "dot_general", "convolution", "dynamic_conv", when=_mixes_kinds)
def multiply_in_one_type(op: Any) -> list[Any]:
    """The operands of a product take its type. Booleans and unsigned integers become signed."""
    result = Term(op.result)
    element = "i32" if result.element == "i1" else result.element.removeprefix("u")
    x, y, *padding = operands_of(op)
    factors = [_kept_as_it_is(each.to(result.element).to(element)) for each in (x, y)]
    name = op.name.removeprefix("stablehlo.")
    product = made(name, result.shape, element, *factors, *padding, **attributes_of(op))
    return [product.to(result.element).value]


def _kept_as_it_is(x: Term) -> Term:
    """A conversion goes behind an op that changes no integer, so that IREE does not drop it."""
    if not _is_converted(x):
        return x
    return x + 0 if x.is_float else elementwise("maximum", x, -(2 ** (x.width - 1)))
