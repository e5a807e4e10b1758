"""Measures how far a reference's outputs move when its inputs change in their last places."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from passbench.engine.checks.references import Reference
from passbench.engine.checks.tolerances import QUANTIZED_NUDGE
from passbench.engine.errors import ModelError
from passbench.engine.jobs.control import Control
from passbench.engine.model.arrays import Array, distance, widened
from passbench.engine.model.model import Entry, TensorSpec
from passbench.engine.model.values import precision_of

# Each change is tried in both directions, so that a value near a threshold crosses it in one.
_TRIALS = ((1, 1), (1, -1), (2, 1), (2, -1))
# The share of an input of bytes that moves by one step, for a quantized model.
_BYTES_MOVED = 0.1
# Weights are nudged only for f32 and f64. The tolerance of a narrower type is wide already.
_MOST_FOR_WEIGHTS = 1e-5


def noise_of(
    reference: Reference,
    entry: Entry,
    arrays: Sequence[Array],
    expected: Sequence[Array],
    control: Control,
    nudge: float,
) -> list[Array]:
    """The largest move of each element.

    If no input can be changed that little, as with tokens, the weights are, where they can be.
    Otherwise it is zero.
    """
    noise = [np.zeros(output.shape) for output in expected]
    with suppress(ModelError):
        for moves in _moves(reference, entry, arrays, expected, control, nudge):
            for index, (old, new) in enumerate(zip(noise, moves, strict=False)):
                noise[index] = np.maximum(old, new) if new.shape == old.shape else old
    return noise


def _moves(
    reference: Reference,
    entry: Entry,
    arrays: Sequence[Array],
    expected: Sequence[Array],
    control: Control,
    nudge: float,
) -> Iterator[list[Array]]:
    has_moved = False
    for seed, sign in _TRIALS:
        random = np.random.default_rng(seed)
        pairs = zip(entry.inputs, arrays, strict=True)
        nudged = [_nudged(tensor, array, sign * nudge, random) for tensor, array in pairs]
        if any(new.tobytes() != old.tobytes() for new, old in zip(nudged, arrays, strict=True)):
            has_moved, outputs = True, reference.outputs(nudged, control)
            yield [distance(*pair) for pair in zip(outputs, expected, strict=False)]
    if not has_moved and nudge < _MOST_FOR_WEIGHTS:
        yield reference.moves_with_weights(arrays, nudge, control)


def _nudged(tensor: TensorSpec, array: Array, nudge: float, random: np.random.Generator) -> Array:
    if tensor.decides or tensor.domain or "mask" in tensor.name.lower():
        return array
    bits = precision_of(array.dtype.name)
    if bits and abs(nudge) >= 2.0**-bits:
        values = widened(array)
        moved = values * (1 + nudge * random.standard_normal(array.shape))
        # Whole numbers alone may be a mask or indices, and mean something else if they move at all.
        is_whole = np.array_equal(values, values.round())
        # A large float has no fraction to begin with.
        must_be_whole = np.abs(values).max(initial=0) > 2**bits
        return array if is_whole and not must_be_whole else np.asarray(moved, array.dtype)
    if array.dtype.name == "int16" and abs(nudge) >= QUANTIZED_NUDGE:
        moved = np.round(array * (1 + nudge * random.standard_normal(array.shape)))
        return np.asarray(np.clip(moved, -(2**15), 2**15 - 1), array.dtype)
    if array.dtype.name in ("int8", "uint8") and abs(nudge) >= QUANTIZED_NUDGE:
        steps = np.sign(nudge) * random.choice((-1, 1), array.shape)
        moved = array + np.where(random.random(array.shape) < _BYTES_MOVED, steps, 0)
        limits = np.iinfo(array.dtype.name)
        return np.asarray(np.clip(moved, limits.min, limits.max), array.dtype)
    return array
