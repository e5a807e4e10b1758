"""Lets IREE link kernels when it is installed in a folder with a space in its path."""

import importlib.util
import os
import shlex
import subprocess
import sys
from pathlib import Path


def quote_linker_path() -> None:
    """For this process and those that it starts.

    IREE hands its linker's path to the shell as it is, and then every build for the CPU fails.
    """
    # Asking for iree.compiler would import its parent.
    spec = importlib.util.find_spec("iree")
    for folder in (spec and spec.submodule_search_locations) or ():
        linker = str(Path(folder, "compiler", "_mlir_libs", "iree-lld"))
        word = subprocess.list2cmdline([linker]) if sys.platform == "win32" else shlex.quote(linker)
        if word != linker:
            os.environ.setdefault("IREE_LLVM_EMBEDDED_LINKER_PATH", word)
