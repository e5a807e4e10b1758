"""Keeps sums and products of 16-bit floats in f32, where they neither overflow nor stall."""

from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.mlir.building import attributes_of, made
from passbench.engine.frontends.stablehlo.rewrites.terms import HALVES
from passbench.engine.passes.rewriting import Rules, require

RULES = Rules("stablehlo.")

_ACCUMULATING = ("stablehlo.add", "stablehlo.multiply")
# These mean something else in another type.
_BOUND_TO_TYPE = ("func.call", "stablehlo.bitcast_convert", "stablehlo.composite")


def _is_half(type: Any) -> bool:
    return isinstance(type, ir.RankedTensorType) and str(type.element_type) in HALVES


def _wide_type(type: Any) -> Any:
    return ir.RankedTensorType.get(type.shape, ir.F32Type.get()) if _is_half(type) else type


def _converted(x: Any, type: Any) -> Any:
    return x if x.type == type else made("stablehlo.convert", type, x)


def _widened(x: Any) -> Any:
    """A constant scalar stays one, since IREE tells a scan or a pool by its first value."""
    is_constant = isinstance(x, ir.OpResult) and x.owner.name == "stablehlo.constant"
    if not (is_constant and _is_half(x.type) and x.type.rank == 0):
        return _converted(x, _wide_type(x.type))
    number = ir.FloatAttr.get_f32(x.owner.attributes["value"].get_splat_value().value)
    value = ir.DenseElementsAttr.get_splat(_wide_type(x.type), number)
    return made("stablehlo.constant", value.type, value=value)


def _accumulates_halves(op: Any) -> bool:
    steps = (each.operation for each in op.regions[0].blocks[0])
    return any(each.name in _ACCUMULATING and _is_half(each.result.type) for each in steps)


@RULES("reduce", "reduce_window", when=_accumulates_halves)
def reduce_in_f32(op: Any) -> list[Any]:
    """A sum, a pool or a scan of 16-bit floats is kept in f32."""
    types = [_wide_type(result.type) for result in op.results]
    operands = [_widened(x) for x in op.operands]
    wide = ir.Operation.create(op.name, types, operands, attributes_of(op), regions=1)
    _copy_widened(op.regions[0].blocks[0], wide.regions[0])
    return [_converted(x, y.type) for x, y in zip(wide.results, op.results, strict=True)]


def _copy_widened(body: Any, region: Any) -> None:
    types = [_wide_type(argument.type) for argument in body.arguments]
    block = region.blocks.append(*types, arg_locs=[ir.Location.current] * len(types))
    copies = dict(zip(body.arguments, block.arguments, strict=True))
    with ir.InsertionPoint(block):
        for op in (each.operation for each in body):
            require(not len(op.regions) and op.name not in _BOUND_TO_TYPE)
            if op.name == "stablehlo.constant":
                constant = made(op.name, op.result.type, **attributes_of(op))
                copies[op.result] = _widened(constant)
                continue
            operands = [copies[x] if x in copies else _widened(x) for x in op.operands]
            types = [_wide_type(result.type) for result in op.results]
            copy = ir.Operation.create(op.name, types, operands, attributes_of(op))
            copies.update(zip(op.results, copy.results, strict=True))


@RULES(
    "dot", "dot_general", "convolution", "dynamic_conv", when=lambda op: _is_half(op.result.type)
)
def contract_in_f32(op: Any) -> list[Any]:
    """A product or a convolution of 16-bit floats sums in f32."""
    wide = made(op.name, _wide_type(op.result.type), *op.operands, **attributes_of(op))
    return [_converted(wide, op.result.type)]
