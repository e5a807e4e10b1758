"""What one comparison lets pass, and what it does not."""

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from passbench.engine.checks.difference import difference
from passbench.engine.checks.scales import local_scale
from passbench.engine.checks.tolerances import Tolerance
from passbench.engine.model.values import Lineage
from tests.reference import floats

PLAIN = Lineage(varies=True)
ROUNDED = Lineage(frozenset({"float32"}), varies=True, stepped=True)
QUANTIZED = Lineage(varies=True, quantized=True)


def compared(actual, expected, lineage=PLAIN, noise=None, tolerance=None):
    return difference("y", actual, expected, tolerance or Tolerance(), lineage, noise)


def test_a_difference_counts_and_ranks_what_is_wrong():
    expected = np.float32([[1, 2, np.nan], [np.inf, 0, 100]])
    actual = np.float32([[1, 2.5, np.nan], [np.inf, np.nan, 100.005]])
    found = compared(actual, expected)
    assert (found.mismatches, found.nans, found.infinities) == (2, (2, 1), (1, 1))
    assert (found.absolute, found.relative) == (0.5, 0.25)
    assert [each.index for each in found.worst] == [(1, 1), (0, 1), (1, 2)]
    assert (found.histogram[0], found.histogram[-1], sum(found.histogram)) == (3, 1, 6)
    assert "should be float32[2, 3]" in str(compared(actual[0], expected))
    assert compared(actual[:0], expected[:0]).matches


@pytest.mark.parametrize(
    ("dtype", "lineage", "tolerance", "fine", "wrong"),
    [
        (np.float64, PLAIN, Tolerance(), 1e-10, 1e-6),
        (np.float64, Lineage(frozenset({"float32"})), Tolerance(), 1e-5, 1e-3),
        (np.float32, PLAIN, Tolerance(), 1e-5, 1e-3),
        (np.float32, Lineage(frozenset({"float16"})), Tolerance(), 5e-3, 0.05),
        (np.float32, PLAIN, Tolerance(converted=(("float32", "float16"),)), 5e-3, 0.05),
        (np.float32, QUANTIZED, Tolerance(), 0.2, 1),
        (np.float32, PLAIN, Tolerance(rtol=0, atol=0.5), 0.4, 0.6),
        (ml_dtypes.bfloat16, PLAIN, Tolerance(), 0.05, 1),
        (np.int8, QUANTIZED, Tolerance(), 2, 9),
        (np.int32, PLAIN, Tolerance(), 0, 1),
    ],
)
def test_tolerances_follow_the_type_and_what_feeds_it(dtype, lineage, tolerance, fine, wrong):
    x, unknown = floats(200).astype(dtype), np.zeros(200)
    for error, matches in ((fine, True), (wrong, False)):
        actual = (x + error).astype(dtype)
        assert compared(actual, x, lineage, unknown, tolerance).matches == matches


def test_large_integers_are_compared_exactly():
    assert not compared(np.int64([2**60 + 1]), np.int64([2**60])).matches


@pytest.mark.parametrize(
    ("shape", "small"),
    [((8, 64), np.s_[4:]), ((64, 6), np.s_[:, 4]), ((512,), np.s_[300:]), ((1, 6), np.s_[:, 4:])],
)
def test_large_values_hide_no_error_in_another_part(shape, small):
    expected = 1e6 * floats(*shape)
    expected[small] /= 1e6
    actual, noise = expected.copy(), 1e-6 * np.abs(expected)
    actual[small] *= 1.01
    assert compared(actual, expected, noise=noise).mismatches > 0.9 * expected[small].size


def test_tiny_outputs_are_held_to_their_own_size():
    tiny = 1e-12 * floats(100)
    assert not compared(1.01 * tiny, tiny, noise=np.zeros(100)).matches
    assert compared(1.00001 * tiny, tiny).matches


def test_rounded_floats_may_be_off_by_one_only_in_rare_places():
    pixels = np.random.default_rng(0).integers(9, 240, 65_536).astype(np.uint8)
    noise = (np.arange(pixels.size) % 5000 == 1).astype(float)

    def matches(every, step, lineage=ROUNDED):
        actual = pixels.copy()
        actual[::every] += step
        return compared(actual, pixels, lineage, noise).matches

    assert matches(20_000, 1)
    assert not matches(20_000, 2) and not matches(500, 1) and not matches(20_000, 1, PLAIN)


@settings(max_examples=50, derandomize=True, database=None, deadline=None)
@given(st.lists(st.integers(0, 9), max_size=4), st.integers(0, 99))
def test_a_local_scale_lies_between_an_element_and_the_largest(shape, seed):
    sizes = np.abs(floats(*shape, seed=seed)).astype(float)
    scale = local_scale(np.asarray(sizes))
    assert scale.shape == sizes.shape
    assert np.all(sizes <= scale) and np.all(scale <= sizes.max(initial=0))
