"""Says, beside Export, whether the build's numbers are right."""

from PySide6.QtGui import QColor
from PySide6.QtWidgets import QToolButton

from passbench.ui.labels import tooltip
from passbench.ui.theme import current_theme, tinted

MATCHES, DIFFERS, NOT_CHECKED, CHECKING = "✓ Matches", "✗ Differs", "Not checked", "Checking…"


class Badge(QToolButton):
    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleDescription("Whether the compiled model matches its source")
        self.show_state(NOT_CHECKED, "")

    def show_state(self, state: str, detail: str) -> None:
        self.setText(state)
        self.setToolTip(tooltip(detail) if detail else "")
        self.restyle()

    def restyle(self) -> None:
        theme = current_theme()
        colour = {MATCHES: theme.added, DIFFERS: theme.error}.get(self.text(), theme.muted)
        fill = tinted(colour, 44).name(QColor.NameFormat.HexArgb)
        shape = "border-radius: 9px; padding: 1px 6px; margin: 3px 4px"
        ink = f"color: {theme.text.name()}; border: 1px solid {colour.name()}"
        self.setStyleSheet(f"QToolButton {{ background: {fill}; {ink}; {shape} }}")
