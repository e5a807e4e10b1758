"""Tabs, wide characters and accents stand where a terminal would put them."""

import pytest
from PySide6.QtCore import QPoint

from passbench.engine.ir.comparison import IrComparison
from passbench.engine.ir.diff import diff_texts
from passbench.engine.ir.search import Needle
from passbench.engine.ir.text import IrText, Position
from passbench.engine.ir.tokens import tokens
from passbench.ui.panels.ir.diff_view import DiffView
from tests.driver import LEFT

ASSEMBLY = "\t.p2align\t4\n1:\tvfmadd231ps\t(%rax), %zmm1, %zmm2\t// zmm2\t= mem\n2:\tldr\tq0, [x1]"


@pytest.fixture
def view(qtbot):
    view = DiffView()
    qtbot.addWidget(view)
    view.resize(1200, 200)
    with qtbot.waitExposed(view):
        view.show()
    return view


def show(view, text, before=None):
    new, old = IrText(text.encode()), before and IrText(before.encode())
    view.show_comparison(IrComparison(new, [], old, old and diff_texts(old, new)))
    return view.after


def picture(pane, first_cell=0):
    image = pane.viewport().grab().toImage()
    left = round(pane.grid.gutter + first_cell * pane.grid.advance)
    return image.copy(left, 0, image.width() - left, image.height())


@pytest.mark.parametrize("before", [None, ASSEMBLY.replace("zmm1", "ymm9")], ids=["plain", "diff"])
@pytest.mark.parametrize("scrolled", [0, 11])
def test_tabs_look_like_the_spaces_that_they_stand_for(before, scrolled, view):
    pictures = []
    for spelled in (str, str.expandtabs):
        pane = show(view, spelled(f"{ASSEMBLY}\n{'x' * 400}"), before and spelled(before))
        view.find_text(Needle("%zmm2"))
        pane.horizontalScrollBar().setValue(scrolled)
        pictures.append(picture(pane))
    assert pictures[0] == pictures[1]


@pytest.mark.parametrize(("name", "cells"), [("重み", 4), ("e\u0301", 1), ("İ", 1), ("😀", 2)])
def test_text_after_other_scripts_stays_on_the_grid(name, cells, view):
    pictures = []
    for each in (name, "x" * cells):
        pane = show(view, f'"{each}"   = Relu (input)')
        view.find_text(Needle("relu"))
        pictures.append(picture(pane, cells + 3))
    assert pictures[0] == pictures[1]


def test_a_click_picks_the_word_under_it(view, qtbot):
    pane = show(view, "\tmov\t重み, target")
    for cell, word in ((9, "mov"), (17.5, "重み"), (24, "target")):
        point = QPoint(round(pane.grid.gutter + cell * pane.grid.advance), 5)
        qtbot.mouseDClick(pane.viewport(), LEFT, pos=point)
        assert pane.selected_text() == word
    pane.select(Position(0, 0), Position(0, 5))
    assert pane.selected_text() == "\tmov\t"


@pytest.mark.parametrize(
    ("line", "text", "kind"),
    [
        ("\tvaddps\t(%rdx), %xmm0", "vaddps", "op"),
        ("\tldr\tx8, [x1, #32]", "#32", "attribute"),
        ("; Function Attrs: uwtable", "; Function Attrs: uwtable", "comment"),
        ("loop:      ; preds = %3", "; preds = %3", "comment"),
        ("for (int i = 0; i < 4; i++)", "4", "number"),
    ],
)
def test_listings_get_their_colours(line, text, kind):
    assert (text, kind) in [(line[start:end], each) for start, end, each in tokens(line)]


def test_a_match_behind_many_tabs_is_scrolled_into_view(view):
    bar = show(view, "\t" * 50 + "end").horizontalScrollBar()
    view.find_text(Needle("end"))
    assert bar.value() <= 400 <= bar.value() + bar.pageStep() - len("end")
