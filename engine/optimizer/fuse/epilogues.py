"""Makes a region of elementwise ops the epilogue of the kernel whose result it works on."""

from collections.abc import Callable
from dataclasses import replace

from passbench.engine.optimizer.fuse.operands import as_epilogue, with_constants_folded
from passbench.engine.optimizer.graph.expressions import Expression, Load
from passbench.engine.optimizer.graph.layers import Matmul
from passbench.engine.optimizer.graph.regions import Region
from passbench.engine.optimizer.graph.tensors import Tensor, is_static, same
from passbench.engine.optimizer.graph.views import (
    base_of,
    fills,
    reshaped,
    rewrapped,
    stored,
    viewed,
)
from passbench.engine.optimizer.schedule.calls import KernelCall
from passbench.engine.passes.rewriting import Declined, require, required


def fuse_epilogue(
    region: Region,
    is_private: Callable[[KernelCall], bool],
    decline: Callable[[KernelCall, Declined], None],
) -> Tensor | None:
    """Biases, normalizations, residuals and activations are applied before a layer stores.

    A call `is_private` if only the region uses its result. `decline` is told of each that fails.
    """
    reduces = bool(region.expression.rows())
    if not reduces:
        region = replace(region, expression=with_constants_folded(region.expression, region.shape))
    whole = (load for load in region.expression.loads() if fills(load.axes, region.shape))
    # What has one operand is the same in any layout.
    is_unary = len(region.expression.loads()) == 1 and not reduces
    source_of = base_of if is_unary else stored
    calls = {load: call for load in whole if isinstance(call := source_of(load.tensor), KernelCall)}
    for load, call in calls.items():
        try:
            require(not reduces, "They reduce whole rows, and an epilogue sees only a tile.")
            require(call.kernel.takes_epilogue, "Its kernel takes none.")
            require(list(calls.values()).count(call) == 1, "They read its result twice.")
            require(is_private(call), "Its result has another user.")
            return _fused(region, load, call)
        except Declined as reason:
            decline(call, reason)
    return None


def _fused(region: Region, own: Load, call: KernelCall) -> Tensor:
    order = [axis for axis in own.axes if axis is not None]
    keeps_order = stored(own.tensor) is call
    known: dict[Expression, Expression] = {own: call.epilogue}
    features = call.shape[-1]
    keeps_rows = is_static(features) or same(own.tensor.shape[-1], features)
    require(keeps_rows or not keeps_order, "They reshape rows of a dynamic length.")
    epilogue = as_epilogue(region.expression, region.shape, order, features, known)
    only_rounds = region.expression.op == "arith.truncf" and region.expression.operands == (own,)
    fused = replace(
        call,
        element=epilogue.element,
        epilogue=epilogue,
        ops=(*call.ops, region.op),
        layer=call.layer if only_rounds and isinstance(call.layer, Matmul) else None,
        derived={},
    )
    result = (
        reshaped(fused, own.tensor.shape) if keeps_order else rewrapped(own.tensor, lambda _: fused)
    )
    return viewed(required(result, Tensor), region.shape, own.axes)
