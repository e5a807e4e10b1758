"""The attention ops that ONNX Runtime's transformer optimizer and quantizer put into a model."""

import math
from typing import Any

import numpy as np

from passbench.engine.frontends.onnx.conventions import MICROSOFT
from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.decompose.quantization import scaled_product
from passbench.engine.frontends.onnx.rewrites.rules import Results, rule
from passbench.engine.frontends.onnx.rewrites.terms import Extent, Term, require


@rule(f"{MICROSOFT}.Attention")
def contrib_attention(
    op: Builder,
    x: Term,
    weights: Term,
    bias: Term | None = None,
    mask: Term | None = None,
    past: Term | None = None,
    scores_bias: Term | None = None,
    **attributes: Any,
) -> Results:
    """ONNX Runtime's Attention becomes its projections, matrix products and Softmax."""
    projected = x @ weights + bias if bias else x @ weights
    return _from_projection(projected, mask, past, scores_bias, **attributes)


@rule(f"{MICROSOFT}.QAttention")
def quantized_attention(
    op: Builder,
    x: Term,
    weights: Term,
    bias: Term,
    x_scale: Term,
    weights_scale: Term,
    mask: Term | None = None,
    x_zero: Term | None = None,
    weights_zero: Term | None = None,
    past: Term | None = None,
    **attributes: Any,
) -> Results:
    """QAttention becomes an integer projection and attention in floating point."""
    projected = scaled_product(x, weights, x_scale, weights_scale, x_zero, weights_zero) + bias
    return _from_projection(projected, mask, past, None, **attributes)


@rule(f"{MICROSOFT}.MultiHeadAttention")
def multi_head_attention(
    op: Builder,
    query: Term,
    key: Term,
    value: Term,
    bias: Term | None = None,
    mask: Term | None = None,
    scores_bias: Term | None = None,
    past_key: Term | None = None,
    past_value: Term | None = None,
    *,
    num_heads: int,
    **attributes: Any,
) -> Results:
    """MultiHeadAttention becomes matrix products and Softmax."""
    require(key and value and query.rank == 3 and len(op.node.outputs) <= 3)
    parts, start = [query, key, value], 0
    for index, part in enumerate(parts):
        # Keys and values of rank 4 are split into heads already, and have their bias.
        if part.rank == 3:
            end = start + part.length(2)
            biased = part + bias.slice(0, start, end) if bias else part
            parts[index] = split_heads(biased, num_heads)
            start = end
    query, key, value = parts
    earlier: Extent = 0
    if past_key and past_value:
        earlier = past_key.extent(2)
        key, value = op.concat([past_key, key], 2), op.concat([past_value, value], 2)
    return _attend(query, key, value, mask, scores_bias, earlier, **attributes), key, value


def _from_projection(
    projected: Term,
    mask: Term | None,
    past: Term | None,
    scores_bias: Term | None,
    *,
    num_heads: int,
    qkv_hidden_sizes: list[int] | None = None,
    **attributes: Any,
) -> Results:
    op, ends = projected.op, np.cumsum([0, *(qkv_hidden_sizes or [projected.length(2) // 3] * 3)])
    query, key, value = (
        split_heads(projected.slice(2, int(ends[n]), int(ends[n + 1])), num_heads) for n in range(3)
    )
    if past:
        key, value = (op.concat([op.Gather(past, n), x], 2) for n, x in enumerate((key, value)))
    present = op.stack([key, value], 0) if len(op.node.outputs) > 1 else None
    earlier = past.extent(3) if past else 0
    return _attend(query, key, value, mask, scores_bias, earlier, **attributes), present


def split_heads(x: Term, count: int) -> Term:
    return x.op.Reshape(x, [0, 0, count, x.length(2) // count]).transpose([0, 2, 1, 3])


def merged_heads(x: Term) -> Term:
    return x.op.Reshape(x.transpose([0, 2, 1, 3]), [0, 0, x.length(1) * x.length(3)])


def _attend(
    query: Term,
    key: Term,
    value: Term,
    mask: Term | None,
    scores_bias: Term | None,
    earlier: Extent,
    *,
    scale: float = 0.0,
    unidirectional: int = 0,
    mask_filter_value: float = -10000.0,
    **unsupported: Any,
) -> Term:
    """`earlier` is the number of keys that come from the past."""
    require(not any(unsupported.values()))
    op = query.op
    scores = query.widened() @ key.widened().move_axis(-1, -2)
    scores = scores * (scale or 1 / math.sqrt(query.length(3)))
    scores = scores + scores_bias.widened() if scores_bias else scores
    at = op.count(key.extent(2))
    if mask:
        scores = scores + _allowed(mask, at, query).where(0, scores.like(mask_filter_value))
    if unidirectional:
        row = op.count(query.extent(2)).unsqueeze(1)
        # ONNX Runtime hides nothing from the last query, even if there are more keys than queries.
        is_last = row.equals(op.term(query.extent(2)) - 1)
        scores = ((at <= row + op.term(earlier)) | is_last).where(scores, -math.inf)
    return merged_heads(op.Softmax(scores, axis=-1) @ value.widened()).cast(value.dtype)


def _allowed(mask: Term, at: Term, query: Term) -> Term:
    """A mask has a flag for each key, or each pair of query and key, or else the keys' lengths."""
    if mask.rank == 1:
        require(mask.shape[0] is None or mask.shape[0] == query.shape[0])
        return at < mask.cast(np.int64).unsqueeze(1, 2, 3)
    require(mask.rank <= 3)
    return (mask > 0).unsqueeze(*(1, 2)[: 4 - mask.rank])
