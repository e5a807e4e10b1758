"""Random numbers that stand in for a user's own."""

import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

# An integer constant of up to this many numbers is taken for a shape or a list of axes.
MOST_PLAIN_NUMBERS = 16


def random_like(array: NDArray[Any], name: str) -> NDArray[Any]:
    """Seeded by `name`. They keep only the range, which indices and variances must stay within."""
    finite = array[np.isfinite(array)].astype(np.float64)
    if not finite.size or array.dtype == bool:
        return array
    random, low, high = np.random.default_rng(zlib.crc32(name.encode())), finite.min(), finite.max()
    if "float" not in array.dtype.name:
        return np.asarray(random.integers(low, high, array.shape, endpoint=True)).astype(
            array.dtype
        )
    # The extremes are rare, and a tensor full of them would overflow the next layer.
    middle, reach = finite.mean(), 2 * finite.std()
    numbers = random.uniform(max(low, middle - reach), min(high, middle + reach), array.shape)
    return np.asarray(numbers).astype(array.dtype)
