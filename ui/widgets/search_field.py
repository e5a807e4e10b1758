"""A field that filters a list, which can be walked without leaving the field."""

from collections.abc import Iterable
from typing import TypeVar

from PySide6.QtCore import QCoreApplication, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QAbstractItemView, QLineEdit

from passbench.engine.passes.info import OptionInfo, PassInfo

T = TypeVar("T", PassInfo, OptionInfo)
_WALKING = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)


class SearchField(QLineEdit):
    def __init__(self, name: str, view: QAbstractItemView) -> None:
        super().__init__(placeholderText=name, clearButtonEnabled=True)
        self.setAccessibleName(name)
        self._view = view

    def words(self) -> list[str]:
        return self.text().casefold().split()

    def take_focus(self) -> None:
        self.setFocus()
        self.selectAll()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in _WALKING:
            QCoreApplication.sendEvent(self._view, event)
            return
        super().keyPressEvent(event)
        # A dialog would take Enter for its default button as well.
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            event.accept()


def best_matches(known: Iterable[T], words: list[str]) -> list[T]:
    """The very name first, then names with the words, then matches in the description."""
    found = (e for e in known if all(w in f"--{e.name} {e.description}".casefold() for w in words))
    return sorted(found, key=lambda e: ([e.name] != words, sum(w not in e.name for w in words)))
