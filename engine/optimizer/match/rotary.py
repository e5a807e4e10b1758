"""Finds rotary position embeddings: x * cos + (-second half, first half) * sin."""

import itertools
import math
from contextlib import suppress
from typing import Any

from passbench.engine.optimizer.graph.tensors import (
    RESULTS,
    Expression,
    Join,
    Layer,
    Operand,
    Shape,
    Slice,
    Tensor,
    is_one,
    is_static,
)
from passbench.engine.optimizer.graph.views import beneath, composed, operand, permuted, viewed
from passbench.engine.optimizer.match.quantized import expression_beneath
from passbench.engine.optimizer.settings import Settings
from passbench.engine.passes.rewriting import Declined, require

ROTARY = "Rotary"


def rotary_kernel(expression: Expression, shape: Shape, op: Any, settings: Settings) -> Tensor:
    """A rotary embedding reads both halves of a head where they lie."""
    require(expression.op == "arith.addf" and expression.element == "f32" and len(shape) == 4)
    require(is_static(shape[3]) and all(term.op == "arith.mulf" for term in expression.operands))
    factors = [term.operands for term in expression.operands]
    require(all(part.op == "load" for pair in factors for part in pair))
    for first, second in itertools.permutations(factors):
        for (x, cos), (twins, sin) in itertools.product(
            *map(itertools.permutations, (first, second))
        ):
            with suppress(Declined):
                tensors = (viewed(each.detail[0], shape, each.detail[1]) for each in (x, cos, sin))
                require(_are_twins_of(twins, x, shape[3]))
                return _layer(*tensors, op=op, settings=settings)
    raise Declined


def _are_twins_of(twins: Expression, x: Expression, features: int) -> bool:
    join, axes = twins.detail
    require(isinstance(join, Join) and len(join.parts) == 2 and axes[join.axis] == 3)
    negated, turned = beneath(join.parts[0])
    negation = expression_beneath(negated)
    if not (negation and negation.op == "arith.negf" and negation.operands[0].op == "load"):
        return False
    second, inner = negation.operands[0].detail
    halves = ((features // 2, second, composed(inner, turned)), (0, *beneath(join.parts[1])))
    for offset, half, own in halves:
        require(isinstance(half, Slice))
        assert isinstance(half, Slice)
        places, (source, below) = composed(own, axes), beneath(half.source)
        offsets = tuple(offset if place == 3 else 0 for place in places)
        require(half.offsets == offsets and 2 * half.shape[places.index(3)] == features)
        require(half.source.shape[places.index(3)] == features)
        require(source is x.detail[0] and composed(below, places) == x.detail[1])
    return True


def _layer(x: Tensor, cos: Tensor, sin: Tensor, *, op: Any, settings: Settings) -> Tensor:
    require({*(axes := beneath(cos)[1])} == {*beneath(sin)[1]} and 3 in axes)
    position, head = (1, 2) if 1 in axes else (2, 1)
    require(head not in axes and (position in axes or is_one(x.shape[position])))
    require(is_static(x.shape[head]))
    order = (0, position, head, 3)
    heads_last = permuted(x, order)
    sizes = (x.shape[0] if 0 in axes else 1, x.shape[position], x.shape[3])
    places = tuple({0: 0 if 0 in axes else None, position: 1, 3: 2}.get(n) for n in range(4))
    operands: list[Operand] = [
        operand(heads_last),
        *(operand(viewed(table, sizes, places)) for table in (cos, sin)),
    ]
    attributes = settings.vectors_for(math.gcd(x.shape[3] // 2, settings.options["lanes"]))
    layer = Layer(
        heads_last.shape, "f32", ROTARY, attributes, lambda _: operands, RESULTS["f32"], (op,)
    )
    return viewed(layer, x.shape, order)
