"""Uses the real window at random, and lists the faults that this finds.

xvfb-run python -m tests.benchmarks.random_use [--steps N] [--seed N] [--folder FOLDER]

Each seed gives 250 steps in a new window, and then the next seed follows. The folder holds the
files and the cache. A second run in the same folder compiles less.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from pytestqt.qt_compat import qt_api
from pytestqt.qtbot import QtBot

from passbench.app.window.desktop import make_application
from tests.random_use.machine import STEPS_A_SEED, Tally, use_at_random


class Bot(QtBot):
    def addWidget(self, widget):
        """There is no test whose end would close it."""


def main(steps, first_seed, folder):
    os.environ["PASSBENCH_CACHE_DIR"] = str(folder / "cache")
    qt_api.set_qt_api("pyside6")
    application = make_application()
    tally = Tally()
    seed = first_seed
    while tally.steps < steps:
        known = len(tally.faults)
        use_at_random(Bot(None), folder, seed, min(steps - tally.steps, STEPS_A_SEED), tally)
        for complaint, story in list(tally.faults.items())[known:]:
            print(f"FAULT: {complaint}\n{story}")
        print(f"Seed {seed}: {tally.steps:,} steps, {len(tally.faults)} faults", flush=True)
        seed += 1
    print(f"{len(tally.seen) - len(tally.never_drawn)} of {len(tally.seen)} commands were drawn.")
    print(f"Never drawn: {', '.join(tally.never_drawn) or 'none'}")
    application.quit()
    return 1 if tally.faults else 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--steps", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--folder", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(arguments.steps, arguments.seed, arguments.folder or Path(scratch)))
