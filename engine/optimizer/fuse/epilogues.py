"""Makes a region of elementwise ops the epilogue of the kernel whose result it works on."""

from collections.abc import Callable
from dataclasses import replace

from passbench.engine.optimizer.fuse.operands import as_epilogue, with_constants_folded
from passbench.engine.optimizer.graph.expressions import Expression, Load
from passbench.engine.optimizer.graph.regions import Region
from passbench.engine.optimizer.graph.tensors import Tensor
from passbench.engine.optimizer.graph.views import fills, reshaped, stored, viewed
from passbench.engine.optimizer.schedule.calls import KernelCall
from passbench.engine.passes.rewriting import Declined, require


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
    calls = {load: call for load in whole if isinstance(call := stored(load.tensor), KernelCall)}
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
    known: dict[Expression, Expression] = {own: call.epilogue}
    epilogue = as_epilogue(region.expression, region.shape, order, call.shape[-1], known)
    fused = replace(
        call,
        element=epilogue.element,
        epilogue=epilogue,
        ops=(*call.ops, region.op),
        layer=None,
        derived={},
    )
    return viewed(reshaped(fused, own.tensor.shape), region.shape, own.axes)
