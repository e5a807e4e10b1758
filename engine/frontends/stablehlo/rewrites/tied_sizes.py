"""Tells IREE which dynamic sizes an op leaves as they are."""

from functools import partial
from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.mlir.building import attributes_of, made, module_of
from passbench.engine.compiler.mlir.by_index import sizes_of
from passbench.engine.frontends.stablehlo.rewrites.terms import Term, integers, replace_uses
from passbench.engine.passes.rewriting import Rules

RULES = Rules("stablehlo.")


def _is_dynamic(value: Any) -> bool:
    return isinstance(value.type, ir.RankedTensorType) and not value.type.has_static_shape


def _is_from_jax(op: Any) -> bool:
    """In StableHLO from elsewhere, a loop may grow a tensor, and a dynamic size may stretch."""
    return "jax.uses_shape_polymorphism" in module_of(op).attributes


def _passes_dynamic_sizes(op: Any) -> bool:
    return any(map(_is_dynamic, op.operands))


def _may_stretch(op: Any) -> bool:
    axes = list(op.attributes["broadcast_dimensions"])
    is_open = not any(name.startswith("known_") for name in attributes_of(op))
    return _is_dynamic(op.operands[0]) and is_open and axes == sorted(axes) and _is_from_jax(op)


@RULES("dynamic_broadcast_in_dim", when=_may_stretch)
def stretch_only_static_ones(op: Any) -> list[Any]:
    """JAX never stretches a dynamic size, so a kernel need not ask whether it is 1."""
    kept = [axis for axis, size in enumerate(op.operands[0].type.shape) if size != 1]
    attributes = attributes_of(op) | {"known_nonexpanding_dimensions": integers(kept)}
    return [made(op.name, op.result.type, *op.operands, **attributes)]


@RULES("optimization_barrier", when=_passes_dynamic_sizes)
def tie_sizes_across_barrier(op: Any) -> list[Any]:
    """A barrier hides values, but IREE must still know their sizes."""
    types = [result.type for result in op.results]
    barrier = ir.Operation.create(op.name, types, list(op.operands))
    return _tied_results(barrier, _dynamic_sizes(op))


@RULES("while", when=lambda op: _passes_dynamic_sizes(op) and _is_from_jax(op))
def tie_sizes_to_the_start(op: Any) -> list[Any]:
    """What a loop passes on keeps its sizes, so IREE need not carry them from round to round."""
    sizes = _dynamic_sizes(op)
    types = [result.type for result in op.results]
    loop = ir.Operation.create(op.name, types, list(op.operands), regions=2)
    for old, new in zip(op.regions, loop.regions, strict=True):
        old.blocks[0].append_to(new)
        with ir.InsertionPoint.at_block_begin(new.blocks[0]):
            for place, lengths in sizes.items():
                replace_uses(new.blocks[0].arguments[place], partial(_tied, sizes=lengths))
    return _tied_results(loop, sizes)


def _dynamic_sizes(op: Any) -> dict[int, list[Any]]:
    """By the place of an operand."""
    return {
        place: [size for size in sizes_of(Term(x).signed.value) if not isinstance(size, int)]
        for place, x in enumerate(op.operands)
        if _is_dynamic(x)
    }


def _tied_results(op: Any, sizes: dict[int, list[Any]]) -> list[Any]:
    return [_tied(y, sizes[place]) if place in sizes else y for place, y in enumerate(op.results)]


def _tied(value: Any, sizes: list[Any]) -> Any:
    x = Term(value)
    signed = x.signed.value
    return Term(made("flow.tensor.tie_shape", signed.type, signed, *sizes)).to(x.element).value
