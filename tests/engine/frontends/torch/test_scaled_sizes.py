import math

import pytest

from passbench.engine.frontends.torch.scaled_sizes import scaled_size


def at_once(operator, kind, *operands):
    return operator(*operands)


@pytest.mark.parametrize("factor", [0.29, 0.35, 0.6, 0.7, 1 / 3, 1.1, 1.5, 2.3, 1 / 49])
def test_a_scaled_size_is_rounded_as_python_rounds_it(factor):
    for size in [*range(1, 200), *range(200, 5000, 100)]:
        assert scaled_size(at_once, size, factor) == math.floor(size * factor), size


def test_a_factor_that_is_no_simple_fraction_is_left_to_floats():
    assert scaled_size(at_once, 5, math.pi) is None
