"""Matrix products that IREE lacks, and distances between rows."""

import math
from typing import Any

from passbench.engine.frontends.torch.rewrites.indexing import first_set_positions
from passbench.engine.frontends.torch.rewrites.rules import Value, rewrites, torch


@rewrites("transformers.grouped_mm_fallback _grouped_mm")
def grouped_product(rows: Value, weights: Value, ends: Value, *options: Any) -> Value:
    """Multiply the rows by every expert's matrix, and keep the product of each row's own."""
    if rows.dim() != 2 or weights.dim() != 3 or any(each is not None for each in options):
        return NotImplemented
    experts = (torch.arange(rows.shape[0])[:, None] >= ends).sum(1)
    is_own = experts == torch.arange(weights.shape[0])[:, None]
    products = torch.bmm(rows.expand(weights.shape[0], -1, -1), weights)
    return torch.where(is_own[..., None], products, 0).sum(0)


@rewrites("_scaled_dot_product_flash_attention_for_cpu_backward")
def attention_gradients(
    gradient: Value,
    query: Value,
    key: Value,
    value: Value,
    result: Value,
    log_sums: Value,
    dropout: float,
    is_causal: bool,
    *,
    attn_mask: Value,
    scale: float | None,
) -> Value:
    """Compute the attention's weights again, and apply the chain rule."""
    if dropout or key.shape[1] != query.shape[1]:
        return NotImplemented
    dtype = torch.promote_types(query.dtype, torch.float32)
    gradient, query, key, value = (each.to(dtype) for each in (gradient, query, key, value))
    scale = query.shape[-1] ** -0.5 if scale is None else scale
    scores = query @ key.mT * scale
    if attn_mask is not None:
        scores = scores + attn_mask
    if is_causal:
        is_past = torch.arange(query.shape[-2])[:, None] >= torch.arange(key.shape[-2])
        scores = torch.where(is_past, scores, -math.inf)
    weights = torch.where(scores == -math.inf, 0, scores.softmax(-1))
    by_weight = gradient @ value.mT
    by_score = weights * (by_weight - (by_weight * weights).sum(-1, keepdim=True)) * scale
    return by_score @ key, by_score.mT @ query, weights.mT @ gradient


def _norms(differences: Value, power: float) -> Value:
    sizes = differences.abs()
    if power == 0:
        return (sizes != 0).sum(-1)
    return sizes.amax(-1) if power == math.inf else (sizes**power).sum(-1) ** (1 / power)


@rewrites("_cdist_forward")
def distances(a: Value, b: Value, power: float, method: int | None) -> Value:
    """Take the norm of the difference of each two rows."""
    return _norms(a[..., :, None, :] - b[..., None, :, :], power)


@rewrites("_pdist_forward")
def distances_within(x: Value, power: float = 2) -> Value:
    """Take the norm of the difference of each two rows."""
    count = x.shape[0]
    rows = torch.arange(count)
    pairs = first_set_positions((rows[:, None] < rows).flatten(), count * (count - 1) // 2)
    return _norms(x[pairs // count] - x[pairs % count], power)


@rewrites("addbmm")
def add_summed_products(x: Value, a: Value, b: Value, *, beta: Any, alpha: Any) -> Value:
    """Multiply and add up the batch, in f32 at least."""
    if not (x.is_floating_point() or x.is_complex()):
        alpha, beta = int(alpha), int(beta)
    dtype = torch.promote_types(x.dtype, torch.float32 if x.is_floating_point() else x.dtype)
    total = torch.bmm(a.to(dtype), b.to(dtype)).sum(0) * alpha
    return total + x.to(dtype) * beta if beta else total
