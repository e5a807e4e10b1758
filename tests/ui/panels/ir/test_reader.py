"""Wrapping, the unified diff, folds, names and the map of changes, with the mouse."""

import numpy as np
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QTextDocumentFragment, QWheelEvent
from PySide6.QtWidgets import QApplication, QWidget

from passbench.engine.ir.text import Position
from passbench.ui.panels.ir.ir_panel import ONE_STEP
from passbench.ui.widgets.construction import having
from tests.driver import LEFT, cell, click_text

CTRL = Qt.KeyboardModifier.ControlModifier
CONSTANTS = "".join(f"  %c{n} = arith.constant {n} : i32\n" for n in range(6))
FILLER = "".join(f"  %f{n} = math.sin %x : f32\n" for n in range(200))
MODULE = f"""\
#map = affine_map<(d0) -> (d0)>
func.func @main(%x: f32, %c: i1) -> f32 {{
{CONSTANTS}  %less = arith.cmpf olt, %x, %x {{m = #map, note = "{"long " * 40}"}} : f32
  %picked = scf.if %c -> (f32) {{
    %inner = math.exp %x : f32
    scf.yield %inner : f32
  }} else {{
    scf.yield %x : f32
  }}
{FILLER}  %last = arith.select %less, %picked, %x : f32
  return %last : f32
}}
"""


def wide(ending):
    return f"a.op {' '.join(f'k{n} = {n},' for n in range(80))} {ending}\nb.op\n"


def turn_wheel(view, modifier):
    at, buttons, phase = QPointF(50, 50), Qt.MouseButton.NoButton, Qt.ScrollPhase.NoScrollPhase
    event = QWheelEvent(at, at, QPoint(), QPoint(0, 120), buttons, modifier, phase, False)
    QApplication.sendEvent(view.viewport(), event)


def test_the_changed_end_of_a_long_line_is_in_view(panel, show):
    show("a", wide("old"), wide("new"))
    QApplication.processEvents()
    for view, word in ((panel.view.before, "old"), (panel.view.after, "new")):
        bar, shown = view.horizontalScrollBar(), view.rows.shown(0).short.text
        assert bar.value() == 0 and shown.startswith("a.op k0")
        assert f"k79 = 79, {word}" in shown[: bar.pageStep()]
    click_text(view, "k40 = ")
    assert view.rows.shown(0).short.text == view.rows.text.line(0)
    show("b", wide("new"), wide("newer"))
    assert bar.value() == 0


def test_the_op_of_a_node_with_a_long_name_is_in_view(panel, show):
    name = "/encoder/layers.0/self_attn/out_proj/Gemm"
    node = f'   ["{name}"] "{name}_output_0" = Gemm (x, w)\n'
    show("a", "a.op\n", "a.op\n" + node)
    QApplication.processEvents()
    view = panel.view.after
    assert " = Gemm" in view.rows.shown(1).short.text[: view.horizontalScrollBar().pageStep()]


def test_a_laptop_has_25_lines_and_the_whole_title(panel, show):
    panel.bar.append(having(QWidget(), minimumWidth=120))
    panel.resize(1000, 430)
    show("iree-dispatch-creation-form-dispatch-regions", MODULE, MODULE.replace("exp", "log"))
    QApplication.processEvents()
    view, title = panel.view.after, panel.bar.title
    assert view.viewport().height() // view.grid.height >= 25
    assert title.text() == "After form-dispatch-regions"
    assert title.contentsRect().width() >= title.fontMetrics().horizontalAdvance(title.text())
    panel.resize(780, 430)
    assert panel.view.after_title.isVisible() and not title.isVisible()


def test_wrapped_sides_stay_aligned_and_a_click_finds_its_character(panel, show, qtbot):
    show("a", "a.op k0 = 0\nb.op\n", wide("new"))
    panel.bar.wrap.click()
    before, after = panel.view.before, panel.view.after
    rows = [
        [view.strip_at(QPointF(cell(view, n, 0))).row for n in range(20)]
        for view in (before, after)
    ]
    assert rows[0] == rows[1] and rows[0].count(0) > 5 and 1 in rows[0]
    assert not after.horizontalScrollBar().isVisible()
    qtbot.mouseClick(after.viewport(), LEFT, pos=cell(after, 2, 10))
    assert after.marks.cursor.line == 0 and after.marks.cursor.column > 80


def test_a_unified_diff_has_both_sides_in_one_pane(panel, show):
    show("a", MODULE, MODULE.replace("math.exp", "math.log"))
    panel.bar.unified.click()
    view = panel.view.after
    assert not panel.view.before.isVisible() and panel.summary.text() == "1 change"
    old = click_text(view, "%inner = math.exp")
    assert view.cursor_line is None
    new = click_text(view, "%inner = math.log")
    assert (new.line, view.cursor_line) == (old.line + 1, old.line)


def test_constants_attributes_and_regions_fold(panel, show, reading, qtbot):
    panel.mode.setCurrentIndex(ONE_STEP)
    show("a", "", MODULE)
    view = panel.view.after
    assert view.rows.folding.label(2) == "… 6 constants"
    mark = view.rows.shown(8).short.text.index("⋯")
    qtbot.mouseClick(view.viewport(), LEFT, pos=cell(view, 3, mark + 0.5))
    assert view.rows.shown(8).short.text == view.rows.text.line(8)
    qtbot.mouseClick(view.viewport(), LEFT, pos=cell(view, 4, -2))
    assert view.rows.folding.label(5) == "… 2 lines"
    view.unfold_all()
    assert len(view.rows) == MODULE.count("\n")


def test_a_name_leads_to_its_definition_and_back(panel, show):
    panel.mode.setCurrentIndex(ONE_STEP)
    show("a", "", MODULE)
    view = panel.view.after
    use = click_text(view, "%picked, ")
    assert sorted(view.marks.places) == [9, use.line] and view.verticalScrollBar().value() > 150
    click_text(view, "%picked, ", CTRL)
    assert view.marks.cursor == Position(9, 2) and view.verticalScrollBar().value() < 9
    view.go_back()
    assert view.marks.cursor.line == use.line


def test_a_tooltip_has_the_type_that_the_line_does_not_spell(panel, show, qtbot):
    panel.mode.setCurrentIndex(ONE_STEP)
    show("a", "", MODULE)
    view = panel.view.after

    def tip(text):
        place = click_text(view, text)
        return QTextDocumentFragment.fromHtml(panel.hover.text_at(view, place)).toPlainText()

    qtbot.waitUntil(lambda: tip("%less, ").startswith("%less : i1"), timeout=60_000)
    assert "Line 9, 1 use" in tip("%less, ")
    assert tip("#map,").startswith("#map = affine_map<(d0) -> (d0)>")


def test_the_map_shows_a_change_and_a_click_goes_there(panel, show, reading, qtbot):
    reading.fold_unchanged.set(False)
    show(
        "a",
        MODULE,
        MODULE.replace("math.exp", "math.log").replace("%f150 = math.sin", "%f150 = a.b"),
    )
    view, strip = panel.view.after, panel.view.map
    row, image = view.rows.row_of_line(165), strip.grab().toImage()
    marked = [y for y in range(image.height()) if image.pixel(8, y) != image.pixel(0, y)]
    assert np.count_nonzero(np.diff(marked) > 1) == 1
    qtbot.mouseClick(strip, LEFT, pos=QPoint(8, marked[-1]))
    bar = view.verticalScrollBar()
    assert bar.value() <= row < bar.value() + bar.pageStep()


def test_the_wheel_zooms_both_sides(panel, show):
    show("a", wide("old"), wide("new"))
    height = panel.view.before.grid.height
    for _ in range(3):
        turn_wheel(panel.view.after, CTRL)
    assert panel.view.before.grid.height == panel.view.after.grid.height > height


def test_find_takes_a_pattern_and_says_what_is_wrong_with_it(panel, show, qtbot):
    panel.mode.setCurrentIndex(ONE_STEP)
    show("a", "", MODULE)
    panel.bar.regex.click()
    qtbot.keyClicks(panel.search, r"%f1(\d")
    assert panel.summary.text().startswith("Not a valid pattern")
    qtbot.keyClicks(panel.search, ") =")
    assert (panel.summary.text(), panel.view.after.selected_text()) == ("10 matches", "%f10 =")
