"""Singular values and what follows from them, by Jacobi's rotations of pairs of columns.

The singular vectors themselves are not given: their signs would differ from LAPACK's.
"""

from typing import Any

from passbench.engine.formulas import matrices
from passbench.engine.frontends.torch.rewrites.arrays import xp
from passbench.engine.frontends.torch.rewrites.calls import Call
from passbench.engine.frontends.torch.rewrites.complex_numbers import joined, parts
from passbench.engine.frontends.torch.rewrites.linear_algebra import identity
from passbench.engine.frontends.torch.rewrites.loops import repeated
from passbench.engine.frontends.torch.rewrites.rules import Value, rewrites, torch
from passbench.engine.frontends.torch.rewrites.sizes import is_known, part_of

# In a sweep, each column meets each other one. About ten are needed.
_MOST_SWEEPS = 30


def _wants_only_values(call: Call) -> bool:
    """Its vectors to go unused."""
    matrix, *used = call.tensors
    return all(len(each.shape) < len(matrix.shape) for each in used)


def _orthogonalized(a: Value, *passengers: Value) -> list[Value]:
    """A V, for the V that makes the columns orthogonal, and each of the `passengers` times V.

    The largest element of A is about 1.
    """
    size = a.shape[-1]
    columns = torch.arange(size)
    epsilon = torch.finfo(a.dtype).eps

    def rotate(turn: Value, last_change: Value, *turned: Value) -> list[Value]:
        partners = (turn + size - columns).fmod(size)
        own = turned[0]
        other = own.index_select(-1, partners)
        own_square = xp.sum(own * own, -2)
        other_square = xp.sum(other * other, -2)
        product = xp.sum(own * other, -2)
        gap = other_square - own_square
        tangent = matrices.jacobi_tangent(xp, gap, product, columns < partners)
        is_askew = product.abs() > 2 * epsilon * own_square.sqrt() * other_square.sqrt()
        is_noise = torch.minimum(own_square, other_square) < epsilon**4
        turns = is_askew & ~is_noise & (columns != partners)
        tangent = torch.where(turns, tangent, 0)
        cosine = (1 + tangent * tangent).sqrt().reciprocal()
        rotated = [(x - tangent * x.index_select(-1, partners)) * cosine for x in turned]
        return [torch.where(turns.any(), turn, last_change), *rotated]

    def goes_on(turn: Value, last_change: Value, *turned: Value) -> Value:
        return turn - last_change < size

    start = torch.full((), 0), a, *passengers
    return list(repeated(_MOST_SWEEPS * size, rotate, *start, goes_on=goes_on)[1:])


def _is_wide(a: Value) -> bool:
    """Of a static side and a dynamic one, the static one counts as the shorter."""
    rows, columns = a.shape[-2:]
    return is_known(rows < columns) or (isinstance(rows, int) and not isinstance(columns, int))


def _as_real(a: Value) -> Value:
    """The real matrix of twice the size that acts as a complex one does."""
    if not a.is_complex():
        return a
    real, imaginary = parts(a)
    return torch.cat([torch.cat([real, -imaginary], -1), torch.cat([imaginary, real], -1)], -2)


def _lengths(a: Value) -> Value:
    return (a * a).sum(-2, keepdim=True).sqrt()


def _singular_values(a: Value) -> Value:
    """The largest first."""
    real = _as_real(a.mT if _is_wide(a) else a)
    scale = matrices.scale_of(xp, real)
    lengths = _lengths(_orthogonalized(real / scale)[0]) * scale
    # The real form has each value twice.
    places = torch.arange(torch.sym_min(*a.shape[-2:])) * (2 if a.is_complex() else 1)
    return lengths[..., 0, :].sort(descending=True)[0].index_select(-1, places)


@rewrites("_linalg_svd", _wants_only_values)
def singular_values(a: Value, *options: Any, driver: str | None = None) -> Value:
    """Rotate the columns until they are orthogonal, and take their lengths."""
    return None, _singular_values(a)


@rewrites("_linalg_eigh", _wants_only_values)
def symmetric_eigenvalues(a: Value, triangle: str = "L", with_vectors: bool = True) -> Value:
    """Shift the eigenvalues above zero, where they are the singular values."""
    a = matrices.hermitian(xp, a, lower=triangle.upper() == "L")
    shift = a.abs().sum(-1, keepdim=True).amax(-2, keepdim=True)
    shifted = a + shift * identity(a)
    return [_singular_values(shifted).flip(-1) - shift[..., 0]]


@rewrites("linalg_pinv.atol_rtol_tensor")
def pseudo_inverse(a: Value, *, atol: Value, rtol: Value, hermitian: bool) -> Value:
    """Rotate the columns until they are orthogonal, and invert those that are long enough."""
    a = matrices.hermitian(xp, a, lower=True) if hermitian else a
    if _is_wide(a):
        return pseudo_inverse(a.mT, atol=atol, rtol=rtol, hermitian=False).mT
    rows, columns = a.shape[-2:]
    real = _as_real(a)
    scale = matrices.scale_of(xp, real)
    scaled, rotation = _orthogonalized(real / scale, identity(real))
    lengths = _lengths(scaled)
    floor = real.new_zeros(()) if atol is None else atol.to(real.dtype)
    usual = real.new_full((), torch.finfo(real.dtype).eps) * torch.sym_max(rows, columns)
    share = torch.where(floor > 0, 0, usual) if rtol is None else rtol.to(real.dtype)
    longest = lengths.amax(-1, keepdim=True)
    least = torch.maximum(floor[..., None, None] / scale, share[..., None, None] * longest)
    # With more columns than rows, the shortest are only rounding errors.
    is_in_rank = (lengths.mT > lengths).sum(-2, keepdim=True) < real.shape[-2]
    weights = torch.where((lengths > least) & is_in_rank, 1 / (lengths * lengths), 0)
    inverse = (rotation * weights) @ scaled.mT / scale
    if not a.is_complex():
        return inverse
    left = part_of(inverse, -1, 0, rows)
    return joined(part_of(left, -2, 0, columns), part_of(left, -2, columns, columns))
