import numpy as np
import pytest


@pytest.fixture(autouse=True)
def quiet_arithmetic():
    """A formula computes both sides of each choice, and one of them may be NaN."""
    with np.errstate(all="ignore"):
        yield
