"""Finds the regions of elementwise ops that are worth a kernel of their own."""

from passbench.engine.optimizer.fuse.operands import as_epilogue, with_constants_folded
from passbench.engine.optimizer.graph.layers import Elementwise, Rowwise
from passbench.engine.optimizer.graph.regions import Region, loaded
from passbench.engine.optimizer.graph.tensors import is_static
from passbench.engine.optimizer.graph.views import fills, long_axes, stored_order
from passbench.engine.passes.rewriting import require

# A longer row does not stay in the cache from one pass over it to the next.
_LONGEST_ROW = 1 << 16


def rowwise_in(region: Region) -> Elementwise:
    rows = region.expression.rows()
    require(rows)
    axes = {row.axis for row in rows}
    require(len(axes) == 1, "It reduces along several axes.")
    is_plain = all(
        row.element in ("f32", "f16") and row.kind in ("add", "maximumf") for row in rows
    )
    require(is_plain, "It reduces by other than sums and maxima of floats.")
    order = _order_of_inputs(region) or long_axes(region.shape)
    order.sort(key=lambda axis: axis in axes)
    length = region.shape[order[-1]]
    is_short = not is_static(length) or length <= _LONGEST_ROW
    require(is_short, f"Its rows are longer than {_LONGEST_ROW:,}.")
    return in_order(region, order, Rowwise)


def elementwise_in(region: Region) -> Elementwise:
    """Only where IREE would need a copy, for the layout of its op."""
    order = _order_of_inputs(region)
    require(order != sorted(order) and not region.expression.rows())
    return in_order(region, order)


def in_order(
    region: Region, order: list[int], kind: type[Elementwise] = Elementwise
) -> Elementwise:
    """The layer that writes the region's axes in that order."""
    shape = [region.shape[axis] for axis in order]
    require(shape and 0 not in filter(is_static, shape))
    folded = with_constants_folded(region.expression, region.shape)
    return kind(
        ops=(region.op,),
        result=region.shape,
        order=tuple(order),
        expression=region.expression,
        epilogue=as_epilogue(folded, region.shape, order, shape[-1], {}),
    )


def _order_of_inputs(region: Region) -> list[int]:
    """That in which a layer has stored one of them, if one has."""
    for load in region.expression.loads():
        order = stored_order(loaded(load, region.shape))
        if order and fills(order, region.shape):
            return order
    return []
