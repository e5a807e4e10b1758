"""Adds Passbench to the current user's Linux desktop: a menu entry, an icon and file types."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import platformdirs

from passbench.engine.errors import InputError
from passbench.engine.files import make_folder, write_file
from passbench.resources import DESKTOP, ICON

_ENTRY = "applications/passbench.desktop"
_FILES = {
    _ENTRY: DESKTOP / "passbench.desktop",
    "icons/hicolor/scalable/apps/passbench.svg": ICON,
    "mime/packages/passbench.xml": DESKTOP / "passbench-mime.xml",
}
_REFRESHERS = {"update-mime-database": "mime", "update-desktop-database": "applications"}


def install(program: Path) -> list[Path]:
    """`program` is what the entry starts. Returns the files that were written."""
    home = _data_folder()
    for name, source in _FILES.items():
        text = source.read_text("utf-8")
        if name == _ENTRY:
            text = text.replace("Exec=passbench", f"Exec={_quoted(program)}")
        make_folder((home / name).parent)
        write_file(home / name, text.encode())
    _refresh(home)
    return [home / name for name in _FILES]


def uninstall() -> list[Path]:
    """Returns the files that were removed."""
    home = _data_folder()
    present = [home / name for name in _FILES if (home / name).exists()]
    for file in present:
        try:
            file.unlink()
        except OSError as error:
            raise InputError(f"Cannot remove {file}: {error.strerror}.") from error
    if present:
        _refresh(home)
    return present


def missing_refreshers() -> list[str]:
    """Without these programs, the desktop does not learn of the file types."""
    return [name for name in _REFRESHERS if not shutil.which(name)]


def _data_folder() -> Path:
    if sys.platform != "linux":
        raise InputError("The launcher is for Linux desktops.")
    return platformdirs.user_data_path()


def _refresh(home: Path) -> None:
    for name in _REFRESHERS.keys() - missing_refreshers():
        subprocess.run([name, home / _REFRESHERS[name]], capture_output=True, check=False)


def _quoted(program: Path) -> str:
    """As the Desktop Entry specification has it: escaped as an argument, and again as a string."""
    argument = re.sub(r'(["`$\\])', r"\\\1", str(program))
    return '"' + argument.replace("\\", "\\\\").replace("%", "%%") + '"'
