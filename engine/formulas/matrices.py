"""Factors and solves batches of small matrices, real or complex, with a loop over their columns.

Rows and columns are chosen by masks, so each round of a loop runs the same few kernels. The
results are laid out as LAPACK's are, with a row where it has a vector.
"""

from passbench.engine.formulas.arrays import A, Elimination, Size, absolute
from passbench.engine.formulas.real_numbers import one_for_zero


def places(xp: Elimination[A], a: A) -> tuple[A, A]:
    """The number of each element's row, and of its column."""
    return _rows(xp, a), _columns(xp, a)


def identity(xp: Elimination[A], height: Size, width: Size, like: A) -> A:
    """One for each matrix of `like`."""
    ones = xp.equal(xp.row_numbers(height), xp.column_numbers(width))
    return xp.batched(xp.cast(ones, like), like)


def adjoint(xp: Elimination[A], a: A) -> A:
    return xp.conj(xp.transposed(a))


def diagonal(xp: Elimination[A], a: A) -> A:
    """As a row, which ends with zeros if the matrix is wide."""
    return pick(xp, a, xp.equal(*places(xp, a)), -2)


def pick(xp: Elimination[A], a: A, mask: A, axis: int) -> A:
    """Along an axis, the one element for which the mask holds."""
    return xp.sum(xp.where(mask, a, 0), axis)


def hermitian(xp: Elimination[A], a: A, lower: bool) -> A:
    """The Hermitian matrix that one triangle stands for."""
    rows, columns = places(xp, a)
    mirrored = xp.where(rows > columns if lower else rows < columns, a, adjoint(xp, a))
    return xp.where(xp.equal(rows, columns), xp.parts(a)[0], mirrored)


def swap_rows(xp: Elimination[A], a: A, k: A, other: A) -> A:
    """`k` is a loop's counter, and `other` has a number for each matrix."""
    rows = _rows(xp, a)
    is_other = xp.equal(rows, other)
    moved = xp.where(is_other, xp.take(a, -2, k), a)
    return xp.where(xp.equal(rows, k), pick(xp, a, is_other, -2), moved)


def _best_pivot(xp: Elimination[A], a: A, k: A) -> A:
    """The row from k on with the largest element in column k, by LAPACK's measure."""
    real, *imaginary = xp.parts(xp.take(a, -1, k))
    sizes = absolute(real) + absolute(imaginary[0]) if imaginary else absolute(real)
    best = xp.argmax(xp.where(_rows(xp, a) >= k, sizes, -1))
    # A NaN must not bring back a row that is done.
    return xp.math("maximum", best, k)


def lu(xp: Elimination[A], a: A, count: Size, pivoting: bool = True) -> tuple[A, A]:
    """L and U in one matrix, and the row that each of `count` steps swapped in, counted from 0."""

    def eliminate(k: A, a: A, swaps: A) -> list[A]:
        if pivoting:
            best = _best_pivot(xp, a, k)
            a = swap_rows(xp, a, k, best)
            swaps = xp.where(xp.equal(_columns(xp, swaps), k), best, swaps)
        rows, columns = places(xp, a)
        row = xp.take(a, -2, k)
        factors = xp.take(a, -1, k) / one_for_zero(xp, xp.take(row, -1, k))
        below = xp.where(xp.equal(columns, k), factors, a - factors * row)
        return [xp.where((rows > k) & (columns >= k), below, a), swaps]

    factors, swaps = xp.repeat(count, eliminate, a, xp.batched(xp.column_numbers(count), a))
    return factors, swaps


def determinant_factors(xp: Elimination[A], a: A) -> A:
    """A row whose product is the determinant: the pivots, negated where a swap brought them."""
    factors, swaps = lu(xp, a, xp.size(a, -1))
    pivots = diagonal(xp, factors)
    return xp.where(xp.equal(swaps, _columns(xp, a)), pivots, -pivots)


def solve_triangular(xp: Elimination[A], a: A, b: A, lower: bool, unit_diagonal: bool = False) -> A:
    """The x for which a x = b. Only one triangle of `a` is read, and `b` has the whole batch."""
    count = xp.size(a, -1)

    def substitute(step: A, b: A) -> list[A]:
        k = step if lower else count - 1 - step
        rows = _rows(xp, b)
        column = xp.take(a, -1, k)
        solved = xp.take(b, -2, k)
        if not unit_diagonal:
            solved = solved / xp.take(column, -2, k)
        reduced = xp.where(rows > k if lower else rows < k, b - column * solved, b)
        return [xp.where(xp.equal(rows, k), solved, reduced)]

    return xp.repeat(count, substitute, b)[0]


def solve(xp: Elimination[A], a: A, b: A) -> A:
    """The x for which a x = b, by Gauss and Jordan's elimination. Both have the whole batch."""

    def eliminate(k: A, a: A, b: A) -> list[A]:
        best = _best_pivot(xp, a, k)
        a = swap_rows(xp, a, k, best)
        b = swap_rows(xp, b, k, best)
        column = xp.take(a, -1, k)
        pivot = xp.take(column, -2, k)

        def reduced(x: A) -> A:
            row = xp.take(x, -2, k) / pivot
            return xp.where(xp.equal(_rows(xp, x), k), row, x - column * row)

        return [reduced(a), reduced(b)]

    return xp.repeat(xp.size(a, -1), eliminate, a, b)[1]


def cholesky(xp: Elimination[A], a: A, lower: bool) -> A:
    """The factor replaces one triangle. Its diagonal is not all positive if there is none."""
    if not lower:
        return xp.transposed(cholesky(xp, xp.transposed(a), lower=True))

    def eliminate(k: A, a: A) -> list[A]:
        rows, columns = places(xp, a)
        column = xp.take(a, -1, k)
        root = xp.math("sqrt", xp.parts(xp.take(column, -2, k))[0])
        column = xp.where(xp.equal(rows, k), root, column / root)
        rest = xp.where(xp.equal(columns, k), column, a - column * adjoint(xp, column))
        return [xp.where((rows >= columns) & (columns >= k), rest, a)]

    return xp.repeat(xp.size(a, -1), eliminate, a)[0]


def qr(xp: Elimination[A], a: A, count: Size) -> tuple[A, A]:
    """R with `count` of Householder's vectors below it, and their scales. Signs are LAPACK's."""

    def reflect(k: A, a: A, scales: A) -> list[A]:
        rows, columns = places(xp, a)
        column = xp.take(a, -1, k)
        # If it were read by its index, IREE would fail to vectorize the comparisons with it.
        head = pick(xp, column, xp.equal(rows, k), -2)
        tail = xp.where(rows > k, column, 0)
        real_head = xp.parts(head)[0]
        is_done = xp.equal(xp.sum(absolute(tail), -2), 0) & xp.equal(head, real_head)
        length = column_norms(xp, xp.where(rows >= k, column, 0))
        new_head = xp.where(is_done, head, xp.where(real_head < 0, length, -length))
        scale = xp.where(is_done, 0, (new_head - head) / new_head)
        vector = xp.where(xp.equal(rows, k), 1, tail / xp.where(is_done, 1, head - new_head))
        stored = xp.where(xp.equal(rows, k), new_head, vector)
        rest = xp.where(xp.equal(columns, k), stored, _reflected(xp, a, vector, xp.conj(scale)))
        scales = xp.where(xp.equal(_columns(xp, scales), k), scale, scales)
        return [xp.where((rows >= k) & (columns >= k), rest, a), scales]

    factors, scales = xp.repeat(count, reflect, a, identity(xp, 1, count, a))
    return factors, scales


def times_q(xp: Elimination[A], vectors: A, scales: A, b: A, inverse: bool = False) -> A:
    """Q b, for the Q for which `qr` gave these results, or for its inverse."""
    count = xp.size(scales, -1)
    scales = xp.conj(scales) if inverse else scales

    def reflect(step: A, b: A) -> list[A]:
        k = step if inverse else count - 1 - step
        rows = _rows(xp, b)
        vector = xp.where(xp.equal(rows, k), 1, xp.where(rows > k, xp.take(vectors, -1, k), 0))
        return [_reflected(xp, b, vector, xp.take(scales, -1, k))]

    return xp.repeat(count, reflect, b)[0]


def columns_of_q(xp: Elimination[A], vectors: A, scales: A, width: Size) -> A:
    return times_q(xp, vectors, scales, identity(xp, xp.size(vectors, -2), width, vectors))


def column_norms(xp: Elimination[A], a: A) -> A:
    largest = one_for_zero(xp, xp.max(absolute(a), -2))
    scaled = absolute(a) / largest
    return xp.math("sqrt", xp.sum(scaled * scaled, -2)) * largest


def scale_of(xp: Elimination[A], a: A) -> A:
    """Divided by it, the square of the largest element neither overflows nor vanishes."""
    return one_for_zero(xp, xp.max(xp.max(absolute(a), -1), -2))


def jacobi_tangent(xp: Elimination[A], gap: A, coupling: A, is_first: A) -> A:
    """Of the smaller rotation that makes a symmetric matrix of two rows diagonal.

    `gap` is the other row's diagonal element less this row's. The two rows get opposite signs.
    """
    cotangent = gap / (one_for_zero(xp, coupling) * 2)
    size = 1 / (absolute(cotangent) + xp.math("sqrt", cotangent * cotangent + 1))
    is_positive = (cotangent > 0) | (xp.equal(cotangent, 0) & is_first)
    return xp.where(xp.equal(coupling, 0), 0, xp.where(is_positive, size, -size))


def _reflected(xp: Elimination[A], a: A, vector: A, scale: A) -> A:
    return a - scale * vector * xp.sum(xp.conj(vector) * a, -2)


def _rows(xp: Elimination[A], a: A) -> A:
    return xp.row_numbers(xp.size(a, -2))


def _columns(xp: Elimination[A], a: A) -> A:
    return xp.column_numbers(xp.size(a, -1))
