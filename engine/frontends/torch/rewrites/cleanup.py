"""Removes what rewrites leave behind."""

from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.mlir.program import all_ops
from passbench.engine.frontends.torch.rewrites.building import CAST, erase_with_bindings, with_type
from passbench.engine.frontends.torch.rewrites.calls import is_used

_PURE = (
    "torch.aten.",
    "torch.prims.",
    "torch.constant.",
    "torch.prim.List",
    "torch.operator",
    "torch.vtensor.literal",
    CAST,
)


def clean_up(module: Any) -> None:
    _cancel_complex_views(module)
    for op in reversed(all_ops(module)):
        if op.name.startswith(_PURE) and len(op.results) and not any(map(is_used, op.results)):
            erase_with_bindings(op)


def _cancel_complex_views(module: Any) -> None:
    """Each rewritten op splits its complex operands, and joins its result."""
    for op in all_ops(module):
        if op.name == "torch.aten.view_as_real":
            maker = _maker_of(op.operands[0])
            if maker and maker.name == "torch.aten.view_as_complex":
                with op.context, op.location, ir.InsertionPoint(op):
                    pairs = with_type(maker.operands[0], op.result.type)
                op.result.replace_all_uses_with(pairs)


def _maker_of(value: Any) -> Any:
    """The op that gives a value, seen through casts of its shape. None for an argument."""
    while not isinstance(value.owner, ir.Block):
        if value.owner.name != CAST:
            return value.owner.operation
        value = value.owner.operands[0]
    return None
