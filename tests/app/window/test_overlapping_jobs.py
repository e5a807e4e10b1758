"""Gestures that come while a job is at work. No job is heard to end until a test waits."""

import shutil
from dataclasses import replace

import pytest
from PySide6.QtCore import QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMessageBox

from passbench.engine import Edit, Recipe
from tests.reference import FILES

MODEL = FILES / "broadcast_rows.onnxtxt"


@pytest.fixture
def opened(user):
    user.drop(MODEL)
    user.bench.run.setup.seconds.setValue(1)
    return user


def edit(user):
    edits = (Edit("flow/cse", enabled=False),)
    user.session.document.change("Edit", replace(user.recipe, edits=edits))


def status_of(page):
    """Its text, and whether it has a progress bar."""
    return page.status.label.text(), not page.status.progress.isHidden()


def test_progress_goes_with_its_job_and_that_of_another_job_comes_back(opened, tmp_path):
    user, page = opened, opened.window.page
    user.choose_file(user.commands.export, tmp_path / "m.vmfb", wait=False)
    user.commands.compile.trigger()
    assert status_of(page) == ("Compiling…", True)
    # Typing puts the build off.
    user.session.text.edit(user.session.text.content.value + " ")
    assert status_of(page) == ("Testing and exporting…", True)
    user.pause()
    assert not status_of(page)[1]


def test_opening_a_file_leaves_no_progress_bar_in_another_tab(opened, tmp_path):
    user, first = opened, opened.window.page
    user.paste("// -----// IR Dump After CSE (cse) //----- //\nmodule {\n}\n")
    user.drop(copy := shutil.copy(MODEL, tmp_path), wait=False)
    user.commands.previous_tab.trigger()
    user.choose_file(user.commands.save_pipeline_as, tmp_path / "p.toml")
    assert user.desktop.tabs.find(copy)
    assert status_of(first) == (f"Saved {tmp_path / 'p.toml'}", False)


def test_a_check_that_an_edit_cuts_short_gets_the_new_build(opened):
    user = opened
    user.commands.check.trigger()
    edit(user)
    assert user.tab.builds.queue.button.text() == "Waiting: Check"
    user.wait()
    check = user.session.verdict.check
    assert check.matches and check.trace.recipe.edits == user.recipe.edits


def test_a_check_stays_cancelled_through_an_edit(opened):
    user = opened
    user.commands.check.trigger()
    user.commands.cancel.trigger()
    edit(user)
    user.wait()
    assert user.trace and not user.session.verdict.check


def test_saving_a_step_does_not_cut_the_last_save_short(opened, tmp_path):
    user, first, second = opened, tmp_path / "first.mlir", tmp_path / "second.mlir"
    user.select("flow/cse")
    user.choose_file(user.commands.save_ir, first, wait=False)
    user.choose_file(user.commands.save_ir, second, wait=False)
    assert user.tab.unwritten() == [first, second]
    user.wait()
    assert first.read_text() == second.read_text() and not user.tab.unwritten()


def test_closing_asks_while_a_file_is_being_written(opened, tmp_path):
    user, file, asked = opened, tmp_path / "m.vmfb", []

    def stay():
        box = user.window.findChild(QMessageBox)
        asked.append(box.text())
        box.reject()

    user.choose_file(user.commands.export, file, wait=False)
    QTimer.singleShot(0, stay)
    user.commands.close_tab.trigger()
    user.wait()
    assert "m.vmfb" in asked[0] and file.exists()


def test_closing_keeps_an_option_that_is_still_being_typed(opened):
    user = opened
    steps = user.session.build.steps.values()
    user.select(next(step.id for step in steps if step.name == "canonicalize"))
    user.press("Alt+Return")
    field = user.bench.options.editors["max-iterations"]
    field.setFocus()
    field.selectAll()
    QTest.keyClicks(field, "7")
    user.commands.close_tab.trigger()
    user.drop(MODEL)
    assert [dict(each.options)["max-iterations"] for each in user.recipe.edits] == ["7"]


def test_outputs_of_another_build_say_so(opened):
    user = opened
    user.run()
    note = user.open_panel("Outputs").outdated
    assert not note.isVisible()
    user.session.document.change("Dimensions", Recipe(dims=(("n", 2),)))
    assert note.isVisible()
    user.session.document.undo()
    user.wait()
    assert not note.isVisible()


def test_going_to_a_change_before_there_is_any_ir_does_nothing(user):
    user.drop(MODEL, wait=False)
    user.desktop.tabs.added.connect(lambda tab: tab.page.commands["next_change"].trigger())
    user.wait()
    assert user.trace


def test_a_pass_in_a_stage_that_the_build_did_not_reach_is_not_said_to_be_compiling(opened):
    user, build = opened, opened.session.build
    user.select("flow/cse")
    user.commands.run_to_step.trigger()
    user.wait()
    user.select(next(id for id in build.steps if build.group_of(id)))
    assert user.bench.ir.view.after.message == "This step has not run."
