"""Sizes and values at random, chosen so that a fault cannot hide behind a coincidence."""

import math
from collections.abc import Callable
from random import Random

import ml_dtypes
import numpy as np

from passbench.engine.fuzzing.programs import RUNS, Shape, Size, fixed
from passbench.engine.model.arrays import Array
from passbench.engine.model.values import precision_of

Spread = Callable[[np.random.Generator, tuple[int, ...]], Array]

_SHORT = (1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 12, 13)
# On both sides of each size of a vector or a tile.
LONG = (15, 16, 17, 23, 31, 32, 33, 63, 64, 65, 127, 128, 129)
_SHARE_OF_DYNAMIC_PROGRAMS = 0.4
_SHARE_OF_EMPTY_AXES = 0.01
_MOST_ELEMENTS = 20_000


def dynamic_sizes(random: Random, least: int) -> list[Size]:
    """Those of one program. Each is short in the first run, which is an export's example."""
    if random.random() > _SHARE_OF_DYNAMIC_PROGRAMS:
        return []
    firsts = random.sample((2, 3, 5, 6, 7), 2)
    lasts = [max(least, random.choice((0, 0, 1, 1, 1, 4))) for _ in firsts]
    return [
        (firsts[0], random.choice((9, 17)), lasts[0] if lasts[0] != firsts[0] else 11),
        (firsts[1], random.choice((33, 65, 129)), lasts[1]),
    ]


def shape(random: Random, rank: int, dynamic: list[Size]) -> Shape:
    """No two static axes are equally long."""
    while True:
        lengths = random.sample(_SHORT, rank)
        for axis in random.sample(range(rank), min(rank, random.choice((0, 1, 1, 2)))):
            lengths[axis] = random.choice([each for each in LONG if each not in lengths])
        sizes = [fixed(0 if random.random() < _SHARE_OF_EMPTY_AXES else n) for n in lengths]
        for axis in range(rank):
            if dynamic and random.random() < 0.4:
                sizes[axis] = random.choice(dynamic)
        if all(math.prod(each) <= _MOST_ELEMENTS for each in by_run(tuple(sizes))):
            return tuple(sizes)


def by_run(shape: Shape) -> list[tuple[int, ...]]:
    return [tuple(size[run] for size in shape) for run in range(RUNS)]


def spread(random: Random, dtype: str) -> Spread:
    """One way to draw the values of a tensor."""
    if dtype == "bool":
        return lambda numbers, lengths: np.asarray(numbers.random(lengths) < 0.5)
    if not precision_of(dtype):
        low, high = _integer_bounds(random, dtype)
        return lambda numbers, lengths: np.asarray(numbers.integers(low, high + 1, lengths), dtype)
    real = _real_spread(random, dtype)
    if dtype.startswith("complex"):
        return lambda *how: np.asarray(real(*how) + 1j * real(*how), dtype)
    return lambda *how: np.asarray(real(*how), dtype)


def largest_of(dtype: str) -> float:
    """The largest finite number of a float type, or of the parts of a complex one."""
    return float(ml_dtypes.finfo(dtype).max)  # type: ignore[no-untyped-call]


def _integer_bounds(random: Random, dtype: str) -> tuple[int, int]:
    limits = np.iinfo(dtype)
    # Wider integers stay far from the limit, where an overflow would be undefined.
    whole = (limits.min, limits.max) if limits.bits <= 16 else (-30_000, 30_000)
    low, high = random.choice(((-9, 9), (-9, 9), (1, 7), (0, 100), whole))
    return max(low, limits.min), high


def _real_spread(random: Random, dtype: str) -> Spread:
    # Its square is past the type's limit.
    huge = 4 * largest_of(dtype) ** 0.5
    scale = random.choice((1, 1, 1, 1, 1, 1, 8, 40, 1e-3, huge, 1 / huge))
    kind = random.choice(("normal",) * 5 + ("positive", "positive", "fraction", "whole", "bytes"))
    spreads: dict[str, Spread] = {
        "normal": lambda numbers, lengths: numbers.standard_normal(lengths) * scale,
        "positive": lambda numbers, lengths: numbers.uniform(0.1, 4, lengths) * scale,
        "fraction": lambda numbers, lengths: numbers.uniform(0.05, 0.95, lengths),
        "whole": lambda numbers, lengths: numbers.integers(-4, 5, lengths),
        "bytes": lambda numbers, lengths: numbers.integers(0, 255, lengths) + 0.25,
    }
    return spreads[kind]
