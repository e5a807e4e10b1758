"""Folds the first scales of a kernel's epilogue into its weights."""

import functools
from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from passbench.engine.model.arrays import Array
from passbench.engine.optimizer.graph.constants import constant_of, is_constant, whole_array_of
from passbench.engine.optimizer.graph.expressions import (
    RESULTS,
    Apply,
    Expression,
    KernelInput,
    Number,
)
from passbench.engine.optimizer.graph.tensors import Operand, is_one
from passbench.engine.optimizer.schedule.calls import KernelCall, Weights

_MOST_CANCELLED = 2.0**8
_LARGEST_FOLDED = 2.0**100


def with_scales_folded(call: KernelCall) -> KernelCall:
    """Sums and products with constants leave one bias."""
    weights = _weights_of(call)
    parts = call.epilogue.walk()
    if weights is None or weights.dtype != np.float32 or RESULTS["f32"] not in parts:
        return call
    users = defaultdict(list)
    for part in parts:
        for each in part.operands:
            users[each].append(part)

    @functools.cache
    def usual() -> Any:
        """A product's size, for inputs of about 1."""
        return np.linalg.norm(weights.reshape(-1, weights.shape[-1]), axis=0)

    last: Expression = RESULTS["f32"]
    scale = np.ones(call.shape[-1])
    bias = np.zeros(call.shape[-1])
    while len(users[last]) == 1 and (step := _affine_step(users[last][0], last)):
        factor, term = step
        if not _rounds_alike(usual() * scale * factor, bias * factor, term):
            break
        last = users[last][0]
        scale = scale * factor
        bias = bias * factor + term
    start: Expression = RESULTS["f32"]
    if bias.any():
        added = KernelInput(Operand(constant_of(bias.astype(np.float32)), (1, len(bias))))
        start = Apply("arith.addf", "f32", (start, added))
    scaled = call if (scale == 1).all() else _scaled(call, scale.astype(np.float32))
    return replace(scaled, epilogue=_with_part_replaced(call.epilogue, last, start))


def _source_of(call: KernelCall) -> KernelCall | None:
    """The call whose weights take this one's scales."""
    first = call.operands[0] if call.kernel.is_linear else None
    source = first.tensor if isinstance(first, Operand) else None
    return source if isinstance(source, KernelCall) else None


def _weights_of(call: KernelCall) -> Array | None:
    if source := _source_of(call):
        return _weights_of(source)
    return next((each.array for each in call.operands if isinstance(each, Weights)), None)


def _scaled(call: KernelCall, scale: Array) -> KernelCall:
    if source := _source_of(call):
        first = Operand(_scaled(source, scale), source.shape)
        return replace(call, operands=(first, *call.operands[1:]))
    operands = tuple(
        replace(each, array=each.array * scale) if isinstance(each, Weights) else each
        for each in call.operands
    )
    return replace(call, operands=operands)


def _affine_step(part: Expression, y: Expression) -> tuple[Any, Any] | None:
    """The factor and the term that it applies to `y`, if finite and the same in each row."""
    others = [each for each in part.operands if each is not y]
    if len(others) != 1 or len(part.operands) != 2 or (number := _by_feature(others[0])) is None:
        return None
    is_first = part.operands[0] is y
    steps = {
        "arith.addf": (1, number),
        "arith.mulf": (number, 0),
        "arith.subf": (1, -number) if is_first else (-1, number),
    }
    if part.op == "arith.divf" and is_first and np.all(number):
        return 1 / number, 0
    return steps.get(part.op) if np.isfinite(number).all() else None


def _rounds_alike(product: Any, bias: Any, term: Any) -> bool:
    """Whether adding `bias` and `term` at once gives what adding them in turn does.

    It does not if a bias swallows the product's digits and is then taken away again, which is a way
    to round, or if the scaled weights would leave the range of f32.
    """
    size = np.abs(product)
    loses_digits = np.abs(bias) > _MOST_CANCELLED * np.maximum(size, np.abs(bias + term))
    leaves_range = (size > _LARGEST_FOLDED) | ((size > 0) & (size < 1 / _LARGEST_FOLDED))
    return not (loses_digits | leaves_range).any()


def _by_feature(part: Expression) -> Any:
    if isinstance(part, Number):
        return np.float64(part.value)
    if not isinstance(part, KernelInput) or not is_one(part.operand.shape[0]):
        return None
    tensor = part.operand.tensor
    return whole_array_of(tensor).astype(np.float64).ravel() if is_constant(tensor) else None


def _with_part_replaced(whole: Expression, old: Expression, new: Expression) -> Expression:
    built = {old: new}
    for part in whole.walk():
        built.setdefault(part, part.with_operands(tuple(built[each] for each in part.operands)))
    return built[whole]
