"""The controls above a pane of IR."""

from PySide6.QtCore import QStringListModel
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
from passbench.ui.widgets.construction import having, row
from passbench.ui.widgets.icons import icon_button, icon_switch
from passbench.ui.widgets.labels import ElidedLabel

_JUMP_PROMPT = "Go to function"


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
        self.summary, self.jump = ElidedLabel(), _jump_box()
        self.summary.setContentsMargins(4, 0, 4, 0)
        self.search = QLineEdit(placeholderText="Find in IR", clearButtonEnabled=True)
        having(self.search, maximumWidth=200, minimumWidth=90, accessibleName="Find in IR")
        # Its own size hint grows when the button that clears it appears.
        self.search.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.is_regex = Value(False)
        self.regex = icon_switch("regex", "Find a regular expression", self.is_regex)
        showing = (self.mode, self.pin, self.rounds, self.unified, self.wrap, fold)
        finding = (self.jump, self.search, self.regex)
        self._row = row(*showing, self.previous, self.next, self.summary, *finding)
        self._row.setStretchFactor(self.summary, 1)
        self._row.setStretchFactor(self.search, 1)
        self._row.setSpacing(2)
        self._row.setContentsMargins(6, 3, 2, 1)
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
        self.jump.setEnabled(bool(symbols))
        for widget in (self.previous, self.next):
            widget.setEnabled(is_diff)


def _jump_box() -> QComboBox:
    name = "Go to function or kernel"
    box = having(QComboBox(), placeholderText=_JUMP_PROMPT, accessibleName=name, maxVisibleItems=24)
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.setMinimumContentsLength(9)
    # Otherwise Qt measures each of what may be thousands of rows.
    box.setStyleSheet("combobox-popup: 0")
    box.setView(having(QListView(), uniformItemSizes=True, minimumWidth=560))
    return box
