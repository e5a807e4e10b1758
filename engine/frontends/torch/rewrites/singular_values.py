"""Singular values and what follows from them, by Jacobi's rotations of pairs of columns.

The singular vectors themselves are not given: their signs would differ from LAPACK's.
"""

from typing import Any

from passbench.engine.frontends.torch.rewrites.calls import Call
from passbench.engine.frontends.torch.rewrites.linear_algebra import identity, is_small
from passbench.engine.frontends.torch.rewrites.rules import Value, rewrites, torch

# A sweep has a round for each column, and each round adds kernels.
_MOST_COLUMNS = 16


def _is_narrow(call: Call) -> bool:
    """Real matrices with static sizes up to 64, of which one is at most 16."""
    return is_small(call) and min(map(int, call.arguments[0].shape[-2:])) <= _MOST_COLUMNS


def _wants_only_values(call: Call) -> bool:
    """Its vectors to go unused, and real matrices of a static size up to 16."""
    matrix, *used = call.tensors
    return _is_narrow(call) and all(len(each.shape) < len(matrix.shape) for each in used)


def _orthogonalized(a: Value, passengers: Value = None) -> Value:
    """A V, for the V that makes the columns orthogonal. `passengers` are rows that turn along."""
    (rows, size), columns = a.shape[-2:], torch.arange(a.shape[-1])
    both = a if passengers is None else torch.cat([a, passengers.expand(*a.shape[:-2], -1, -1)], -2)
    counts = torch.arange(both.shape[-2])[:, None] < rows
    sweeps = size.bit_length() + 4 if size > 2 else size
    for turn in range(sweeps * size):
        partners = (turn % size + size - columns).fmod(size)
        other = both[..., partners]
        gap = torch.where(counts, other * other - both * both, 0).sum(-2, keepdim=True) / 2
        product = torch.where(counts, both * other, 0).sum(-2, keepdim=True)
        ratio = gap / product
        is_positive = (ratio > 0) | ((ratio == 0) & (columns < partners))
        tangent = torch.where(is_positive, 1, -1) / (ratio.abs() + (1 + ratio * ratio).sqrt())
        tangent = torch.where((product == 0) | (columns == partners), 0, tangent)
        both = (both - tangent * other) / (1 + tangent * tangent).sqrt()
    return both


def _upright(a: Value) -> Value:
    return a if a.shape[-2] >= a.shape[-1] else a.mT


def _singular_values(a: Value) -> Value:
    """The largest first."""
    return _orthogonalized(_upright(a)).square().sum(-2).sqrt().sort(descending=True)[0]


def _symmetric(a: Value, upper: bool) -> Value:
    places = torch.arange(a.shape[-1])
    return torch.where((places[:, None] < places) == upper, a, a.mT)


@rewrites("_linalg_svd", _wants_only_values)
def singular_values(a: Value, *options: Any, driver: str | None = None) -> Value:
    """Rotate the columns until they are orthogonal, and take their lengths."""
    return None, _singular_values(a)


@rewrites("_linalg_eigh", _wants_only_values)
def symmetric_eigenvalues(a: Value, triangle: str = "L", with_vectors: bool = True) -> Value:
    """Shift the eigenvalues above zero, where they are the singular values."""
    a = _symmetric(a, triangle.upper() == "U")
    shift = a.square().sum((-2, -1)).sqrt()[..., None]
    shifted = a + shift[..., None] * identity(a.shape[-1], a)
    return [_singular_values(shifted).flip(-1) - shift]


@rewrites("linalg_pinv.atol_rtol_tensor", _is_narrow)
def pseudo_inverse(a: Value, *, atol: Value, rtol: Value, hermitian: bool) -> Value:
    """Rotate the columns until they are orthogonal, and invert those that are long enough."""
    upright = _upright(_symmetric(a, False) if hermitian else a)
    rows, size = upright.shape[-2:]
    scaled, rotation = _orthogonalized(upright, identity(size, a)).split([rows, size], -2)
    lengths = scaled.square().sum(-2).sqrt()
    floor = torch.zeros(()) if atol is None else atol.to(a.dtype)
    usual = torch.where(floor > 0, 0, torch.finfo(a.dtype).eps * rows)
    share = usual if rtol is None else rtol.to(a.dtype)
    least = torch.maximum(floor, share * lengths.amax(-1))[..., None]
    weights = torch.where(lengths > least, 1 / (lengths * lengths), 0)
    inverse = (rotation * weights[..., None, :]) @ scaled.mT
    return inverse if a.shape[-2] >= a.shape[-1] else inverse.mT
