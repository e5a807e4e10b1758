"""What a formula asks of a front end.

Arrays bring their own operators, and broadcast as NumPy's do. All else comes from a namespace,
which each formula takes first, and which is called `xp` as in the array API standard.
"""

from collections.abc import Callable, Sequence
from typing import Any, Literal, Protocol, Self, TypeAlias, TypeVar

from numpy.typing import NDArray

# An int if it is static, and else whatever the front end computes sizes with.
Size: TypeAlias = Any
Function: TypeAlias = Literal[
    "asinh",
    "atan2",
    "cos",
    "exp",
    "expm1",
    "floor",
    "log",
    "log1p",
    "maximum",
    "minimum",
    "sin",
    "sqrt",
    "tanh",
]


class Array(Protocol):
    """A plain number takes the type of the array beside it."""

    def __add__(self, other: Self | float, /) -> Self: ...
    def __sub__(self, other: Self | float, /) -> Self: ...
    def __rsub__(self, other: float, /) -> Self: ...
    def __mul__(self, other: Self | float, /) -> Self: ...
    def __truediv__(self, other: Self | float, /) -> Self: ...
    def __rtruediv__(self, other: float, /) -> Self: ...
    def __mod__(self, other: Self | float, /) -> Self: ...
    def __lt__(self, other: Self | float, /) -> Self: ...
    def __gt__(self, other: Self | float, /) -> Self: ...
    def __ge__(self, other: Self | float, /) -> Self: ...
    def __and__(self, other: Self, /) -> Self: ...
    def __or__(self, other: Self, /) -> Self: ...
    def __neg__(self) -> Self: ...
    def __invert__(self) -> Self: ...
    def __abs__(self) -> Self: ...


A = TypeVar("A", bound=Array)


def absolute(x: A) -> A:
    """As `abs`, through which mypy loses the type."""
    return x.__abs__()


class Elementwise(Protocol[A]):
    """All that the formulas for single numbers need."""

    def math(self, name: Function, *operands: A) -> A:
        """NumPy's function of that name, on real numbers."""

    def equal(self, x: A, y: A | float, /) -> A: ...

    def where(self, condition: A, x: A | float, y: A | float, /) -> A:
        """At least one choice is an array."""


class Matrices(Elementwise[A], Protocol[A]):
    """The last two axes are rows and columns, and those before them are a batch."""

    def size(self, x: A, axis: int, /) -> Size: ...

    def row_numbers(self, count: Size) -> A:
        """The integers from 0, as a column."""

    def column_numbers(self, count: Size) -> A:
        """The integers from 0, as a vector."""

    def transposed(self, x: A) -> A: ...

    def cast(self, x: A | Size, like: A) -> A: ...


class Signals(Matrices[A], Protocol[A]):
    """What Fourier transforms need. All arrays are real."""

    # Whether a matrix of sines is a constant if its size is static. If not, ops compute it.
    tabulates: bool

    def constant(self, data: NDArray[Any], like: A) -> A: ...

    def gather(self, vector: A, indices: A, /) -> A:
        """Only for a transform of a dynamic length."""

    def matmul(self, x: A, matrix: A, /) -> A:
        """`x` has any rank from 1."""

    def concatenate(self, arrays: Sequence[A], axis: int, /) -> A: ...

    def reshape_last(self, x: A, count: int, sizes: Sequence[int]) -> A:
        """With `sizes` in place of its last `count` axes."""

    def resized(self, x: A, length: int) -> A:
        """With its last axis cut off, or filled up with zeros."""


class Elimination(Matrices[A], Protocol[A]):
    """What factorizations need. Arrays may be complex, and an axis that is reduced stays as 1."""

    def parts(self, x: A) -> Sequence[A]:
        """The real part, and the imaginary part if there is one."""

    def conj(self, x: A, /) -> A: ...

    def batched(self, matrix: A, like: A) -> A:
        """Once for each matrix of `like`."""

    def take(self, x: A, axis: int, k: A) -> A:
        """The row or column whose number is a loop's counter."""

    def sum(self, x: A, axis: int, /) -> A: ...

    def max(self, x: A, axis: int) -> A: ...

    def argmax(self, column: A) -> A:
        """The first row with the largest element. Any row, if one is NaN."""

    def repeat(self, count: Size, step: Callable[..., Sequence[A]], /, *state: A) -> Sequence[A]:
        """The state after `state = step(k, *state)` for each k below `count`."""
