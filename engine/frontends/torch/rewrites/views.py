"""Views that merge or split dynamic axes."""

import math
from itertools import groupby
from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.mlir.building import made
from passbench.engine.frontends.torch.rewrites.building import constant_int
from passbench.engine.frontends.torch.rewrites.calls import Call, TorchTensor
from passbench.engine.frontends.torch.rewrites.rules import edits

_VIEWS = "view.default _unsafe_view reshape"


def _regroups_dynamic_axes(call: Call) -> bool:
    source, result = call.arguments[0], call.results[0]
    if not isinstance(result, TorchTensor) or call.is_complex or len(source.shape) < 2:
        return False
    return not source.is_static and _outline(source) != _outline(result)


def _outline(tensor: TorchTensor) -> list[int | str]:
    """Its dynamic sizes, and the product of each run of static ones between them."""
    outline: list[int | str] = []
    for is_static, group in groupby(tensor.shape, lambda size: isinstance(size, int)):
        run = list(group)
        outline += [math.prod(map(int, run))] if is_static else run
    return [size for size in outline if size != 1]


@edits(_VIEWS, _regroups_dynamic_axes)
def flatten_before_view(op: Any, call: Call) -> None:
    """Flatten before a view that merges dynamic axes, which IREE would take to be of size 1."""
    source = call.arguments[0]
    first, last = (constant_int(axis) for axis in (0, len(source.shape) - 1))
    flat = ir.Type.parse(f"!torch.vtensor<[?],{source.dtype}>")
    op.operands[0] = made("torch.aten.flatten.using_ints", flat, op.operands[0], first, last)


def _infers_one_of_several_sizes(call: Call) -> bool:
    sizes, result = call.arguments[1], call.results[0]
    if not (isinstance(result, TorchTensor) and isinstance(sizes, tuple) and -1 in sizes):
        return False
    is_dynamic = [not isinstance(size, int) for size in result.shape]
    return is_dynamic[sizes.index(-1)] and sum(is_dynamic) > 1


@edits(_VIEWS, _infers_one_of_several_sizes)
def compute_inferred_size(op: Any, call: Call) -> None:
    """Work out a view's size of -1, which IREE gets wrong beside another dynamic size."""
    sizes, place = list(op.operands[1].owner.operands), call.arguments[1].index(-1)
    integer = sizes[place].type
    rest = made("torch.aten.numel", integer, op.operands[0])
    for size in (*sizes[:place], *sizes[place + 1 :]):
        rest = made("torch.aten.floordiv.int", integer, rest, size)
    sizes[place] = rest
    op.operands[1] = made("torch.prim.ListConstruct", op.operands[1].type, *sizes)
