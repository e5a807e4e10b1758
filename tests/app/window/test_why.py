"""The Kernels panel says why a kernel is slow, with a device or without."""

import json
from dataclasses import replace

import pytest
from PySide6.QtCore import QUrl
from PySide6.QtWidgets import QLabel

from passbench.engine.kernels.explanation import OUTSIDE
from passbench.ui.panels.kernels.tiles_dialog import TilesDialog
from tests.driver import LEFT, choose
from tests.reference import TWO_FUNCTIONS


def rows_of(chart):
    titles = [chart.headerItem().text(n) for n in range(chart.columnCount())]
    items = (chart.topLevelItem(n) for n in range(chart.topLevelItemCount()))
    return [{title: item.text(n) for n, title in enumerate(titles)} for item in items]


def click_row(user, chart, words):
    row = next(n for n, cells in enumerate(rows_of(chart)) if words in cells["Kernel"])
    chart.scrollToItem(item := chart.topLevelItem(row))
    user.qtbot.mouseClick(chart.viewport(), LEFT, pos=chart.visualItemRect(item).center())
    user.wait()


@pytest.mark.claims
def test_a_click_says_why_a_kernel_takes_its_time(user, tmp_path):
    user.drop(TWO_FUNCTIONS)
    user.session.choices.choose_entry("matmul")
    kernels, panel = user.session.kernels, user.open_panel("Kernels")
    user.wait()
    assert "Most time at stake" in panel.why.toPlainText()
    click_row(user, panel.chart, "matmul")
    said = panel.why.toPlainText()
    assert "bound by" in said and "It has no microkernel" in said
    assert [stage.title for stage in kernels.stages if stage.title[0].islower()] == []

    click_row(user, panel.chart, OUTSIDE)
    assert not kernels.chosen.value and "No kernel runs for" in panel.why.toPlainText()
    panel.why.anchorClicked.emit(QUrl("#0"))
    assert "Most time at stake" in panel.why.toPlainText()
    user.choose_file(user.commands.save_for_perfetto, tmp_path / "call.json")
    assert json.loads((tmp_path / "call.json").read_text())["traceEvents"]


def test_a_gpu_that_is_not_there_has_facts_and_named_loops(user):
    user.drop(TWO_FUNCTIONS)
    user.session.document.change("Target", replace(user.recipe, target="hip"))
    user.wait()
    panel = user.open_panel("Kernels")
    user.wait()
    product = next(cells for cells in rows_of(panel.chart) if "matmul" in cells["Kernel"])
    assert product["FLOP"] == "4.19 M" and product["Matrix"] == "yes" and int(product["Registers"])
    assert not user.commands.save_for_perfetto.isEnabled()
    click_row(user, panel.chart, "matmul")
    choose(panel.code_choice, "Assembly")
    user.wait()
    assert b"v_mfma" in user.bench.kernel_ir.view.comparison.after.data
    user.commands.tiles.trigger()
    dialog = user.bench.findChild(TilesDialog)
    assert "d2 sum\nof 256" in [label.text() for label in dialog.findChildren(QLabel)]
    dialog.reject()


@pytest.mark.claims
def test_a_microkernel_for_a_gpu_has_its_code_its_passes_and_named_sizes(user):
    user.drop(TWO_FUNCTIONS)
    user.session.document.change("Target", replace(user.recipe, target="metal"))
    user.wait()
    panel = user.open_panel("Kernels")
    user.wait()
    click_row(user, panel.chart, "micro_matmul")
    assert "by the candidate" in panel.why.toPlainText()
    choose(panel.code_choice, "Metal")
    user.wait()
    assert b"threadgroup_barrier" in user.bench.kernel_ir.view.comparison.after.data
    user.commands.open_kernel.trigger()
    user.wait()
    assert user.step.endswith("generate-code") and "microkernels" in user.banner

    user.commands.tiles.trigger()
    dialog = user.bench.findChild(TilesDialog)
    box = dialog.sizes["threads"][0]
    assert box.accessibleName() == "Threads along the rows"
    half = box.value() // 2
    box.stepDown()
    dialog.accept()
    user.wait()
    assert dict(user.session.kernels.kernel.tiles)["threads"][0] == half
