"""The list of steps, on a pipeline whose steps hold steps three deep."""

from dataclasses import replace

import pytest

from passbench.app.session.build import Build
from passbench.app.session.selection import Selection
from passbench.app.session.step_ir import StepIr
from passbench.engine.pipeline.edits import EditedPipeline
from passbench.engine.pipeline.steps import Phase, Pipeline, Step, with_ids
from passbench.engine.trace.results import State, StepResult
from passbench.ui.panels.passes.pass_list import PassListView

INNER = "flow/outer/middle/inner"


def step(name, *body):
    return Step("", name, body=body or None)


@pytest.fixture
def build():
    return Build()


@pytest.fixture
def selection(build):
    return Selection(build)


@pytest.fixture
def view(qtbot, build, selection):
    qtbot.addWidget(view := PassListView(build, selection, StepIr()))
    nested = step("outer", step("middle", step("inner", step("cse"), step("inline"))))
    phase = Phase("flow", "Flow", with_ids("flow", (step("first"), nested, step("last"))))
    build.set_plan(EditedPipeline(Pipeline((phase,), ())))
    return view


def outline(view):
    """The rows that the tree shows, each behind a dot for each level."""
    lines, index = [], view.model.index(0, 0)
    while index.isValid():
        depth, parent = 0, index.parent()
        while parent.isValid():
            depth, parent = depth + 1, parent.parent()
        lines.append("." * depth + index.data())
        index = view.tree.indexBelow(index)
    return lines


def test_each_step_is_below_the_one_that_holds_it(view):
    nested = [".outer", "..middle", "...inner", "....cse", "....inline"]
    assert outline(view) == ["Flow", ".first", *nested, ".last"]


def test_a_search_keeps_the_steps_around_a_match(view):
    view.search.setText("inline")
    assert outline(view) == ["Flow", ".outer", "..middle", "...inner", "....inline"]


def test_an_edit_deep_inside_replaces_no_other_row(view, build):
    rows = dict(view.model.rows)
    build.set_plan(replace(build.plan, edits=build.plan.repeat(f"{INNER}/cse")))
    assert outline(view)[5:8] == ["....cse", "....● cse", "....inline"]
    assert all(view.model.rows[id] is row for id, row in rows.items())


def test_a_deep_step_that_changed_nothing_is_hidden_until_it_is_selected(view, build, selection):
    build.advance([StepResult(f"{INNER}/cse", State.UNCHANGED, None, None)], "")
    build.end(None)
    assert "....cse" not in outline(view)
    selection.select(f"{INNER}/cse")
    assert "....cse" in outline(view) and view.tree.currentIndex().data() == "cse"


def test_a_step_at_the_edge_of_its_group_moves_out_by_one_level(view, selection):
    selection.select(f"{INNER}/inline")
    assert view.place_beside(1) == INNER
    selection.select(f"{INNER}/cse")
    assert view.place_beside(-1) == "flow/outer/middle/start"
