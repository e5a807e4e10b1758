"""Reading a build: room for the IR, searching all steps, following an op, and the model's graph."""

from dataclasses import replace

import pytest
from PySide6.QtCore import QPoint, Qt, QUrl
from PySide6.QtWidgets import QApplication, QToolBar

from passbench.engine.ir.text import read_ir
from passbench.engine.trace.results import State
from passbench.resources import SAMPLES
from passbench.ui.shell.help import KeyList, Manual
from tests.driver import LEFT, choose, click_text
from tests.reference import CNN, FILES, MLP
from tests.traces import result_of

REGIONS = "dispatch-creation/iree-dispatch-creation-form-dispatch-regions"


def area(widget):
    return widget.width() * widget.height()


def test_the_ir_has_the_room_until_a_run_and_any_pane_can_have_it_all(user):
    user.window.resize(1366, 740)
    user.drop(MLP)
    page, whole = user.window.page, area(user.window)
    at_first = area(page.code)
    assert at_first > 0.5 * whole
    user.run()
    assert user.bench.run.isVisible() and area(page.code) < at_first
    user.press("Ctrl+J")
    assert not user.bench.run.isVisible() and area(page.code) == at_first

    for pane in (page.code, page.steps):
        pane.currentWidget().setFocus()
        user.press("F11")
        assert area(pane) > 0.75 * whole
        user.press("F11")
    assert area(page.code) == at_first


def test_a_floating_pane_follows_the_steps_and_docks_where_it_was(user):
    user.drop(MLP)
    page = user.window.page
    place = page.code.geometry()
    user.bench.ir.setFocus()
    user.press("Shift+F11")
    assert page.code.window() is not user.window and page.code.isVisible()
    user.click_step(REGIONS)
    assert "form-dispatch-regions" in user.bench.ir.view.after_title.text()
    assert user.bench.run.isVisible(), "The results take the room that is left."
    page.code.window().close()
    user.qtbot.waitUntil(lambda: page.code.geometry() == place)
    assert page.code.window() is user.window and not user.bench.run.isVisible()


def test_the_toolbar_does_not_shift(user):
    def places():
        bars = [bar for bar in user.window.findChildren(QToolBar) if bar.isVisible()]
        return [bar.actionGeometry(action) for bar in bars for action in bar.actions()]

    user.drop(MLP)
    at_first = places()
    choose(user.bench.target, "Raspberry Pi 5")
    user.wait()
    assert user.trace.module and "cortex-a76" in " ".join(user.trace.pipeline.flags)
    user.session.document.change("Dimensions", replace(user.recipe, dims=(("batch", 1024),)))
    QApplication.processEvents()
    assert at_first and places() == at_first


def test_find_counts_each_steps_matches_and_goes_to_the_first(user):
    user.drop(MLP)
    user.bench.ir.bar.regex.click()
    user.bench.ir.search.setText(r"flow\.dispatch\.(region|workgroups)")
    user.pause()
    expected = read_ir(result_of(user.trace, REGIONS).after).count(b"flow.dispatch.region")
    assert user.session.ir.matches[REGIONS] == expected > 0
    assert not user.session.ir.matches["abi/cse"]
    user.press("Ctrl+Shift+F")
    user.wait()
    assert user.step.startswith("dispatch-creation/")
    assert user.bench.ir.view.after.selected_text() == "flow.dispatch.region"


@pytest.mark.claims
@pytest.mark.parametrize(
    ("model", "op"),
    [
        (CNN, "linalg.conv"),
        (SAMPLES / "attention.pt2", "linalg.batch_matmul"),
        (FILES / "cnn_f32.tflite", "linalg.conv"),
        (FILES / "jax_cnn.mlir", "linalg.conv"),
    ],
    ids=["onnx", "torch", "tflite", "jax"],
)
def test_following_an_op_skips_the_passes_that_leave_it_alone(model, op, user):
    user.drop(model)
    if "Trust" in user.banner or not user.tab:
        user.press("Ctrl+Shift+Return")
        user.wait()
    changed = [r for r in user.trace.results if r.state is State.CHANGED and r.after]
    ids = list(dict.fromkeys(result.step for result in changed))
    born = next(result.step for result in changed if op.encode() in read_ir(result.after))
    user.select(born)
    user.wait()
    view, stops = user.bench.ir.view.after, []
    click_text(view, op)
    for _ in range(2):
        user.press("F9")
        user.wait()
        stops.append(user.step)
        assert view.cursor_line is not None
    assert ids.index(born) < ids.index(stops[0]) < ids.index(stops[1])
    assert ids.index(stops[1]) - ids.index(born) > 2
    user.press("Shift+F9")
    user.wait()
    assert user.step == stops[0]


def test_the_library_leads_with_passes_that_suit_the_step_and_tries_them(user):
    def listed():
        model = user.bench.library.list.model()
        return [model.index(row, 0).data() for row in range(model.rowCount())]

    user.drop(MLP)
    user.select("input/convert-torch-to-linalg")
    user.wait()
    user.pause()
    assert "canonicalize" in listed()[:8] and not any(
        name.startswith("affine") for name in listed()[:20]
    )
    user.bench.library.search.setText("linalg named ops")
    user.commands.try_passes.trigger()
    user.wait()
    assert "would change this step's IR" in user.bench.status.label.text()
    trials = user.bench.library.list.model().trials
    assert trials["linalg-generalize-named-ops"].state is State.CHANGED
    assert trials[listed()[0]].state is State.CHANGED
    assert State.UNCHANGED in {trial.state for trial in trials.values()}


def test_the_graph_is_coloured_by_time_and_by_error(user):
    user.drop(CNN)
    graph = user.open_panel("Model").graph_panel
    user.wait()
    boxes = graph.view.picture.diagram.boxes
    assert {"Layer", "Activation"} <= {box.kind for box in boxes}
    assert all("×" in arrow.shape for arrow in graph.view.picture.diagram.arrows)
    for title, unit in (("Colour by time", " ms"), ("Colour by error", "×")):
        choose(graph.shading, title)
        user.wait_for(lambda u=unit: any(w.endswith(u) for _, w in graph.view.shades.values()))
        assert "Conv" in {boxes[number].title for number in graph.view.shades}


def test_the_graph_folds_by_module(user):
    user.drop(SAMPLES / "attention.pt2")
    graph = user.open_panel("Model").graph_panel
    user.wait()
    count = len(graph.view.picture.diagram.boxes)
    choose(graph.folding, "Modules")
    (module, *_) = (box for box in graph.view.picture.diagram.boxes if box.kind == "Module")
    assert len(graph.view.picture.diagram.boxes) < count
    graph.view.fit()
    centre = QPoint(*map(round, graph.view.centre_of(module.nodes[0])))
    user.qtbot.mouseDClick(graph.view, LEFT, Qt.KeyboardModifier.NoModifier, centre)
    assert module not in graph.view.picture.diagram.boxes


def test_the_largest_output_leads_to_its_cell(user):
    user.drop(CNN)
    (output,) = user.run()
    view = user.open_panel("Outputs")
    user.wait()
    assert view.statistics.top.topLevelItem(0).text(0) == f"[0, {output.argmax()}]"
    view.statistics.top.choose_row(0)
    assert float(view.table.currentIndex().data()) == pytest.approx(output.max(), rel=1e-4)


def test_a_step_and_a_report_are_saved(user, tmp_path):
    user.drop(MLP)
    user.click_step(REGIONS)
    user.choose_file(user.commands.save_lit, tmp_path / "test.mlir")
    assert (tmp_path / "test.mlir").read_text().startswith("// RUN: iree-opt %s")
    user.choose_file(user.commands.report, tmp_path / "report.html")
    assert "Matches ONNX Runtime" in (tmp_path / "report.html").read_text()


def test_help_has_the_manual_and_the_keys(user):
    user.drop(MLP)
    user.commands.manual.trigger()
    manual = user.window.findChild(Manual)
    manual.browser.anchorClicked.emit(QUrl("bringing-ir.md#logs-of-dumps"))
    assert manual.page.name == "bringing-ir.md" and manual.browser.verticalScrollBar().value()
    manual.close()
    user.commands.keys.trigger()
    keys = user.window.findChild(KeyList)
    keys.search.setText("maximise")
    assert keys.list.topLevelItem(0).child(0).text(1) == "F11"


def test_a_step_that_was_searched_for_stays_in_view(user):
    user.drop(MLP)
    user.passes.search.setText("form-dispatch-regions")
    user.click_step(REGIONS)
    user.passes.search.clear()
    tree = user.passes.tree
    assert tree.viewport().rect().contains(tree.visualRect(tree.currentIndex()).center())
