"""Passbench's side of the trace benchmark: the real window, timed from within. Prints JSON."""

import json
import sys
import tempfile
import time
from functools import partial
from itertools import pairwise
from pathlib import Path

import psutil
from PySide6.QtCore import QEvent, QEventLoop, Qt, QTimer
from PySide6.QtWidgets import QApplication

from passbench.app.session.paths import draft_path
from passbench.app.window.desktop import Desktop, make_application
from passbench.engine import Recipe, save_recipe
from passbench.engine.pipeline.steps import ONNX_LOOP
from passbench.engine.trace.results import State, StepResult
from passbench.ui.widgets.job_slot import JobSlot
from tests.benchmarks.measuring import tree_bytes
from tests.driver import Views

BIG_IR_LINES = 200_000
IDLE_SECONDS = 0.5


def timed(action, finished):
    """Seconds from `action` until `finished()`, and the longest stall, with `action` as one."""
    loop, timer, ticks = QEventLoop(), QTimer(interval=2), [time.perf_counter()]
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


def wait_for_start_up(tabs):
    """The user needs a moment to find the file, in which the window lists passes and devices."""
    timed(lambda: None, lambda: tabs.installation.passes and tabs.installation.survey.devices)


def settle(window):
    """Until no job is at work, and a moment more, as a user would wait."""
    timed(lambda: None, lambda: not any(job.busy for job in window.findChildren(JobSlot)))
    until = time.perf_counter() + IDLE_SECONDS
    timed(lambda: None, lambda: time.perf_counter() > until)


def steps_to_repeat(steps):
    """Those a third and two thirds of the way through. Most copies change nothing."""
    ids = [step.id for step in steps if step.body is None and step.enabled and not step.locked]
    return [ids[len(ids) * third // 3] for third in (1, 2) if ids]


def step_to_move(steps, build):
    """One that changes the IR, so that it has a diff, and the place before its idle neighbour."""
    found = [
        (step.id, place.id)
        for place, neighbour, step in zip(steps, steps[1:], steps[2:], strict=False)
        if step.body is None and not step.locked
        if build.states(neighbour.id) == {State.UNCHANGED}
        and State.CHANGED in build.states(step.id)
    ]
    return found[len(found) // 2] if found else None


def edits_to_time(session):
    """By step id, a gesture on it: three in each phase before HAL, and in the ONNX loop."""
    pipeline, gestures = session.build.trace.pipeline, {}
    groups = [phase.steps for phase in pipeline.phases if not phase.read_only]
    groups += [step.body for step in pipeline.walk() if step.name == ONNX_LOOP]
    for steps in groups:
        gestures |= dict.fromkeys(steps_to_repeat(steps), session.edits.repeat)
        if move := step_to_move(steps, session.build):
            id, place = move
            gestures[id] = partial(session.edits.move, [id], place)
    return {step.id: gestures[step.id] for step in pipeline.walk() if step.id in gestures}


def edit_latencies(tab):
    """By step id, the seconds from an edit of it to the new IR, painted. It is in no cache."""
    session, seconds = tab.session, {}
    pane, build, selection = Views(tab.page).ir, session.build, session.selection

    def on_screen():
        result = session.ir.on_screen
        if not result or result.step != selection.current or selection.current in build.stale:
            return False
        if pane.loader.busy:
            return False
        # A paint that is still due is part of the wait.
        QApplication.sendPostedEvents(None, QEvent.Type.UpdateRequest)
        return True

    for id, gesture in edits_to_time(session).items():
        selection.select(id)
        settle(tab.page)
        started = time.perf_counter()
        timed(gesture, lambda: on_screen() or (not build.busy and not pane.loader.busy))
        seconds[id] = time.perf_counter() - started
        assert session.document.done and on_screen(), id
        session.document.undo()
        settle(tab.page)
    return seconds


def big_ir_stall(tab, trace):
    """Open the model's largest IR, repeated to 200,000 lines, alone and as a diff."""
    panel = Views(tab.page).ir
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
    save_recipe(Recipe(route=route, microkernels=model.endswith(".onnx")), draft_path(model))
    tabs = desktop.tabs
    wait_for_start_up(tabs)
    desktop.window.commands["check_builds"].setChecked(False)
    # Making the tab lasts until it has been painted, and its list has the steps.
    opening, tab_stall = timed(
        lambda: desktop.opening.open_files([model]),
        lambda: tabs.current and tabs.current.session.build.plan,
    )
    seconds, stall = timed(lambda: None, lambda: tabs.current.session.build.trace)
    tab, trace = tabs.current, tabs.current.session.build.trace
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
