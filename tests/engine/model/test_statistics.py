import ml_dtypes
import numpy as np
import pytest

from passbench.engine.model.statistics import statistics_of
from tests.reference import floats


def test_the_figures_are_those_of_the_finite_values():
    array = floats(5, 30)
    array[0, :3] = np.nan, np.inf, 0
    found, finite = statistics_of(array), array[np.isfinite(array)]
    assert (found.elements, found.nans, found.infinities, found.zeros) == (150, 1, 1, 1)
    assert found.figures == pytest.approx((finite.min(), finite.max(), finite.mean(), finite.std()))
    assert [array[index] for index in found.top] == sorted(finite, reverse=True)[:10]
    assert found.histogram == np.histogram(finite, 40)[0].tolist()


@pytest.mark.parametrize(
    ("array", "largest"),
    [
        (np.array(3), 3),
        (np.array([True, False]), 1),
        (np.array([3 + 4j]), 5),
        (np.array([2], ml_dtypes.bfloat16), 2),
        (np.array([-1e308, 1e308]), 1e308),
        (np.zeros((0, 3)), None),
        (np.array([np.nan]), None),
    ],
)
def test_any_array_has_statistics(array, largest):
    found = statistics_of(array)
    assert (found.figures and found.figures[1]) == largest
