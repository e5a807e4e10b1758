"""The functions of real and of complex numbers in f32, against NumPy's and SciPy's in f64."""

import itertools

import numpy as np
import pytest
from scipy import special

from passbench.engine.formulas import complex_functions, real_numbers
from passbench.engine.formulas.complex_numbers import Complex
from tests.engine.formulas.numpy_arrays import normal, xp

SPECIAL = [0.0, -0.0, 1, -1, 2, -2, 3, -3, 0.5, -0.5, 1e-30, -1e30, np.inf, -np.inf, np.nan]
X, Y = np.float32(list(itertools.product(SPECIAL, repeat=2))).T

PLAIN = normal(200, dtype=np.complex64) * 3
TINY = PLAIN * np.float32(1e-30)
HUGE = PLAIN * np.float32(1e30)
# Both sides of each branch cut.
CUTS = np.complex64(
    [z for x in (4, -4, 0.5, -0.5) for o in (0.0, -0.0) for z in (complex(x, o), complex(o, x))]
)

OF_ANY_SIZE = {
    **{name: getattr(np, name) for name in "reciprocal sign sqrt log log2 log10".split()},
    **{name: getattr(np, name) for name in "asin acos atan asinh acosh atanh".split()},
    "log1p": special.log1p,
    "rsqrt": lambda z: 1 / np.sqrt(z),
}
GROWING = {
    **{name: getattr(np, name) for name in "exp exp2 sin cos tan sinh cosh tanh".split()},
    "expm1": special.expm1,
    "sigmoid": lambda z: 1 / (1 + np.exp(-z)),
}


def computed(name, *operands):
    result = getattr(complex_functions, name)(xp, *(Complex(z.real, z.imag) for z in operands))
    assert result.real.dtype == result.imag.dtype == np.float32
    return np.stack([*result], -1).view(np.complex64)[..., 0]


def assert_gives(name, reference, *operands):
    expected = reference(*map(np.complex128, operands))
    np.testing.assert_allclose(computed(name, *operands), expected, rtol=1e-5, equal_nan=False)


@pytest.mark.parametrize("name", OF_ANY_SIZE)
def test_a_function_of_huge_and_tiny_numbers_and_on_its_cuts(name):
    assert_gives(name, OF_ANY_SIZE[name], np.concatenate([PLAIN, TINY, HUGE, CUTS]))


@pytest.mark.parametrize("name", GROWING)
def test_a_function_that_grows_exponentially(name):
    assert_gives(name, GROWING[name], np.concatenate([PLAIN, TINY, CUTS, PLAIN + 40]))


@pytest.mark.parametrize("name", ["sqrt", "sign", "expm1", "log1p", "tanh", "asin", "atanh"])
def test_zero_stays_zero(name):
    assert computed(name, np.complex64([0])) == 0


def test_limits():
    assert computed("exp", np.complex64([1000])) == complex(np.inf, 0)
    assert computed("tanh", np.complex64([-1000 + 2j])) == -1
    assert computed("divide", np.complex64([1 - 1j]), np.complex64([0])) == complex(np.inf, -np.inf)


@pytest.mark.parametrize("z", [PLAIN, TINY, HUGE], ids=["plain", "tiny", "huge"])
def test_division_squares_nothing(z):
    assert_gives("divide", np.divide, z, z[::-1])


def test_powers():
    assert_gives("power", np.power, PLAIN, PLAIN[::-1] / 3)
    assert_gives("power", np.power, CUTS, np.complex64([0.3]))
    assert_gives("power", np.power, np.complex64([0, 0, 1e30]), np.complex64([0, 2, 0]))


def test_a_sum_of_exponentials_that_would_overflow():
    a = PLAIN + 500
    b = a[::-1]
    total = np.exp(np.complex128(a)) + np.exp(np.complex128(b))
    np.testing.assert_allclose(np.exp(np.complex128(computed("logaddexp", a, b))), total, 1e-4)


def assert_same_with_signs(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-5, strict=True)
    numbers = ~np.isnan(expected)
    np.testing.assert_array_equal(np.signbit(actual[numbers]), np.signbit(expected[numbers]))


def test_hypot():
    assert_same_with_signs(real_numbers.hypot(xp, X, Y), np.hypot(X, Y))


def test_an_angle_on_the_axis_is_not_taken_from_the_given_one():
    given = np.where(Y == 0, np.nan, np.atan2(Y, X))
    assert_same_with_signs(real_numbers.mended_atan2(xp, Y, X, given), np.atan2(Y, X))


def test_a_power_from_a_logarithm_gets_its_sign_and_its_special_cases():
    of_magnitude = np.exp(Y * np.log(abs(X)))
    assert_same_with_signs(real_numbers.signed_power(xp, X, Y, of_magnitude), np.power(X, Y))
