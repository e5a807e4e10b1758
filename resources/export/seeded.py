"""Makes weights from a seed, and stores a file that holds them without them.

A weight is a scrambled counter. Scrambling can be undone, so each word of a compiled module turns
back into a counter, wherever the compiler has moved it. Tiles and transposes step through those in
a pattern, which compresses to almost nothing. Other words, such as code, keep their size.
"""

import math
import zlib

import numpy as np
from numpy.typing import NDArray

Words = NDArray[np.uint32]

_SEED = 0x5EED27
_FACTORS = (0x9E3779, 0x85EBCB, 0xC2B2AF)
# A counter has a float's exponent in its top byte. The rest becomes the sign and the fraction.
_BITS = 24
_MASK = (1 << _BITS) - 1
_FRACTION_BITS = 23
_FRACTION = (1 << _FRACTION_BITS) - 1
_EXPONENT_BIAS = 127
# That of numbers from 1 to 2.
_ROOT_MEAN_SQUARE = math.sqrt(7 / 3)
# A prime above any layer's channels, so that no two rows or columns of filters are the same.
_FILTERS = 1021
_FILTER_STEP = 389
_WORD = np.dtype("<u4")


class Weights:
    """Gives the same tensors on every machine, if they are drawn in the same order."""

    def __init__(self) -> None:
        self._drawn = 0
        self._owed = 0.0

    def matrix(self, shape: tuple[int, ...], gain: float) -> NDArray[np.float32]:
        """A layer's, by its outputs first. It multiplies the variance of its input by `gain`.

        Sizes come in powers of two. The next layer makes up for that, or a deep network would fade.
        """
        wanted = math.log2(math.sqrt(gain / math.prod(shape[1:])) / _ROOT_MEAN_SQUARE) + self._owed
        self._owed = wanted - round(wanted)
        if shape[2:] != (3, 3):
            return self.tensor(shape, round(wanted))
        # Winograd's transform leaves no counter in a filter. Filters that recur compress anyway.
        filters = self.tensor((_FILTERS, 3, 3), round(wanted))
        outputs, inputs = np.indices(shape[:2])
        chosen: NDArray[np.float32] = filters[(outputs + _FILTER_STEP * inputs) % _FILTERS]
        return chosen

    def tensor(self, shape: tuple[int, ...], exponent: int) -> NDArray[np.float32]:
        """Numbers of either sign, from 2 ** exponent to twice that."""
        first = self._drawn
        self._drawn += math.prod(shape)
        counts = np.arange(first, self._drawn, dtype=np.uint32) & _MASK
        counters = (counts | ((exponent + _EXPONENT_BIAS) << _BITS)).astype(np.uint32)
        return _scrambled(counters).view(np.float32).reshape(shape)


def without_weights(data: bytes) -> bytes:
    count = len(data) // _WORD.itemsize
    counters = _unscrambled(np.frombuffer(data, _WORD, count))
    steps = np.diff(counters, prepend=np.uint32(0))
    return zlib.compress(steps.astype(_WORD).tobytes() + data[steps.nbytes :])


def with_weights(stored: bytes) -> bytes:
    """Undoes `without_weights`, bit for bit."""
    data = zlib.decompress(stored)
    steps = np.frombuffer(data, _WORD, len(data) // _WORD.itemsize)
    words = _scrambled(np.cumsum(steps, dtype=np.uint32))
    return words.astype(_WORD).tobytes() + data[steps.nbytes :]


def _scrambled(counters: Words) -> Words:
    bits = (counters & _MASK) ^ _SEED
    for factor in _FACTORS:
        bits = (bits * factor) & _MASK
        bits ^= bits >> (_BITS // 2)
    sign = (bits >> _FRACTION_BITS) << 31
    exponent = (counters >> _BITS) << _FRACTION_BITS
    return (sign | exponent | (bits & _FRACTION)).astype(np.uint32)


def _unscrambled(words: Words) -> Words:
    bits = ((words >> 31) << _FRACTION_BITS) | (words & _FRACTION)
    for factor in reversed(_FACTORS):
        bits ^= bits >> (_BITS // 2)
        bits = (bits * pow(factor, -1, 1 << _BITS)) & _MASK
    exponent = (words >> _FRACTION_BITS) & 0xFF
    return ((exponent << _BITS) | (bits ^ _SEED)).astype(np.uint32)
