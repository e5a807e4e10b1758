"""Dense linear algebra, as loops with one step for each column. Leading axes are a batch."""

from typing import Any

from passbench.engine.formulas import matrices
from passbench.engine.frontends.torch.rewrites.arrays import xp
from passbench.engine.frontends.torch.rewrites.loops import repeated, slice_at
from passbench.engine.frontends.torch.rewrites.rules import Value, rewrites, torch
from passbench.engine.frontends.torch.rewrites.sizes import is_known, part_of

_TAYLOR_TERMS = 18
# So many halvings bring the largest f64 below 1.
_MOST_SQUARINGS = 1024


def identity(a: Value) -> Value:
    """As wide as the matrices `a`, and one for each."""
    return matrices.identity(xp, a.shape[-1], a.shape[-1], a)


def _shorter_side(a: Value) -> Any:
    return torch.sym_min(*a.shape[-2:])


def _in_one_batch(*operands: Value) -> list[Value]:
    batch = torch.broadcast_shapes(*(each.shape[:-2] for each in operands))
    return [each.expand(*batch, *each.shape[-2:]) for each in operands]


def _success(a: Value) -> Value:
    """LAPACK's `info`. A singular matrix gives infinities or NaN here, and no error."""
    return torch.zeros(a.shape[:-2], dtype=torch.int32)


def _permutation(pivots: Value, lu: Value) -> Value:
    """P, for which A = P L U."""

    def swap(k: Value, swapped: Value) -> list[Value]:
        return [matrices.swap_rows(xp, swapped, k, slice_at(pivots, -1, k)[..., None])]

    return repeated(pivots.shape[-1], swap, identity(lu.mT))[0].mT


def _substitute(a: Value, b: Value, upper: bool, unit: bool = False) -> Value:
    """X, for which A X = B. Only one triangle of A is read."""
    a, b = _in_one_batch(a, b)
    return matrices.solve_triangular(xp, a, b, not upper, unit)


def _solve_factored(lu: Value, pivots: Value, b: Value, transposed: bool = False) -> Value:
    permutation = _permutation(pivots, lu)
    if transposed:
        return permutation @ _substitute(lu.mT, _substitute(lu.mT, b, False), True, unit=True)
    return _substitute(lu, _substitute(lu, permutation.mT @ b, False, unit=True), True)


def _solve(a: Value, b: Value) -> Value:
    return matrices.solve(xp, *_in_one_batch(a, b))


@rewrites("linalg_lu_factor_ex")
def lu_factor(a: Value, *, pivot: bool = True, check_errors: bool = False) -> Value:
    """Factor a matrix by Gaussian elimination."""
    lu, swaps = matrices.lu(xp, a, _shorter_side(a), pivot)
    return lu, swaps.squeeze(-2) + 1, _success(a)


@rewrites("lu_unpack")
def lu_unpack(lu: Value, pivots: Value, with_data: bool = True, with_pivots: bool = True) -> Value:
    """Take the factors apart, and make a matrix of the row swaps."""
    rank = _shorter_side(lu)
    lower = part_of(lu, -1, 0, rank).tril(-1) + matrices.identity(xp, lu.shape[-2], rank, lu)
    return _permutation(pivots.long() - 1, lu), lower, part_of(lu, -2, 0, rank).triu()


@rewrites("linalg_lu")
def lu(a: Value, *, pivot: bool = True) -> Value:
    """Factor a matrix by Gaussian elimination."""
    return lu_unpack(*lu_factor(a, pivot=pivot)[:2])


@rewrites("linalg_lu_solve")
def lu_solve(
    lu: Value, pivots: Value, b: Value, *, left: bool = True, adjoint: bool = False
) -> Value:
    """Solve by substitution in the two factors."""
    lu = xp.conj(lu) if adjoint else lu
    if left:
        return _solve_factored(lu, pivots.long() - 1, b, adjoint)
    return _solve_factored(lu, pivots.long() - 1, b.mT, not adjoint).mT


def _holds_vectors(b: Value, a: Value) -> bool:
    if b.dim() != a.dim() - 1:
        return bool(b.dim() == 1)
    return b.dim() == 1 or all(is_known(m == n) for m, n in zip(b.shape, a.shape, strict=False))


@rewrites("_linalg_solve_ex")
def solve_system(a: Value, b: Value, *, left: bool = True, check_errors: bool = False) -> Value:
    """Solve a system by elimination."""
    if _holds_vectors(b, a):
        x = _solve(a, b[..., None])[..., 0]
    else:
        x = _solve(a, b) if left else _solve(a.mT, b.mT).mT
    return x, *lu_factor(a)


@rewrites("linalg_inv_ex")
def invert(a: Value, *, check_errors: bool = False) -> Value:
    """Invert a matrix by elimination."""
    return _solve(a, identity(a)), _success(a)


@rewrites("_linalg_det linalg_det")
def determinant(a: Value) -> Value:
    """Multiply the diagonal that elimination leaves."""
    return matrices.determinant_factors(xp, a).squeeze(-2).prod(-1)


@rewrites("_linalg_slogdet linalg_slogdet")
def log_determinant(a: Value) -> Value:
    """Add the logarithms of the diagonal that elimination leaves."""
    factors = matrices.determinant_factors(xp, a).squeeze(-2)
    return factors.sgn().prod(-1), factors.abs().log().sum(-1)


@rewrites("linalg_solve_triangular")
def solve_triangular(
    a: Value, b: Value, *, upper: bool, left: bool = True, unitriangular: bool = False
) -> Value:
    """Solve a triangular system by substitution."""
    if left:
        return _substitute(a, b, upper, unitriangular)
    return _substitute(a.mT, b.mT, not upper, unitriangular).mT


@rewrites("triangular_solve")
def triangular_solve(b: Value, a: Value, upper: bool, transpose: bool, unit: bool) -> Value:
    """Solve a triangular system by substitution."""
    x = _substitute(a.mT if transpose else a, b, upper != transpose, unit)
    return x, _in_one_batch(a, b)[0]


@rewrites("cholesky")
def cholesky(a: Value, upper: bool = False) -> Value:
    """Factor a positive definite matrix, column by column."""
    factor = matrices.cholesky(xp, a, lower=not upper)
    return factor.triu() if upper else factor.tril()


@rewrites("linalg_cholesky_ex")
def checked_cholesky(a: Value, *, upper: bool = False, check_errors: bool = False) -> Value:
    """Factor a positive definite matrix, column by column."""
    return cholesky(a, upper), _success(a)


@rewrites("cholesky_solve")
def cholesky_solve(b: Value, factor: Value, upper: bool = False) -> Value:
    """Solve by substitution in a Cholesky factor and in its transpose."""
    lower = xp.conj(factor.mT) if upper else factor
    return _substitute(xp.conj(lower.mT), _substitute(lower, b, False), True)


@rewrites("cholesky_inverse")
def cholesky_inverse(factor: Value, upper: bool = False) -> Value:
    """Solve by substitution in a Cholesky factor and in its transpose."""
    return cholesky_solve(identity(factor), factor, upper)


@rewrites("geqrf")
def reflectors(a: Value) -> Any:
    """Make a matrix triangular by Householder reflections, with LAPACK's signs."""
    packed, scales = matrices.qr(xp, a, _shorter_side(a))
    return packed, scales.squeeze(-2)


@rewrites("linalg_householder_product")
def householder_product(packed: Value, scales: Value) -> Value:
    """Apply the reflections to the identity."""
    return matrices.columns_of_q(xp, packed, scales.unsqueeze(-2), packed.shape[-1])


@rewrites("ormqr")
def apply_reflectors(packed: Value, scales: Value, b: Value, left: bool, transpose: bool) -> Value:
    """Apply the reflections one by one."""
    scales = scales.unsqueeze(-2)
    if left:
        return matrices.times_q(xp, packed, scales, b, transpose)
    product = matrices.times_q(xp, packed, scales, matrices.adjoint(xp, b), not transpose)
    return matrices.adjoint(xp, product)


@rewrites("linalg_qr")
def qr(a: Value, mode: str = "reduced") -> Any:
    """Factor a matrix by Householder reflections."""
    packed, scales = matrices.qr(xp, a, _shorter_side(a))
    rank = a.shape[-2] if mode == "complete" else _shorter_side(a)
    q = None if mode == "r" else matrices.columns_of_q(xp, packed, scales, rank)
    return q, part_of(packed, -2, 0, rank).triu()


@rewrites("linalg_matrix_exp")
def matrix_exponential(a: Value) -> Value:
    """Halve the matrix until it is small, sum Taylor's series, and square as often."""
    a = a.to(torch.promote_types(a.dtype, torch.float32))
    norm = a.abs().sum(-1, keepdim=True).amax(-2, keepdim=True)
    halvings = norm.clamp(min=1).log2().ceil()
    small = a * (-halvings).exp2()
    unit = identity(a)

    def add_term(step: Value, total: Value) -> list[Value]:
        return [unit + small @ total / (_TAYLOR_TERMS - step)]

    def square(step: Value, power: Value) -> list[Value]:
        return [torch.where(halvings > step, power @ power, power)]

    series = repeated(_TAYLOR_TERMS, add_term, unit)[0]
    return repeated(_MOST_SQUARINGS, square, series, goes_on=lambda k, _: halvings > k + 1)[0]
