"""Adds Passbench to the current user's Linux desktop: a menu entry, an icon and file types."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import platformdirs

from passbench.app.cli.terminal import say
from passbench.app.install.launcher_files import remove_all, write_all
from passbench.resources import DESKTOP, ICON

_ENTRY = "applications/passbench.desktop"
_FILES = {
    _ENTRY: DESKTOP / "passbench.desktop",
    "icons/hicolor/scalable/apps/passbench.svg": ICON,
    "metainfo/local.passbench.passbench.metainfo.xml": DESKTOP / "passbench.metainfo.xml",
    "mime/packages/passbench.xml": DESKTOP / "passbench-mime.xml",
}
_REFRESHERS = {"update-mime-database": "mime", "update-desktop-database": "applications"}


def install(program: Path) -> list[Path]:
    """`program` is what the entry starts. Returns the files that were written."""
    home = platformdirs.user_data_path()
    contents = {home / name: source.read_bytes() for name, source in _FILES.items()}
    start = os.fsencode(f"Exec={_quoted(program)}")
    contents[home / _ENTRY] = contents[home / _ENTRY].replace(b"Exec=passbench", start)
    written = write_all(contents)
    if missing := _refresh(home):
        packages = "shared-mime-info and desktop-file-utils"
        say(f"note: 'Open with' needs {' and '.join(missing)}. Install {packages} and retry.")
    return written


def uninstall() -> list[Path]:
    """Returns the files that were removed."""
    home = platformdirs.user_data_path()
    if removed := remove_all(home / name for name in _FILES):
        _refresh(home)
    return removed


def _refresh(home: Path) -> list[str]:
    """Tell the desktop of the file types. Returns the programs for that which are missing."""
    missing = [name for name in _REFRESHERS if not shutil.which(name)]
    for name in _REFRESHERS.keys() - missing:
        subprocess.run([name, home / _REFRESHERS[name]], capture_output=True, check=False)
    return missing


def _quoted(program: Path) -> str:
    """As the Desktop Entry specification has it: escaped as an argument, and again as a string."""
    argument = re.sub(r'(["`$\\])', r"\\\1", str(program))
    return '"' + argument.replace("\\", "\\\\").replace("%", "%%") + '"'
