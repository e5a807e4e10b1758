"""Finds attention: a product of two activations, a softmax of it, and a product with that."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from passbench.engine.optimizer.graph.constants import array_of, is_constant, number_in
from passbench.engine.optimizer.graph.contractions import Factor, product_loops
from passbench.engine.optimizer.graph.equal_sizes import EqualSizes
from passbench.engine.optimizer.graph.lifting import Contraction
from passbench.engine.optimizer.graph.tensors import (
    RESULTS,
    Expression,
    Layer,
    Operand,
    Pad,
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
    operand,
    permuted,
    reshaped,
    restored,
    rewrapped,
    stored,
    viewed,
)
from passbench.engine.optimizer.match.quantized import expression_beneath
from passbench.engine.optimizer.settings import Settings
from passbench.engine.passes.rewriting import Declined, require

# The kernel keeps a head's queries and results on the stack.
MOST_FEATURES = 256
_HEADS_LAST = (0, 2, 1, 3)
# MLIR's numbers for the predicates.
_EQUAL, _UNORDERED = (1, 8), (13, 14)


@dataclass(frozen=True)
class _Scores:
    """The softmax is of `product` * `scale` + `mask`, with the axes [batch, head, query, key].

    A `softcap` other than 0 bounds the scaled product, before the mask is added.
    """

    product: Contraction
    shape: Shape
    scale: float
    softcap: float
    mask: Tensor | None
    is_safe: bool


def attention_kernel(found: Contraction, settings: Settings) -> Tensor:
    """Scores, mask, softmax and the weighted sum become one kernel."""
    weights, values, parts = _matrices(found)
    scores = _softmax_in(stored(weights))
    batch, heads, *_ = scores.shape
    require(is_static(heads))
    # Both products have as many scores as the softmax. So if they have its queries and its keys,
    # their groups are its batch and its heads.
    require(found.sizes.are_equal(weights.shape[1:], scores.shape[2:]))
    queries, keys, roles = _matrices(scores.product)
    require((axes := [axis for role in roles for axis in role]) == sorted(axes))
    require(found.sizes.are_equal((queries.shape[1], keys.shape[2]), scores.shape[2:]))
    (q, a), (k, b) = (
        _unscaled(_by_head(queries, batch, heads)),
        _unscaled(permuted(_by_head(keys, batch, heads), (0, 1, 3, 2))),
    )
    k = _shared_heads(k, found.sizes)
    v = _shared_heads(_by_head(values, batch, heads), found.sizes)
    q, k, v = (permuted(x, _HEADS_LAST) for x in (q, k, v))
    require(is_static(q.shape[3], v.shape[3]) and max(q.shape[3], v.shape[3]) <= MOST_FEATURES)
    attributes = settings.vectors_for(MOST_FEATURES) | {
        "scale": float(scores.scale * a * b),
        "is_safe": scores.is_safe,
    }
    if scores.softcap:
        attributes["softcap"] = scores.softcap
    mask, more = _mask_operand(scores, 2 * settings.options["lanes"])
    operands = [*map(operand, (q, k, v)), *mask]
    shape, ops = (*q.shape[:3], v.shape[3]), (scores.product.op, found.op)
    layer = Layer(
        shape, "f32", "Attention", attributes | more, lambda _: operands, RESULTS["f32"], ops
    )
    merged = reshaped(
        permuted(layer, _HEADS_LAST),
        (weights.shape[0], shape[1], shape[3]),
        [([0, 1], [0]), ([2], [1]), ([3], [2])],
    )
    return restored(merged, parts, found.shape)


def _matrices(found: Contraction) -> tuple[Tensor, Tensor, list[list[int]]]:
    """[group, row, depth] and [group, depth, feature], and the result's axes in those roles."""
    loops = product_loops(found)
    require(
        not loops.slides and found.element == "f32" and len(loops.rows) == len(loops.features) == 1
    )

    def of(factor: Factor, *roles: list[int]) -> list[list[int]]:
        return [factor.axes(*each) for each in (loops.groups, *roles)]

    x, weights = loops.x, loops.weights
    return (
        arranged(x.tensor, of(x, loops.rows, loops.depth)),
        arranged(weights.tensor, of(weights, loops.depth, loops.features)),
        of(loops.result, loops.rows, loops.features),
    )


def _softmax_in(tensor: Tensor) -> _Scores:
    require((whole := expression_beneath(tensor)) is not None)
    assert whole
    shape, axis = tensor.shape, tensor.rank - 1
    is_safe = whole.op == "arith.select"
    quotient = whole.operands[2] if is_safe else whole
    if quotient.op == "arith.mulf":
        power, inverse = sorted(quotient.operands, key=lambda each: each.op != "math.exp")
        one, total = _operands(inverse, "arith.divf")
        require(_is_number(one, 1))
    else:
        power, total = _operands(quotient, "arith.divf")
    require(_row(total, "add", axis) is power)
    scores, greatest = _operands(_operands(power, "math.exp")[0], "arith.subf")
    if greatest.op == "arith.maximumf":
        greatest, least = sorted(greatest.operands, key=lambda each: each.op == "number")
        require(_is_number(least, -np.inf))
    require(_row(greatest, "maximumf", axis) is scores)
    if is_safe:
        require(
            _is_number(whole.operands[1], 0)
            and _tests_for_no_key(whole.operands[0], scores, quotient, axis)
        )
    return _scores_in(scores, shape, is_safe)


def _tests_for_no_key(
    test: Expression, scores: Expression, quotient: Expression, axis: int
) -> bool:
    """As PyTorch's does, or as the test for NaN that its export to ONNX has."""
    if test.op == "arith.cmpf":
        return test.detail in _UNORDERED and test.operands == (quotient, quotient)
    test = _row(test, "and", axis)
    x, limit = _operands(test, "arith.cmpf")
    return test.detail in _EQUAL and x is scores and _is_number(limit, -np.inf)


def _scores_in(part: Expression, shape: Shape, is_safe: bool) -> _Scores:
    mask = None
    if part.op == "arith.addf":
        part, added = sorted(part.operands, key=lambda each: not _product_in(_uncapped(each)[0]))
        if not _is_number(added, 0):
            require(added.op == "load")
            mask = viewed(added.detail[0], shape, added.detail[1])
    part, scale, softcap = _uncapped(part)
    require(
        (product := _product_in(part))
        and stored(viewed(part.detail[0], shape, part.detail[1])) is stored(part.detail[0])
    )
    assert product
    # A layer has left out its axes of size 1. One query alone, as in decoding, is such an axis.
    queries = (
        []
        if is_one(product.shape[-2]) and not (len(shape) > 1 and is_one(shape[-2]))
        else [len(shape) - 2]
    )
    leading = [n for n in range(len(shape) - 1 - len(queries)) if not is_one(shape[n])]
    require(len(leading) <= 2 and len(shape) > len(queries))
    has_only_batch = len(leading) == 1 and not is_static(shape[leading[0]])
    order = [leading, []] if has_only_batch else [leading[:-1], leading[-1:]]
    order += [queries, [len(shape) - 1]]
    own = tuple(shape[each[0]] if each else 1 for each in order)
    axes = tuple(
        next((n for n, each in enumerate(order) if axis in each), None)
        for axis in range(len(shape))
    )
    return _Scores(product, own, scale, softcap, mask and viewed(mask, own, axes), is_safe)


def _product_in(part: Expression) -> Contraction | None:
    source = stored(part.detail[0]) if part.op == "load" else None
    found = source.origin if isinstance(source, Layer) else source
    starts_at_zero = isinstance(found, Contraction) and number_in(found.init) == 0
    return found if starts_at_zero and isinstance(found, Contraction) else None


def _uncapped(part: Expression) -> tuple[Expression, float, float]:
    """The x, scale and cap in cap * tanh(scale * x / cap). With no tanh, the cap is 0."""
    part, factor = _scaled(part)
    if part.op != "math.tanh":
        return part, factor, 0.0
    source, inner = _scaled(part.operands[0])
    return source, inner * factor, float(abs(factor))


def _scaled(part: Expression) -> tuple[Expression, float]:
    """What it is a constant multiple of, and the factor."""
    if part.op in ("arith.mulf", "arith.divf"):
        x, number = part.operands
        x, number = (number, x) if x.op == "number" and part.op == "arith.mulf" else (x, number)
        if number.op == "number" and number.detail:
            source, factor = _scaled(x)
            return source, factor * number.detail ** (1 if part.op == "arith.mulf" else -1)
    return part, 1.0


def _unscaled(tensor: Tensor) -> tuple[Tensor, float]:
    factors = []

    def source_of(each: Tensor) -> Tensor | None:
        if (
            not (expression := expression_beneath(each))
            or (found := _scaled(expression))[0].op != "load"
        ):
            return None
        factors.append(found[1])
        return viewed(found[0].detail[0], each.shape, found[0].detail[1])

    source = rewrapped(tensor, source_of)
    return (source, factors[0]) if source else (tensor, 1.0)


def _by_head(matrices: Tensor, batch: Any, heads: int) -> Tensor:
    return reshaped(
        matrices, (batch, heads, *matrices.shape[1:]), [([0], [0, 1]), ([1], [2]), ([2], [3])]
    )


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


def _mask_operand(scores: _Scores, width: int) -> tuple[list[Operand], dict[str, Any]]:
    if (mask := scores.mask) is None:
        return [], {}
    axes = beneath(mask)[1]
    sizes = tuple(size if axis in axes else 1 for axis, size in enumerate(mask.shape))
    mask = viewed(mask, sizes, tuple(axis if axis in axes else None for axis in range(4)))
    if is_constant(mask) and is_static(*sizes) and all(map(same, sizes[2:], scores.shape[2:])):
        array, seen = array_of(mask), np.tri(sizes[2], sizes[3]) > 0
        is_causal = np.where(seen, array == 0, array <= np.finfo(np.float32).min).all()
        # The kernel skips hidden keys. A NaN in one that no query sees would vanish.
        if is_causal and sizes[3] <= sizes[2]:
            return [], {"causal": True}
    if is_one(sizes[2]) or not is_static(sizes[2]):
        return [operand(mask)], {}
    turned, missing = permuted(mask, (0, 1, 3, 2)), -sizes[2] % width
    shape = (*turned.shape[:3], sizes[2] + missing)
    padded = turned.derived.setdefault(
        "padded", Pad(shape, "f32", turned, (0,) * 4, (0, 0, 0, missing), (1,) * 4, 0.0)
    )
    return [operand(padded if missing else turned)], {"keys_first": True}


def _operands(part: Expression, op: str) -> tuple[Expression, ...]:
    if part.op != op:
        raise Declined
    return part.operands


def _row(part: Expression, kind: str, axis: int) -> Expression:
    require(part.op == "row" and part.detail[:2] == (kind, axis))
    return part.operands[0]


def _is_number(part: Expression, number: float) -> bool:
    return part.op == "number" and part.detail == number
