"""Random numbers that stand in for a user's own."""

import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

# An integer constant of up to this many numbers is taken for a shape or a list of axes.
MOST_PLAIN_NUMBERS = 16


def random_like(array: NDArray[Any], name: str) -> NDArray[Any]:
    """Seeded by `name`. They keep only the range, which indices and variances must stay within."""
    random = np.random.default_rng(zlib.crc32(name.encode(errors="replace")))
    if array.dtype.hasobject:
        texts = [f"text{number}" for number in range(array.size)]
        return np.array(texts, object).reshape(array.shape)
    if array.dtype.kind == "c":
        parts = random_like(array.real, name) + 1j * random_like(array.imag, f"{name}.imag")
        return np.asarray(parts, array.dtype)
    finite = array[np.isfinite(array)].astype(np.float64)
    if not finite.size:
        return array
    if array.dtype == bool:
        return np.asarray(random.random(array.shape) < finite.mean())
    if "float" not in array.dtype.name:
        kind = np.uint64 if array.dtype == np.uint64 else np.int64
        whole = array.astype(kind)
        drawn = random.integers(whole.min(), whole.max(), array.shape, kind, endpoint=True)
        return np.asarray(drawn).astype(array.dtype)
    # The extremes are rare, and a tensor full of them would overflow the next layer.
    middle, reach = finite.mean(), 2 * finite.std()
    low, high = max(finite.min(), middle - reach), min(finite.max(), middle + reach)
    numbers = random.uniform(min(low, high), high, array.shape)
    return np.asarray(numbers).astype(array.dtype)
