import shutil

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

from passbench.engine import Edit, Recipe, load_recipe
from passbench.engine.trace.results import State
from passbench.ui.shell.flags_dialog import FlagsDialog
from passbench.ui.shell.recipe_dialogs import DimensionsDialog
from tests.driver import LEFT, User, choose
from tests.reference import FILES, MLP, TWO_FUNCTIONS, assert_close, floats, onnx_runtime, workers

REGIONS = "dispatch-creation/iree-dispatch-creation-form-dispatch-regions"
CLEANUP = "input/cse.3"
CONST_EVAL = "global-optimization/iree-consteval-jit-globals"


def test_edits_rerun_and_can_be_undone_saved_and_reset(user, tmp_path):
    user.drop(MLP)
    model, form = user.passes.model, user.bench.options
    original = user.trace.module
    user.click_checkbox(CLEANUP)
    assert model.data(model.index_of(CLEANUP)).startswith("●")
    user.drag_from_library("canonicalize", below=REGIONS)
    assert user.step == "added/canonicalize"
    form.editors["top-down"].setCurrentText("false")
    user.commands.repeat.trigger()
    user.commands.move_up.trigger()
    user.wait()
    options = (("top-down", "false"),)
    assert user.recipe.edits == (
        Edit(CLEANUP, enabled=False),
        Edit("added/canonicalize.2", "canonicalize", after=REGIONS, options=options),
        Edit("added/canonicalize", "canonicalize", after="added/canonicalize.2", options=options),
    )
    assert user.session.build.states(CLEANUP) == {State.DISABLED}
    assert user.trace.module and user.trace.recipe == user.recipe

    edited = user.recipe
    user.choose_file(user.commands.save_pipeline, tmp_path / "mine")
    assert load_recipe(tmp_path / "mine.toml") == edited
    user.commands.reset.trigger()
    assert "added/canonicalize.2" not in user.step_ids()
    user.commands.reset_all.trigger()
    user.wait()
    assert user.trace.module == original
    for _ in range(2):
        user.commands.undo.trigger()
    assert user.recipe == edited
    for _ in range(2):
        user.commands.redo.trigger()
    assert user.recipe == Recipe()
    user.choose_file(user.commands.open_pipeline, tmp_path / "mine.toml")
    assert user.trace.recipe == edited


def test_a_step_that_is_dropped_between_two_stages_goes_into_the_first(user):
    user.drop(MLP)
    user.drag_step(REGIONS, below="hal/executable-sources")
    assert user.recipe.edits[0].after.startswith("hal/executable-sources/")


def test_unchanged_steps_are_hidden_and_arrow_keys_walk_the_others(user, qtbot):
    user.drop(MLP)
    changed = [r.step for r in user.trace.results if r.state is State.CHANGED]
    changed = [step for step in changed if step.startswith("input/")]
    user.click_step(changed[3])
    qtbot.keyClick(user.passes.tree, Qt.Key.Key_Down)
    assert user.step == changed[4]
    qtbot.keyClick(user.bench.ir.view.after, Qt.Key.Key_Right)
    user.wait()
    assert user.bench.ir.view.after_title.text().endswith(user.trace.pipeline.step(changed[5]).name)
    assert user.passes.show_unchanged.text().split()[0].isdecimal()


def test_run_to_this_step_skips_the_rest_until_an_export_needs_it(user, tmp_path):
    user.drop(MLP)
    user.click_step(REGIONS)
    user.commands.run_to_step.trigger()
    user.wait()
    assert (user.trace.results[-1].step, user.session.build.states("vm/vm")) == (REGIONS, set())
    user.choose_file(user.commands.export, tmp_path / "a.vmfb")
    assert (tmp_path / "a.vmfb").read_bytes() == user.trace.module.read_bytes()


def test_bad_files_leave_the_model_and_the_edits(user, tmp_path):
    user.drop(MLP)
    bench = user.bench
    user.click_checkbox(CLEANUP)
    user.wait()
    trace = user.trace
    panels = (user.passes.tree.viewport(), bench.ir.search, bench.ir.view.after.viewport())
    for name, panel in zip(("<b>empty.onnx", "empty.mlir", "empty.toml"), panels, strict=True):
        (tmp_path / name).touch()
        user.drop(tmp_path / name, on=panel)
        assert user.banner.startswith(name)
    assert bench.banner.label.textFormat() == Qt.TextFormat.PlainText
    assert (user.trace, user.recipe) == (trace, trace.recipe)
    assert user.window.windowTitle().startswith(MLP.name)


def test_edits_come_back_with_their_model_after_a_restart(user, qtbot, tmp_path):
    user.drop(MLP)
    user.click_checkbox(CLEANUP)
    user.window.close()
    assert not workers()
    again = User(qtbot)
    recent = again.window.welcome.recent
    qtbot.mouseClick(
        recent.viewport(), LEFT, pos=recent.visualItemRect(recent.topLevelItem(0)).center()
    )
    again.wait()
    assert again.trace.recipe.edits == (Edit(CLEANUP, enabled=False),)
    assert "1 edit" in again.banner
    again.drop(shutil.copy(MLP, tmp_path))
    assert again.recipe == Recipe()


def test_a_problem_leads_to_its_line_in_the_last_good_ir(user, qtbot, tmp_path):
    text = (FILES / "contrib_gelu.onnxtxt").read_text().replace("com.microsoft", "acme")
    (tmp_path / "acme.onnxtxt").write_text(text)
    user.drop(tmp_path / "acme.onnxtxt")
    bench, problems = user.bench, user.bench.problems.list
    assert problems.isVisible() and "y: Unsupported: Gelu" in problems.topLevelItem(1).text(0)
    point = problems.visualItemRect(problems.topLevelItem(1)).center()
    qtbot.mouseClick(problems.viewport(), LEFT, pos=point)
    user.wait()
    view = bench.ir.view.after
    assert user.step == "input/convert-torch-onnx-to-torch"
    assert "onnx.acme.Gelu" in view.rows.text.line(view.marks.line)


def test_the_window_outlives_a_crash_and_a_hang(user):
    user.drop(FILES / "unique.onnxtxt", wait=False)
    user.wait_for(lambda: user.tab)
    user.session.document.change("Flags", Recipe(stock=True))
    user.wait()
    assert "SIGSEGV" in user.session.problems.listed[-1].diagnostic.message
    user.click_step("import/import-onnx")
    assert user.bench.ir.view.comparison.after.data.count(b"onnx.Unique")

    user.drop(FILES / "endless_pass.mlir", wait=False)
    user.wait_for(lambda: user.session.build.running == CONST_EVAL)
    user.commands.cancel.trigger()
    user.wait()
    assert "Cancelled" in user.bench.status.label.text()
    assert not workers()
    user.click_checkbox(CONST_EVAL)
    user.wait()
    assert user.trace.module


def test_choose_the_entry_and_run_on_the_cpu_and_on_vulkan(user, tmp_path):
    user.drop(TWO_FUNCTIONS)
    panel, x = user.bench.run.setup, floats(4, 8)
    np.save(tmp_path / "x.npy", x)
    assert user.run()[0].shape == (128, 64)
    user.choose_file(panel.inputs.menu().actions()[1], tmp_path / "x.npy")
    panel.entry.setCurrentText("scale")
    choose(panel.device, "Vulkan")
    assert_close(user.run()[0], x * x + x)
    assert user.trace.recipe.target == "vulkan"
    assert user.bench.target.currentText() == "Vulkan of this machine"
    assert [run.name[:6] for run in user.session.runs.shown] == ["2: Vul", "1: CPU"]
    assert all(curve.yData.min() > 0 for curve in user.bench.run.latency.curves)
    user.choose_file(user.commands.save_outputs, tmp_path / "out.npz")
    with np.load(tmp_path / "out.npz") as saved:
        assert_close(saved["result0"], x * x + x)


def test_dimensions_and_flags(user, tmp_path):
    model = tmp_path / "marked up.onnxtxt"
    model.write_text(MLP.read_text().replace("batch", '"<i>n</i>"'))
    user.drop(model)
    user.commands.dimensions.trigger()
    dialog = user.bench.findChild(DimensionsDialog)
    (label,) = (label for label in dialog.findChildren(QLabel) if label.text() == "<i>n</i>")
    assert label.textFormat() == Qt.TextFormat.PlainText
    dialog.sizes["<i>n</i>"].setValue(7)
    dialog.accept()
    user.press("Ctrl+Shift+D")
    user.commands.flags.trigger()
    dialog = user.bench.findChild(FlagsDialog)
    dialog.flags.setPlainText("O2")
    dialog.accept()
    assert "not a compiler flag" in dialog.complaint.text()
    dialog.flags.clear()
    user.qtbot.keyClicks(dialog.search, "iree-opt-level\r")
    assert "optimization level" in dialog.about.text().lower()
    dialog.value.setCurrentText("O2")
    dialog.set.click()
    assert dialog.list.currentItem().text(1) == "O2"
    dialog.accept()
    (output,) = user.run()
    assert user.trace.recipe == Recipe(
        stock=True, flags=("--iree-opt-level=O2",), dims=(("<i>n</i>", 7),)
    )
    assert_close(output, onnx_runtime(MLP, {"features": floats(7, 4, seed=0)})[0])
