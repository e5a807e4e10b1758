"""Operators that other libraries add to PyTorch, defined here so that their models load alone."""

from typing import Any

import torch

# The mixtures of experts of `transformers` call it.
GROUPED_PRODUCT = "transformers::grouped_mm_fallback"


def define_extra_operators() -> None:
    library, _, name = GROUPED_PRODUCT.partition("::")
    if not hasattr(getattr(torch.ops, library), name):
        schema = "(Tensor input, Tensor weight, Tensor offs) -> Tensor"
        operator = torch.library.custom_op(
            GROUPED_PRODUCT, _grouped_product, mutates_args=(), schema=schema
        )
        operator.register_fake(_empty_product)


def _grouped_product(rows: Any, weights: Any, ends: Any) -> Any:
    """The rows up to each end, times that group's matrix. Rows after the last end give zeros."""
    result, starts = _empty_product(rows, weights, ends).zero_(), [0, *ends.tolist()]
    for matrix, start, end in zip(weights, starts, starts[1:], strict=False):
        result[start:end] = rows[start:end] @ matrix
    return result


def _empty_product(rows: Any, weights: Any, ends: Any) -> Any:
    return rows.new_empty((rows.shape[0], weights.shape[2]))
