"""JAX's calls of LAPACK, and StableHLO's own two ops for linear algebra."""

import re
from collections.abc import Callable
from typing import Any

from passbench.engine.formulas import matrices
from passbench.engine.frontends.stablehlo.rewrites import jacobi
from passbench.engine.frontends.stablehlo.rewrites.arrays import first_where, xp
from passbench.engine.frontends.stablehlo.rewrites.terms import (
    Term,
    concatenate,
    enum_of,
    operands_of,
    scalar,
    where,
)
from passbench.engine.passes.rewriting import Replace, Rules, require

RULES = Rules("stablehlo.")
REWRITTEN_ROUTINES: set[str] = set()


def routine_of(op: Any) -> str:
    """Such as getrf, for a custom call of `lapack_sgetrf_ffi`. Empty for any other call."""
    match = re.fullmatch(r"lapack_[sdcz](\w+)_ffi", op.attributes["call_target_name"].value)
    return match[1] if match else ""


def _lapack(*routines: str) -> Callable[[Replace], Replace]:
    REWRITTEN_ROUTINES.update(routines)
    return RULES("custom_call", when=lambda op: routine_of(op) in routines)


@_lapack("getrf")
def lu_decomposition(op: Any) -> list[Any]:
    """LAPACK's getrf becomes Gaussian elimination with partial pivoting."""
    a = _matrix(op)
    factors, swaps = matrices.lu(xp, a, _shorter_side(a))
    zeros = matrices.diagonal(xp, factors).slice(-1, 0, swaps.static_size(-1)).eq(0)
    return [factors.value, _vector(swaps + 1), _status(zeros)]


@_lapack("trsm")
def triangular_solve(op: Any) -> list[Any]:
    """LAPACK's trsm becomes substitution, a row at a time."""
    a, b, *scale = operands_of(op)
    left, lower, unit = (_letter(op, n) for n in ("side", "uplo", "diag"))
    b = b * scale[0] if scale else b
    return [_solved(a, b, left == "L", lower == "L", unit == "U", _letter(op, "trans_x")).value]


@RULES("triangular_solve")
def triangular_solve_op(op: Any) -> list[Any]:
    """A triangular solve becomes substitution, a row at a time."""
    a, b = operands_of(op)
    left, lower, unit = (op.attributes[n].value for n in ("left_side", "lower", "unit_diagonal"))
    form = {"TRANSPOSE": "T", "ADJOINT": "C"}.get(enum_of(op, "transpose_a"), "N")
    return [_solved(a, b, left, lower, unit, form).value]


@_lapack("potrf")
def cholesky_decomposition(op: Any) -> list[Any]:
    """LAPACK's potrf becomes elimination, a column at a time."""
    factor = matrices.cholesky(xp, _matrix(op), _letter(op, "uplo") == "L")
    return [factor.value, _status(~(matrices.diagonal(xp, factor).real > 0))]


@RULES("cholesky")
def cholesky_op(op: Any) -> list[Any]:
    """A Cholesky decomposition becomes elimination, a column at a time."""
    a = _matrix(op)
    lower = "lower" in op.attributes and op.attributes["lower"].value
    rows, columns = matrices.places(xp, a)
    in_triangle = rows >= columns if lower else rows <= columns
    return [where(in_triangle, matrices.cholesky(xp, a, lower), 0).value]


@_lapack("geqrf")
def qr_decomposition(op: Any) -> list[Any]:
    """LAPACK's geqrf becomes Householder reflections."""
    a = _matrix(op)
    factors, scales = matrices.qr(xp, a, _shorter_side(a))
    return [factors.value, _vector(scales)]


@_lapack("orgqr", "ungqr")
def householder_product(op: Any) -> list[Any]:
    """LAPACK's orgqr becomes Householder reflections of the identity."""
    vectors = _matrix(op)
    scales = _as_row(Term(op.operands[1]))
    return [matrices.columns_of_q(xp, vectors, scales, vectors.static_size(-1)).value]


@_lapack("gtsv")
def tridiagonal_solve(op: Any) -> list[Any]:
    """LAPACK's gtsv becomes Gaussian elimination of the full matrix."""
    *bands, b = operands_of(op)
    # JAX reads only the solution and the status.
    require(not any(list(result.uses) for result in list(op.results)[:3]))
    below, middle, above = (_as_row(band).transposed for band in bands)
    count = b.static_size(-2)
    offsets = xp.column_numbers(count) - xp.row_numbers(count)
    a = where(offsets.eq(0), middle, where(offsets.eq(1), above, where(offsets.eq(-1), below, 0)))
    factors, _ = matrices.lu(xp, concatenate([a, b], -1), count)
    upper = factors.slice(-1, 0, count)
    eliminated = factors.slice(-1, count, b.static_size(-1))
    solution = matrices.solve_triangular(xp, upper, eliminated, lower=False)
    status = _status(matrices.diagonal(xp, upper).eq(0))
    return [*(band.value for band in bands), solution.value, status]


@_lapack("syevd", "heevd")
def eigendecomposition(op: Any) -> list[Any]:
    """LAPACK's syevd becomes Jacobi rotations. An eigenvector may have the other sign."""
    a = matrices.hermitian(xp, _matrix(op), lower=_letter(op, "uplo") == "L")
    values, vectors = jacobi.eigh(a)
    return [vectors.value, _vector(values), _status(_is_not_finite(a))]


@_lapack("gesdd", "gesvd")
def singular_value_decomposition(op: Any) -> list[Any]:
    """LAPACK's gesdd becomes Jacobi rotations. Singular vectors may have the other sign."""
    a = _matrix(op)
    mode = _letter(op, "mode")
    require(mode in "ASN")
    u, values, v = jacobi.svd(a, full=mode == "A")
    if mode == "N":
        # These results are not defined, and their shapes vary between releases of JAX.
        shapes = [Term(result).shape[-2:] for result in list(op.results)[2:4]]
        sizes = [[*a.sizes()[:-2], *(size or 0 for size in shape)] for shape in shapes]
        u, vh = (scalar(0, a.element).broadcast(each) for each in sizes)
    else:
        vh = matrices.adjoint(xp, v)
    return [a.value, _vector(values), u.value, vh.value, _status(_is_not_finite(a))]


def _solved(a: Term, b: Term, left: bool, lower: bool, unit: bool, form: str) -> Term:
    """`form` is N for `a` itself, T for its transpose and C for its adjoint."""
    a = a.conj() if form == "C" else a
    # x a = b is the transpose of a' x' = b'.
    if (form != "N") == left:
        a = a.transposed
        lower = not lower
    x = matrices.solve_triangular(xp, a, b if left else b.transposed, lower, unit)
    return x if left else x.transposed


def _shorter_side(a: Term) -> int:
    return min(a.static_size(-2), a.static_size(-1))


def _matrix(op: Any) -> Term:
    a = Term(op.operands[0])
    require(a.rank >= 2 and a.static_size(-2) and a.static_size(-1))
    return a


def _letter(op: Any, name: str) -> str:
    """One of LAPACK's options, which is a character."""
    holder = "mhlo.backend_config" if "mhlo.backend_config" in op.attributes else "backend_config"
    return chr(op.attributes[holder][name].value)


def _is_not_finite(a: Term) -> Term:
    return abs(a - a).sum(-2).ne(0)


def _as_row(vector: Term) -> Term:
    return vector.reshape([*vector.sizes()[:-1], 1, vector.static_size(-1)])


def _vector(row: Term) -> Any:
    return row.reshape([*row.sizes()[:-2], row.static_size(-1)]).value


def _status(failed: Term) -> Any:
    """LAPACK's `info`: the first column that failed, counted from 1, or else 0."""
    first = first_where(failed)
    return where(first < failed.static_size(-1), first + 1, 0).reshape(failed.sizes()[:-2]).value
