"""Lets IREE link kernels when a path has a space in it.

IREE hands the shell the paths of its linker and of its temporary files as they are, and then every
build for the CPU fails.
"""

import ctypes
import importlib.util
import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

TEMPORARY_FOLDER_VARIABLES = ("TMPDIR", "TEMP", "TMP")
_NEEDS_NO_QUOTES = re.compile(rf"[\w{re.escape(os.sep)}.:@+=,~-]*")


def quote_linker_path() -> None:
    """For this process and those that it starts."""
    # Asking for iree.compiler would import its parent.
    spec = importlib.util.find_spec("iree")
    for folder in (spec and spec.submodule_search_locations) or ():
        linker = str(Path(folder, "compiler", "_mlir_libs", "iree-lld"))
        word = subprocess.list2cmdline([linker]) if sys.platform == "win32" else shlex.quote(linker)
        if word != linker:
            os.environ.setdefault("IREE_LLVM_EMBEDDED_LINKER_PATH", word)


def respell_temporary_folder() -> None:
    """Give IREE a path to the temporary folder that needs no quotes. Python keeps the usual one."""
    folder = tempfile.gettempdir()
    if not _NEEDS_NO_QUOTES.fullmatch(folder):
        os.environ.update(dict.fromkeys(TEMPORARY_FOLDER_VARIABLES, _plain_path_to(folder)))


def _plain_path_to(folder: str) -> str:
    if sys.platform == "linux":
        # The descriptor stays open for as long as this process lives.
        return f"/proc/{os.getpid()}/fd/{os.open(folder, os.O_RDONLY)}"
    if sys.platform == "win32":
        short = ctypes.create_unicode_buffer(len(folder) * 2)
        found = ctypes.windll.kernel32.GetShortPathNameW(folder, short, len(short))
        return short.value if 0 < found < len(short) else folder
    # macOS has no second name for a folder, so IREE's object files go to the system's.
    return "/tmp"
