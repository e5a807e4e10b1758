"""What the application remembers between starts."""

import hashlib
import os
from pathlib import Path

import platformdirs
from PySide6.QtCore import QByteArray, QSettings

VERSION = 1
_MOST_RECENT = 10


def state_folder() -> Path:
    return Path(os.environ.get("PASSBENCH_STATE_DIR") or platformdirs.user_state_dir("passbench"))


def draft_path(model: str) -> Path:
    """Where the latest recipe for this model is kept, whether or not the user has saved it."""
    name = hashlib.sha256(os.fsencode(Path(model).absolute())).hexdigest()[:24]
    return state_folder() / "drafts" / f"{name}.toml"


class Settings:
    def __init__(self) -> None:
        self._store = QSettings(str(state_folder() / "settings.ini"), QSettings.Format.IniFormat)

    @property
    def recent(self) -> list[str]:
        paths = self._store.value("recent", [], list)
        return [str(path) for path in paths] if isinstance(paths, list) else []

    def add_recent(self, path: str) -> None:
        paths = dict.fromkeys([str(Path(path).absolute()), *self.recent])
        self._set("recent", list(paths)[:_MOST_RECENT])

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
        parts = self._store.value("layout", [], list)
        return (
            [part for part in parts if isinstance(part, QByteArray)]
            if isinstance(parts, list)
            else []
        )

    def set_layout(self, state: list[QByteArray]) -> None:
        self._set("layout", state)

    def _set(self, key: str, value: object) -> None:
        self._store.setValue("version", VERSION)
        self._store.setValue(key, value)
        self._store.sync()
