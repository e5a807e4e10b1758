"""Finds matrix products."""

from passbench.engine.optimizer.graph.contractions import Loops, product_loops
from passbench.engine.optimizer.graph.layers import Matmul
from passbench.engine.optimizer.graph.lifting import Contraction
from passbench.engine.optimizer.graph.tensors import is_one
from passbench.engine.optimizer.graph.views import arranged, stored_order
from passbench.engine.passes.rewriting import require


def matmul_in(found: Contraction) -> Matmul:
    loops = product_loops(found)
    require(not loops.slides and loops.features and loops.depth)
    groups = [n for n in loops.groups if not is_one(found.shape[loops.result.axes(n)[0]])]
    rows = _rows_as_stored(loops)
    leading = [groups, *([n] for n in rows)]
    x = arranged(loops.x.tensor, [loops.x.axes(*each) for each in (*leading, loops.depth)])
    weights = arranged(
        loops.weights.tensor,
        [loops.weights.axes(*each) for each in (groups, loops.depth, loops.features)],
    )
    features = weights.shape[-1]
    sizes = [found.shape[axis] for axis in loops.result.axes(*rows)] or [1]
    if groups:
        require(len(rows) <= 1, "It is a batch of products whose rows span several axes.")
        require(x.element != "i8", "It is a batch of products of bytes.")
        sizes = [1, x.shape[0], *sizes]
    return Matmul(
        ops=(found.op,),
        x=x,
        weights=weights,
        factors=(loops.x, loops.weights),
        shape=(*sizes, features),
        has_groups=bool(groups),
        contraction=found,
        parts=[loops.result.axes(*each) for each in (*leading, loops.features)],
    )


def _rows_as_stored(loops: Loops) -> list[int]:
    """Their loops, in the order in which a layer has written them."""
    places = {axis: n for n, axis in enumerate(stored_order(loops.x.tensor) or ())}
    return sorted(loops.rows, key=lambda loop: places.get(loops.x.axes(loop)[0], -1))
