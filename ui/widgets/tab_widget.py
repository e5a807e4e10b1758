"""A tab widget that does not repaint all that is in it when a label changes."""

from PySide6.QtCore import QEvent, QSize
from PySide6.QtWidgets import QTabWidget


class TabWidget(QTabWidget):
    """QTabWidget does so on each layout request, and any new text inside it sends one."""

    def __init__(self, name: str) -> None:
        self._needs: tuple[QSize, QSize, bool] | None = None
        super().__init__()
        self.setAccessibleName(name)

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.LayoutRequest:
            needs = self.minimumSizeHint(), self.tabBar().sizeHint(), self.tabBar().isHidden()
            if needs == self._needs:
                return True
            self._needs = needs
        return super().event(event)
