"""Ops on the bits of numbers, whose lowering in IREE crashes at dynamic sizes."""

from typing import Any

from passbench.engine.compiler.mlir.building import attributes_of
from passbench.engine.frontends.stablehlo.rewrites.loops import loop_nest
from passbench.engine.frontends.stablehlo.rewrites.terms import Term, elementwise, iota, made
from passbench.engine.passes.rewriting import Rules, require

RULES = Rules("stablehlo.")


def _changes_rank(op: Any) -> bool:
    x = Term(op.operands[0])
    return None in x.shape and x.rank != op.result.type.rank


@RULES("bitcast_convert", when=_changes_rank)
def bitcast_by_shifts(op: Any) -> list[Any]:
    """Numbers are cut into narrower ones, or put together from those, with the low bits first."""
    x = Term(op.operands[0])
    result = Term(op.result)
    require(x.width and result.width)
    bits = x.bitcast(f"i{x.width}")
    if result.width < x.width:
        sizes = [*x.sizes(), x.width // result.width]
        shifts = iota(sizes, -1, bits.element) * result.width
        bits = elementwise("shift_right_logical", bits.broadcast(sizes, range(x.rank)), shifts)
    else:
        bits = bits.to(f"i{result.width}") & (2**x.width - 1)
        shifts = iota(x.sizes(), -1, bits.element) * x.width
        bits = elementwise("shift_left", bits, shifts).sum(-1).reshape(x.sizes()[:-1])
    return [bits.to(f"i{result.width}").bitcast(result.element).value]


@RULES("reduce_precision", when=lambda op: not op.result.type.has_static_shape)
def round_each_element(op: Any) -> list[Any]:
    """The precision is reduced in a loop over single elements."""
    x = Term(op.operands[0])
    axes = [f"p{axis}" for axis in range(x.rank)]

    def rounded(element: Term, _: Term) -> list[Term]:
        return [made("reduce_precision", (), x.element, element, **attributes_of(op))]

    return [loop_nest([(x, axes)], [x.filled(0)], axes, [], rounded)[0].value]
