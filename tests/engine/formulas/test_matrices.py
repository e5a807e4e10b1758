"""Factorizations of batches against LAPACK's, through SciPy and NumPy."""

import numpy as np
import pytest
from scipy import linalg

from passbench.engine.formulas import matrices
from tests.engine.formulas.numpy_arrays import normal, xp

SHAPES = [(1, 1), (5, 5), (6, 3), (3, 6)]


@pytest.fixture(params=[np.float32, np.complex64])
def dtype(request):
    return request.param


@pytest.fixture(params=[1, 1e25, 1e-25])
def scale(request):
    """The squares of the last two do not fit an f32."""
    return np.float32(request.param)


def assert_near(actual, expected):
    assert actual.shape == expected.shape
    atol = 2e-5 * abs(expected).max()
    np.testing.assert_allclose(actual, expected, rtol=0, atol=atol, equal_nan=False)


@pytest.mark.parametrize("shape", SHAPES)
def test_lu_has_lapacks_pivots(shape, dtype, scale):
    a = normal(3, *shape, dtype=dtype) * scale
    for matrix, factors, swaps in zip(a, *matrices.lu(xp, a, min(shape)), strict=True):
        expected, pivots = linalg.lu_factor(matrix)
        assert_near(np.triu(factors), np.triu(expected))
        assert_near(np.tril(factors, -1), np.tril(expected, -1))
        assert swaps.tolist() == [pivots.tolist()]


def test_determinants_with_zeros_on_the_diagonal(dtype):
    a = normal(4, 5, 5, dtype=dtype) * (1 - np.eye(5, dtype=dtype))
    a[0, :, 1] = 0
    determinants = matrices.determinant_factors(xp, a).prod((-2, -1))
    assert_near(determinants, np.linalg.det(a))
    assert determinants[0] == 0


def test_a_solve_takes_no_tiny_pivot(dtype, scale):
    a = normal(3, 4, 4, dtype=dtype)
    a[:, 0, 0] = 1e-10
    b = normal(3, 4, 2, dtype=dtype, seed=1)
    assert_near(matrices.solve(xp, a * scale, b), np.linalg.solve(a, b) / scale)


@pytest.mark.parametrize("unit", [False, True])
@pytest.mark.parametrize("lower", [False, True])
def test_substitution_reads_one_triangle(lower, unit, dtype):
    a = normal(4, 4, dtype=dtype)
    b = normal(4, 2, dtype=dtype, seed=1)
    expected = linalg.solve_triangular(a, b, lower=lower, unit_diagonal=unit)
    a[np.triu_indices(4, 1) if lower else np.tril_indices(4, -1)] = np.nan
    assert_near(matrices.solve_triangular(xp, a, b, lower, unit), expected)


@pytest.mark.parametrize("lower", [False, True])
def test_cholesky_replaces_one_triangle(lower, dtype, scale):
    root = normal(2, 4, 7, dtype=dtype)
    a = root @ root.mT.conj() * scale
    inside = np.tri(4, dtype=bool) if lower else np.tri(4, dtype=bool).T
    factor = matrices.cholesky(xp, np.where(inside, a, 7), lower)
    assert_near(np.where(inside, factor, 0), np.linalg.cholesky(a, upper=not lower))
    assert (factor[:, ~inside] == 7).all()


def test_cholesky_shows_where_a_matrix_is_not_positive():
    factor = matrices.cholesky(xp, np.diag(np.float32([4, -1, 9])), lower=True)
    assert (np.diag(factor) > 0).tolist() == [True, False, False]


@pytest.mark.parametrize("shape", SHAPES)
def test_qr_has_lapacks_signs(shape, dtype, scale):
    a = normal(2, *shape, dtype=dtype) * scale
    # Nothing is left to reflect in this one.
    a[1] = np.triu(a[1])
    q, r = np.linalg.qr(a, "complete")
    factors, scales = matrices.qr(xp, a, min(shape))
    assert_near(np.triu(factors), r)
    assert_near(matrices.columns_of_q(xp, factors, scales, shape[0]), q)
    assert_near(matrices.times_q(xp, factors, scales, a, inverse=True), r)


@pytest.mark.parametrize("lower", [False, True])
def test_a_triangle_stands_for_a_hermitian_matrix(lower, dtype):
    a = normal(4, 4, dtype=dtype)
    whole = matrices.hermitian(xp, a, lower)
    np.testing.assert_array_equal(whole, whole.T.conj())
    assert_near(np.linalg.eigvalsh(whole), np.linalg.eigvalsh(a, "L" if lower else "U"))


@pytest.mark.parametrize(("gap", "coupling"), [(3, 1), (-3, 1), (3, -1), (0, 2), (0, 0), (1, 0)])
def test_a_rotation_makes_a_symmetric_matrix_diagonal(gap, coupling, scale):
    a = np.float32([[1, coupling], [coupling, 1 + gap]]) * scale
    gaps = np.float32([gap, -gap]) * scale
    first, second = matrices.jacobi_tangent(xp, gaps, a[0, 1], np.array([True, False]))
    rotation = np.array([[1, first], [second, 1]]) / np.hypot(1, first)
    turned = rotation.T @ a @ rotation
    assert_near(turned, np.diag(np.diag(turned)))
    assert_near(np.sort(np.diag(turned)), np.linalg.eigvalsh(a))
