"""Measures how far a reference's outputs move when its inputs change in their last places."""

from collections.abc import Callable, Sequence

import numpy as np

from passbench.engine.checks.tolerances import QUANTIZED_NUDGE
from passbench.engine.errors import ModelError
from passbench.engine.model.arrays import Array, widened
from passbench.engine.model.model import Entry, Tensor
from passbench.engine.model.values import precision_of

# Each change is tried in both directions, so that a value near a threshold crosses it in one.
_TRIALS = ((1, 1), (1, -1), (2, 1), (2, -1))
# The share of an input of bytes that moves by one step, for a quantized model.
_BYTES_MOVED = 0.1


def noise_of(
    reference: Callable[[Sequence[Array]], Sequence[Array]],
    entry: Entry,
    arrays: Sequence[Array],
    expected: Sequence[Array],
    nudge: float,
) -> list[Array]:
    """The largest move of each element. It is zero where no input can be changed that little."""
    noise = [np.zeros(output.shape) for output in expected]
    for seed, sign in _TRIALS:
        random = np.random.default_rng(seed)
        pairs = zip(entry.inputs, arrays, strict=True)
        nudged = [_nudged(tensor, array, sign * nudge, random) for tensor, array in pairs]
        if all(new.tobytes() == old.tobytes() for new, old in zip(nudged, arrays, strict=True)):
            continue
        try:
            outputs = reference(nudged)
        except ModelError:
            break
        for index, (moved, output) in enumerate(zip(outputs, expected, strict=True)):
            if moved.shape == output.shape and not output.dtype.hasobject:
                with np.errstate(all="ignore"):
                    distance = np.abs(widened(moved) - widened(output))
                noise[index] = np.maximum(noise[index], np.nan_to_num(distance, posinf=0))
    return noise


def _nudged(tensor: Tensor, array: Array, nudge: float, random: np.random.Generator) -> Array:
    if tensor.decides or tensor.domain or "mask" in tensor.name.lower():
        return array
    bits = precision_of(array.dtype.name)
    if bits and abs(nudge) >= 2.0**-bits:
        values = widened(array)
        moved = values * (1 + nudge * random.standard_normal(array.shape))
        # Whole numbers alone may be a mask or indices, and mean something else if they move at all.
        return array if np.array_equal(values, values.round()) else np.asarray(moved, array.dtype)
    if array.dtype.name in ("int8", "uint8") and abs(nudge) >= QUANTIZED_NUDGE:
        steps = np.sign(nudge) * random.choice((-1, 1), array.shape)
        moved = array + np.where(random.random(array.shape) < _BYTES_MOVED, steps, 0)
        limits = np.iinfo(array.dtype.name)
        return np.asarray(np.clip(moved, limits.min, limits.max), array.dtype)
    return array
