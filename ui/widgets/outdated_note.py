"""Says that what a panel shows is not of the current pipeline."""

from passbench.ui.widgets.labels import ElidedLabel
from passbench.ui.widgets.theme import current_theme


class OutdatedNote(ElidedLabel):
    """It is hidden at first."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self.setText(f"⚠ {text}")
        self.restyle()
        self.hide()

    def restyle(self) -> None:
        self.setStyleSheet(f"color: {current_theme().warning.name()}")
