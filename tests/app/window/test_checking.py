"""The badge, blame, the Model panel and the Compare panel, in the real bench."""

import json
import re
import zipfile

import numpy as np
import pytest
import torch
from PySide6.QtCore import QPoint, Qt

from passbench.engine import Edit, Recipe, save_recipe
from passbench.engine.model.graph import Node, SourceGraph
from passbench.resources import SAMPLES
from passbench.ui.panels.check.badge import (
    DIFFERS,
    INCONCLUSIVE,
    LOOSE,
    MATCHES,
    NOT_CHECKED,
    NOT_INDEPENDENT,
    PARTLY,
)
from passbench.ui.panels.model.graph_view import GraphView
from tests.driver import LEFT, choose
from tests.models import resnet
from tests.models.onnx_text import model_of
from tests.reference import CNN, FILES, MLP, TWO_FUNCTIONS, tool

REGIONS = "dispatch-creation/iree-dispatch-creation-form-dispatch-regions"
SKIPPED = "dispatch-creation/iree-dispatch-creation-collapse-dimensions"


@pytest.mark.claims
def test_the_badge_follows_each_build_and_blame_leads_to_a_bug_report(user, tmp_path):
    user.commands.check_builds.setChecked(True)
    user.drop(FILES / "dynamic_instance_norm.onnxtxt")
    bench, commands, panel = user.bench, user.commands, user.bench.check
    assert bench.badge.text() == MATCHES
    assert panel.outputs.topLevelItemCount() == len(user.session.verdict.check.cases) >= 3
    panel.rtol.setText("0")
    user.qtbot.keyClicks(panel.atol, "0\r")
    user.wait()
    assert bench.badge.text() == DIFFERS and panel.worst.topLevelItemCount()
    for field in (panel.rtol, panel.atol):
        field.clear()

    user.session.document.change("Flags", Recipe(stock=True))
    assert bench.badge.text() == NOT_CHECKED
    user.wait()
    assert bench.badge.text() == DIFFERS
    commands.blame.trigger()
    user.wait()
    assert "'y' (InstanceNormalization)" in panel.findings.text() and panel.along.isVisible()
    assert user.session.nodes.selected.value == ("y",)
    assert user.step == user.session.verdict.blame.steps.first
    commands.reduce.trigger()
    user.wait()
    assert "weights and inputs are random" in panel.findings.text()
    user.choose_file(commands.save_report, tmp_path / "bug.zip")
    with zipfile.ZipFile(tmp_path / "bug.zip") as archive:
        assert {"model.onnx", "input0.npy", "reproduce.sh"} <= set(archive.namelist())
        assert "weights and inputs are random" in archive.read("README.md").decode()


def test_the_badge_says_what_a_verdict_is_worth(user, tmp_path):
    user.commands.check_builds.setChecked(True)
    never = "a = Abs(x) n = Neg(a) y = Log(n)"
    user.drop(model_of(tmp_path, "(float[8] x) => (float[8] y)", never))
    assert user.bench.badge.text() == INCONCLUSIVE
    assert "y is all NaN" in user.bench.check.summary.text()

    (folder := tmp_path / "two").mkdir()
    user.drop(model_of(folder, "(float[8] x) => (float[8] y, float[8] n)", never))
    marks = [user.bench.check.outputs.topLevelItem(row).text(0) for row in range(2)]
    assert (user.bench.badge.text(), marks) == (PARTLY, ["? y", "✓ n"])

    user.drop(MLP)
    user.qtbot.keyClicks(user.bench.check.rtol, "0.3\r")
    user.wait()
    assert user.bench.badge.text() == LOOSE and "loose" in user.bench.badge.toolTip()

    user.drop(SAMPLES / "tosa_classifier.mlir")
    assert user.bench.badge.text() == NOT_INDEPENDENT


def click_item(user, item):
    table = item.treeWidget()
    table.scrollToItem(item)
    user.qtbot.mouseClick(table.viewport(), LEFT, pos=table.visualItemRect(item).center())
    user.wait()


@pytest.mark.parametrize(
    ("path", "search", "word"),
    [(MLP, "softmax", "softmax"), (TWO_FUNCTIONS, "matmul", "linalg.matmul|reduction")],
)
def test_a_node_leads_to_its_lines_and_kernels_and_back(path, search, word, user):
    user.drop(path)
    bench, panel, code = user.bench, user.bench.model, user.bench.ir.view.after
    user.open_panel("Model")
    user.wait()
    panel.search.setText(search)
    panel.table.setCurrentIndex(panel.table.model().index(0, 0))
    (name,) = user.session.nodes.selected.value
    for step in ("import/read-model", REGIONS):
        user.select(step)
        user.wait()
        marked = sorted(code.marks.lines)
        assert any(re.search(word, code.rows.text.line(n), re.I) for n in marked)
        assert len(marked) < len(code.rows.text) / 2
    user.wait()
    assert float(panel.details.kernels.topLevelItem(0).text(1)) > 0

    user.session.nodes.selected.set(())
    row = code.rows.row_of_line(marked[0]) - code.verticalScrollBar().value()
    user.qtbot.mouseClick(
        code.viewport(), LEFT, pos=QPoint(200, int((row + 0.5) * code.grid.height))
    )
    user.wait()
    assert name in user.session.nodes.selected.value
    user.session.nodes.choose(name)
    (item,) = panel.details.passes.findItems("outline-dispatch-regions", Qt.MatchFlag.MatchExactly)
    click_item(user, item)
    assert user.step == "flow/iree-flow-outline-dispatch-regions"
    marked, shown = sorted(code.marks.lines), code.marks.cursor.line
    assert re.search(word, code.rows.text.line(shown), re.I)
    user.press("F8")
    assert code.marks.line == marked[marked.index(shown) + 1]
    click_item(user, panel.details.kernels.topLevelItem(0))
    user.wait()
    assert bench.kernels.isVisible() and name in bench.kernels.sources.text()
    assert bench.kernel_ir.isVisible() and user.session.nodes.selected.value == (name,)


def test_a_node_of_a_large_graph_can_be_reached_and_clicked(qtbot):
    nodes = [Node(f"<b>{n}", "Add", (f"v{n - 1}", f"v{n - 7}"), (f"v{n}",)) for n in range(5000)]
    qtbot.addWidget(view := GraphView())
    view.resize(600, 300)
    view.show_graph(SourceGraph(tuple(nodes), ("v-1",), ("v4999",)))
    view.select({4321})
    with qtbot.waitSignal(view.nodes_clicked) as clicked:
        qtbot.mouseClick(view, LEFT, pos=QPoint(*map(int, view.centre_of(4321))))
    assert clicked.args == [[4321]]
    near = view.grab().toImage()
    qtbot.keyClick(view, "0")
    assert (
        np.all([0 < view.centre_of(n)[0] < 600 for n in (0, 4999)])
        and view.grab().toImage() != near
    )


def test_a_failure_offers_its_remedy(user):
    user.drop(TWO_FUNCTIONS)
    edit = Edit("flow/iree-flow-outline-dispatch-regions", enabled=False)
    user.session.document.change("Disable", Recipe(edits=(edit,)))
    user.wait()
    problems = user.bench.problems
    assert " at line " in problems.list.currentItem().text(0) and problems.detail.toPlainText()
    problems.offers.buttons["Undo the Edit of iree-flow-outline-dispatch-regions"].click()
    user.wait()
    assert user.recipe == Recipe() and user.trace.module and not problems.offers.buttons


def test_two_pipelines_side_by_side(user, tmp_path):
    other = tmp_path / "other.toml"
    save_recipe(
        Recipe(edits=(Edit("abi/symbol-dce", enabled=False), Edit(SKIPPED, enabled=False))), other
    )
    user.drop(CNN)
    user.choose_file(user.commands.side_file, other)
    assert (
        user.session.comparison.sides.parting == SKIPPED
        and user.session.comparison.sides.latency
        and all(user.session.comparison.sides.kernels)
    )
    assert user.bench.sides_ir.isVisible() and user.bench.sides_ir.view.change_count()
    report = json.loads(tool("passbench", "compare", CNN, "--against", other, "--json").stdout)
    assert (report["parting"], tuple(report["bytes"])) == (
        SKIPPED,
        user.session.comparison.sides.bytes,
    )
    assert report["phases"]["ABI"] and not report["phases"]["Dispatch creation"]


def test_export_a_folder(user, tmp_path):
    user.drop(MLP)
    user.choose_file(user.commands.export_folder, tmp_path / "shipped")
    assert json.loads((tmp_path / "shipped/manifest.json").read_text())["check"]["matches"]
    assert "runs only on a CPU like this one" in user.banner


@pytest.mark.slow
def test_a_convolution_is_followed_from_its_line_of_python_to_its_assembly(user, tmp_path):
    program = torch.export.export(resnet.pretrained(), resnet.example())
    torch.export.save(program, tmp_path / "resnet18.pt2")
    user.drop(tmp_path / "resnet18.pt2")
    bench, panel, code = user.bench, user.bench.model, user.bench.ir.view.after
    user.open_panel("Model")
    user.wait()
    panel.search.setText("layer1")
    table = panel.table.model()
    names = [table.index(row, 0).data() for row in range(table.rowCount())]
    assert all(name.startswith("layer1.") for name in names)
    row = names.index("layer1.1.conv2")
    cells = [str(table.index(row, column).data()) for column in range(table.columnCount())]
    assert any(re.fullmatch(r"resnet\.py:\d+", cell) for cell in cells)
    panel.table.setCurrentIndex(table.index(row, 0))
    user.select("import/read-model")
    user.wait()
    (line,) = code.marks.lines
    assert "torch.aten.conv" in code.rows.text.line(line)

    kernels = panel.details.kernels
    click_item(user, kernels.topLevelItem(0))
    user.wait()
    choose(bench.kernels.code_choice, "Assembly")
    user.wait()
    assert "layer1.1.conv2" in bench.kernels.sources.text()
    assert bench.kernel_ir.isVisible() and bench.kernel_ir.view.comparison.after.data.count(b"ret")
