"""Ops along an axis, in the forms that IREE lacks."""

import math
from typing import Any

from passbench.engine.frontends.torch.rewrites.building import converted
from passbench.engine.frontends.torch.rewrites.calls import Call
from passbench.engine.frontends.torch.rewrites.rules import Value, edits, rewrites, torch

_ALONG_AN_AXIS = """
    _softmax _log_softmax _safe_softmax softmax log_softmax min.dim max.dim argmin argmax cumsum
    cumprod prod.dim_int topk any.dim all.dim view.dtype
"""


def _has_no_axis(call: Call) -> bool:
    return not call.arguments[0].shape


@rewrites(_ALONG_AN_AXIS, _has_no_axis, takes_operator=True)
def on_one_element(operator: Any, x: Value, *arguments: Any, **keywords: Any) -> Value:
    """Give a scalar an axis. Without one, IREE fails, or for a softmax never ends."""
    results = operator(x.reshape(1), *arguments, **keywords)
    return [each.reshape(()) for each in (results if isinstance(results, tuple) else [results])]


@rewrites("cumprod cumsum", lambda call: call.arguments[2] is not None, takes_operator=True)
def convert_before_scan(operator: Any, x: Value, axis: int, *, dtype: Any) -> Value:
    """Convert the input, since IREE's scan takes no type."""
    return operator(x.to(dtype).to(torch.promote_types(dtype, torch.int32)), axis)


@rewrites("any all", lambda call: call.tensors[0].dtype != "i1", takes_operator=True)
def compare_before_reducing(operator: Any, x: Value, *arguments: Any) -> Value:
    """Compare with zero first, since IREE's `any` and `all` take only booleans."""
    return operator(x != 0, *arguments)


def _reduces_in_another_type(call: Call) -> bool:
    x, result = call.arguments[0], call.tensors[-1]
    is_widened_anyway = result.dtype in ("f16", "bf16")
    has_type = call.arguments[-1] is not None
    return has_type and x.dtype != result.dtype and not (is_widened_anyway or call.is_complex)


@edits("sum mean prod linalg_vector_norm", _reduces_in_another_type)
def convert_before_reducing(op: Any, call: Call) -> None:
    """Convert the elements first, as PyTorch does."""
    op.operands[0] = converted(op.operands[0], call.tensors[-1].dtype)


def _reduces_to_booleans(call: Call) -> bool:
    return call.tensors[-1].dtype == "i1"


@rewrites("sum prod", _reduces_to_booleans, takes_operator=True)
def reduce_booleans(operator: Any, x: Value, *arguments: Any, dtype: Any) -> Value:
    """Count in integers. IREE's sum of two Trues is False."""
    return operator(x.bool().long(), *arguments) != 0


def _norm_is_no_sum(call: Call) -> bool:
    return call.arguments[1] in (0, math.inf, -math.inf) and not call.is_complex


@rewrites("linalg_vector_norm", _norm_is_no_sum)
def extreme_norm(x: Value, order: float, axes: Any, keeps_axes: bool, *, dtype: Any) -> Value:
    """Count the elements that are not 0, or take the largest magnitude or the smallest."""
    reduce = torch.sum if not order else torch.amax if order > 0 else torch.amin
    return reduce(x.abs() if order else x != 0, axes or [], keeps_axes)


@rewrites("norm.Scalar norm.ScalarOpt_dim norm.ScalarOpt_dtype norm.ScalarOpt_dim_dtype")
def norm_of_vectors(x: Value, order: Any, *axes: Any, dtype: Any = None) -> Value:
    """Use `vector_norm`, the operator's newer name."""
    return torch.linalg.vector_norm(x, 2 if order is None else order, *axes, dtype=dtype)


@rewrites("linalg__powsum")
def sum_of_powers(x: Value, order: Any, axes: Any, keeps_axes: bool, *, dtype: Any) -> Value:
    """Add up the powers of the magnitudes."""
    sizes = x.to(torch.promote_types(dtype or x.dtype, torch.float32)).abs()
    return (sizes**order).sum(axes, keeps_axes)
