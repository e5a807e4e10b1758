"""Ops along an axis, in the forms that IREE lacks."""

from typing import Any

from passbench.engine.frontends.torch.rewrites.calls import Call
from passbench.engine.frontends.torch.rewrites.rules import Value, rewrites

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
    return operator(x.to(dtype), axis)


@rewrites("any all", lambda call: call.arguments[0].dtype != "i1", takes_operator=True)
def compare_before_reducing(operator: Any, x: Value, *arguments: Any) -> Value:
    """Compare with zero first, since IREE's `any` and `all` take only booleans."""
    return operator(x != 0, *arguments)
