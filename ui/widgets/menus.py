"""Makes actions and menus, also for controls that would otherwise need the mouse."""

from collections.abc import Iterable, Iterator

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QAbstractButton, QComboBox, QMenu, QWidget

from passbench.ui.widgets.labels import without_mnemonic

# None is a separator.
Item = QAction | QMenu | None


def action(owner: QObject, text: str, keys: str = "", button_text: str = "") -> QAction:
    """`keys` may hold alternatives, with a semicolon and a space between."""
    made = QAction(text, owner)
    made.setShortcuts(QKeySequence.listFromString(keys) if keys else [])
    name = text.replace("&", "").removesuffix("…")
    made.setIconText(button_text or name)
    made.setToolTip(f"{name} ({made.shortcut().toString()})" if keys else name)
    return made


def switch(owner: QObject, text: str, keys: str = "") -> QAction:
    made = action(owner, text, keys)
    made.setCheckable(True)
    return made


def switch_for(box: QAbstractButton, text: str, keys: str = "") -> QAction:
    """An entry that stays in step with a check box."""
    made = switch(box, text, keys)
    made.setChecked(box.isChecked())
    made.toggled.connect(box.setChecked)
    box.toggled.connect(made.setChecked)
    return made


def menu(owner: QWidget, title: str, *items: Item) -> QMenu:
    made = QMenu(title, owner)
    for item in items:
        if item is None:
            made.addSeparator()
        elif isinstance(item, QMenu):
            made.addMenu(item)
        else:
            made.addAction(item)
    return made


class ChoiceMenu(QMenu):
    """The choices of a combo box, as they are each time that it opens."""

    def __init__(self, title: str, box: QComboBox) -> None:
        super().__init__(title, box)
        self._box, self._group = box, QActionGroup(self)
        self.aboutToShow.connect(self._fill)
        self.triggered.connect(self._choose)

    def _fill(self) -> None:
        self.clear()
        box = self._box
        for index in range(box.count()):
            if not box.itemText(index):
                self.addSeparator()
                continue
            entry = self.addAction(without_mnemonic(box.itemText(index)))
            entry.setActionGroup(self._group)
            entry.setCheckable(True)
            entry.setChecked(index == box.currentIndex())
            flags = box.model().index(index, 0).flags()
            entry.setEnabled(box.isEnabled() and bool(flags & flags.ItemIsEnabled))

    def _choose(self, entry: QAction) -> None:
        self._box.setCurrentIndex(index := self.actions().index(entry))
        self._box.activated.emit(index)


def entries(actions: Iterable[QAction], path: str = "") -> Iterator[tuple[str, QAction]]:
    """Each entry that can be chosen now, with the names of the menus that lead to it."""
    for each in (a for a in actions if a.isEnabled() and a.isVisible() and a.text()):
        name = path + each.text().replace("&&", "\0").replace("&", "").replace("\0", "&")
        if inner := QMenu.menuInAction(each):
            inner.aboutToShow.emit()
            yield from entries(inner.actions(), f"{name} > ")
        else:
            yield name, each
