"""Passbench's side of the trace benchmark: the real window, timed from within. Prints JSON."""

import json
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import psutil
from PySide6.QtCore import QEventLoop, Qt, QTimer

from passbench.app.settings import draft_path
from passbench.app.window.desktop import Desktop, make_application
from passbench.engine import Recipe, save_recipe
from passbench.engine.trace.results import State, StepResult
from tests.benchmarks.measuring import tree_bytes

EDITED = ("elementwise-op-fusion", "sink-reshapes", "collapse-dimensions", "hoist-encoding-ops")
BIG_IR_LINES = 200_000


def timed(action, finished):
    """Seconds from `action` until `finished()`, and the event loop's longest stall meanwhile."""
    loop, timer, ticks = QEventLoop(), QTimer(interval=5), [time.perf_counter()]
    timer.setTimerType(Qt.TimerType.PreciseTimer)

    def tick():
        ticks.append(time.perf_counter())
        if finished():
            loop.quit()

    action()
    timer.timeout.connect(tick)
    timer.start()
    loop.exec()
    return ticks[-1] - ticks[0], max(b - a for a, b in pairwise(ticks))


def edit_latencies(tab):
    """From repeating a step to the copy's IR on screen. The copy is in no cache."""
    bench, seconds = tab.bench, []

    def on_screen():
        ready = bench.passes.model.results.get(bench.passes.current)
        return ready and not bench.ir.loader.busy and bench.ir.view.comparison

    for name in EDITED:
        bench.passes.select(f"dispatch-creation/iree-dispatch-creation-{name}")
        seconds.append(timed(bench.commands.repeat.trigger, on_screen)[0])
        bench.commands.undo.trigger()
        timed(lambda: None, lambda: not tab.builds.job.busy)
    return seconds


def big_ir_stall(tab, trace):
    """Open the model's largest IR, repeated to 200,000 lines, alone and as a diff."""
    panel = tab.bench.ir
    largest = max(trace.results[1:], key=lambda result: result.after.stat().st_size)
    with tempfile.TemporaryDirectory() as folder:
        before, after = Path(folder, "before"), Path(folder, "after")
        lines = largest.after.read_text().splitlines(keepends=True)
        for path in (before, after):
            with path.open("w") as file:
                for number in range(BIG_IR_LINES):
                    if path is before or number % 100:
                        file.write(lines[number % len(lines)])
        results = [
            StepResult("", State.CHANGED, *pair) for pair in ((None, before), (before, after))
        ]
        return [
            timed(lambda r=result: panel.show_step("big", [r]), lambda: not panel.loader.busy)
            for result in results
        ]


def main(model, route, everything):
    application, desktop = make_application(), Desktop()
    desktop.window.show()
    draft_path(model).parent.mkdir(parents=True)
    save_recipe(Recipe(route=route), draft_path(model))
    # The user needs a moment to find the file, in which the window lists passes and devices.
    tabs = desktop.tabs
    timed(lambda: None, lambda: tabs.installation.passes and tabs.installation.survey.devices)
    desktop.window.commands.check_builds.setChecked(False)
    opening, tab_stall = timed(lambda: desktop.opening.open_files([model]), lambda: tabs.current)
    seconds, stall = timed(lambda: None, lambda: tabs.current.builds.trace)
    tab, trace = tabs.current, tabs.current.builds.trace
    trace.raise_if_failed()
    figures = {"trace": opening + seconds, "tab": tab_stall, "stall": stall}
    figures["idle"] = tree_bytes(psutil.Process().children())
    if everything:
        figures |= {"edits": edit_latencies(tab), "big": big_ir_stall(tab, trace)}
    print(json.dumps(figures))
    desktop.window.close()
    application.quit()


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], "--everything" in sys.argv)
