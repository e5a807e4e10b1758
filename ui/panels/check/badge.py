"""Says, beside Export, whether the build's numbers are right."""

from PySide6.QtGui import QColor
from PySide6.QtWidgets import QToolButton

from passbench.engine.checks.verdict import Check, Verdict
from passbench.ui.widgets.labels import tooltip
from passbench.ui.widgets.theme import current_theme, tinted

MATCHES, DIFFERS, NOT_CHECKED, CHECKING = "✓ Matches", "✗ Differs", "Not checked", "Checking…"
INCONCLUSIVE, LOOSE, PARTLY = "? Inconclusive", "≈ Matches loosely", "≈ Matches in part"
NOT_INDEPENDENT = "≈ Matches, not independently"
_QUALIFIED = (INCONCLUSIVE, LOOSE, PARTLY, NOT_INDEPENDENT)


class Badge(QToolButton):
    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleDescription("Whether the compiled model matches its source")
        self.show_state(NOT_CHECKED, "")

    def show_check(self, check: Check) -> None:
        self.show_state(_state_of(check), str(check))

    def show_state(self, state: str, detail: str) -> None:
        self.setText(state)
        self.setToolTip(tooltip(detail) if detail else "")
        self.restyle()

    def restyle(self) -> None:
        theme = current_theme()
        colours = {MATCHES: theme.added, DIFFERS: theme.error}
        colour = (colours | dict.fromkeys(_QUALIFIED, theme.warning)).get(self.text(), theme.muted)
        fill = tinted(colour, 44).name(QColor.NameFormat.HexArgb)
        shape = "border-radius: 9px; padding: 1px 6px; margin: 3px 4px"
        ink = f"color: {theme.text.name()}; border: 1px solid {colour.name()}"
        self.setStyleSheet(f"QToolButton {{ background: {fill}; {ink}; {shape} }}")


def _state_of(check: Check) -> str:
    if check.verdict is Verdict.INCONCLUSIVE:
        return INCONCLUSIVE
    if not check.matches:
        return DIFFERS if check.fault and not check.trace.failure else NOT_CHECKED
    if not check.independent:
        return NOT_INDEPENDENT
    if check.gaps or check.cut_short:
        return PARTLY
    return LOOSE if check.loose else MATCHES
