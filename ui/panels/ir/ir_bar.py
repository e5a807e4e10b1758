"""The controls above a pane of IR."""

from PySide6.QtCore import QStringListModel
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import (
    QComboBox,
    QLineEdit,
    QListView,
    QMenu,
    QSizePolicy,
    QToolButton,
    QWidget,
)

from passbench.app.session.observers import Value
from passbench.app.session.reading import Reading
from passbench.engine.ir.search import Needle
from passbench.engine.ir.text import Symbol
from passbench.ui.panels.ir.layer_button import LayerButton
from passbench.ui.widgets.construction import having, row
from passbench.ui.widgets.icons import icon_button, icon_switch
from passbench.ui.widgets.labels import ElidedLabel, tooltip

_JUMP_NAME = "Go to function or kernel"


class _Caption(ElidedLabel):
    """The bar may have room for only a part of it, so its tooltip has all."""

    def setText(self, text: str) -> None:
        super().setText(text)
        self.setToolTip(tooltip(text) if text else "")


class IrBar(QWidget):
    def __init__(self, reading: Reading) -> None:
        super().__init__()
        self.mode = having(QComboBox(), accessibleName="What to show")
        self.mode.addItems(["This step only", "Diff with previous", "Diff with pinned"])
        self.pin = icon_button("pin", "Pin this IR, to compare other steps with it")
        self.rounds = having(QComboBox(), accessibleName="Round of the loop", visible=False)
        self.unified = icon_switch("unified", "Unified diff", reading.unified)
        self.wrap = icon_switch("wrap", "Wrap long lines", reading.wrap)
        self.folds, fold = QMenu(self), icon_button("fold", "Folding")
        fold.setMenu(self.folds)
        fold.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.previous, self.next = (
            icon_button("up", "Previous change"),
            icon_button("down", "Next change"),
        )
        self.title, self.summary = _Caption(bold=True), _Caption()
        self.title.setContentsMargins(6, 0, 2, 0)
        self.summary.setContentsMargins(6, 0, 4, 0)
        self.summary.setForegroundRole(QPalette.ColorRole.PlaceholderText)
        self.summary.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.summary.setMinimumWidth(self.fontMetrics().horizontalAdvance("00 changes") + 12)
        self.layer = LayerButton()
        self._to_function = icon_button("function", _JUMP_NAME)
        self.jump = _jump_box(self._to_function)
        self.search = QLineEdit(placeholderText="Find in IR", clearButtonEnabled=True)
        having(self.search, maximumWidth=200, minimumWidth=90, accessibleName="Find in IR")
        # Its own size hint grows when the button that clears it appears.
        self.search.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.is_regex = Value(False)
        self.regex = icon_switch("regex", "Find a regular expression", self.is_regex)
        showing = (self.mode, self.pin, self.layer, self.unified, self.wrap, fold)
        moving = (self.previous, self.next, self._to_function, self.search, self.regex)
        self._row = row(self.title, self.rounds, self.summary, *showing, *moving)
        self._row.setStretchFactor(self.summary, 2)
        self._row.setStretchFactor(self.search, 1)
        self._row.setSpacing(1)
        self._row.setContentsMargins(2, 1, 2, 1)
        self.setLayout(self._row)

    @property
    def needle(self) -> Needle:
        return Needle(self.search.text(), self.is_regex.value)

    def append(self, widget: QWidget) -> None:
        self._row.addWidget(widget)

    def show_controls(self, symbols: list[Symbol], is_diff: bool) -> None:
        names = [f"{symbol.kind} {symbol.name}" for symbol in symbols]
        self.jump.setModel(QStringListModel(names, self.jump))
        self.jump.setCurrentIndex(-1)
        for widget in (self.jump, self._to_function):
            widget.setEnabled(bool(symbols))
        for button in (self.previous, self.next):
            button.setEnabled(is_diff)


def _jump_box(button: QToolButton) -> QComboBox:
    """Only its list is ever seen, below the button."""
    box = having(QComboBox(button), accessibleName=_JUMP_NAME, maxVisibleItems=24, visible=False)
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.setFixedSize(button.sizeHint())
    button.clicked.connect(box.showPopup)
    # Otherwise Qt measures each of what may be thousands of rows.
    box.setStyleSheet("combobox-popup: 0")
    box.setView(having(QListView(), uniformItemSizes=True, minimumWidth=560))
    return box
