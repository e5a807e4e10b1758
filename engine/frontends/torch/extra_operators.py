"""Operators that other libraries add to PyTorch, defined here so that their models load alone."""

import functools
from collections.abc import Callable
from typing import Any

import torch

from passbench.engine.compiler.torch_private import define_quantized_operators
from passbench.engine.frontends.torch.rewrites import histograms
from passbench.engine.frontends.torch.suppression import overlaps


def define_operator(qualified_name: str) -> None:
    """Only one that a model calls is defined, as its own library cannot be imported after that."""
    library, _, name = qualified_name.partition("::")
    if library == "quantized_decomposed":
        define_quantized_operators()
    elif library == "aten" and "histogram" in name:
        _define_shapes_of_histograms()
    elif qualified_name in EXTRA_OPERATORS and not hasattr(getattr(torch.ops, library), name):
        schema, function, on_shapes = EXTRA_OPERATORS[qualified_name]
        operator = torch.library.custom_op(qualified_name, function, mutates_args=(), schema=schema)
        operator.register_fake(on_shapes)


@functools.cache
def _define_shapes_of_histograms() -> None:
    """An export finds them by running the operator, which a loaded program does not do."""
    for name, on_shapes in (
        ("histogram.bin_ct", histograms.histogram),
        ("histogram.bins_tensor", histograms.histogram),
        ("_histogramdd_bin_edges", histograms.edges_of_bins),
        ("_histogramdd_from_bin_cts", histograms.histogram_of_points),
        ("_histogramdd_from_bin_tensors", histograms.histogram_of_points),
    ):
        torch.library.register_fake(f"aten::{name}", on_shapes)


def _grouped_product(rows: Any, weights: Any, ends: Any) -> Any:
    """The rows up to each end, times that group's matrix. Rows after the last end give zeros."""
    result, starts = _empty_product(rows, weights, ends).zero_(), [0, *ends.tolist()]
    for matrix, start, end in zip(weights, starts, starts[1:], strict=False):
        result[start:end] = rows[start:end] @ matrix
    return result


def _empty_product(rows: Any, weights: Any, ends: Any) -> Any:
    return rows.new_empty((rows.shape[0], weights.shape[2]))


def _unsuppressed(boxes: Any, scores: Any, most_overlap: float) -> Any:
    """From the best score down, each box that no box which is kept overlaps by more than this."""
    left = scores.argsort(descending=True, stable=True)
    kept = []
    while len(left):
        kept.append(int(left[0]))
        suppressed = overlaps(boxes[left[:1]], boxes[left[1:]])[0].double() > most_overlap
        left = left[1:][~suppressed]
    return torch.tensor(kept, dtype=torch.long, device=boxes.device)


def _empty_selection(boxes: Any, scores: Any, most_overlap: float) -> Any:
    return boxes.new_empty(torch.library.get_ctx().new_dynamic_size(), dtype=torch.long)


# For each, its schema, its function, and one that gives only the result's shape.
EXTRA_OPERATORS: dict[str, tuple[str, Callable[..., Any], Callable[..., Any]]] = {
    # The mixtures of experts of `transformers` call it.
    "transformers::grouped_mm_fallback": (
        "(Tensor input, Tensor weight, Tensor offs) -> Tensor",
        _grouped_product,
        _empty_product,
    ),
    "torchvision::nms": (
        "(Tensor dets, Tensor scores, float iou_threshold) -> Tensor",
        _unsuppressed,
        _empty_selection,
    ),
}
