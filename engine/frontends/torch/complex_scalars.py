"""Turns the complex numbers among a graph's arguments into tensors. The dialect has no others."""

from typing import Any

import torch

aten = torch.ops.aten

_ON_TENSORS = {
    aten.pow.Scalar: aten.pow.Tensor_Tensor,
    aten.pow.Tensor_Scalar: aten.pow.Tensor_Tensor,
    **{
        getattr(aten, name).Scalar: getattr(aten, name).Tensor
        for name in "add sub rsub mul div eq ne".split()
    },
}


def without_complex_numbers(node: Any) -> None:
    """In place."""
    if not any(isinstance(each, complex) for each in node.args):
        return
    like = node.meta["val"]
    if node.target is aten.scalar_tensor.default:
        _call(node, aten.clone.default, torch.tensor(node.args[0], dtype=like.dtype))
    elif node.target is aten.full.default:
        shape, value = node.args[:2]
        _call(node, aten.expand.default, torch.tensor(value, dtype=like.dtype), shape)
    elif node.target is aten.full_like.default:
        x, value = node.args[:2]
        _call(node, aten.expand_as.default, torch.tensor(value, dtype=like.dtype), x)
    elif node.target in (*_ON_TENSORS, *_ON_TENSORS.values()):
        dtype = like.dtype if like.is_complex() else torch.complex64
        node.target = _ON_TENSORS.get(node.target, node.target)
        node.args = tuple(
            torch.tensor(each, dtype=dtype) if isinstance(each, complex) else each
            for each in node.args
        )


def _call(node: Any, target: Any, *arguments: Any) -> None:
    node.target = target
    node.args = arguments
    node.kwargs = {}
