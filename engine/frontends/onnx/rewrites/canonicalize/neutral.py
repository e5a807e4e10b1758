"""Drops nodes that change nothing."""

import numpy as np

from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.elements import elements_of
from passbench.engine.frontends.onnx.rewrites.rules import Results, rule
from passbench.engine.frontends.onnx.rewrites.terms import Declined, Term, require
from passbench.engine.frontends.onnx.rewrites.values import is_used

# By op: the neutral element, and whether it is neutral on the left too.
_NEUTRAL = {
    "Add": (0, True),
    "Sub": (0, False),
    "Mul": (1, True),
    "Div": (1, False),
    "Pow": (1, False),
    "And": (1, True),
    "Or": (0, True),
}
_LOOKED_AT = 1 << 16


@rule("Identity")
def drop_identity(op: Builder, x: Term) -> Results:
    """An Identity goes, unless an output of the graph needs it for its name."""
    require(op.graph.can_stand_for(x.value, op.result().value))
    return x


@rule(*_NEUTRAL)
def drop_neutral(op: Builder, a: Term, b: Term) -> Results:
    """Adding exactly 0 or multiplying by exactly 1 goes."""
    neutral, either_side = _NEUTRAL[op.node.op_type]
    for x, other in ((a, b), (b, a))[: 1 + either_side]:
        if _is_all(other, neutral) and _broadcasts_into(other, x):
            return x
    raise Declined


@rule("Where")
def drop_choice(op: Builder, condition: Term, then: Term, otherwise: Term) -> Results:
    """A Where that always chooses the same side goes."""
    for chosen, other, truth in ((then, otherwise, 1), (otherwise, then, 0)):
        if _is_all(condition, truth):
            require(_broadcasts_into(condition, chosen) and _broadcasts_into(other, chosen))
            return chosen
    raise Declined


@rule("Reshape", "Flatten", "Squeeze", "Unsqueeze", "Expand", "Tile", "Split", "Sum", "Max", "Min")
def drop_same_shape(op: Builder, x: Term, *others: Term, **attributes: object) -> Results:
    """An op that only arranges elements goes if its result has the shape of its operand."""
    require(not others or op.node.op_type not in ("Sum", "Max", "Min"))
    require(len(op.node.outputs) == 1 and None not in x.shape and x.shape == op.result().shape)
    if op.node.op_type == "Expand":
        # A dynamic size that is asked of a static axis may clash with it, and must be checked.
        pairs = zip(x.shape[::-1], (elements_of(others[0].value) or ())[::-1], strict=False)
        require(not any(isinstance(own, int) and isinstance(asked, str) for own, asked in pairs))
    return x


@rule("Cast")
def drop_cast(op: Builder, x: Term, *, to: int, **others: object) -> Results:
    """A Cast to the same type goes."""
    require(x.type == to)
    return x


@rule("Slice")
def drop_whole_slice(
    op: Builder,
    x: Term,
    starts: Term,
    ends: Term,
    axes: Term | None = None,
    steps: Term | None = None,
) -> Results:
    """A Slice that takes everything, in order, goes."""
    require(x.is_static and x.shape == op.result().shape and starts.is_constant)
    require(ends.is_constant and (steps is None or _is_all(steps, 1)))
    return x


@rule("Pad")
def drop_empty_pad(op: Builder, x: Term, pads: Term, *others: Term, mode: str = "") -> Results:
    """A Pad by nothing goes."""
    require(_is_all(pads, 0))
    return x


@rule("Concat")
def drop_empty_parts(op: Builder, *parts: Term, axis: int) -> Results:
    """Concat loses its empty operands, and goes if one is left."""
    kept = [part for part in parts if part.shape[axis] != 0] or [parts[0]]
    require(len(kept) < len(parts) or len(kept) == 1)
    return op.concat(kept, axis)


@rule("LayerNormalization", "MaxPool", "GRU", "LSTM", "RNN")
def drop_unused_outputs(op: Builder, *operands: Term | None, **attributes: object) -> Results:
    """Optional outputs that nothing uses are not computed."""
    outputs = op.node.outputs
    count = max((index + 1 for index, value in enumerate(outputs) if is_used(value)), default=1)
    require(count < len(outputs))
    return op.several(count, op.node.op_type, *operands, **op.node.attributes)


def _is_all(x: Term, number: int) -> bool:
    small = x.is_constant and np.prod(x.static_shape) <= _LOOKED_AT
    return bool(small and (x.array == number).all())


def _broadcasts_into(small: Term, large: Term) -> bool:
    pairs = zip(reversed(small.shape), reversed(large.shape), strict=False)
    return small.rank <= large.rank and all(a == 1 or (a == b and a is not None) for a, b in pairs)
