"""A sample of what `tests.benchmarks.random_use` does."""

import pytest

from tests.random_use.machine import STEPS_A_SEED, Tally, use_at_random


@pytest.mark.claims
def test_random_use_breaks_no_promise(qtbot, tmp_path):
    tally = Tally()
    for seed in (4, 5):
        use_at_random(qtbot, tmp_path, seed, STEPS_A_SEED, tally)
    assert not tally.faults, "\n".join(f"{what}\n{how}" for what, how in tally.faults.items())
    assert tally.steps == 2 * STEPS_A_SEED and len(tally.drawn) > len(tally.seen) / 2
