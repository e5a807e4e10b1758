"""Losses whose decompositions would round a sum to 16 bits before they divide it by its count.

The import takes them apart, so this cannot wait for the rewrites.
"""

from collections.abc import Callable, Mapping
from typing import Any

import torch

_LOSSES = "nll_loss_forward nll_loss2d_forward multi_margin_loss multilabel_margin_loss_forward"
_HALVES = (torch.float16, torch.bfloat16)


def losses_in_f32(table: Mapping[Any, Callable[..., Any]]) -> dict[Any, Callable[..., Any]]:
    """The entries to replace in a table of decompositions."""
    operators = (getattr(torch.ops.aten, name).default for name in _LOSSES.split())
    return {operator: _in_f32(table[operator]) for operator in operators}


def _in_f32(decomposition: Callable[..., Any]) -> Callable[..., Any]:
    def decompose(x: Any, *others: Any) -> Any:
        if x.dtype not in _HALVES:
            return decomposition(x, *others)
        results = decomposition(*map(_widened, (x, *others)))
        if isinstance(results, tuple):
            return tuple(each.to(x.dtype) for each in results)
        return results.to(x.dtype)

    return decompose


def _widened(value: Any) -> Any:
    return value.float() if getattr(value, "dtype", None) in _HALVES else value
