"""Ops on tensors with no elements. IREE's passes divide by sizes, and crash on a static 0."""

import math
from typing import Any

from passbench.engine.compiler.mlir.building import made
from passbench.engine.frontends.torch.rewrites.calls import Call, TorchTensor
from passbench.engine.frontends.torch.rewrites.rules import (
    ANY_OPERATOR,
    Value,
    edits,
    rewrites,
    torch,
)

# What each gives over no elements.
_NEUTRAL = {
    **dict.fromkeys("sum any linalg_vector_norm mm bmm matmul mv dot trace".split(), 0),
    **dict.fromkeys("prod all".split(), 1),
    **dict.fromkeys("mean var std var_mean".split(), math.nan),
}
_WRITES = """
    index_put _unsafe_index_put scatter scatter_add scatter_reduce index_add index_copy
    slice_scatter select_scatter
"""


def _computes_nothing(call: Call) -> bool:
    """Without operands, an op only makes its tensor. Complex views cancel in pairs."""
    used = [each for each in call.results if each]
    is_empty = all(isinstance(each, TorchTensor) and each.is_empty for each in used)
    is_view = call.operator in ("aten.view_as_complex", "aten.view_as_real")
    return bool(used and is_empty and call.operands and not is_view)


@rewrites(ANY_OPERATOR, _computes_nothing, takes_operator=True)
def make_empty_result(operator: Any, *arguments: Any, **keywords: Any) -> Value:
    """Make a result with no elements from its shape alone."""
    return _filled(operator(*arguments, **keywords), 0)


def _reduces_nothing(call: Call) -> bool:
    return bool(call.arguments[0].is_empty)


@rewrites(" ".join(_NEUTRAL), _reduces_nothing, takes_operator=True)
def fill_with_neutral(operator: Any, *arguments: Any, **keywords: Any) -> Value:
    """Give what the reduction of no elements does."""
    return _filled(operator(*arguments, **keywords), _NEUTRAL[operator.overloadpacket.__name__])


@rewrites("constant_pad_nd", _reduces_nothing, takes_operator=True)
def only_padding(operator: Any, x: Value, margins: list[Any], value: Any = 0) -> Value:
    """Fill the result, since there is nothing to pad."""
    return _filled(operator(x, margins, value), value)


def _filled(results: Any, value: Any) -> Value:
    if isinstance(results, tuple | list):
        return [_filled(each, value) for each in results]
    return torch.full(results.shape, value, dtype=results.dtype)


@rewrites(_WRITES, lambda call: any(each.is_empty for each in call.operands))
def write_nothing(x: Value, *arguments: Any, **keywords: Any) -> Value:
    """Keep the tensor as it is, since there is nothing to write."""
    return x.clone()


def _joins_empty_parts(call: Call) -> bool:
    return {each.is_empty for each in call.operands} == {True, False}


@edits("cat", _joins_empty_parts)
def drop_empty_parts(op: Any, call: Call) -> None:
    """Join only the parts that have elements."""
    parts = zip(op.operands[0].owner.operands, call.operands, strict=True)
    kept = [value for value, tensor in parts if not tensor.is_empty]
    op.operands[0] = made("torch.prim.ListConstruct", op.operands[0].type, *kept)
