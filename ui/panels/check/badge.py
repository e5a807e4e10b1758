"""Says, in the toolbar, whether the build's numbers are right."""

from PySide6.QtGui import QColor
from PySide6.QtWidgets import QToolButton

from passbench.app.session.observers import follow
from passbench.app.session.verdict import CheckState
from passbench.engine.checks.verdict import Check, Verdict
from passbench.ui.widgets.labels import tooltip
from passbench.ui.widgets.theme import current_theme, tinted

MATCHES, DIFFERS, NOT_CHECKED, CHECKING = "✓ Matches", "✗ Differs", "Not checked", "Checking…"
INCONCLUSIVE, LOOSE, PARTLY = "? Inconclusive", "≈ Matches loosely", "≈ Matches in part"
NOT_INDEPENDENT = "≈ Matches, not independently"
_QUALIFIED = (INCONCLUSIVE, LOOSE, PARTLY, NOT_INDEPENDENT)


class Badge(QToolButton):
    def __init__(self, verdict: CheckState) -> None:
        super().__init__()
        self.setAccessibleDescription("Whether the compiled model matches its source")
        self._verdict, self._state = verdict, ""
        follow(self._show, verdict.changed)

    def _show(self) -> None:
        verdict = self._verdict
        if verdict.check:
            state = _state_of(verdict.check)
        else:
            state = CHECKING if verdict.checking else NOT_CHECKED
        self.setToolTip(
            tooltip(verdict.message) if verdict.message and not verdict.checking else ""
        )
        if state != self._state:
            self._state = state
            self.setText(state)
            self.restyle()

    def restyle(self) -> None:
        theme = current_theme()
        colours = {MATCHES: theme.added, DIFFERS: theme.error}
        colour = (colours | dict.fromkeys(_QUALIFIED, theme.warning)).get(self._state, theme.muted)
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
