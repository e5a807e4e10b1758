"""Adds Passbench to the current user's Applications folder on macOS."""

import platform
import plistlib
import shlex
import struct
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from PySide6.QtCore import QBuffer, QSize
from PySide6.QtGui import QImageReader, QImageWriter

from passbench.app.install.launcher_files import remove_all, write_all
from passbench.resources import ICON


def install(program: Path) -> list[Path]:
    """`program` is what the application starts. Returns the files that were written."""
    description, script, icon = _files()
    properties = {
        "CFBundleExecutable": script.name,
        "CFBundleIconFile": icon.name,
        "CFBundleIdentifier": "local.passbench.passbench",
        "CFBundleName": "Passbench",
        "CFBundlePackageType": "APPL",
        "CFBundleShortVersionString": metadata.version("passbench"),
        # A script has no architecture, and macOS would start it under Rosetta.
        "LSArchitecturePriority": [platform.machine()],
    }
    start = f'#!/bin/sh\nexec {shlex.quote(str(program))} "$@"\n'
    written = write_all(
        {description: plistlib.dumps(properties), script: start.encode(), icon: _icon()}
    )
    script.chmod(0o755)
    return written


def uninstall() -> list[Path]:
    """Returns the files that were removed."""
    description, script, icon = files = _files()
    removed = remove_all(files)
    for folder in (script.parent, icon.parent, *description.parents[:2]):
        with suppress(OSError):
            folder.rmdir()
    return removed


def _files() -> tuple[Path, Path, Path]:
    contents = Path.home() / "Applications/Passbench.app/Contents"
    return (
        contents / "Info.plist",
        contents / "MacOS/passbench",
        contents / "Resources/passbench.icns",
    )


def _icon() -> bytes:
    """An .icns file of one PNG. Qt's own writer makes a faulty table of contents."""
    reader, buffer = QImageReader(str(ICON)), QBuffer()
    reader.setScaledSize(QSize(512, 512))
    QImageWriter(buffer, b"png").write(reader.read())
    png = bytes(buffer.data().data())
    return struct.pack(">4sI4sI", b"icns", len(png) + 16, b"ic09", len(png) + 8) + png
