"""Single ops that IREE lacks, or for which it gives other numbers than XLA."""

import math
from typing import Any

from iree.compiler import ir

from passbench.engine.frontends.stablehlo.rewrites.terms import (
    Term,
    attributes_of,
    elementwise,
    fill_region,
    integer,
    made,
    operands_of,
    scalar,
    tensor_type,
    where,
)
from passbench.engine.passes.rewriting import Rules, require

RULES = Rules("stablehlo.")

_PLACEMENTS = ("Sharding", "LayoutConstraint", "annotate_device_placement")


def _target(op: Any) -> str:
    return str(op.attributes["call_target_name"].value)


@RULES("custom_call", when=lambda op: _target(op) in _PLACEMENTS)
def drop_placement(op: Any) -> list[Any]:
    """A hint on sharding, layout or memory changes no value."""
    return list(op.operands)


@RULES("custom_call", when=lambda op: _target(op) == "ApproxTopK")
def exact_top_k(op: Any) -> list[Any]:
    """An approximate top-k becomes a sort, as it does in XLA on a CPU."""
    arrays, axis = operands_of(op)[:2], op.attributes["mhlo.backend_config"]["reduction_dim"].value
    count, comparator = (
        Term(op.results[0]).static_size(axis),
        op.attributes["called_computations"][0],
    )
    require(len(op.results) == len(arrays))

    def precedes(*scalars: Term) -> list[Term]:
        types, values = [tensor_type((), "i1")], [x.value for x in scalars]
        return [
            Term(ir.Operation.create("func.call", types, values, {"callee": comparator}).result)
        ]

    values = [x.value for x in arrays]
    attributes = {"dimension": integer(axis), "is_stable": ir.BoolAttr.get(True)}
    sort = ir.Operation.create(
        "stablehlo.sort", [x.type for x in values], values, attributes, regions=1
    )
    fill_region(
        sort.regions[0], [tensor_type((), x.element) for x in arrays for _ in "ab"], precedes
    )
    return [Term(result).slice(axis, 0, count).value for result in sort.results]


def _truncates(op: Any) -> bool:
    source, target = op.operands[0].type.element_type, op.result.type.element_type
    to_integer = isinstance(target, ir.IntegerType) and target.width > 1
    return to_integer and isinstance(source, ir.FloatType)


@RULES("convert", when=_truncates)
def saturate_conversion(op: Any) -> list[Any]:
    """A float that is too large for an integer type becomes the nearest integer, and NaN becomes 0."""
    x, type = Term(op.operands[0]), op.result.type.element_type
    x = x if x.element == "f64" else x.to("f32")
    least, end = (
        (0, 2**type.width)
        if type.is_unsigned
        else (-(2 ** (type.width - 1)), 2 ** (type.width - 1))
    )
    inside = where((x > least) & (x < end), x, 0)
    converted = made("convert", x.shape, str(type), inside)
    return [where(x >= end, scalar(end - 1, str(type)), where(x <= least, least, converted)).value]


@RULES("reverse", when=lambda op: getattr(op.result.type.element_type, "is_unsigned", False))
def reverse_as_signed(op: Any) -> list[Any]:
    """IREE cannot reverse unsigned integers, so their bits are reversed as signed ones."""
    x = Term(op.operands[0])
    signed = x.to(x.element.removeprefix("u"))
    return [
        made("reverse", x.shape, signed.element, signed, **attributes_of(op)).to(x.element).value
    ]


@RULES("power", when=lambda op: isinstance(op.result.type.element_type, ir.FloatType))
def signed_power(op: Any) -> list[Any]:
    """IREE takes a power through the logarithm, so a negative base and 0 ** 0 need their own cases."""
    x, y = operands_of(op)
    size, rest = elementwise("power", abs(x), y), y - 2 * elementwise("floor", y / 2)
    of_negative = where(rest.eq(0), size, where(rest.eq(1), -size, math.nan))
    return [where(y.eq(0) | x.eq(1), 1, where(x < 0, of_negative, size)).value]
