"""What a model's graph shows about the values of its inputs and outputs."""

from dataclasses import dataclass

# The bits of precision of the floats that NumPy names. The others have 8 bits or fewer in all.
_PRECISIONS = {
    "float64": 52,
    "complex128": 52,
    "float32": 23,
    "complex64": 23,
    "float16": 10,
    "bfloat16": 7,
}
_BYTE_PRECISION = 3
HALF_FLOATS = frozenset({"float16", "bfloat16"})


def precision_of(dtype: str) -> int | None:
    """The bits of a float's fraction, by NumPy's name. None for any other type."""
    return _PRECISIONS.get(dtype, _BYTE_PRECISION if dtype.startswith("float") else None)


@dataclass(frozen=True)
class Domain:
    """The values that an index or a divisor may take: from `start`, and below each of `stops`.

    A name among those is a dynamic dimension. An index that `wraps` may count from the end with
    negative values, and one that `clamps` may be past the end.
    """

    stops: tuple[int | str, ...]
    start: int = 0
    wraps: bool = False
    clamps: bool = False


@dataclass(frozen=True)
class Lineage:
    """What feeds a value, as far as that decides how exact it can be."""

    # NumPy's names of the float types that it is computed in.
    floats: frozenset[str] = frozenset()
    # It depends on the values of an input, and not only on its shape.
    varies: bool = False
    random: bool = False
    # Computed floats were rounded or compared, so a tiny error can make it jump.
    stepped: bool = False
    # It is an activation that has just been quantized, or is computed from such.
    just_quantized: bool = False
    quantized: bool = False
    # A function such as tanh feeds it, whose approximations have a small absolute error.
    approximated: bool = False
    # It is the result of a sigmoid, which has that error however close to 0 it comes.
    saturated: bool = False
