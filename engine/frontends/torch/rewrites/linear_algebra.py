"""Dense linear algebra, as loops with one step for each column. Leading axes are a batch."""

from typing import Any

from passbench.engine.frontends.torch.rewrites.complex_numbers import parts
from passbench.engine.frontends.torch.rewrites.loops import repeated, slice_at
from passbench.engine.frontends.torch.rewrites.rules import Value, aten, is_real, rewrites, torch
from passbench.engine.frontends.torch.rewrites.sizes import is_known, part_of

_TAYLOR_TERMS = 18
# So many halvings bring the largest f64 below 1.
_MOST_SQUARINGS = 1024


def identity(rows: Any, like: Value, columns: Any = None) -> Value:
    """One for each matrix of `like`."""
    columns = rows if columns is None else columns
    ones = torch.arange(rows)[:, None] == torch.arange(columns)
    return ones.to(like.dtype).expand(*like.shape[:-2], rows, columns)


def conjugated(a: Value) -> Value:
    return aten.conj_physical(a) if a.is_complex() else a


def _places(a: Value) -> tuple[Value, Value]:
    """The number of each element's row, and of its column."""
    return torch.arange(a.shape[-2])[:, None], torch.arange(a.shape[-1])


def _shorter_side(a: Value) -> Any:
    return torch.sym_min(*a.shape[-2:])


def _in_one_batch(*matrices: Value) -> list[Value]:
    batch = torch.broadcast_shapes(*(each.shape[:-2] for each in matrices))
    return [each.expand(*batch, *each.shape[-2:]) for each in matrices]


def _success(a: Value) -> Value:
    """LAPACK's `info`. A singular matrix gives infinities or NaN here, and no error."""
    return torch.zeros(a.shape[:-2], dtype=torch.int32)


def _best_pivot(a: Value, k: Value) -> Value:
    """The row from k on with the largest element in column k, by LAPACK's measure."""
    column = slice_at(a, -1, k)
    sizes = sum(part.abs() for part in parts(column)) if a.is_complex() else column.abs()
    return torch.where(_places(a)[0] >= k, sizes, -1).argmax(-2, keepdim=True)


def _swapped(a: Value, k: Value, other: Value) -> Value:
    rows = _places(a)[0]
    taken = torch.where(rows == other, a, 0).sum(-2, keepdim=True)
    return torch.where(rows == k, taken, torch.where(rows == other, slice_at(a, -2, k), a))


def _factor(a: Value, pivot: bool = True) -> Any:
    """L and U in one matrix, and the row that each step swapped in, counted from 0."""
    rows, columns = _places(a)
    steps = torch.arange(_shorter_side(a))

    def eliminate(k: Value, a: Value, pivots: Value) -> tuple[Value, Value]:
        if pivot:
            best = _best_pivot(a, k)
            a = _swapped(a, k, best)
            pivots = torch.where(steps == k, best[..., 0], pivots)
        row = slice_at(a, -2, k)
        divisor = slice_at(row, -1, k)
        factors = torch.where((rows > k) & (divisor != 0), slice_at(a, -1, k) / divisor, 0)
        a = a - factors * torch.where(columns > k, row, 0)
        return torch.where((rows > k) & (columns == k), factors, a), pivots

    return repeated(steps.shape[0], eliminate, a, steps.expand(*a.shape[:-2], steps.shape[0]))


def _permutation(pivots: Value, lu: Value) -> Value:
    """P, for which A = P L U."""

    def swap(k: Value, swapped: Value) -> list[Value]:
        return [_swapped(swapped, k, slice_at(pivots, -1, k)[..., None])]

    return repeated(pivots.shape[-1], swap, identity(lu.shape[-2], lu))[0].mT


def _substitute(a: Value, b: Value, upper: bool, unit: bool = False) -> Value:
    """X, for which A X = B. Only one triangle of A is read."""
    a, b = _in_one_batch(a, b)
    size = a.shape[-1]
    rows = _places(a)[0]

    def solve_row(step: Value, b: Value) -> list[Value]:
        k = size - 1 - step if upper else step
        column = slice_at(a, -1, k)
        solved = slice_at(b, -2, k) if unit else slice_at(b, -2, k) / slice_at(column, -2, k)
        reduced = torch.where(rows < k if upper else rows > k, b - column * solved, b)
        return [torch.where(rows == k, solved, reduced)]

    return repeated(size, solve_row, b)[0]


def _solve_factored(lu: Value, pivots: Value, b: Value, transposed: bool = False) -> Value:
    permutation = _permutation(pivots, lu)
    if transposed:
        return permutation @ _substitute(lu.mT, _substitute(lu.mT, b, False), True, unit=True)
    return _substitute(lu, _substitute(lu, permutation.mT @ b, False, unit=True), True)


def solve(a: Value, b: Value) -> Value:
    """X, for which A X = B, by Gauss and Jordan's elimination."""
    rows = _places(a)[0]

    def eliminate(k: Value, a: Value, b: Value) -> list[Value]:
        best = _best_pivot(a, k)
        both = [_swapped(each, k, best) for each in (a, b)]
        column = slice_at(both[0], -1, k)
        scaled = [slice_at(each, -2, k) / slice_at(column, -2, k) for each in both]
        pairs = zip(both, scaled, strict=True)
        return [torch.where(rows == k, row, each - column * row) for each, row in pairs]

    return repeated(a.shape[-1], eliminate, *_in_one_batch(a, b))[1]


@rewrites("linalg_lu_factor_ex")
def lu_factor(a: Value, *, pivot: bool = True, check_errors: bool = False) -> Value:
    """Factor a matrix by Gaussian elimination."""
    lu, pivots = _factor(a, pivot)
    return lu, pivots + 1, _success(a)


@rewrites("lu_unpack")
def lu_unpack(lu: Value, pivots: Value, with_data: bool = True, with_pivots: bool = True) -> Value:
    """Take the factors apart, and make a matrix of the row swaps."""
    rank = _shorter_side(lu)
    lower = part_of(lu, -1, 0, rank).tril(-1) + identity(lu.shape[-2], lu, rank)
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
    lu = conjugated(lu) if adjoint else lu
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
        x = solve(a, b[..., None])[..., 0]
    else:
        x = solve(a, b) if left else solve(a.mT, b.mT).mT
    return x, *lu_factor(a)


@rewrites("linalg_inv_ex")
def invert(a: Value, *, check_errors: bool = False) -> Value:
    """Invert a matrix by elimination."""
    return solve(a, identity(a.shape[-1], a)), _success(a)


def _signed_diagonal(a: Value) -> tuple[Value, Value]:
    """U's diagonal, and the sign that the row swaps give its product."""
    lu, pivots = _factor(a)
    rows, columns = _places(a)
    swaps = (pivots != columns).sum(-1)
    return torch.where(rows == columns, lu, 0).sum(-1), 1 - 2 * (swaps % 2)


@rewrites("_linalg_det linalg_det")
def determinant(a: Value) -> Value:
    """Multiply the diagonal that elimination leaves."""
    diagonal, sign = _signed_diagonal(a)
    return diagonal.prod(-1) * sign


@rewrites("_linalg_slogdet linalg_slogdet")
def log_determinant(a: Value) -> Value:
    """Add the logarithms of the diagonal that elimination leaves."""
    diagonal, sign = _signed_diagonal(a)
    return diagonal.sgn().prod(-1) * sign, diagonal.abs().log().sum(-1)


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
    rows, columns = _places(a)

    def factor_column(k: Value, a: Value) -> list[Value]:
        column = slice_at(a, -1, k)
        root = parts(slice_at(column, -2, k))[0].sqrt()
        column = torch.where(rows == k, root, column / root)
        rest = torch.where(columns > k, a - column * conjugated(column.mT), a)
        return [torch.where(columns == k, column, rest)]

    lower = repeated(a.shape[-1], factor_column, a.mT if upper else a)[0].tril()
    return lower.mT if upper else lower


@rewrites("linalg_cholesky_ex")
def checked_cholesky(a: Value, *, upper: bool = False, check_errors: bool = False) -> Value:
    """Factor a positive definite matrix, column by column."""
    return cholesky(a, upper), _success(a)


@rewrites("cholesky_solve")
def cholesky_solve(b: Value, factor: Value, upper: bool = False) -> Value:
    """Solve by substitution in a Cholesky factor and in its transpose."""
    lower = conjugated(factor.mT) if upper else factor
    return _substitute(conjugated(lower.mT), _substitute(lower, b, False), True)


@rewrites("cholesky_inverse")
def cholesky_inverse(factor: Value, upper: bool = False) -> Value:
    """Solve by substitution in a Cholesky factor and in its transpose."""
    return cholesky_solve(identity(factor.shape[-1], factor), factor, upper)


def _is_real(call: Any) -> bool:
    """Real matrices."""
    return is_real(call)


@rewrites("geqrf", _is_real)
def reflectors(a: Value) -> Any:
    """Make a matrix triangular by Householder reflections, with LAPACK's signs."""
    rows, columns = _places(a)
    steps = torch.arange(_shorter_side(a))

    def reflect(k: Value, a: Value, scales: Value) -> tuple[Value, Value]:
        column = slice_at(a, -1, k)
        head = slice_at(column, -2, k)
        tail = torch.where(rows > k, column, 0)
        rest = (tail * tail).sum(-2, keepdim=True)
        length = (head * head + rest).sqrt()
        target = torch.where(head < 0, length, -length)
        scale = torch.where(rest == 0, 0, (target - head) / target)
        vector = torch.where(rows == k, 1, torch.where(rest == 0, 0, tail / (head - target)))
        a = torch.where(columns >= k, _reflected(a, vector, scale), a)
        a = torch.where((rows > k) & (columns == k), vector, a)
        return a, torch.where(steps == k, scale[..., 0], scales)

    return repeated(steps.shape[0], reflect, a, a.new_zeros((*a.shape[:-2], steps.shape[0])))


def _reflected(a: Value, vector: Value, scale: Value) -> Value:
    return a - scale * vector * (conjugated(vector) * a).sum(-2, keepdim=True)


def _times_reflectors(packed: Value, scales: Value, b: Value, adjoint: bool = False) -> Value:
    rows = _places(packed)[0]
    count = scales.shape[-1]
    scales = conjugated(scales) if adjoint else scales

    def reflect(step: Value, b: Value) -> list[Value]:
        k = step if adjoint else count - 1 - step
        vector = torch.where(rows == k, 1, torch.where(rows > k, slice_at(packed, -1, k), 0))
        return [_reflected(b, vector, slice_at(scales, -1, k)[..., None])]

    return repeated(count, reflect, b)[0]


@rewrites("linalg_householder_product")
def householder_product(packed: Value, scales: Value) -> Value:
    """Apply the reflections to the identity."""
    rows, columns = packed.shape[-2:]
    return _times_reflectors(packed, scales, identity(rows, packed, columns))


@rewrites("ormqr")
def apply_reflectors(packed: Value, scales: Value, b: Value, left: bool, transpose: bool) -> Value:
    """Apply the reflections one by one."""
    if left:
        return _times_reflectors(packed, scales, b, transpose)
    return conjugated(_times_reflectors(packed, scales, conjugated(b.mT), not transpose).mT)


@rewrites("linalg_qr", _is_real)
def qr(a: Value, mode: str = "reduced") -> Any:
    """Factor a matrix by Householder reflections."""
    packed, scales = reflectors(a)
    rank = a.shape[-2] if mode == "complete" else _shorter_side(a)
    q = _times_reflectors(packed, scales, identity(a.shape[-2], a, rank))
    return None if mode == "r" else q, part_of(packed, -2, 0, rank).triu()


@rewrites("linalg_matrix_exp")
def matrix_exponential(a: Value) -> Value:
    """Halve the matrix until it is small, sum Taylor's series, and square as often."""
    a = a.to(torch.promote_types(a.dtype, torch.float32))
    norm = a.abs().sum(-1, keepdim=True).amax(-2, keepdim=True)
    halvings = norm.clamp(min=1).log2().ceil()
    small = a * (-halvings).exp2()
    unit = identity(a.shape[-1], a)

    def add_term(step: Value, total: Value) -> list[Value]:
        return [unit + small @ total / (_TAYLOR_TERMS - step)]

    def square(step: Value, power: Value) -> list[Value]:
        return [torch.where(halvings > step, power @ power, power)]

    series = repeated(_TAYLOR_TERMS, add_term, unit)[0]
    return repeated(_MOST_SQUARINGS, square, series, goes_on=lambda k, _: halvings > k + 1)[0]
