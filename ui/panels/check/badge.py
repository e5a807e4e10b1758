"""Says, in the toolbar, whether the build has failed, and whether its numbers are right."""

from PySide6.QtGui import QColor
from PySide6.QtWidgets import QToolButton

from passbench.app.session.observers import follow
from passbench.app.session.verdict import CheckState
from passbench.engine.checks.verdict import Check, Verdict
from passbench.ui.widgets.labels import tooltip
from passbench.ui.widgets.theme import current_theme, tinted

MATCHES = "✓ Matches"
LOOSE = "≈ Matches loosely"
PARTLY = "≈ Matches in part"
NOT_INDEPENDENT = "≈ Matches, not independently"
INCONCLUSIVE = "? Inconclusive"
DIFFERS = "✗ Differs"
BUILD_FAILED = "✗ Build failed"
NOT_CHECKED = "Not checked"
CHECKING = "Checking…"
_QUALIFIED = (INCONCLUSIVE, LOOSE, PARTLY, NOT_INDEPENDENT)


class Badge(QToolButton):
    def __init__(self, verdict: CheckState) -> None:
        super().__init__()
        self.setAccessibleDescription("Whether the compiled model matches its source")
        self._verdict = verdict
        self._state = ""
        follow(self._show, verdict.changed, verdict.build_failed.changed)

    def _show(self) -> None:
        verdict = self._verdict
        reasons = [] if verdict.checking or not verdict.message else [verdict.message]
        if verdict.build_failed.value:
            state = BUILD_FAILED
            reasons = [str(verdict.check or ""), "Click to open Problems."]
        elif verdict.check:
            state = _state_of(verdict.check)
        else:
            state = CHECKING if verdict.checking else NOT_CHECKED
        self.setToolTip(tooltip(*reasons) if reasons else "")
        if state != self._state:
            self._state = state
            self.setText(state)
            self.restyle()

    def restyle(self) -> None:
        theme = current_theme()
        colours = {MATCHES: theme.added, DIFFERS: theme.error, BUILD_FAILED: theme.error}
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
