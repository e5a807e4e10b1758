"""What the windows of convolutions and pools have in common."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from passbench.engine.frontends.stablehlo.rewrites.terms import Size, Term, integers, made


def steps_of(op: Any, name: str, rank: int) -> list[int]:
    """Its strides or dilations, which are 1 if it leaves them out."""
    return list(op.attributes[name]) if name in op.attributes else [1] * rank


def padding_of(op: Any, rank: int) -> list[list[int]]:
    """For each axis, before and after it."""
    given = np.array(op.attributes["padding"]) if "padding" in op.attributes else 0
    return list(np.broadcast_to(given, (rank, 2)).tolist())


def padded(x: Term, value: Term, padding: Sequence[list[int]], spacings: Sequence[int]) -> Term:
    """With its elements that far apart. Negative padding cuts some off."""
    lows, highs = ([max(pair[side], 0) for pair in padding] for side in (0, 1))
    gaps = [spacing - 1 for spacing in spacings]
    if any((*lows, *highs, *gaps)):
        shape = [
            None if size is None else size + max(size - 1, 0) * gap + low + high
            for size, gap, low, high in zip(x.shape, gaps, lows, highs, strict=True)
        ]
        x = made(
            "pad",
            shape,
            x.element,
            x,
            value,
            edge_padding_low=integers(lows),
            edge_padding_high=integers(highs),
            interior_padding=integers(gaps),
        )
    for axis, (low, high) in enumerate(padding):
        if low < 0 or high < 0:
            x = x.slice(axis, max(-low, 0), x.size(axis) + min(low, 0) + min(high, 0))
    return x


def windows_in(length: Size, window: int, stride: int, dilation: int) -> Size:
    room = length - ((window - 1) * dilation + 1) + stride
    return max(room // stride, 0) if isinstance(room, int) else room / stride
