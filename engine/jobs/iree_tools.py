"""Runs the programs in IREE's wheels. For workers only: nothing here can be cancelled."""

import functools
import importlib.util
import re
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from passbench.engine.errors import first_line
from passbench.engine.storage import toolchains


def run_iree_tool(name: str, *args: str) -> subprocess.CompletedProcess[str]:
    """One of the compiler's programs."""
    return run_tool(compiler_program(name), *args)


def compiler_program(name: str) -> Path:
    if toolchain := toolchains.current():
        return toolchain.tools / name
    return _folder_of("iree.compiler") / "_mlir_libs" / name


def flags_for_iree_opt(flags: Iterable[str]) -> list[str]:
    """Those of `iree-compile`'s flags that `iree-opt` has too, except any that print IR."""
    known = set(re.findall(r"(?m)^  (--[\w-]+)", _help_of_iree_opt()))
    shared = (flag for flag in flags if flag.partition("=")[0] in known)
    return [flag for flag in shared if not flag.startswith("--mlir-print")]


def registered_passes() -> set[str]:
    return set(re.findall(r"(?m)^      --([\w-]+)", _help_of_iree_opt()))


@functools.cache
def _help_of_iree_opt() -> str:
    return run_iree_tool("iree-opt", "--help-hidden").stdout


def run_stock_tool(name: str, *args: str) -> subprocess.CompletedProcess[str]:
    """Any of IREE's programs, by the name that a user would type."""
    if name == "iree-import-onnx":
        return run_tool(Path(sys.executable), "-m", "iree.compiler.tools.import_onnx", *args)
    if name == "iree-run-module":
        return run_tool(runtime_program(name), *args)
    return run_iree_tool(name, *args)


def runtime_program(name: str) -> Path:
    return _folder_of("iree._runtime_libs") / name


def _folder_of(package: str) -> Path:
    # Importing the package to ask for the path would load its whole library.
    spec = importlib.util.find_spec(package)
    assert spec and spec.origin
    return Path(spec.origin).parent


def run_tool(program: Path, *args: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [program, *args],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )


def cause_of(error: Exception) -> str:
    """The runtime's message, without the source position before it or the stack after it."""
    first = first_line(error)
    return (first.partition("; ")[2] or first).removesuffix("; ")
