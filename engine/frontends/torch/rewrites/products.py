"""Matrix products that IREE lacks, and distances between rows."""

import math
from typing import Any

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
    first, second = torch.triu_indices(x.shape[0], x.shape[0], 1)
    return _norms(x[first] - x[second], power)
