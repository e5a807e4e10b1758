"""The window's memory and the cache's size over 200 edits in a row, and over 30 tabs.

python -m tests.benchmarks.long_use [--edits N]
"""

import argparse
import os
import random
import tempfile
from dataclasses import replace
from pathlib import Path

import psutil
from PySide6.QtCore import QEvent

from passbench.app.window.desktop import Desktop, make_application
from passbench.engine import Edit
from passbench.ui.widgets.job_slot import JobSlot
from tests.benchmarks.window_side import timed
from tests.reference import CNN

# Small, so that the first edits fill it. The default would hold all 200 builds of this model.
CACHE_MB = 10
TABS = 30


def settle(desktop):
    jobs = desktop.window.findChildren
    timed(lambda: None, lambda: not any(job.busy for job in jobs(JobSlot)))


def megabytes(folder):
    files = (file for file in Path(folder).rglob("*") if file.is_file())
    return psutil.Process().memory_info().rss / 1e6, sum(f.stat().st_size for f in files) / 1e6


def edit(tab, number, chance):
    """Each gives a pipeline that no cache has, and its diff goes on screen."""
    phases = (p for p in tab.session.build.trace.pipeline.phases if p.id in ("flow", "stream"))
    after = chance.choice([s.id for p in phases for s in p.steps if not s.id.startswith("added")])
    added = Edit(f"added/canonicalize.{number}", insert="canonicalize", after=after)
    tab.session.document.change("Insert", replace(tab.session.document.recipe, edits=(added,)))
    changed = list(tab.session.build.results)
    tab.session.selection.select(chance.choice(changed))


def report(title, rows):
    print(title)
    for count, (memory, cache) in rows.items():
        print(f"  after {count:>3}: window {memory:6.1f} MB, cache {cache:5.1f} MB")
    (_, first), *_, (_, last) = rows.items()
    print(f"  last over first: window {last[0] / first[0]:.2f}x, cache {last[1] / first[1]:.2f}x")


def main(edits, folder):
    os.environ.update(PASSBENCH_CACHE_DIR=folder, PASSBENCH_STATE_DIR=f"{folder}/state")
    os.environ["PASSBENCH_CACHE_MB"] = str(CACHE_MB)
    application, desktop, chance = make_application(), Desktop(), random.Random(0)
    desktop.window.commands["check_builds"].setChecked(False)
    desktop.start([str(CNN)])
    settle(desktop)
    rows = {}
    for number in range(1, edits + 1):
        edit(desktop.tabs.current, number, chance)
        settle(desktop)
        desktop.tabs.current.session.build.trace.raise_if_failed()
        if number % (edits // 5) == 0:
            rows[number] = megabytes(folder)
    report("Edits", rows)
    rows = {}
    for number in range(1, TABS + 1):
        desktop.window.commands["close_tab"].trigger()
        application.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        desktop.opening.open_files([str(CNN)])
        settle(desktop)
        if number % (TABS // 3) == 0:
            rows[number] = megabytes(folder)
    report("Closing and opening the tab", rows)
    desktop.window.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--edits", type=int, default=200)
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args().edits, scratch)
