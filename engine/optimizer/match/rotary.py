"""Finds rotary position embeddings: x * cos + (-second half, first half) * sin."""

import itertools
from contextlib import suppress

from passbench.engine.optimizer.graph.expressions import Load
from passbench.engine.optimizer.graph.layers import Rotary, expression_beneath
from passbench.engine.optimizer.graph.regions import Region, loaded
from passbench.engine.optimizer.graph.tensors import Axes, Join, Slice, Tensor, is_one, is_static
from passbench.engine.optimizer.graph.views import beneath, composed, permuted, viewed
from passbench.engine.passes.rewriting import Declined, require, required


def rotary_in(region: Region) -> Rotary:
    total = region.expression
    shape = region.shape
    require(total.op == "arith.addf" and total.element == "f32")
    require(len(shape) == 4 and is_static(shape[3]))
    require(all(term.op == "arith.mulf" for term in total.operands))
    terms = [[required(part, Load) for part in term.operands] for term in total.operands]
    for first, second in itertools.permutations(terms):
        orders = itertools.product(itertools.permutations(first), itertools.permutations(second))
        for (x, cos), (twins, sin) in orders:
            with suppress(Declined):
                _require_twins(twins, x, shape[3])
                return _layer(region, loaded(x, shape), loaded(cos, shape), loaded(sin, shape))
    raise Declined


def _require_twins(twins: Load, x: Load, features: int) -> None:
    join = required(twins.tensor, Join)
    require(len(join.parts) == 2 and twins.axes[join.axis] == 3)

    def require_half(tensor: Tensor, axes: Axes, offset: int) -> None:
        half = required(tensor, Slice)
        places = composed(axes, twins.axes)
        require(half.offsets == tuple(offset if place == 3 else 0 for place in places))
        axis = places.index(3)
        require(2 * half.shape[axis] == features == half.source.shape[axis])
        source, below = beneath(half.source)
        require(source is x.tensor and composed(below, places) == x.axes)

    negated, turned = beneath(join.parts[0])
    negation = expression_beneath(negated)
    if not negation or negation.op != "arith.negf":
        raise Declined
    second = required(negation.operands[0], Load)
    require_half(second.tensor, composed(second.axes, turned), features // 2)
    require_half(*beneath(join.parts[1]), 0)


def _layer(region: Region, x: Tensor, cos: Tensor, sin: Tensor) -> Rotary:
    _, axes = beneath(cos)
    require({*axes} == {*beneath(sin)[1]} and 3 in axes)
    position, head = (1, 2) if 1 in axes else (2, 1)
    require(head not in axes and is_static(x.shape[head]))
    require(position in axes or is_one(x.shape[position]))
    order = (0, position, head, 3)
    has_batch = 0 in axes
    sizes = (x.shape[0] if has_batch else 1, x.shape[position], x.shape[3])
    places = tuple({0: 0 if has_batch else None, position: 1, 3: 2}.get(n) for n in range(4))
    return Rotary(
        ops=(region.op,),
        result=x.shape,
        order=order,
        x=permuted(x, order),
        cosines=viewed(cos, sizes, places),
        sines=viewed(sin, sizes, places),
    )
