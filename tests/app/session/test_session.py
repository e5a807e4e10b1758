"""A tab's state, fed by real builds, with no window."""

import subprocess
import sys
from dataclasses import replace

import pytest

from passbench.app.session.selection import Pane
from passbench.app.session.session import Session
from passbench.engine import Control, Edit, Recipe, build, open_model
from passbench.engine.trace.results import State, StepResult
from tests.reference import MLP

CSE = "stream/cse"
OUTLINE = "flow/iree-flow-outline-dispatch-regions"


def events_of(session):
    document, events = session.document, []
    return events, build(document.model, document.working_recipe, Control(events.append))


def compile_in(session):
    session.begin_build()
    events, trace = events_of(session)
    session.take_events(events)
    session.end_build(trace)


@pytest.fixture
def session():
    session = Session(open_model(MLP))
    compile_in(session)
    return session


def test_it_loads_no_qt():
    code = "import sys, passbench.app.session.session; sys.exit('PySide6' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_build_fills_the_results_and_selects_the_first_step(session):
    results = [result for rounds in session.build.results.values() for result in rounds]
    assert sorted(results, key=session.build.trace.results.index) == [*session.build.trace.results]
    assert session.selection.current == "import/read-model" and not session.build.busy
    assert session.choices.entry.value == "mlp"


def test_observers_hear_once_of_a_batch_and_not_of_the_same_plan(session):
    heard = []
    session.build.progressed.connect(heard.append)
    session.build.replanned.connect(lambda: heard.append("plan"))
    compile_in(session)
    assert heard == [set(session.build.results)]


def test_an_edit_shows_before_its_build_and_old_results_stay_until_new_ones_come(session):
    session.outdated.connect(session.begin_build)
    session.selection.select(CSE)
    session.edits.repeat()
    ids = list(session.build.steps)
    assert ids[ids.index(CSE) + 1] == session.selection.current == "added/cse"
    assert session.build.trace is None and CSE in session.build.stale

    events, _ = events_of(session)
    cut = next(n for n, e in enumerate(events) if isinstance(e, StepResult) and e.step == CSE)
    session.take_events(events[: cut + 1])
    assert CSE not in session.build.stale and len(session.build.results[CSE]) == 1
    assert session.build.states("vm/vm") == {State.CHANGED}
    session.end_build(None)
    assert CSE in session.build.results and "vm/vm" not in session.build.results

    session.document.undo()
    assert session.selection.current == CSE


def test_a_refused_gesture_is_an_obstacle_until_the_next_build(session):
    withdrawn = []
    session.problems.withdrawn.connect(withdrawn.append)
    session.edits.move([CSE], "import/start")
    assert session.document.recipe == Recipe() and not session.document.done
    assert session.problems.obstacle == "No pass can run before the model is read."
    session.begin_build()
    assert withdrawn == ["No pass can run before the model is read."]


def test_a_failure_brings_its_step_and_its_problems_forward(session):
    session.selection.pane.set(Pane.KERNEL)
    session.document.change("Disable", Recipe(edits=(Edit(OUTLINE, enabled=False),)))
    compile_in(session)
    assert (session.panel.value, session.selection.pane.value) == ("Problems", Pane.STEP)
    assert session.selection.current == session.build.trace.failure.step
    found = {(each.diagnostic.severity, each.step) for each in session.problems.listed}
    assert {("warning", OUTLINE), ("error", session.selection.current)} <= found
    assert not session.choices.has_last.value


def test_order_warnings_wait_until_they_are_asked_for(session):
    session.outdated.connect(session.begin_build)
    session.edits.enable([OUTLINE], False)
    assert not session.build.steps[OUTLINE].enabled and not session.build.warnings
    session.list_order_warnings()
    assert {(p.diagnostic.severity, p.step) for p in session.problems.listed} == {
        ("warning", OUTLINE)
    }


def test_a_panel_is_shown_only_while_its_tab_is(session):
    heard = []
    session.when_shown("Kernels", lambda: heard.append(session.panel.value))
    session.panel.set("Kernels")
    assert not session.shows("Kernels") and not heard
    session.visible.set(True)
    session.panel.set("Model")
    assert heard == ["Kernels"]


def test_the_last_pipeline_is_the_last_other_one_that_compiled(session):
    session.document.change("Skip", replace(Recipe(), edits=(Edit(CSE, enabled=False),)))
    for _ in range(2):
        compile_in(session)
        assert session.build.previous == Recipe() and session.choices.has_last.value


def test_a_step_can_be_wanted_before_there_is_a_plan():
    session = Session(open_model(MLP))
    session.selection.select_when_there(CSE)
    assert (session.selection.current, session.selection.wanted) == ("", CSE)
    compile_in(session)
    assert session.selection.ids == [CSE]
