"""Adds Passbench to the current user's Start menu on Windows."""

from pathlib import Path

from PySide6.QtCore import QFile, QStandardPaths

from passbench.app.install.launcher_files import remove_all
from passbench.engine.errors import InputError
from passbench.engine.storage.files import make_folder


def install(program: Path) -> list[Path]:
    """The shortcut starts the twin of `program` that opens no console."""
    shortcut, target = _shortcut(), QFile(program.with_name("passbench-window.exe"))
    uninstall()
    make_folder(shortcut.parent)
    if not target.link(shortcut):
        raise InputError(f"Cannot write {shortcut}: {target.errorString()}.")
    return [shortcut]


def uninstall() -> list[Path]:
    """Returns the files that were removed."""
    return remove_all([_shortcut()])


def _shortcut() -> Path:
    programs = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.ApplicationsLocation)
    return Path(programs) / "Passbench.lnk"
