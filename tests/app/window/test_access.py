"""Themes, colours, names for screen readers, small screens, and work without a mouse."""

from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QGuiApplication
from PySide6.QtWidgets import (
    QAbstractItemView,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QHeaderView,
    QLineEdit,
    QMenu,
    QWidget,
    QWidgetAction,
)

from passbench.ui.widgets.theme import DARK, LIGHT, SERIES
from tests.driver import PARTS, RESULTS, User
from tests.reference import MLP

REGIONS = "dispatch-creation/iree-dispatch-creation-form-dispatch-regions"
# Machado, Oliveira and Fernandes (2009), at full severity, for linear RGB.
BLINDNESS = {
    "protan": ((0.152, 1.053, -0.205), (0.115, 0.786, 0.099), (-0.004, -0.048, 1.052)),
    "deutan": ((0.367, 0.861, -0.228), (0.280, 0.673, 0.047), (-0.012, 0.043, 0.969)),
}


def linear(colour):
    return np.array(QColor(colour).getRgbF()[:3]) ** 2.2


def in_menus(actions):
    for action in actions:
        menu = QMenu.menuInAction(action)
        yield from in_menus(menu.actions()) if menu else [action]


def dark_theme(user):
    return next(
        each for each in in_menus(user.window.menuBar().actions()) if each.text() == "&Dark"
    )


def type_in(user, text):
    user.qtbot.keyClicks(QApplication.focusWidget(), text)
    QApplication.processEvents()


@pytest.mark.parametrize("theme", [LIGHT, DARK], ids=["light", "dark"])
def test_text_has_contrast_and_colours_differ_for_the_colour_blind(theme):
    inks = (
        *theme.tokens.values(),
        theme.text,
        theme.muted,
        theme.accent,
        theme.error,
        theme.warning,
    )
    for ink in inks:
        low, high = sorted(linear(c) @ (0.2126, 0.7152, 0.0722) + 0.05 for c in (ink, theme.base))
        assert high / low >= 4.5, ink.name()
    for matrix in BLINDNESS.values():
        for pair in ((theme.added, theme.removed), *combinations(SERIES[:3], 2)):
            a, b = (np.clip(np.array(matrix) @ linear(c), 0, 1) ** (1 / 2.2) for c in pair)
            assert np.linalg.norm(a - b) > 0.25, pair


def test_the_theme_follows_the_system_until_one_is_chosen(user, qtbot):
    def is_dark(image):
        row = (image.pixelColor(x, image.height() // 2) for x in range(image.width()))
        return np.median([colour.lightness() for colour in row]) < 128

    def shades():
        panels = (user.bench.run.latency.plot, user.bench.ir.view.after, user.passes.tree)
        return {is_dark(panel.grab().toImage()) for panel in panels}

    user.drop(MLP)
    user.press("Ctrl+J")
    for scheme, dark in ((Qt.ColorScheme.Dark, True), (Qt.ColorScheme.Light, False)):
        QGuiApplication.styleHints().colorSchemeChanged.emit(scheme)
        QApplication.processEvents()
        assert shades() == {dark}
    dark_theme(user).trigger()
    QGuiApplication.styleHints().colorSchemeChanged.emit(Qt.ColorScheme.Light)
    QApplication.processEvents()
    assert shades() == {True}
    user.window.close()
    again = User(qtbot)
    assert dark_theme(again).isChecked()
    again.window.close()


def test_every_action_has_an_entry_every_control_a_name_and_all_fits_a_laptop(user):
    user.drop(MLP)
    listed = list(
        dict.fromkeys(in_menus(a for a in user.window.menuBar().actions() if a.isVisible()))
    )
    declared = vars(user.commands).values()
    assert {each for each in declared if not isinstance(each, QWidgetAction)} <= set(listed)
    keys = Counter(key.toString() for action in listed for key in action.shortcuts())
    assert max(keys.values()) == 1, keys.most_common(1)

    # Only a language model has Generate.
    for name in (each for each in (*RESULTS, *PARTS) if each != "generate"):
        assert getattr(user.bench, name)
    controls = (QLineEdit, QComboBox, QAbstractSpinBox, QAbstractItemView)
    for widget in user.window.findChildren(QWidget):
        part = isinstance(widget, QHeaderView) or isinstance(widget.parent(), controls)
        if isinstance(widget, controls) and not part and widget.window() is user.window:
            assert widget.accessibleName(), (widget, widget.parent())

    least = user.window.minimumSizeHint()
    assert least.width() <= 1280 and least.height() <= 680


def test_the_ctrl_of_a_shortcut_does_not_change_which_steps_are_selected(user):
    user.drop(MLP)
    user.select(REGIONS)
    for keys in ("Ctrl+Down", "Ctrl+Up", "Ctrl+D", "Ctrl+/"):
        user.press(keys)
        assert user.session.selection.ids == [user.step]
    assert user.step != REGIONS and not user.session.selection.step.enabled


def test_editing_the_pipeline_with_the_keyboard_alone(user):
    user.drop(MLP)
    user.press("Ctrl+L")
    type_in(user, "creation-form-dispatch-regions")
    user.press("Down")
    for _ in range(3):
        user.press("Down")
    assert user.step == REGIONS
    user.press("Ctrl+I")
    type_in(user, "canonicalize\r")
    assert user.passes.tree.hasFocus()
    user.passes.search.clear()
    user.press("Ctrl+Up")
    user.press("Alt+Return")
    assert QApplication.focusWidget() in user.bench.options.editors.values()
    user.wait()
    ids = user.step_ids()
    assert ids.index("added/canonicalize") < ids.index(REGIONS) and user.trace.module

    user.press("Ctrl+Shift+P")
    user.wait_for(QApplication.activeModalWidget)
    user.qtbot.keyClicks(QApplication.activeModalWidget().search, "target vulkan\r")
    assert user.recipe.target == "vulkan"
    user.press("Ctrl+2")
    assert user.bench.check.isVisible()
