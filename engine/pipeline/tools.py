"""Runs the programs in IREE's wheel. For workers only: nothing here can be cancelled."""

import importlib.util
import subprocess
from pathlib import Path


def run_iree_tool(name: str, *args: str) -> subprocess.CompletedProcess[str]:
    # Importing iree.compiler to ask for the path would load the whole compiler.
    spec = importlib.util.find_spec("iree.compiler")
    assert spec and spec.origin
    program = Path(spec.origin).parent / "_mlir_libs" / name
    return subprocess.run(
        [program, *args],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
