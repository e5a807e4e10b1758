"""What the application remembers between starts."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QByteArray, QObject, QSettings, Signal

from passbench.app.session.observers import Value
from passbench.app.session.reading import Reading
from passbench.engine.storage.state import state_folder
from passbench.ui.widgets.theme import THEMES

VERSION = 1
_MOST_RECENT = 10


class Settings(QObject):
    recent_changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._store = QSettings(str(state_folder() / "settings.ini"), QSettings.Format.IniFormat)

    @property
    def recent(self) -> list[str]:
        return [str(path) for path in self._list("recent")]

    def add_recent(self, path: Path) -> None:
        # Another instance may have added some.
        self._store.sync()
        self._set("recent", list(dict.fromkeys([str(path), *self.recent]))[:_MOST_RECENT])
        self.recent_changed.emit()

    @property
    def machines(self) -> list[str]:
        """The addresses that have been reached, the latest first."""
        return [str(name) for name in self._list("machines")]

    def set_machine_known(self, name: str, is_known: bool) -> None:
        others = [each for each in self.machines if each != name]
        self._set("machines", [name, *others] if is_known else others)

    @property
    def timeout(self) -> int | None:
        """Seconds for one compile, or for a run beyond its measuring time."""
        text = str(self._store.value("timeout", ""))
        return int(text) or None if text.isdecimal() else None

    def set_timeout(self, seconds: int) -> None:
        self._set("timeout", seconds)

    @property
    def check_builds(self) -> bool:
        return str(self._store.value("check_builds", "true")).lower() != "false"

    def set_check_builds(self, on: bool) -> None:
        self._set("check_builds", on)

    @property
    def layout(self) -> list[QByteArray]:
        return [part for part in self._list("splitters") if isinstance(part, QByteArray)]

    def set_layout(self, state: list[QByteArray]) -> None:
        if state != self.layout:
            self._set("splitters", state)

    @property
    def geometry(self) -> QByteArray:
        state = self._store.value("geometry")
        return state if isinstance(state, QByteArray) else QByteArray()

    def set_geometry(self, state: QByteArray) -> None:
        self._set("geometry", state)

    @property
    def theme(self) -> str:
        name = str(self._store.value("theme"))
        return name if name in THEMES else "system"

    def set_theme(self, name: str) -> None:
        self._set("theme", name)

    def reading(self) -> Reading:
        """For a new tab. Its changes are stored."""
        reading = Reading()
        for name, option in vars(reading).items():
            key = f"reading/{name}"
            option.set(self._store.value(key, option.value, type(option.value)))
            option.changed.connect(partial(self._store_option, key, option))
        return reading

    def _store_option(self, key: str, option: Value[object]) -> None:
        self._set(key, option.value)

    def _list(self, key: str) -> list[object]:
        items = self._store.value(key, [], list)
        return items if isinstance(items, list) else []

    def _set(self, key: str, value: object) -> None:
        self._store.setValue("version", VERSION)
        self._store.setValue(key, value)
        self._store.sync()
