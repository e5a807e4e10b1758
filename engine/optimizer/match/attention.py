"""Finds attention: a product of two activations, a softmax of it, and a product with that."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from passbench.engine.optimizer.graph.constants import (
    array_of,
    can_fold,
    constant_of,
    evaluate,
    is_constant,
    number_in,
)
from passbench.engine.optimizer.graph.contractions import Factor, product_loops
from passbench.engine.optimizer.graph.equal_sizes import EqualSizes
from passbench.engine.optimizer.graph.expressions import (
    Apply,
    Expression,
    Load,
    Number,
    Row,
    is_number,
    number_last,
)
from passbench.engine.optimizer.graph.layers import (
    HEADS_LAST,
    Attention,
    Matmul,
    expression_beneath,
)
from passbench.engine.optimizer.graph.lifting import Contraction
from passbench.engine.optimizer.graph.regions import loaded
from passbench.engine.optimizer.graph.tensors import (
    Computed,
    Reshape,
    Shape,
    Tensor,
    View,
    is_one,
    is_static,
    same,
)
from passbench.engine.optimizer.graph.views import (
    arranged,
    beneath,
    identity,
    permuted,
    reshaped,
    rewrapped,
    stored,
    viewed,
)
from passbench.engine.passes.rewriting import Declined, require, required

# MLIR's numbers for the predicates.
_EQUAL, _UNORDERED = (1, 8), (13, 14)
# No real score is near this.
_HIDES = -1e30
_NOT_ATTENTION = "It follows a softmax, but is not attention: "
_OTHER_AXES = f"{_NOT_ATTENTION}its two products do not share the softmax's axes."
_OTHER_SCORES = f"{_NOT_ATTENTION}the scores are more than a scaled product and a mask."


@dataclass(frozen=True)
class _Scores:
    """The softmax is of `product` * `scale` + `mask`, with the axes [batch, head, query, key].

    A `softcap` other than 0 bounds the scaled product, before the mask is added. That sum is in
    the type `element`. If it `chooses`, hidden scores are replaced, and nothing is added.
    """

    product: Contraction
    shape: Shape
    scale: float
    softcap: float
    mask: Tensor | None
    element: str
    chooses: bool


def attention_in(found: Contraction) -> Attention:
    weights, values, parts = _matrices(found)
    turned = permuted(values, (0, 2, 1))
    if _is_softmax(stored(turned)):
        # As JAX writes it, the values come first and the result is transposed.
        values = permuted(weights, (0, 2, 1))
        weights = turned
        parts = [parts[0], parts[2], parts[1]]
    softmax = stored(weights)
    logits, is_safe = _softmax_in(softmax)
    scores = _scores_in(logits, softmax.shape)
    batch, heads, *lengths = scores.shape
    require(is_static(heads), f"{_NOT_ATTENTION}its number of heads is dynamic.")
    # Both products have as many scores as the softmax. So if they have its queries and its keys,
    # their groups are its batch and its heads.
    require(found.sizes.are_equal(weights.shape[1:], tuple(lengths)), _OTHER_AXES)
    queries, keys, roles = _matrices(scores.product)
    axes = [axis for role in roles for axis in role]
    require(axes == sorted(axes), _OTHER_AXES)
    require(found.sizes.are_equal((queries.shape[1], keys.shape[2]), tuple(lengths)), _OTHER_AXES)
    queries, query_scale = _unscaled(_by_head(queries, batch, heads))
    keys, key_scale = _unscaled(permuted(_by_head(keys, batch, heads), (0, 1, 3, 2)))
    values = _by_head(values, batch, heads)
    mask = scores.mask and _without_broadcasts(scores.mask)
    is_causal = mask is not None and _is_causal(mask, scores.shape)
    # Unlike a sum, a choice hides a NaN. So does a causal kernel.
    require(is_causal or not scores.chooses, _OTHER_SCORES)
    return Attention(
        ops=(scores.product.op, found.op),
        queries=permuted(queries, HEADS_LAST),
        keys=permuted(_shared_heads(keys, found.sizes), HEADS_LAST),
        values=permuted(_shared_heads(values, found.sizes), HEADS_LAST),
        scale=float(scores.scale * query_scale * key_scale),
        softcap=scores.softcap,
        mask=None if is_causal else mask,
        masks_halves=scores.element == "f16",
        is_causal=is_causal,
        is_safe=is_safe,
        groups=weights.shape[0],
        parts=parts,
        result=found.shape,
    )


def _matrices(found: Contraction) -> tuple[Tensor, Tensor, list[list[int]]]:
    """[group, row, depth] and [group, depth, feature], and the result's axes in those roles."""
    loops = product_loops(found)
    require(not loops.slides and found.element in ("f32", "f16"))
    require(len(loops.rows) == len(loops.features) == 1)

    def of(factor: Factor, *roles: list[int]) -> list[list[int]]:
        return [factor.axes(*each) for each in (loops.groups, *roles)]

    return (
        arranged(loops.x.tensor, of(loops.x, loops.rows, loops.depth)),
        arranged(loops.weights.tensor, of(loops.weights, loops.depth, loops.features)),
        of(loops.result, loops.rows, loops.features),
    )


def _is_softmax(tensor: Tensor) -> bool:
    with suppress(Declined):
        return bool(_softmax_in(tensor))
    return False


def _softmax_in(tensor: Tensor) -> tuple[Expression, bool]:
    """What it is the softmax of, and whether a row that is all hidden gives zeros."""
    whole = required(expression_beneath(tensor), Expression).rebuilt(_unrounded)
    axis = tensor.rank - 1
    is_safe = whole.op == "arith.select"
    quotient = whole.operands[2] if is_safe else whole
    if quotient.op == "arith.mulf":
        power, inverse = sorted(quotient.operands, key=lambda each: each.op != "math.exp")
        one, total = _operands(inverse, "arith.divf")
        require(is_number(one, 1))
    else:
        power, total = _operands(quotient, "arith.divf")
    require(_reduced(total, "add", axis) is power)
    (exponent,) = _operands(power, "math.exp")
    scores, greatest = _operands(exponent, "arith.subf")
    if greatest.op == "arith.maximumf":
        greatest, least = number_last(greatest)
        require(is_number(least, -np.inf))
    require(_reduced(greatest, "maximumf", axis) is scores)
    if is_safe:
        require(is_number(whole.operands[1], 0))
        require(_tests_for_no_key(whole.operands[0], scores, quotient, axis))
    return scores, is_safe


def _unrounded(part: Expression) -> Expression | None:
    """A kernel keeps its scores in f32."""
    return part.operands[0] if part.op in ("arith.extf", "arith.truncf") else None


def _tests_for_no_key(
    test: Expression, scores: Expression, quotient: Expression, axis: int
) -> bool:
    """As PyTorch's does, or as the test for NaN that its export to ONNX has."""
    if isinstance(test, Apply) and test.op == "arith.cmpf":
        return test.predicate in _UNORDERED and test.operands == (quotient, quotient)
    each = required(_reduced(test, "and", axis), Apply)
    x, limit = _operands(each, "arith.cmpf")
    return each.predicate in _EQUAL and x is scores and is_number(limit, -np.inf)


def _scores_in(part: Expression, shape: Shape) -> _Scores:
    mask = None
    element = part.element
    chooses = part.op == "arith.select"
    if chooses:
        part, mask = _chosen_by_constant(part, shape)
    elif part.op == "arith.addf":
        part, added = sorted(part.operands, key=lambda each: not _product_in(_uncapped(each)[0]))
        if not is_number(added, 0):
            mask = loaded(required(added, Load, _OTHER_SCORES), shape)
    part, scale, softcap = _uncapped(part)
    load = required(part, Load, _OTHER_SCORES)
    product = required(_product_in(load), Contraction, _OTHER_SCORES)
    require(stored(loaded(load, shape)) is stored(load.tensor), _OTHER_AXES)
    roles = _roles_of_axes(shape, product)
    own = tuple(1 if axis is None else shape[axis] for axis in roles)
    axes = tuple(roles.index(axis) if axis in roles else None for axis in range(len(shape)))
    return _Scores(product, own, scale, softcap, mask and viewed(mask, own, axes), element, chooses)


def _chosen_by_constant(choice: Expression, shape: Shape) -> tuple[Expression, Tensor]:
    """The scores, and the mask whose sum with them hides the same ones."""
    test, then, otherwise = choice.operands
    hides_if_true = isinstance(then, Number)
    hidden, scores = (then, otherwise) if hides_if_true else (otherwise, then)
    require(required(hidden, Number, _OTHER_SCORES).value <= _HIDES, _OTHER_SCORES)
    require(is_static(*shape) and all(map(can_fold, test.walk())), _OTHER_SCORES)
    is_hidden = evaluate(test, shape) == hides_if_true
    mask = constant_of(np.where(is_hidden, np.float32(-np.inf), np.float32(0)))
    return scores, viewed(mask, shape, identity(mask))


def _roles_of_axes(shape: Shape, product: Contraction) -> list[int | None]:
    """The softmax's axes for the batch, heads, queries and keys. It may lack all but the last."""
    *others, keys = range(len(shape))
    # A layer has left out its axes of size 1. One query alone, as in decoding, is such an axis.
    lacks_queries = is_one(product.shape[-2]) and not (others and is_one(shape[-2]))
    require(lacks_queries or others, _OTHER_AXES)
    queries = None if lacks_queries else others.pop()
    leading = [axis for axis in others if not is_one(shape[axis])]
    require(len(leading) <= 2, f"{_NOT_ATTENTION}it has more axes than a batch and heads.")
    if len(leading) == 1 and not is_static(shape[leading[0]]):
        return [leading[0], None, queries, keys]
    return [*[None] * (2 - len(leading)), *leading, queries, keys]


def _product_in(part: Expression) -> Contraction | None:
    found = stored(part.tensor) if isinstance(part, Load) else None
    if isinstance(found, Computed) and isinstance(found.layer, Matmul):
        found = found.layer.contraction
    return found if isinstance(found, Contraction) and number_in(found.init) == 0 else None


def _uncapped(part: Expression) -> tuple[Expression, float, float]:
    """The x, scale and cap in cap * tanh(scale * x / cap). With no tanh, the cap is 0."""
    part, factor = _scaled(part)
    if part.op != "math.tanh":
        return part, factor, 0.0
    source, inner = _scaled(part.operands[0])
    return source, inner * factor, float(abs(factor))


def _scaled(part: Expression) -> tuple[Expression, float]:
    """What it is a constant multiple of, and the factor."""
    if part.op not in ("arith.mulf", "arith.divf"):
        return part, 1.0
    is_product = part.op == "arith.mulf"
    x, number = number_last(part) if is_product else part.operands
    if not isinstance(number, Number) or not number.value:
        return part, 1.0
    source, factor = _scaled(x)
    return source, factor * number.value ** (1 if is_product else -1)


def _unscaled(tensor: Tensor) -> tuple[Tensor, float]:
    factors = []

    def source_of(each: Tensor) -> Tensor | None:
        if not (expression := expression_beneath(each)):
            return None
        source, factor = _scaled(expression)
        factors.append(factor)
        return loaded(source, each.shape) if isinstance(source, Load) else None

    source = rewrapped(tensor, source_of)
    return (source, factors[0]) if source else (tensor, 1.0)


def _by_head(matrices: Tensor, batch: Any, heads: int) -> Tensor:
    splits = [([0], [0, 1]), ([1], [2]), ([2], [3])]
    return reshaped(matrices, (batch, heads, *matrices.shape[1:]), splits)


def _shared_heads(x: Tensor, sizes: EqualSizes) -> Tensor:
    """Without the repeats, where several heads of queries share one of keys or values."""
    source, axes = beneath(x)
    if 1 not in axes and not is_one(x.shape[1]):
        return viewed(x, (x.shape[0], 1, *x.shape[2:]), (0, None, 2, 3))
    repeated = stored(x)
    if not (isinstance(source, Reshape) and isinstance(repeated, View) and repeated.rank == 5):
        return x
    _, heads, repeats, *rest = repeated.shape
    fits = (
        is_static(heads, repeats)
        and heads * repeats == x.shape[1]
        and sizes.are_equal(tuple(rest), x.shape[2:])
    )
    return permuted(repeated, (0, 1, 3, 4)) if fits and 2 not in repeated.axes else x


def _without_broadcasts(mask: Tensor) -> Tensor:
    _, axes = beneath(mask)
    sizes = tuple(size if axis in axes else 1 for axis, size in enumerate(mask.shape))
    return viewed(mask, sizes, tuple(axis if axis in axes else None for axis in range(4)))


def _is_causal(mask: Tensor, scores: Shape) -> bool:
    if not (is_constant(mask) and is_static(*mask.shape)):
        return False
    queries, keys = mask.shape[2:]
    # A kernel skips hidden keys. A NaN in one that no query sees would vanish.
    if not all(map(same, (queries, keys), scores[2:])) or keys > queries:
        return False
    array = array_of(mask)
    is_seen = np.tri(queries, keys) > 0
    return bool(np.where(is_seen, array == 0, array <= np.finfo(np.float32).min).all())


def _operands(part: Expression, op: str) -> tuple[Expression, ...]:
    if part.op != op:
        raise Declined
    return part.operands


def _reduced(part: Expression, kind: str, axis: int) -> Expression:
    row = required(part, Row)
    require(row.kind == kind and row.axis == axis)
    return row.operands[0]
