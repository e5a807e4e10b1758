"""Eigenvectors and singular vectors of batches of small matrices, by Jacobi's rotations."""

import math

from passbench.engine.formulas import matrices
from passbench.engine.formulas.matrices import adjoint, diagonal, identity, pick, places
from passbench.engine.formulas.real_numbers import one_for_zero
from passbench.engine.frontends.stablehlo.rewrites.arrays import xp
from passbench.engine.frontends.stablehlo.rewrites.terms import (
    Term,
    contract,
    repeat,
    where,
)

# Jacobi's method needs about log2(n) sweeps and a few more. Spare ones change nothing.
_SPARE_SWEEPS = 8


def eigh(a: Term) -> tuple[Term, Term]:
    """A Hermitian matrix's eigenvalues as a rising row, and its eigenvectors as columns."""
    count = a.static_size(-1)

    def rotate(step: Term, a: Term, vectors: Term) -> list[Term]:
        rotation = _jacobi_rotation(a, step)
        return [_product(adjoint(xp, rotation), _product(a, rotation)), _product(vectors, rotation)]

    a, vectors = repeat(_jacobi_steps(count), rotate, a, identity(xp, count, count, a))
    values = diagonal(xp, a).real
    order = _sorting_permutation(values)
    return pick(xp, values.transposed, order, -2), _product(vectors, xp.cast(order, a))


def svd(a: Term, full: bool) -> tuple[Term, Term, Term]:
    """U, the singular values as a falling row, and V, by one-sided Jacobi rotations."""
    height = a.static_size(-2)
    width = a.static_size(-1)
    if height < width:
        v, values, u = svd(adjoint(xp, a), full)
        return u, values, v

    def rotate(step: Term, a: Term, v: Term) -> list[Term]:
        rotation = _jacobi_rotation(_product(adjoint(xp, a), a), step)
        return [_product(a, rotation), _product(v, rotation)]

    scale = matrices.scale_of(xp, a)
    a, v = repeat(_jacobi_steps(width), rotate, a / scale, identity(xp, width, width, a))
    values = matrices.column_norms(xp, a)
    order = _sorting_permutation(-values)
    permutation = xp.cast(order, a)
    # The columns are orthogonal now. QR scales them to 1, and completes them to a basis.
    factors, scales = matrices.qr(xp, _product(a, permutation), width)
    u = matrices.columns_of_q(xp, factors, scales, height if full else width)
    signs = diagonal(xp, factors).real
    if full and height > width:
        signs = signs.extended(-1, height - width)
    values = pick(xp, values.transposed, order, -2) * scale
    return where(signs < 0, -u, u), values, _product(v, permutation)


def _jacobi_steps(count: int) -> int:
    return count * (math.ceil(math.log2(count)) + _SPARE_SWEEPS) if count > 1 else 1


def _jacobi_rotation(a: Term, step: Term) -> Term:
    """Rotates all the pairs of axes whose numbers add up to `step`, modulo the size, at once."""
    a = (a + adjoint(xp, a)) * 0.5
    rows, columns = places(xp, a)
    count = a.static_size(-1)
    paired = ((rows + columns) % count).eq(step % count) & rows.ne(columns)
    values = diagonal(xp, a).real
    coupling = pick(xp, a, paired, -1)
    gap = pick(xp, values, paired, -1) - values.transposed
    size = abs(coupling)
    is_first = pick(xp, columns, paired, -1) > rows
    tangent = matrices.jacobi_tangent(xp, gap, size, is_first)
    cosine = 1 / xp.math("sqrt", 1 + tangent * tangent)
    sine = tangent * cosine * (coupling / one_for_zero(xp, size))
    return where(rows.eq(columns), cosine, where(paired, sine, 0))


def _sorting_permutation(values: Term) -> Term:
    """For a row: true at (i, k) if its i-th value is the k-th smallest."""
    count = values.static_size(-1)
    columns = xp.column_numbers(count)
    mine = values.transposed
    comes_first = (values < mine) | (values.eq(mine) & (columns < xp.row_numbers(count)))
    return comes_first.to("i32").sum(-1).eq(columns)


def _product(a: Term, b: Term) -> Term:
    return contract(a, -1, b, a.rank - 2)
