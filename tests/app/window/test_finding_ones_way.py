"""What a model opens on, where the results are, and the keys that users try first."""

from dataclasses import replace

from PySide6.QtWidgets import QApplication, QLabel

from passbench.app.controllers.recipe_settings import RecipeSettings
from passbench.app.controllers.summary import Summary
from passbench.engine.pipeline.recipe import Edit
from passbench.ui.widgets.plots import Plot
from tests.driver import LEFT
from tests.reference import MLP, SAMPLES

REGIONS = "dispatch-creation/iree-dispatch-creation-form-dispatch-regions"
OUTLINES = "flow/iree-flow-outline-dispatch-regions"
CNN = SAMPLES / "cnn.onnx"


def test_a_model_opens_on_its_summary_with_the_library_folded(user):
    user.drop(CNN)
    card = user.bench.findChild(Summary).card
    texts = [label.text() for label in card.findChildren(QLabel)]
    assert card.isVisible() and not user.bench.library.isVisible()
    assert "image: float32[1, 3, 32, 32]" in texts and any("Drag a step" in t for t in texts)
    user.click_step(user.step)
    assert not card.isVisible()
    for turn_to_ir in (lambda: user.press("Ctrl+F"), lambda: user.select(REGIONS)):
        user.commands.summary.trigger()
        assert card.isVisible()
        turn_to_ir()
        assert not card.isVisible()
    user.press("Ctrl+I")
    assert user.bench.library.isVisible() and user.bench.library.search.hasFocus()


def test_five_tabs_hold_all_panels_and_a_run_leaves_a_laptop_25_lines(user):
    user.window.resize(1366, 768)
    user.drop(MLP)
    results = user.bench.results
    assert results.tabs.count() == 5
    seen = []
    for keys in ("Ctrl+2", "Ctrl+2", "Ctrl+3", "Ctrl+2"):
        user.press(keys)
        seen.append(user.session.panel.value)
    assert seen == ["Check", "Outputs", "Performance", "Outputs"]
    user.qtbot.mouseClick(results.buttons["Compare"], LEFT)
    assert user.bench.sides.isVisible() and not results.buttons["Kernels"].isVisible()

    user.click_step(REGIONS)
    user.run(against_source=True)
    code = user.bench.ir.view.after
    assert user.window.height() == 768 and code.viewport().height() >= 25 * code.grid.height
    assert "ONNX Runtime" in user.bench.run.legend.text() and user.bench.run.legend.isVisible()
    for plot in user.bench.run.findChildren(Plot):
        label = plot.getAxis("left").label
        assert plot.sceneRect().adjusted(-8, 0, 0, 0).contains(label.sceneBoundingRect())
    user.bench.panes.toggle_maximised(results)
    user.wait_for(user.bench.run.table.isVisible)


def test_one_switch_shows_irees_own_pipeline_and_only_real_devices_are_this_machines(user):
    user.drop(MLP)
    stock = user.bench.findChild(RecipeSettings).stock
    assert stock.isVisible() and "stream/keep-inputs" in user.step_ids()
    stock.click()
    user.wait()
    assert user.trace.recipe.stock and "stream/keep-inputs" not in user.step_ids()
    user.commands.undo.trigger()
    assert not stock.isChecked() and not user.recipe.stock

    box = user.bench.target
    rows = [n for n in range(box.count()) if box.itemText(n).endswith("of this machine")]
    present = {device.target for device in user.desktop.tabs.installation.survey.devices}
    assert {box.itemData(n).target for n in rows} == present


def test_a_tab_in_the_background_shows_that_it_is_busy_or_has_failed(user):
    user.drop(MLP)
    behind = user.session
    user.drop(CNN)
    tabs = user.window.tabs
    assert tabs.tabIcon(0).isNull()
    behind.document.change("Skip", replace(user.recipe, edits=(Edit(OUTLINES, enabled=False),)))
    assert not tabs.tabIcon(0).isNull() and "At work" in tabs.tabToolTip(0)
    user.wait()
    assert not tabs.tabIcon(0).isNull() and "failed" in tabs.tabToolTip(0)
    behind.document.undo()
    user.wait()
    assert tabs.tabIcon(0).isNull()


def test_the_keys_that_users_try_first(user):
    user.drop(CNN)
    user.drop(MLP)
    user.press("Ctrl+L")
    user.qtbot.keyClicks(user.passes.search, "form-dispatch-reg\r")
    assert user.step == REGIONS and user.passes.tree.hasFocus()

    user.press("Ctrl+D")
    repeated = user.step
    user.press("Ctrl+Z")
    assert user.step == REGIONS
    user.press("Ctrl+Shift+Z")
    assert user.step == repeated != REGIONS
    user.wait()

    user.press("Alt+F")
    assert QApplication.activePopupWidget().title() == "&File"
    QApplication.activePopupWidget().close()
    asked = []
    user.commands.export.triggered.connect(lambda: asked.append(True))
    user.press("Ctrl+L")
    user.press("Ctrl+E")
    assert asked
