"""Tabs, workspaces, and what comes back after quitting or a crash."""

import os
import shutil
import signal
import subprocess
import time

import numpy as np
import psutil
import pytest
from PySide6.QtCore import QEvent, QTimer
from PySide6.QtWidgets import QApplication, QMessageBox

from passbench.app.session.paths import draft_path
from passbench.engine import Edit, InputError, Recipe, save_recipe
from passbench.engine.pipeline.workspace import SavedTab, Workspace, load_workspace, save_workspace
from passbench.engine.storage.state import state_folder
from passbench.ui.shell.workbench import Workbench
from tests.driver import User
from tests.reference import FILES, MLP, TWO_FUNCTIONS, floats, program, workers

CSE = "stream/cse"
SKIPPED = Recipe(edits=(Edit(CSE, enabled=False),))
HEAD = 'format = "passbench-workspace"\nversion = 1\n'


def titles(user):
    return [user.window.tabs.tabText(n) for n in range(user.window.tabs.count())]


def test_each_tab_has_its_own_edits_and_the_keys_go_to_the_current_one(user, tmp_path):
    (tmp_path / "R&D").mkdir()
    user.drop(MLP, tmp_path / "gone.onnx", shutil.copy(MLP, tmp_path / "R&D"))
    assert titles(user) == ["mlp.onnxtxt in samples", "mlp.onnxtxt in R&&D"]
    assert "gone.onnx: No such file" in user.banner
    first, second = user.desktop.tabs.all
    user.select(CSE)
    user.press("Ctrl+/")
    assert (first.session.document.recipe, second.session.document.recipe) == (Recipe(), SKIPPED)
    user.press("Ctrl+Tab")
    user.press("Ctrl+Z")
    assert (user.tab, second.session.document.recipe) == (first, SKIPPED)

    user.drop(tmp_path / "R&D" / ".." / "R&D" / MLP.name)
    assert user.tab is second and len(titles(user)) == 2
    for _ in range(2):
        user.press("Ctrl+W")
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    assert user.window.page is user.window.welcome and not user.window.findChildren(Workbench)


def test_a_workspace_moves_with_its_models_and_keeps_one_that_is_away(user, qtbot, tmp_path):
    (old := tmp_path / "old é").mkdir()
    np.save(old / "x.npy", floats(4, 8))
    user.drop(shutil.copy(MLP, old), shutil.copy(TWO_FUNCTIONS, old))
    user.drop(old / "x.npy")
    user.bench.run.setup.entry.setCurrentText("scale")
    user.session.document.change("Skip", SKIPPED)
    user.select(CSE)
    user.open_panel("Outputs")
    user.choose_file(user.commands.save_workspace, old / "mine")
    user.window.close()

    new = old.rename(tmp_path / "new")
    (new / MLP.name).unlink()
    file = (new / "mine.passbench").rename(new / "MINE.PASSBENCH")
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    again = User(qtbot)
    again.drop(file)
    assert "mlp.onnxtxt: No such file" in again.banner
    saved = SavedTab(
        str(new / TWO_FUNCTIONS.name), (str(new / "x.npy"),), "scale", CSE, "Outputs", SKIPPED
    )
    assert again.tab.saved() == saved and again.step == CSE
    again.choose_file(again.commands.save_workspace, file)
    assert load_workspace(file).tabs == (
        saved,
        SavedTab(str(new / MLP.name), (), "", "import/read-model", "", Recipe()),
    )
    again.window.close()


def test_a_workspace_that_reaches_outside_needs_trust_and_undo_brings_the_draft_back(
    user, tmp_path
):
    draft_path(MLP).parent.mkdir()
    save_recipe(SKIPPED, draft_path(MLP))
    risky = Recipe(flags=(f"--iree-hal-dump-executable-sources-to={tmp_path}/out",))
    save_workspace(Workspace((SavedTab(str(MLP), recipe=risky),)), file := tmp_path / "w.passbench")
    user.drop(file)
    assert "w.passbench could run code" in user.banner and user.tab is None
    user.press("Ctrl+Shift+Return")
    user.wait_for(lambda: user.tab)
    assert user.recipe == risky
    user.commands.undo.trigger()
    assert user.recipe == SKIPPED


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "lacks the line format"),
        (HEAD.replace("1", "2"), "its version is 2"),
        (HEAD + "tabs = [1]", r"got `int` at `tabs\[0\]`"),
        (HEAD + 'current = "a"', "expected `int`, got `str` at `current`"),
        (HEAD + '[[tabs]]\nmodel = "m"\nfiles = [1]', r"got `int` at `tabs\[0\].files\[0\]`"),
        (HEAD + '[[tabs]]\nmodel = "m"\npipeline = "x"', "The pipeline of m in w.passbench"),
        (HEAD + "tabs = " + "[" * 5000, "nests brackets 5,000 deep"),
    ],
    ids=lambda text: text[-20:],
)
def test_a_bad_workspace_names_its_fault(text, cause, tmp_path):
    (tmp_path / "w.passbench").write_text(text)
    with pytest.raises(InputError, match=cause):
        load_workspace(tmp_path / "w.passbench")


def test_quitting_during_jobs_leaves_no_worker_and_the_tabs_can_be_reopened(user, qtbot):
    user.drop(MLP)
    user.bench.run.setup.seconds.setValue(0)
    user.commands.run.trigger()
    user.wait_for(lambda: user.session.runs.has_data)
    user.session.document.change("Skip", SKIPPED)
    user.drop(FILES / "endless_pass.mlir", wait=False)
    user.wait_for(lambda: len(workers()) > 1 and user.tab.builds.job.busy)
    user.window.close()
    assert not workers()

    again = User(qtbot)
    assert again.tab is None
    again.window.welcome.buttons["Reopen the Last Tabs"].click()
    again.wait_for(lambda: again.tab)
    assert again.desktop.tabs.all[0].session.document.recipe == SKIPPED
    again.window.close()


def test_a_killed_application_comes_back_but_a_live_one_keeps_its_tabs(qtbot):
    draft_path(MLP).parent.mkdir()
    save_recipe(SKIPPED, draft_path(MLP))
    with subprocess.Popen(
        [program("passbench"), MLP], env=os.environ | {"QT_QPA_PLATFORM": "offscreen"}
    ) as other:
        try:
            while not any(
                MLP.name in f.read_text() for f in state_folder().glob("open/*.passbench")
            ):
                assert other.poll() is None
                time.sleep(0.05)
            beside = User(qtbot)
            beside.wait()
            assert beside.tab is None
            beside.window.close()
            children = psutil.Process(other.pid).children()
        finally:
            other.send_signal(signal.SIGKILL)
    user = User(qtbot)
    user.wait()
    assert user.recipe == SKIPPED and "did not quit as it should" in user.banner
    assert not any(each.is_running() and each.status() != "zombie" for each in children)
    user.window.close()
    assert not list(state_folder().glob("open/*"))


def test_edits_that_cannot_be_kept_hold_the_window_open_until_they_are_saved(user, tmp_path):
    (state_folder() / "drafts").touch()
    user.drop(MLP)
    user.session.document.change("Skip", SKIPPED)
    user.wait_for(lambda: "Save the pipeline to keep your edits" in user.banner)
    QTimer.singleShot(0, lambda: user.window.findChild(QMessageBox).reject())
    assert not user.window.close()
    user.choose_file(user.commands.save_pipeline, tmp_path / "kept.toml")
    assert user.window.close()
