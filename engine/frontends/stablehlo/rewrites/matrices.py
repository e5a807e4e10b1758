"""Factors and solves batches of small matrices, real or complex, with a loop over their columns.

Rows and columns are chosen by masks, so each round of a loop runs the same few kernels. The
results are laid out as LAPACK's are.
"""

import math

from passbench.engine.frontends.stablehlo.rewrites.terms import (
    Term,
    contract,
    elementwise,
    iota,
    repeat,
    scalar,
    where,
)

# Jacobi's method needs about log2(n) sweeps and a few more. Spare ones change nothing.
_SPARE_SWEEPS = 8


def row_numbers(a: Term) -> Term:
    return iota([a.static_size(-2), 1], 0)


def column_numbers(a: Term) -> Term:
    return iota([1, a.static_size(-1)], 1)


def adjoint(a: Term) -> Term:
    return a.transposed.conj()


def diagonal(a: Term) -> Term:
    """As a row, which ends with zeros if the matrix is wide."""
    return _pick(a, row_numbers(a).eq(column_numbers(a)), -2)


def first_where(mask: Term) -> Term:
    """The first true column of a row, or the number of columns."""
    count = mask.static_size(-1)
    return where(mask, column_numbers(mask), count).reduce("minimum", count, -1)


def lu(a: Term) -> tuple[Term, Term]:
    """Both factors in one matrix, and as a row the number of the row swapped with each."""
    height, count = a.static_size(-2), min(a.static_size(-2), a.static_size(-1))

    def eliminate(k: Term, a: Term, swaps: Term) -> list[Term]:
        rows, columns, column = row_numbers(a), column_numbers(a), _column(a, k)
        sizes = where(rows >= k, abs(column.real) + abs(column.imag), -1)
        best = first_where(sizes.eq(sizes.reduce("maximum", -1, -2)).transposed)
        best = where(best < height, best, k)
        pivot_row = _row(a, best)
        a = where(rows.eq(k), pivot_row, where(rows.eq(best), _row(a, k), a))
        pivot = _column(pivot_row, k)
        factors = _column(a, k) / where(pivot.eq(0), 1, pivot)
        below = where(columns.eq(k), factors, a - factors * pivot_row)
        swaps = where(column_numbers(swaps).eq(k), best, swaps)
        return [where((rows > k) & (columns >= k), below, a), swaps]

    factors, swaps = repeat(count, eliminate, a, _zero_row(a, count, "i32"))
    return factors, swaps


def solve_triangular(a: Term, b: Term, lower: bool, unit_diagonal: bool = False) -> Term:
    """The x for which a x = b. Only one triangle of `a` is read."""
    count = a.static_size(-1)

    def substitute(step: Term, b: Term) -> list[Term]:
        k = step if lower else count - 1 - step
        rows, column = row_numbers(b), _column(a, k)
        solved = _row(b, k) if unit_diagonal else _row(b, k) / _row(column, k)
        open_rows = rows > k if lower else rows < k
        return [where(rows.eq(k), solved, where(open_rows, b - column * solved, b))]

    return repeat(count, substitute, b)[0]


def cholesky(a: Term) -> Term:
    """The lower triangle is replaced. It has NaN on its diagonal if there is no such factor."""

    def eliminate(k: Term, a: Term) -> list[Term]:
        rows, columns, column = row_numbers(a), column_numbers(a), _column(a, k)
        column = column / _sqrt(_row(column, k).real)
        rest = where(columns.eq(k), column, a - column * adjoint(column))
        return [where((rows >= columns) & (columns >= k), rest, a)]

    return repeat(a.static_size(-1), eliminate, a)[0]


def qr(a: Term) -> tuple[Term, Term]:
    """R with Householder's vectors below it, and the vectors' scales as a row."""
    count = min(a.static_size(-2), a.static_size(-1))

    def reflect(k: Term, a: Term, scales: Term) -> list[Term]:
        rows, columns, column = row_numbers(a), column_numbers(a), _column(a, k)
        head, tail = _row(column, k), where(rows > k, column, 0)
        is_done = abs(tail).sum(-2).eq(0) & head.imag.eq(0)
        length = _column_norms(where(rows >= k, column, 0))
        new_head = where(is_done, head, where(head.real < 0, length, -length))
        scale = where(is_done, 0, (new_head - head) / new_head)
        vector = where(rows.eq(k), 1, tail / where(is_done, 1, head - new_head))
        stored = where(rows.eq(k), new_head, vector)
        rest = where(columns.eq(k), stored, _reflected(a, vector, scale.conj()))
        scales = where(column_numbers(scales).eq(k), scale, scales)
        return [where((rows >= k) & (columns >= k), rest, a), scales]

    factors, scales = repeat(count, reflect, a, _zero_row(a, count, a.element))
    return factors, scales


def householder_product(vectors: Term, scales: Term, width: int) -> Term:
    """That many columns of the Q for which `qr` gave these results."""
    count = scales.static_size(-1)

    def reflect(step: Term, q: Term) -> list[Term]:
        k, rows = count - 1 - step, row_numbers(q)
        vector = where(rows.eq(k), 1, where(rows > k, _column(vectors, k), 0))
        return [_reflected(q, vector, _column(scales, k))]

    return repeat(count, reflect, _identity(vectors, vectors.static_size(-2), width))[0]


def eigh(a: Term) -> tuple[Term, Term]:
    """A Hermitian matrix's eigenvalues as a rising row, and its eigenvectors as columns."""
    count = a.static_size(-1)

    def rotate(step: Term, a: Term, vectors: Term) -> list[Term]:
        rotation = _jacobi_rotation(a, step)
        return [_product(adjoint(rotation), _product(a, rotation)), _product(vectors, rotation)]

    a, vectors = repeat(_jacobi_steps(count), rotate, a, _identity(a, count, count))
    values = diagonal(a).real
    order = _sorting_permutation(values)
    return _pick(values.transposed, order, -2), _product(vectors, order.to(a.part).to(a.element))


def svd(a: Term, full: bool) -> tuple[Term, Term, Term]:
    """U, the singular values as a falling row, and V, by one-sided Jacobi rotations."""
    height, width = a.static_size(-2), a.static_size(-1)
    if height < width:
        v, values, u = svd(adjoint(a), full)
        return u, values, v

    def rotate(step: Term, a: Term, v: Term) -> list[Term]:
        rotation = _jacobi_rotation(_product(adjoint(a), a), step)
        return [_product(a, rotation), _product(v, rotation)]

    # Squares of the entries must neither overflow nor vanish.
    scale = _nonzero(abs(a).reduce("maximum", 0, -1).reduce("maximum", 0, -2))
    a, v = repeat(_jacobi_steps(width), rotate, a / scale, _identity(a, width, width))
    values = _column_norms(a)
    order = _sorting_permutation(-values)
    permutation = order.to(a.part).to(a.element)
    # The columns are orthogonal now. QR scales them to 1, and completes them to a basis.
    factors, scales = qr(_product(a, permutation))
    u = householder_product(factors, scales, height if full else width)
    signs = diagonal(factors).real
    if full and height > width:
        signs = signs.extended(-1, height - width)
    values = _pick(values.transposed, order, -2) * scale
    return where(signs < 0, -u, u), values, _product(v, permutation)


def _jacobi_steps(count: int) -> int:
    return count * (math.ceil(math.log2(count)) + _SPARE_SWEEPS) if count > 1 else 1


def _jacobi_rotation(a: Term, step: Term) -> Term:
    """Rotates all the pairs of axes whose numbers add up to `step`, modulo the size, at once."""
    a = (a + adjoint(a)) * 0.5
    rows, columns, count = row_numbers(a), column_numbers(a), a.static_size(-1)
    paired = ((rows + columns) % count).eq(step % count) & rows.ne(columns)
    values, coupling = diagonal(a).real, _pick(a, paired, -1)
    gap = _pick(values, paired, -1) - values.transposed
    size = abs(coupling)
    cotangent = abs(gap) / (2 * _nonzero(size))
    tangent = where(size.eq(0), 0, 1 / (cotangent + _sqrt(1 + cotangent * cotangent)))
    is_first = _pick(columns, paired, -1) > rows
    tangent = where((gap > 0) | (gap.eq(0) & is_first), tangent, -tangent)
    cosine = 1 / _sqrt(1 + tangent * tangent)
    sine = tangent * cosine * (coupling / _nonzero(size))
    return where(rows.eq(columns), cosine, where(paired, sine, 0))


def _sorting_permutation(values: Term) -> Term:
    """For a row: true at (i, k) if its i-th value is the k-th smallest."""
    mine = values.transposed
    is_earlier = column_numbers(values) < row_numbers(mine)
    places = ((values < mine) | (values.eq(mine) & is_earlier)).to("i32").sum(-1)
    return places.eq(column_numbers(values))


def _reflected(a: Term, vector: Term, scale: Term) -> Term:
    return a - scale * vector * (vector.conj() * a).sum(-2)


def _column_norms(a: Term) -> Term:
    largest = _nonzero(abs(a).reduce("maximum", 0, -2))
    scaled = abs(a) / largest
    return _sqrt((scaled * scaled).sum(-2)) * largest


def _identity(batch_of: Term, height: int, width: int) -> Term:
    ones = iota([height, 1], 0).eq(iota([1, width], 1)).to(batch_of.part).to(batch_of.element)
    return ones.broadcast([*batch_of.sizes()[:-2], height, width])


def _zero_row(batch_of: Term, width: int, element: str) -> Term:
    return scalar(0, element).broadcast([*batch_of.sizes()[:-2], 1, width])


def _product(a: Term, b: Term) -> Term:
    return contract(a, -1, b, a.rank - 2)


def _pick(a: Term, mask: Term, axis: int) -> Term:
    return where(mask, a, 0).sum(axis)


def _row(a: Term, k: Term) -> Term:
    return _pick(a, row_numbers(a).eq(k), -2)


def _column(a: Term, k: Term) -> Term:
    return _pick(a, column_numbers(a).eq(k), -1)


def _nonzero(x: Term) -> Term:
    return where(x.eq(0), 1, x)


def _sqrt(x: Term) -> Term:
    return elementwise("sqrt", x)
