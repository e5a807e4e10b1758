"""Single ops that IREE lacks, or for which it gives other numbers than XLA."""

import math
from typing import Any

from iree.compiler import ir

from passbench.engine.formulas import real_numbers
from passbench.engine.frontends.stablehlo.rewrites.arrays import xp
from passbench.engine.frontends.stablehlo.rewrites.terms import (
    Term,
    as_term,
    elementwise,
    made,
    operands_of,
    scalar,
    tensor_type,
    where,
)
from passbench.engine.passes.rewriting import Rules

RULES = Rules("stablehlo.")

_PLACEMENTS = ("Sharding", "LayoutConstraint", "annotate_device_placement")


def _target(op: Any) -> str:
    return str(op.attributes["call_target_name"].value)


@RULES("custom_call", when=lambda op: _target(op) in _PLACEMENTS)
def drop_placement(op: Any) -> list[Any]:
    """A hint on sharding, layout or memory changes no value."""
    return list(op.operands)


def _truncates(op: Any) -> bool:
    source, target = op.operands[0].type.element_type, op.result.type.element_type
    to_integer = isinstance(target, ir.IntegerType) and target.width > 1
    return to_integer and isinstance(source, ir.FloatType)


@RULES("convert", when=_truncates)
def saturate_conversion(op: Any) -> list[Any]:
    """A float beyond an integer type's range becomes the nearest integer, and NaN becomes 0."""
    x, type = Term(op.operands[0]), op.result.type.element_type
    x = x if x.element == "f64" else x.to("f32")
    least, end = (
        (0, 2**type.width)
        if type.is_unsigned
        else (-(2 ** (type.width - 1)), 2 ** (type.width - 1))
    )
    inside = where((x > least) & (x < end), x, 0)
    # IREE cannot read the dynamic sizes of an unsigned tensor, as a selection would.
    element = f"i{max(2 * type.width, 32)}" if type.is_unsigned and type.width < 64 else str(type)
    converted = made("convert", x.shape, element, inside)
    saturated = where(x >= end, scalar(end - 1, element), where(x <= least, least, converted))
    return [saturated.to(str(type)).value]


def _is_unsigned(x: Any) -> bool:
    return getattr(x.type.element_type, "is_unsigned", False)


def _makes_unsigned(op: Any) -> bool:
    x = Term(op.operands[0])
    return _is_unsigned(op.result) and x.element.startswith("i") and x.rank < 2


@RULES("convert", when=_makes_unsigned)
def convert_as_signed(op: Any) -> list[Any]:
    """IREE cannot convert a size to an unsigned integer, so the bits of a signed one are taken."""
    return [Term(op.operands[0]).to(Term(op.result).element).value]


@RULES("reverse", when=lambda op: not len(op.attributes["dimensions"]))
def reverse_nothing(op: Any) -> list[Any]:
    """IREE cannot reverse along no axis, which changes nothing."""
    return [op.operands[0]]


@RULES("reverse", when=lambda op: _is_unsigned(op.result))
def reverse_as_signed(op: Any) -> list[Any]:
    """IREE cannot reverse unsigned integers, so their bits are reversed as signed ones."""
    return [Term(op.operands[0]).reverse(list(op.attributes["dimensions"])).value]


@RULES("get_dimension_size", when=lambda op: _is_unsigned(op.operands[0]))
def size_as_signed(op: Any) -> list[Any]:
    """IREE cannot read a dynamic size of unsigned integers, so it reads that of signed ones."""
    return [as_term(Term(op.operands[0]).size(op.attributes["dimension"].value)).value]


@RULES("power", when=lambda op: isinstance(op.result.type.element_type, ir.FloatType))
def signed_power(op: Any) -> list[Any]:
    """IREE takes a power through the logarithm, so a negative base and 0 ** 0 are set apart."""
    x, y = (each if each.element == "f64" else each.to("f32") for each in operands_of(op))
    power = real_numbers.signed_power(xp, x, y, elementwise("power", abs(x), y))
    return [power.to(Term(op.result).element).value]


@RULES("atan2", when=lambda op: Term(op.result).is_float)
def angle_on_the_axis(op: Any) -> list[Any]:
    """IREE's atan2 is NaN at the origin and ignores a zero's sign, so the x axis is set apart."""
    y, x = operands_of(op)
    return [real_numbers.mended_atan2(xp, y, x, elementwise("atan2", y, x)).value]


@RULES("cbrt", when=lambda op: Term(op.result).is_float)
def cube_root(op: Any) -> list[Any]:
    """IREE's cube root of an infinity is NaN, so that is set apart."""
    (x,) = operands_of(op)
    return [where(abs(x).eq(math.inf), x, elementwise("cbrt", x)).value]


def _may_fold_to_constant(op: Any) -> bool:
    """IREE folds `x - x` and `x < x` of integers to a constant, which cannot have a dynamic size.

    Two operands may turn out to be the same once functions are inlined.
    """
    x, y = operands_of(op)
    kinds = [each.producer.name if each.producer is not None else "" for each in (x, y)]
    are_distinct = kinds.count("stablehlo.dynamic_broadcast_in_dim") == 1
    return None in x.shape and bool(x.width) and not x.is_float and not are_distinct


@RULES("subtract", when=_may_fold_to_constant)
def add_the_negative(op: Any) -> list[Any]:
    """A difference of integers becomes a sum, which IREE does not fold to a constant."""
    x, y = operands_of(op)
    return [(x.signed + -y.signed).to(x.element).value]


@RULES("compare", when=lambda op: "compare_type" in op.attributes and _may_fold_to_constant(op))
def compare_by_operand_type(op: Any) -> list[Any]:
    """IREE folds no comparison of integers that leaves their signedness to their type."""
    direction = op.attributes["comparison_direction"]
    shape = Term(op.result).shape
    return [made("compare", shape, "i1", *operands_of(op), comparison_direction=direction).value]


@RULES("dynamic_reshape", when=lambda op: not op.result.type.has_static_shape)
def reshape_to_dynamic_sizes(op: Any) -> list[Any]:
    """IREE lowers a reshape to dynamic sizes only as an op of the tensor dialect."""
    x, shape = operands_of(op)
    signed = x.signed
    type = tensor_type(Term(op.result).shape, signed.element)
    reshaped = ir.Operation.create("tensor.reshape", [type], [signed.value, shape.value])
    return [Term(reshaped.result).to(x.element).value]
