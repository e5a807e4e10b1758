import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication

from passbench.ui.panels.ir.ir_panel import ONE_STEP
from tests.driver import LEFT, cell


def function(count, changed=None):
    ops = (f"  %{n} = math.{'exp' if n == changed else 'sin'} %a {{n = {n}}}" for n in range(count))
    return "\n".join(
        ["func.func @first(%a: f32) {", *ops, "}", f"func.func @last() // {'x' * 400}"]
    )


@pytest.mark.parametrize("count", [100, 20_000], ids=["on a thread", "in a worker"])
def test_unchanged_runs_fold_and_a_click_opens_them_on_both_sides(count, panel, show, qtbot):
    show("a", function(count), function(count, changed=50))
    before, after = panel.view.before, panel.view.after
    assert len(before.rows) == len(after.rows) == 9
    assert panel.summary.text() == "1 change"
    assert after.rows.changed_spans(4) == [(13, 16)]
    qtbot.mouseClick(after.viewport(), LEFT, pos=cell(after, 0, 5))
    assert len(before.rows) == 9 + 47
    after.verticalScrollBar().setValue(20)
    after.horizontalScrollBar().setValue(30)
    assert (before.verticalScrollBar().value(), before.horizontalScrollBar().value()) == (20, 30)


def test_select_and_copy(panel, show, qtbot):
    panel.mode.setCurrentIndex(ONE_STEP)
    show("a", "", function(100))
    view = panel.view.after
    qtbot.mousePress(view.viewport(), LEFT, pos=cell(view, 1, 7))
    qtbot.mouseMove(view.viewport(), cell(view, 2, 4))
    qtbot.mouseRelease(view.viewport(), LEFT, pos=cell(view, 2, 4))
    view.actions()[0].trigger()
    assert QGuiApplication.clipboard().text() == "math.sin %a {n = 0}\n  %1"
    qtbot.mouseDClick(view.viewport(), LEFT, pos=cell(view, 3, 9))
    assert view.selected_text() == "math.sin"
    view.select_all()
    assert view.selected_text() == function(100) + "\n"


def test_search_goes_into_folds_and_round_both_panes(panel, show, qtbot):
    show("a", function(100), function(100, changed=50))
    before, after = panel.view.before, panel.view.after
    qtbot.keyClicks(panel.search, "N = 90")
    assert (panel.summary.text(), after.selected_text()) == ("2 matches", "n = 90")
    row, bar = after.rows.row_of_line(91), after.verticalScrollBar()
    assert not after.rows.folding.folded_count(row)
    assert bar.value() <= row < bar.value() + bar.pageStep()
    qtbot.keyClick(panel.search, Qt.Key.Key_Return)
    assert (before.selected_text(), after.selected_text()) == ("n = 90", "")


def test_jump_to_a_function(panel, show):
    show("a", function(100), function(100, changed=50))
    panel.jump.activated.emit(panel.jump.findText("function last"))
    assert panel.view.after.marks.line == 102


def test_diff_against_a_pinned_step(panel, show):
    show("a", function(9), function(9, changed=1))
    panel.pin.click()
    show("b", function(9, changed=4), function(9, changed=7))
    assert panel.view.before_title.text() == "Pinned: after a"
    assert panel.view.comparison.diff.changed.nonzero()[0].tolist() == [2, 8]
