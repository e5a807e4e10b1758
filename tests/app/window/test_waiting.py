"""What is asked for during a build waits in sight, and ends in its result or in a message."""

from dataclasses import replace

import pytest
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QMessageBox

from passbench.engine import Edit
from tests.reference import MLP

FAILING = Edit("added/x", insert="no-such-pass", after="abi/start")


@pytest.fixture
def opened(user):
    user.drop(MLP)
    user.bench.run.setup.seconds.setValue(1)
    return user


def edit(user, *edits):
    """It starts a build, of which the window hears nothing until it handles events again."""
    user.session.document.change("Edit", replace(user.recipe, edits=edits))
    assert user.session.build.busy


def waiting(user):
    button = user.tab.builds.queue.button
    return button.text() if button.isVisible() else ""


def test_every_request_gets_its_turn_and_outlasts_an_edit(opened, tmp_path):
    user, first, second = opened, tmp_path / "a&b.vmfb", tmp_path / "second.vmfb"
    edit(user, FAILING)
    user.choose_file(user.commands.export, first, wait=False)
    user.commands.run.trigger()
    assert waiting(user) == "Waiting: Export a&&b.vmfb, Run"
    user.choose_file(user.commands.export, second, wait=False)
    user.commands.check.trigger()
    user.commands.run.trigger()
    assert waiting(user) == "Waiting: Export a&&b.vmfb, Export second.vmfb, Check and 1 more"
    edit(user, Edit("abi/cse", enabled=False))
    user.wait()
    assert first.read_bytes() == second.read_bytes() == user.trace.module.read_bytes()
    assert user.session.verdict.check.matches and user.session.runs.outputs
    assert f"Exported {second}" in user.banner and not waiting(user)

    # A second export does not cut the first short either.
    first.unlink()
    second.unlink()
    user.choose_file(user.commands.export, first, wait=False)
    user.choose_file(user.commands.export, second)
    assert first.exists() and second.exists()


def test_a_request_that_is_cancelled_or_has_no_module_is_named(opened, tmp_path):
    user, file, report = opened, tmp_path / "m.vmfb", tmp_path / "report.html"
    edit(user, Edit("abi/cse", enabled=False))
    user.choose_file(user.commands.export, file, wait=False)
    user.commands.run.trigger()
    user.tab.builds.queue.button.menu().actions()[0].trigger()
    assert (user.banner, waiting(user)) == ("Cancelled. Not done: Export m.vmfb.", "Waiting: Run")
    user.commands.cancel.trigger()
    user.wait()
    assert (user.banner, waiting(user)) == ("Cancelled. Not done: Run.", "")

    edit(user, FAILING)
    user.choose_file(user.commands.export, file, wait=False)
    user.commands.side_stock.trigger()
    user.choose_file(user.commands.report, report)
    assert "does not compile" in user.banner and "Not done: Export m.vmfb, Compare." in user.banner
    assert "no-such-pass" in report.read_text()

    edit(user)
    user.commands.profile.trigger()
    user.commands.no_passes.trigger()
    user.wait()
    assert "makes no module" in user.banner and "Not done: Profile." in user.banner

    user.session.document.change("Flags", replace(user.recipe, passes=None, flags=("--iree-no",)))
    user.commands.tune.trigger()
    user.wait()
    assert "--iree-no" in user.banner and "Not done: Tune." in user.banner
    assert not (file.exists() or waiting(user) or user.session.runs.outputs)


def test_closing_asks_while_an_export_waits(opened, tmp_path):
    user, file, asked = opened, tmp_path / "m.vmfb", []

    def stay():
        box = user.window.findChild(QMessageBox)
        asked.append(box.text())
        box.reject()

    edit(user, Edit("abi/cse", enabled=False))
    user.choose_file(user.commands.export, file, wait=False)
    QTimer.singleShot(0, stay)
    assert not user.window.close()
    user.wait()
    assert "m.vmfb" in asked[0] and file.exists()
