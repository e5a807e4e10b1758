"""Transforms in f32 against NumPy's in f64: one product, a split, a prime, and a split into one."""

import numpy as np
import pytest

from passbench.engine.formulas import fourier
from passbench.engine.formulas.complex_numbers import Complex
from tests.engine.formulas.numpy_arrays import NumPyArrays, normal

LENGTHS = [1, 2, 7, 12, 1200, 521, 2 * 521]
pytestmark = pytest.mark.parametrize(
    "xp", [NumPyArrays(), NumPyArrays(False)], ids=["table", "ops"]
)


def assert_near(actual, expected):
    assert actual.shape == expected.shape
    assert actual.real.dtype == np.float32
    np.testing.assert_allclose(actual, expected, rtol=0, atol=3e-6 * abs(expected).max())


def joined(z):
    return z.real + 1j * z.imag


@pytest.mark.parametrize("length", LENGTHS)
def test_complex_signals_in_both_directions(xp, length):
    z = normal(2, 3, length, dtype=np.complex64) * np.float32(1e25)
    forward = fourier.transform(xp, Complex(z.real, z.imag), length, fourier.FORWARD)
    assert_near(joined(forward), np.fft.fft(np.complex128(z)))
    inverse = fourier.transform(xp, Complex(z.real, z.imag), length, fourier.INVERSE)
    assert_near(joined(inverse), np.fft.ifft(np.complex128(z)) * length)


@pytest.mark.parametrize("length", LENGTHS)
def test_half_the_spectrum_of_a_short_real_signal(xp, length):
    x = normal(max(length - 3, 1)) * np.float32(1e-25)
    half = fourier.transform(xp, x, length, fourier.FORWARD, length // 2 + 1)
    assert_near(joined(half), np.fft.rfft(np.float64(x), length))


@pytest.mark.parametrize("length", LENGTHS)
def test_a_real_signal_from_half_its_spectrum(xp, length):
    z = normal(2, length // 2 + 1, dtype=np.complex64)
    signal = fourier.real_signal(xp, Complex(z.real, z.imag), length)
    assert_near(signal, np.fft.irfft(np.complex128(z), length) * length)


@pytest.mark.parametrize("length", LENGTHS)
def test_a_long_axis_is_cut_off(xp, length):
    x = normal(2, length + 5)
    spectrum = fourier.transform(xp, x, length, fourier.FORWARD)
    assert_near(joined(spectrum), np.fft.fft(np.float64(x), length))
    assert_near(fourier.real_signal(xp, x, length), np.fft.irfft(np.float64(x), length) * length)


@pytest.mark.parametrize("length", [np.int64(1), np.int64(12), np.int64(521)])
def test_a_dynamic_length(xp, length, monkeypatch):
    """A size is dynamic if it is not one of Python's ints."""
    monkeypatch.setattr(xp, "size", lambda x, axis: np.int64(x.shape[axis]))
    z = normal(2, length // 2 + 1, dtype=np.complex64)
    spectrum = fourier.transform(xp, Complex(z.real, z.imag), length, fourier.FORWARD)
    assert_near(joined(spectrum), np.fft.fft(np.complex128(z), length))
    signal = fourier.real_signal(xp, Complex(z.real, z.imag), length)
    assert_near(signal, np.fft.irfft(np.complex128(z), length) * length)
