"""Small dense linear algebra, with one step for each column. Leading axes are a batch."""

from typing import Any

from passbench.engine.frontends.torch.rewrites.calls import Call
from passbench.engine.frontends.torch.rewrites.rules import Value, rewrites, torch

# Each column adds kernels, so larger matrices would take minutes to compile.
_LARGEST_SIZE = 64
_TAYLOR_TERMS, _MOST_SQUARINGS = 14, 24


def is_small(call: Call) -> bool:
    """Real matrices with static sizes, from 1 to 64."""
    sizes = (size for tensor in call.tensors for size in tensor.shape[-2:])
    matrices = [tensor.shape[-2:] for tensor in call.tensors if len(tensor.shape) >= 2]
    fits = all(isinstance(size, int) and size <= _LARGEST_SIZE for size in matrices[0])
    return fits and not call.is_complex and 0 not in sizes


def identity(size: int, like: Value) -> Value:
    places = torch.arange(size)
    return (places[:, None] == places).to(like.dtype)


def _success(a: Value) -> Value:
    """LAPACK's `info`. A singular matrix gives infinities or NaN here, and no error."""
    return torch.zeros(a.shape[:-2], dtype=torch.int32)


def _factor(a: Value, pivot: bool = True) -> tuple[Value, Value]:
    """L and U in one matrix, and the row that each step swapped in, counted from 0."""
    rows, columns = torch.arange(a.shape[-2]), torch.arange(a.shape[-1])
    pivots = []
    for k in range(min(a.shape[-2:])):
        candidates = rows >= k if pivot else rows == k
        pivots.append(torch.where(candidates, a[..., k].abs(), -1).argmax(-1))
        a = _swapped(a, k, pivots[-1])
        divisor = a[..., k, k, None]
        factors = torch.where((rows > k) & (divisor != 0), a[..., k] / divisor, 0)[..., None]
        a = a - factors * torch.where(columns > k, a[..., k, None, :], 0)
        a = torch.where((rows[:, None] > k) & (columns == k), factors, a)
    return a, torch.stack(pivots, -1)


def _swapped(a: Value, row: int, other: Value) -> Value:
    rows = torch.arange(a.shape[-2])[:, None]
    is_other = rows == other[..., None, None]
    taken = torch.where(is_other, a, 0).sum(-2, keepdim=True)
    return torch.where(rows == row, taken, torch.where(is_other, a[..., row, None, :], a))


def _permutation(pivots: Value, size: int, like: Value) -> Value:
    """P, for which A = P L U."""
    swapped = identity(size, like)
    for k in range(pivots.shape[-1]):
        swapped = _swapped(swapped, k, pivots[..., k])
    return swapped.mT


def _substitute(a: Value, b: Value, upper: bool, unit: bool = False) -> Value:
    """X, for which A X = B. Only one triangle of A is read."""
    size, rows = a.shape[-1], torch.arange(a.shape[-1])[:, None]
    for k in reversed(range(size)) if upper else range(size):
        solved = b[..., k, None, :] if unit else b[..., k, None, :] / a[..., k, k, None, None]
        reduced = torch.where(rows < k if upper else rows > k, b - a[..., k, None] * solved, b)
        b = torch.where(rows == k, solved, reduced)
    return b


def _solve_factored(lu: Value, pivots: Value, b: Value, transposed: bool = False) -> Value:
    permutation = _permutation(pivots, lu.shape[-1], lu)
    if transposed:
        return permutation @ _substitute(lu.mT, _substitute(lu.mT, b, False), True, unit=True)
    return _substitute(lu, _substitute(lu, permutation.mT @ b, False, unit=True), True)


def solve(a: Value, b: Value) -> Value:
    """X, for which A X = B, by Gauss and Jordan's elimination."""
    size, rows = a.shape[-1], torch.arange(a.shape[-1])
    batch = torch.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    both = torch.cat([a.expand(*batch, -1, -1), b.expand(*batch, -1, -1)], -1)
    for k in range(size):
        both = _swapped(both, k, torch.where(rows >= k, both[..., k].abs(), -1).argmax(-1))
        scaled = both[..., k, None, :] / both[..., k, k, None, None]
        both = torch.where(rows[:, None] == k, scaled, both - both[..., k, None] * scaled)
    return both[..., size:]


@rewrites("linalg_lu_factor_ex", is_small)
def lu_factor(a: Value, *, pivot: bool = True, check_errors: bool = False) -> Value:
    """Factor a matrix by Gaussian elimination."""
    lu, pivots = _factor(a, pivot)
    return lu, pivots + 1, _success(a)


@rewrites("lu_unpack", is_small)
def lu_unpack(lu: Value, pivots: Value, with_data: bool = True, with_pivots: bool = True) -> Value:
    """Take the factors apart, and make a matrix of the row swaps."""
    rows, rank = lu.shape[-2], min(lu.shape[-2:])
    lower = lu[..., :rank].tril(-1) + identity(rows, lu)[:, :rank]
    return _permutation(pivots.long() - 1, rows, lu), lower, lu[..., :rank, :].triu()


@rewrites("linalg_lu", is_small)
def lu(a: Value, *, pivot: bool = True) -> Value:
    """Factor a matrix by Gaussian elimination."""
    return lu_unpack(*lu_factor(a, pivot=pivot)[:2])


@rewrites("linalg_lu_solve", is_small)
def lu_solve(
    lu: Value, pivots: Value, b: Value, *, left: bool = True, adjoint: bool = False
) -> Value:
    """Solve by substitution in the two factors."""
    if left:
        return _solve_factored(lu, pivots.long() - 1, b, adjoint)
    return _solve_factored(lu, pivots.long() - 1, b.mT, not adjoint).mT


@rewrites("_linalg_solve_ex", is_small)
def solve_system(a: Value, b: Value, *, left: bool = True, check_errors: bool = False) -> Value:
    """Solve a system by elimination."""
    if b.dim() == 1 or (b.dim() == a.dim() - 1 and b.shape == a.shape[:-1]):
        x = solve(a, b[..., None])[..., 0]
    else:
        x = solve(a, b) if left else solve(a.mT, b.mT).mT
    return x, *lu_factor(a)


@rewrites("linalg_inv_ex", is_small)
def invert(a: Value, *, check_errors: bool = False) -> Value:
    """Invert a matrix by elimination."""
    return solve(a, identity(a.shape[-1], a)), _success(a)


def _signed_diagonal(a: Value) -> tuple[Value, Value]:
    """U's diagonal, and the sign that the row swaps give its product."""
    lu, pivots = _factor(a)
    swaps = (pivots != torch.arange(a.shape[-1])).sum(-1)
    return lu.diagonal(0, -2, -1), 1 - 2 * (swaps % 2)


@rewrites("_linalg_det linalg_det", is_small)
def determinant(a: Value) -> Value:
    """Multiply the diagonal that elimination leaves."""
    diagonal, sign = _signed_diagonal(a)
    return diagonal.prod(-1) * sign


@rewrites("_linalg_slogdet linalg_slogdet", is_small)
def log_determinant(a: Value) -> Value:
    """Add the logarithms of the diagonal that elimination leaves."""
    diagonal, sign = _signed_diagonal(a)
    return diagonal.sign().prod(-1) * sign, diagonal.abs().log().sum(-1)


@rewrites("linalg_solve_triangular", is_small)
def solve_triangular(
    a: Value, b: Value, *, upper: bool, left: bool = True, unitriangular: bool = False
) -> Value:
    """Solve a triangular system by substitution."""
    if left:
        return _substitute(a, b, upper, unitriangular)
    return _substitute(a.mT, b.mT, not upper, unitriangular).mT


@rewrites("triangular_solve", is_small)
def triangular_solve(b: Value, a: Value, upper: bool, transpose: bool, unit: bool) -> Value:
    """Solve a triangular system by substitution."""
    x = _substitute(a.mT if transpose else a, b, upper != transpose, unit)
    return x, a.expand(*x.shape[:-2], -1, -1)


@rewrites("cholesky", is_small)
def cholesky(a: Value, upper: bool = False) -> Value:
    """Factor a positive definite matrix, column by column."""
    a, rows, columns = a.mT if upper else a, torch.arange(a.shape[-1]), []
    for k in range(a.shape[-1]):
        columns.append(torch.where(rows >= k, a[..., k] / a[..., k, k, None].sqrt(), 0))
        a = a - columns[-1][..., None] * columns[-1][..., None, :]
    return torch.stack(columns, -2 if upper else -1)


@rewrites("linalg_cholesky_ex", is_small)
def checked_cholesky(a: Value, *, upper: bool = False, check_errors: bool = False) -> Value:
    """Factor a positive definite matrix, column by column."""
    return cholesky(a, upper), _success(a)


@rewrites("cholesky_solve", is_small)
def cholesky_solve(b: Value, factor: Value, upper: bool = False) -> Value:
    """Solve by substitution in a Cholesky factor and in its transpose."""
    lower = factor.mT if upper else factor
    return _substitute(lower.mT, _substitute(lower, b, False), True)


@rewrites("cholesky_inverse", is_small)
def cholesky_inverse(factor: Value, upper: bool = False) -> Value:
    """Solve by substitution in a Cholesky factor and in its transpose."""
    return cholesky_solve(identity(factor.shape[-1], factor), factor, upper)


@rewrites("geqrf", is_small)
def reflectors(a: Value) -> tuple[Value, Value]:
    """Make a matrix triangular by Householder reflections, with LAPACK's signs."""
    rows, columns, scales = torch.arange(a.shape[-2]), torch.arange(a.shape[-1]), []
    for k in range(min(a.shape[-2:])):
        head, tail = a[..., k, k, None], torch.where(rows > k, a[..., k], 0)
        rest = (tail * tail).sum(-1, keepdim=True)
        length = (head * head + rest).sqrt()
        target = torch.where(head < 0, length, -length)
        scale = torch.where(rest == 0, 0, (target - head) / target)
        vector = torch.where(rows == k, 1, torch.where(rest == 0, 0, tail / (head - target)))
        a = torch.where(columns >= k, _reflected(a, vector, scale), a)
        a = torch.where((rows[:, None] > k) & (columns == k), vector[..., None], a)
        scales.append(scale)
    return a, torch.cat(scales, -1)


def _reflected(a: Value, vector: Value, scale: Value) -> Value:
    return a - (scale * vector)[..., None] * (vector[..., None] * a).sum(-2, keepdim=True)


def _times_reflectors(packed: Value, scales: Value, b: Value, transposed: bool = False) -> Value:
    rows, steps = torch.arange(packed.shape[-2]), range(scales.shape[-1])
    for k in steps if transposed else reversed(steps):
        vector = torch.where(rows == k, 1, torch.where(rows > k, packed[..., k], 0))
        b = _reflected(b, vector, scales[..., k, None])
    return b


@rewrites("linalg_householder_product", is_small)
def householder_product(packed: Value, scales: Value) -> Value:
    """Apply the reflections to the identity."""
    rows, columns = packed.shape[-2:]
    return _times_reflectors(packed, scales, identity(rows, packed)[:, :columns])


@rewrites("ormqr", is_small)
def apply_reflectors(packed: Value, scales: Value, b: Value, left: bool, transpose: bool) -> Value:
    """Apply the reflections one by one."""
    if left:
        return _times_reflectors(packed, scales, b, transpose)
    return _times_reflectors(packed, scales, b.mT, not transpose).mT


@rewrites("linalg_qr", is_small)
def qr(a: Value, mode: str = "reduced") -> Any:
    """Factor a matrix by Householder reflections."""
    packed, scales = reflectors(a)
    rank = a.shape[-2] if mode == "complete" else min(a.shape[-2:])
    q = _times_reflectors(packed, scales, identity(a.shape[-2], a)[:, :rank])
    return None if mode == "r" else q, packed[..., :rank, :].triu()


@rewrites("linalg_matrix_exp", is_small)
def matrix_exponential(a: Value) -> Value:
    """Halve the matrix until it is small, sum Taylor's series, and square as often."""
    norm = a.abs().sum(-1, keepdim=True).amax(-2, keepdim=True)
    halvings, unit = norm.clamp(min=1).log2().ceil(), identity(a.shape[-1], a)
    small, result = a * (-halvings).exp2(), unit
    for term in range(_TAYLOR_TERMS, 0, -1):
        result = unit + small @ result / term
    for squaring in range(_MOST_SQUARINGS):
        result = torch.where(halvings > squaring, result @ result, result)
    return torch.where(halvings > _MOST_SQUARINGS, torch.nan, result)
