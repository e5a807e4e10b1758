"""Integer arithmetic that IREE does as if it had a sign, or by way of floats."""

from typing import Any

import numpy as np

from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.decompose.reductions import axes_of
from passbench.engine.frontends.onnx.rewrites.rules import Results, rule
from passbench.engine.frontends.onnx.rewrites.terms import Term, require

_SIGN_BIT = np.iinfo(np.int64).min


@rule("Abs")
def unsigned_abs(op: Builder, x: Term) -> Results:
    """An unsigned number is its own magnitude."""
    require(x.dtype.kind == "u")
    return x


@rule("Clip", "TopK", "MaxPool")
def unsigned_order(op: Builder, x: Term, *others: Term | None, **attributes: Any) -> Results:
    """IREE orders unsigned numbers as signed ones, so they become signed ones in the same order."""
    require(x.dtype.kind == "u")
    wide = np.float32 if op.node.op_type == "MaxPool" else _signed(x)
    shift = _SIGN_BIT if x.dtype == np.uint64 else 0
    operands = [y.cast(wide) + shift if y and y.dtype == x.dtype else y for y in (x, *others)]
    values, *indices = op.same(*operands)
    return (values - shift).cast(x.dtype), *indices


@rule("Div", "Mod")
def unsigned_division(op: Builder, a: Term, b: Term, *, fmod: int = 0) -> Results:
    """IREE divides unsigned numbers as signed ones, so they become wider, or are halved first."""
    require(a.dtype.kind == "u")
    if a.dtype != np.uint64:
        return op.same(a.cast(_signed(a)), b.cast(_signed(a)))[0].cast(a.dtype)
    huge = b.cast(np.int64) < 0
    half = op.BitShift(a, a.like(1), direction="RIGHT").cast(np.int64)
    even = (half / huge.where(1, b.cast(np.int64)) * (~huge).cast(np.int64) * 2).cast(np.uint64)
    quotient = even + (a - even * b >= b).cast(np.uint64)
    return quotient if op.node.op_type == "Div" else a - quotient * b


@rule("ReduceMean")
def integer_mean(op: Builder, x: Term, given: Term | None = None, **attributes: Any) -> Results:
    """IREE has no mean of integers, so it becomes a sum and a division."""
    require(not x.is_float)
    axes, keep = axes_of(x, given, attributes), attributes.get("keepdims", 1)
    total = x.cast(np.int64).reduce("Sum", axes, keep)
    for axis in axes:
        total = total // op.term(x.extent(axis)).reshape([])
    return total.cast(x.dtype)


def _signed(x: Term) -> type[np.signedinteger[Any]]:
    return np.int32 if x.dtype.itemsize < 4 else np.int64
