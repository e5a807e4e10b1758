"""Single ops that IREE lacks, or for which it gives other numbers than XLA."""

import math
from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.mlir.building import attributes_of, module_of
from passbench.engine.compiler.mlir.program import terminator_of
from passbench.engine.frontends.stablehlo.rewrites.terms import (
    Term,
    elementwise,
    integer,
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


@RULES("custom_call", when=lambda op: _target(op) == "ApproxTopK")
def exact_top_k(op: Any) -> list[Any]:
    """An approximate top-k becomes a sort, as it does in XLA on a CPU."""
    axis = op.attributes["mhlo.backend_config"]["reduction_dim"].value
    count = Term(op.results[0]).static_size(axis)
    arrays = list(op.operands)[: len(op.results)]
    types = [x.type for x in arrays]
    attributes = {"dimension": integer(axis), "is_stable": ir.BoolAttr.get(True)}
    sort = ir.Operation.create("stablehlo.sort", types, arrays, attributes, regions=1)
    _copy_body(_function(op, op.attributes["called_computations"][0].value), sort.regions[0])
    return [Term(result).slice(axis, 0, count).value for result in sort.results]


def _function(user: Any, name: str) -> Any:
    return ir.SymbolTable(module_of(user))[name].operation


def _copy_body(function: Any, region: Any) -> None:
    """A call would not do: torch-mlir, which runs a later pass, cannot resolve it inside a sort."""
    copy = function.clone(ip=False).operation
    copy.regions[0].blocks[0].append_to(region)
    end = terminator_of(region.blocks[0])
    ir.Operation.create("stablehlo.return", operands=list(end.operands), ip=ir.InsertionPoint(end))
    end.erase()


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


@RULES("reverse", when=lambda op: _is_unsigned(op.result))
def reverse_as_signed(op: Any) -> list[Any]:
    """IREE cannot reverse unsigned integers, so their bits are reversed as signed ones."""
    x = Term(op.operands[0])
    signed = x.signed
    return [
        made("reverse", x.shape, signed.element, signed, **attributes_of(op)).to(x.element).value
    ]


@RULES("get_dimension_size", when=lambda op: _is_unsigned(op.operands[0]))
def size_as_signed(op: Any) -> list[Any]:
    """IREE cannot read a dynamic size of unsigned integers, so it reads that of signed ones."""
    (x,) = operands_of(op)
    signed = x.signed
    return [made("get_dimension_size", (), "i32", signed, **attributes_of(op)).value]


@RULES("power", when=lambda op: isinstance(op.result.type.element_type, ir.FloatType))
def signed_power(op: Any) -> list[Any]:
    """IREE takes a power through the logarithm, so a negative base and 0 ** 0 are set apart."""
    x, y = (each if each.element == "f64" else each.to("f32") for each in operands_of(op))
    size = where(y.eq(0) | abs(x).eq(1), 1, elementwise("power", abs(x), y))
    is_odd = (y - 2 * elementwise("floor", y / 2)).eq(1)
    # The reciprocal tells the sign of a zero.
    signed = where(is_odd & ((x < 0) | (1 / x < 0)), -size, size)
    has_no_root = (x < 0) & (x > -math.inf) & elementwise("floor", y).ne(y)
    return [where(has_no_root, math.nan, signed).to(Term(op.result).element).value]


@RULES("dynamic_reshape", when=lambda op: not op.result.type.has_static_shape)
def reshape_to_dynamic_sizes(op: Any) -> list[Any]:
    """IREE lowers a reshape to dynamic sizes only as an op of the tensor dialect."""
    x, shape = operands_of(op)
    signed = x.signed
    type = tensor_type(Term(op.result).shape, signed.element)
    reshaped = ir.Operation.create("tensor.reshape", [type], [signed.value, shape.value])
    return [Term(reshaped.result).to(x.element).value]
