"""Rejects a call of a PyTorch operator whose result there is no right answer to compare with."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch

from passbench.engine.checks.difference import difference
from passbench.engine.checks.tolerances import Tolerance
from passbench.engine.fuzzing.generator import Rejected
from passbench.engine.fuzzing.programs import Node, resolved
from passbench.engine.model.arrays import Array
from passbench.engine.model.values import Lineage, precision_of

Evaluate = Callable[[Node, Mapping[str, Any]], list[Array]]

_SHARE_OF_TOLERANCE = 0.5
# Their results, or their default thresholds, depend on the type by definition.
_ABOUT_THE_TYPE = re.compile(
    r"\.(nextafter|view|to|type_as|rms_norm|nan_to_num|linalg_(pinv|matrix_rank)|eq|ne|isin)\."
)
# In f64, PyTorch's values of these are wrong from the sixth digit on.
_ONLY_AS_GOOD_AS_F32 = re.compile(r"\.special_(bessel_[jy][01]|airy_ai)\.")
# A polynomial takes a step for each degree.
_HIGHEST_DEGREE = 1000
_WRITES_AT_INDICES = re.compile(r"\.(put|index_put)\.")


def require_defined(node: Node, operands: Mapping[str, Array], evaluate: Evaluate) -> None:
    results = evaluate(node, operands)
    if _ONLY_AS_GOOD_AS_F32.search(node.op) and results[0].dtype == np.float64:
        raise Rejected
    if "_polynomial_" in node.op and _degree_of(node, operands) > _HIGHEST_DEGREE:
        raise Rejected
    if _WRITES_AT_INDICES.search(node.op):
        _require_one_write_each(node, operands, evaluate)
    if not _ABOUT_THE_TYPE.search(node.op):
        _require_accurate(node, operands, evaluate, results)


def _require_one_write_each(node: Node, operands: Mapping[str, Array], evaluate: Evaluate) -> None:
    """Of two writes to one place, either may win. So each of some distinct values must arrive."""
    if node.attributes.get("accumulate"):
        return
    source = node.arguments[2].name
    marked = {**operands, node.arguments[0].name: np.zeros(operands[node.arguments[0].name].shape)}
    shape = operands[source].shape
    marked[source] = np.arange(1.0, operands[source].size + 1).reshape(shape)
    if not np.isin(marked[source], evaluate(node, marked)[0]).all():
        raise Rejected


def _require_accurate(
    node: Node, operands: Mapping[str, Array], evaluate: Evaluate, results: list[Array]
) -> None:
    """Some of PyTorch's kernels round each step to 16 bits, or pass through subnormal numbers.

    Its result must agree with its own in f64, also where subnormal numbers count as 0.
    """
    floats = frozenset(x.dtype.name for x in (*operands.values(), *results) if _is_float(x))
    torch.set_flush_denormal(True)
    try:
        flushed = evaluate(node, operands)
    finally:
        torch.set_flush_denormal(False)
    _require_close(flushed, results, floats)
    if floats <= {"float64"} or node.attributes.get("dtype"):
        return
    try:
        exact = evaluate(node, {name: _in_f64(x) for name, x in operands.items()})
    except RuntimeError:
        # Not each operator takes f64, or mixes it with the other operands.
        return
    _require_close(exact, results, floats)


def _is_float(array: Array) -> bool:
    return bool(precision_of(array.dtype.name))


def _in_f64(array: Array) -> Array:
    if not _is_float(array):
        return array
    return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64)


def _require_close(others: Sequence[Array], results: list[Array], floats: frozenset[str]) -> None:
    lineage = Lineage(floats=floats, varies=True)
    for other, result in zip(others, results, strict=True):
        with np.errstate(all="ignore"):
            rounded = other.astype(result.dtype)
        if difference("", rounded, result, Tolerance(), lineage).excess > _SHARE_OF_TOLERANCE:
            raise Rejected


def _degree_of(node: Node, operands: Mapping[str, Array]) -> float:
    return float(np.max(resolved(node.arguments[1], operands), initial=0))
