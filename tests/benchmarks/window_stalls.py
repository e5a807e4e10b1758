"""The longest stall of the window's thread in each view of a model.

xvfb-run python -m tests.benchmarks.window_stalls MODEL...
"""

import argparse
import os
import tempfile
import time
from functools import partial

from passbench.app.window.desktop import Desktop, make_application
from passbench.ui.widgets.job_slot import JobSlot
from tests.benchmarks.window_side import IDLE_SECONDS, timed, wait_for_start_up

REGIONS = "dispatch-creation/iree-dispatch-creation-form-dispatch-regions"


def longest_stall(window, action):
    """From the action until no job has been at work for a moment."""
    last_busy = time.perf_counter()

    def is_settled():
        nonlocal last_busy
        now = time.perf_counter()
        if now - last_busy < IDLE_SECONDS:
            return False
        if any(job.busy for job in window.findChildren(JobSlot)):
            last_busy = now
            return False
        return True

    return timed(action, is_settled)[1]


def actions_on(tab):
    session = tab.session
    results = tab.page.results
    yield "A step's diff", partial(session.selection.select, REGIONS)
    yield "Its graph", tab.page.commands["as_graph"].trigger
    yield "Its text", tab.page.commands["as_graph"].trigger
    yield "Run", tab.page.commands["run"].trigger
    for number in range(results.tabs.count()):
        for title in results.offered_in(results.tabs.tabText(number).partition(" (")[0]):
            yield title, partial(tab.page.bring_forward, title)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    models = parser.parse_args().models
    os.environ["PASSBENCH_STATE_DIR"] = tempfile.mkdtemp()
    application = make_application()
    desktop = Desktop()
    desktop.start()
    wait_for_start_up(desktop.tabs)
    stall = partial(longest_stall, desktop.window)
    for model in models:
        stalls = {"Opening": stall(partial(desktop.opening.open_files, [model]))}
        desktop.tabs.current.session.choices.seconds.set(1)
        stalls |= {name: stall(action) for name, action in actions_on(desktop.tabs.current)}
        print(model, ", ".join(f"{name} {1000 * each:.0f} ms" for name, each in stalls.items()))
    desktop.window.close()
    application.quit()


if __name__ == "__main__":
    main()
