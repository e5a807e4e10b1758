"""What the windows of convolutions and pools have in common."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from iree.compiler import ir
from iree.compiler.dialects import tensor

from passbench.engine.frontends.stablehlo.rewrites.sizes import (
    as_extent,
    at_least_zero,
    quotient,
    sizes_in,
)
from passbench.engine.frontends.stablehlo.rewrites.terms import Size, Term, integers, made

# For each axis, before and after it.
Padding = Sequence[Sequence[Size]]


def steps_of(op: Any, name: str, rank: int) -> list[int]:
    """Its strides or dilations, which are 1 if it leaves them out."""
    return list(op.attributes[name]) if name in op.attributes else [1] * rank


def padding_of(op: Any, rank: int) -> list[list[int]]:
    given = np.array(op.attributes["padding"]) if "padding" in op.attributes else 0
    return list(np.broadcast_to(given, (rank, 2)).tolist())


def padding_in(pairs: Term) -> Padding:
    sizes = sizes_in(pairs)
    return [sizes[first : first + 2] for first in range(0, len(sizes), 2)]


def padded(x: Term, value: Term, padding: Padding, spacings: Sequence[Size]) -> Term:
    """With its elements that far apart. Negative padding cuts some off."""
    lows = [at_least_zero(low) for low, _ in padding]
    highs = [at_least_zero(high) for _, high in padding]
    y = _widened(x.signed, value.signed, lows, highs, spacings)
    for axis, (low, high) in enumerate(padding):
        first = at_least_zero(-low)
        cut = first + at_least_zero(-high)
        if cut != 0:
            y = y.slice(axis, first, y.size(axis) - cut)
    return y.to(x.element)


def _widened(
    x: Term, value: Term, lows: list[Size], highs: list[Size], spacings: Sequence[Size]
) -> Term:
    gaps = [spacing - 1 for spacing in spacings]
    widths = [*lows, *highs, *gaps]
    if all(width == 0 for width in widths):
        return x
    sizes = [
        size + low + high + (0 if gap == 0 else at_least_zero(size - 1) * gap)
        for size, gap, low, high in zip(x.sizes(), gaps, lows, highs, strict=True)
    ]
    if 0 in x.shape:
        return value.broadcast(sizes)
    numbers = [width for width in widths if isinstance(width, int)]
    if len(numbers) < len(widths):
        return _inserted(x, value.broadcast(sizes), lows, spacings)
    return made(
        "pad",
        [size if isinstance(size, int) else None for size in sizes],
        x.element,
        x,
        value,
        edge_padding_low=integers(numbers[: x.rank]),
        edge_padding_high=integers(numbers[x.rank : 2 * x.rank]),
        interior_padding=integers(numbers[2 * x.rank :]),
    )


def _inserted(x: Term, whole: Term, starts: list[Size], strides: Sequence[Size]) -> Term:
    unknown = ir.ShapedType.get_dynamic_size()
    lists = [list(map(as_extent, each)) for each in (starts, x.sizes(), strides)]
    computed = [[n for n in each if not isinstance(n, int)] for each in lists]
    known = [[n if isinstance(n, int) else unknown for n in each] for each in lists]
    return Term(tensor.insert_slice(x.value, whole.value, *computed, *known))


def windows_in(length: Size, window: Size, stride: int, dilation: int) -> Size:
    return quotient(at_least_zero(length - ((window - 1) * dilation + 1) + stride), stride)
