"""The graph as the other face of a pane of IR."""

import pytest
from PySide6.QtCore import QPoint, Qt

from passbench.engine import Recipe
from tests.driver import LEFT, choose
from tests.models.mlir_texts import AFTER, log_of
from tests.reference import CNN, MLP

REGIONS = "dispatch-creation/iree-dispatch-creation-form-dispatch-regions"


def point_of(view, position):
    view.reveal([position])
    return QPoint(*map(round, view.place_of(position)))


def double_click(user, view, position):
    user.qtbot.mouseDClick(view, LEFT, Qt.KeyboardModifier.NoModifier, point_of(view, position))
    user.wait()


def test_the_mouse_finds_what_was_fused_and_its_line(user):
    user.drop(MLP)
    user.session.document.change("Stock", Recipe(stock=True))
    user.wait()
    user.click_step(REGIONS)
    pane = user.bench.ir
    height = pane.view.height()
    user.qtbot.mouseClick(pane.faces.graph, LEFT)
    user.wait()
    face = pane.graph
    assert face.isVisible() and not pane.view.isVisible() and "fused" in face.legend.text()

    rows = face.changes
    first = rows.topLevelItem(0)
    assert "matmul" in first.text(0) and "addf" in first.text(0)
    user.qtbot.mouseClick(rows.viewport(), LEFT, pos=rows.visualItemRect(first).center())
    user.wait()
    (fused,) = face.view.selected
    assert "flow.dispatch.region" in face.details.toPlainText()
    assert user.session.nodes.selected.value
    user.press("F7")
    assert min(face.view.selected) > fused

    double_click(user, face.view, fused)
    code = pane.view.after
    assert pane.view.isVisible() and pane.view.height() == height and pane.faces.text.isChecked()
    assert "flow.dispatch.region" in code.rows.side(old=False).line(code.cursor_line)
    user.press("Ctrl+Shift+G")
    user.wait()
    assert face.view.selected == {fused}

    user.select("flow/iree-flow-outline-dispatch-regions")
    user.wait()
    choose(face.functions, "● 0")
    user.wait()
    assert face.graph.function.endswith("dispatch_0")
    assert "linalg.matmul" in {op.name for op in face.graph.ops}

    user.select("import/read-model")
    user.wait()
    shown = len(face.graph.ops)
    pane.search.setText("= softmax")
    assert [face.graph.ops[each].name for each in face.view.selected] == ["Softmax"]
    user.qtbot.mouseClick(face.constants, LEFT, pos=QPoint(6, face.constants.height() // 2))
    user.wait()
    assert len(face.graph.ops) > shown


@pytest.mark.parametrize("is_unified", [False, True])
def test_a_removed_op_of_a_log_leads_to_the_old_text(user, tmp_path, is_unified):
    user.drop(log_of(tmp_path, AFTER))
    user.commands.unified.setChecked(is_unified)
    user.commands.as_graph.trigger()
    user.session.select("log/cse.2")
    user.wait()
    pane = user.tab.views.ir
    (removed,) = (n for n, op in enumerate(pane.graph.graph.ops) if op.change == "removed")
    double_click(user, pane.graph.view, removed)
    side = pane.view.after if is_unified else pane.view.before
    assert side.isVisible() and "arith.remf" in side.selected_text()


def test_a_graph_of_five_thousand_ops_can_be_searched_and_clicked(user, tmp_path):
    def dump(name, lines):
        head = "func.func @f(%0: tensor<4xf32>) -> tensor<4xf32> {"
        banner = f"// -----// IR Dump After {name} ({name.lower()}) //----- //"
        return "\n".join([banner, head, *lines, "  return %5000 : tensor<4xf32>", "}", "", ""])

    lines = [f"  %{n + 1} = arith.addf %{n}, %{n // 2} : tensor<4xf32>" for n in range(5000)]
    changed = [*lines[:4321], lines[4321].replace("addf", "mulf"), *lines[4322:]]
    (tmp_path / "large.log").write_text(dump("One", lines) + dump("Two", changed))
    user.drop(tmp_path / "large.log")
    user.commands.as_graph.trigger()
    user.session.select("log/two")
    user.wait()
    pane = user.tab.views.ir
    view = pane.graph.view
    (added,) = (n for n, op in enumerate(view.graph.ops) if op.change == "added")
    near = view.grab().toImage()
    user.qtbot.mouseClick(view, LEFT, pos=point_of(view, added))
    assert pane.view.after.cursor_line == 4322 and view.grab().toImage() != near
    pane.search.setText("%77 =")
    assert [view.graph.ops[each].line for each in view.selected] == [77]


@pytest.mark.claims
def test_a_kernels_stages_have_graphs_and_its_assembly_says_that_it_has_none(user):
    user.drop(CNN)
    user.commands.as_graph.trigger()
    panel = user.open_panel("Kernels")
    user.wait()
    user.wait_for(panel.chart.topLevelItemCount)
    kernels = user.session.kernels
    kernels.chosen.set(next(iter(kernels.built)))
    user.wait()
    titles = [stage.title for stage in kernels.stages]
    face = user.bench.kernel_ir.graph
    kernels.choose_stage(titles.index("Configured"))
    user.wait()
    assert face.isVisible() and any(op.sources for op in face.graph.ops)
    kernels.choose_stage(titles.index("Assembly"))
    user.wait()
    assert not face.graph.ops and "no graph" in face.view.hint


def test_a_source_node_shows_its_attributes_and_weights(user):
    user.drop(CNN)
    panel = user.open_panel("Model")
    user.wait()
    nodes = user.session.nodes.graph.value.nodes
    position, node = next(each for each in enumerate(nodes) if each[1].op == "Conv")
    panel.graph.select({position})
    centre = QPoint(*map(round, panel.graph.centre_of(position)))
    user.qtbot.mouseClick(panel.graph, LEFT, pos=centre)
    text = panel.properties.toPlainText()
    assert " ".join(node.attributes[0]) in text and str(node.weights[0].figures) in text
