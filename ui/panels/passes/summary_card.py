"""What a model opens on. It lies over the pane of IR, until the user turns to that."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QFormLayout, QFrame, QPushButton, QScrollArea, QWidget

from passbench.ui.widgets.construction import column, having, row
from passbench.ui.widgets.labels import ElidedLabel, plain_label, tooltip
from passbench.ui.widgets.theme import scaled_font

_HINT = (
    "The list on the left is the compiler's pipeline. Click a step to read the IR after it. "
    "Drag a step to move it, or clear its box to skip it. Pass Library, below the list, has more "
    "passes to drag in."
)
_WIDTH = 620


class SummaryCard(QScrollArea):
    def __init__(self, covered: QWidget) -> None:
        super().__init__(covered, widgetResizable=True)
        having(self, accessibleName="Summary", frameShape=QFrame.Shape.StyledPanel)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setBackgroundRole(QPalette.ColorRole.Base)
        self.title = ElidedLabel(bold=True)
        self.title.setFont(scaled_font(1.5, bold=True))
        self.facts = QFormLayout(horizontalSpacing=18, verticalSpacing=5)
        self.read = having(QPushButton("Show the IR"), focusPolicy=Qt.FocusPolicy.NoFocus)
        card = having(QWidget(), maximumWidth=_WIDTH)
        lines = column(card, 14)
        lines.addWidget(self.title)
        lines.addLayout(self.facts)
        lines.addWidget(plain_label(_HINT, wrap=True))
        lines.addLayout(row(self.read, None))
        centred = row(None, card, None)
        centred.setStretch(1, 1)
        body = QWidget()
        layout = column(body, 0, (24, 12, 24, 12))
        layout.addStretch(2)
        layout.addLayout(centred)
        layout.addStretch(3)
        self.setWidget(body)
        covered.installEventFilter(self)
        self.setGeometry(covered.rect())

    def show_facts(self, title: str, facts: Sequence[tuple[str, str]]) -> None:
        self.title.setText(title)
        while self.facts.rowCount():
            self.facts.removeRow(0)
        for name, text in facts:
            label = plain_label(name)
            label.setForegroundRole(QPalette.ColorRole.PlaceholderText)
            value = having(ElidedLabel(), text=text, toolTip=tooltip(text))
            self.facts.addRow(label, value)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize and watched is self.parent():
            assert isinstance(watched, QWidget)
            self.setGeometry(watched.rect())
        return super().eventFilter(watched, event)
