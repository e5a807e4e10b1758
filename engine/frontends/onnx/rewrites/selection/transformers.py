"""The layers of a transformer: lookups, matrix products and attention."""

import numpy as np
import onnx_ir as ir

from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.rules import Results, rule
from passbench.engine.frontends.onnx.rewrites.selection.nodes import agree, kernel, lanes_of, packed
from passbench.engine.frontends.onnx.rewrites.terms import Term, require
from passbench.engine.microkernels.names import MATMUL_NODE

# The kernel keeps a head's queries and results on the stack.
_MOST_FEATURES = 128


@rule("MatMul")
def matmul_kernel(op: Builder, x: Term, weights: Term) -> Results:
    """A product with constant weights reads them in panels that were packed ahead of time."""
    require(weights.rank == 2)
    return _product(op, x, weights, transposed=False)


@rule("Gemm")
def gemm_kernel(
    op: Builder,
    x: Term,
    weights: Term,
    bias: Term | None = None,
    *,
    alpha: float = 1,
    beta: float = 1,
    transA: int = 0,
    transB: int = 0,
) -> Results:
    """Gemm with constant weights becomes the same kernel as MatMul."""
    require(alpha == beta == 1 and not transA)
    y = _product(op, x, weights, bool(transB))
    return y + bias if bias else y


@rule("MatMulInteger")
def integer_matmul_kernel(op: Builder, x: Term, weights: Term) -> Results:
    """A product of signed bytes multiplies and adds two steps of depth at a time."""
    require(x.dtype == weights.dtype == np.int8 and weights.rank == 2 and x.rank > 1)
    # The kernel is for AVX2. Wider CPUs have better instructions, which IREE's own kernels use.
    require(lanes_of(op) == 8 and x.length(-1) == weights.length(0) and x.length(-1) % 2 == 0)
    operands = [x.cast(np.int16), packed(weights, False, lambda: weights.array[None])]
    shape = (*x.shape[:-1], weights.length(1))
    return kernel(op, MATMUL_NODE, operands, shape, ir.DataType.INT32, pair=2)


@rule("Gather")
def lookup_kernel(op: Builder, table: Term, indices: Term, *, axis: int = 0) -> Results:
    """A quantized embedding is copied out by rows, and not fused into each of its users."""
    require(
        axis == 0 and table.is_constant and table.rank == 2 and table.dtype in (np.int8, np.uint8)
    )
    require(table.length(0) and table.length(1) >= lanes_of(op))
    return kernel(op, "Lookup", [indices, table], (*indices.shape, table.length(1)), table.type)


@rule("MatMul")
def attention_kernel(op: Builder, weights: Term, values: Term) -> Results:
    """Scores, mask, softmax and the weighted sum become one kernel."""
    (scores,), softmax = weights.producer("Softmax")
    require(weights.used_once and scores.used_once and scores.dtype == np.float32)
    require(scores.rank == values.rank == 4 and softmax.get("axis", -1) in (-1, 3))
    mask = []
    if scores.kind == "Add":
        terms = sorted(scores.producer("Add")[0], key=lambda x: _unscaled(x)[0].kind != "MatMul")
        scores, mask = terms[0], [terms[1].unsqueeze(*range(4 - terms[1].rank))]
        require(scores.used_once and scores.rank == 4)
        pairs = zip(mask[0].shape, scores.shape, strict=True)
        require(all(size == 1 or agree(size, full) for size, full in pairs))
    scores, scale = _unscaled(scores)
    (queries, keys), _ = scores.producer("MatMul")
    require(scores.used_once and queries.rank == keys.rank == 4)
    (q, a), (k, b) = _heads_last(queries, [0, 2, 1, 3]), _heads_last(keys, [0, 3, 1, 2])
    v = values.transpose([0, 2, 1, 3])
    require(all(agree(q.shape[0], x.shape[0]) and q.length(2) == x.length(2) for x in (k, v)))
    require(agree(k.shape[1], v.shape[1]) and 0 not in k.shape)
    require(k.length(3) == q.length(3) and max(q.length(3), v.length(3)) <= _MOST_FEATURES)
    shape = (*q.shape[:3], v.length(3))
    y = kernel(op, "Attention", [q, k, v, *mask], shape, scale=float(scale * a * b))
    return y.transpose([0, 2, 1, 3])


def _product(op: Builder, x: Term, weights: Term, transposed: bool) -> Term:
    require(x.dtype == weights.dtype == np.float32 and x.rank > 1)
    depth, features = weights.static_shape[:: -1 if transposed else 1]
    require(x.length(-1) == depth)
    panels = packed(
        weights, transposed, lambda: (weights.array.T if transposed else weights.array)[None]
    )
    return kernel(op, MATMUL_NODE, [x, panels], (*x.shape[:-1], features))


def _unscaled(x: Term) -> tuple[Term, float]:
    """What `x` is a constant multiple of, and the factor."""
    if x.kind in ("Mul", "Div") and x.used_once:
        a, b = x.producer("Mul", "Div")[0]
        a, b = (b, a) if a.is_constant and x.kind == "Mul" else (a, b)
        if b.is_constant and b.array.size == 1 and b.rank <= a.rank and b.array.item():
            source, factor = _unscaled(a)
            return source, factor * b.array.item() ** (1 if x.kind == "Mul" else -1)
    return x, 1.0


def _heads_last(x: Term, order: list[int]) -> tuple[Term, float]:
    """`x` transposed by `order`, as the transposes and scales that made it allow."""
    x, scale = _unscaled(x)
    if x.kind != "Transpose":
        return x.transpose(order), scale
    (source,), attributes = x.producer("Transpose")
    before = attributes.get("perm", (3, 2, 1, 0))
    source, earlier = _heads_last(source, [before[axis] for axis in order])
    return source, scale * earlier
