"""Another IREE than the installed one: an environment with another release, or a source build.

Inside `using`, new workers import that one's packages, and cache keys are that one's own.
"""

import importlib.util
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from importlib import metadata
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

from passbench.engine.errors import InputError

# The tests build and check a model of each format with these.
RELEASES_TRIED = ("3.13.0", "3.12.0")

_VARIABLE = "PASSBENCH_WORKER_COMPILER"
_PROGRAM = "iree-compile.exe" if sys.platform == "win32" else "iree-compile"
# Where an environment, its site-packages, or a build folder has the package `iree`.
_PACKAGES = ("lib/python3*/site-packages/iree", "Lib/site-packages/iree", "iree")
_BUILT_PACKAGES = ("compiler/bindings/python/iree", "runtime/bindings/python/iree")
_LIBRARIES = "compiler/_mlir_libs"


@dataclass(frozen=True)
class Toolchain:
    """`packages` are its parts of the package `iree`, if this Python can load them.

    `stamps` change when it is installed or built again.
    """

    path: str
    tools: Path
    packages: tuple[Path, ...]
    stamps: tuple[int, ...]

    @property
    def has_bindings(self) -> bool:
        return any((each / _LIBRARIES).is_dir() for each in self.packages)

    @property
    def release(self) -> str:
        """Empty for a source build."""
        wheels = self.tools.parents[2].glob("iree_base_compiler-*") if self.is_wheel else ()
        return next((re.split("-|.dist-info", each.name)[1] for each in wheels), "")

    @property
    def is_wheel(self) -> bool:
        return self.tools.match(f"iree/{_LIBRARIES}")

    @property
    def title(self) -> str:
        return f"IREE {self.release}" if self.release else f"IREE in {Path(self.path).name}"


_CURRENT: ContextVar[Toolchain | None] = ContextVar("toolchain", default=None)


def find(path: str) -> Toolchain:
    """`path` is its folder, or one of its programs. Nothing of it is run."""
    given = Path(path).absolute()
    if not given.exists():
        raise InputError(f"The compiler {path} does not exist.")
    folder = given if given.is_dir() else given.parent
    roots = [folder, folder.parent] if folder.name in ("bin", "Scripts", "tools") else [folder]
    patterns = (*_PACKAGES, *_BUILT_PACKAGES)
    packages = list(
        dict.fromkeys(p for root in roots for each in patterns for p in root.glob(each))
    )
    places = (*(each / _LIBRARIES for each in packages), folder, folder / "tools", folder / "bin")
    if not (tools := next((each for each in places if (each / _PROGRAM).is_file()), None)):
        raise InputError(
            f"{path} holds no IREE. Name a Python environment with iree-base-compiler, IREE's "
            f"build folder, or a folder with {_PROGRAM}."
        )
    usable = tuple(each for each in packages if _can_load(each))
    files = (*tools.glob("*ree-compile*"), *tools.glob("*IREECompiler*"), *_modules_in(packages))
    return Toolchain(str(given), tools, usable, tuple(each.stat().st_mtime_ns for each in files))


def title_of(path: str) -> str:
    """An empty path stands for the installed one, here and in `using`."""
    return find(path).title if path else f"IREE {version_of('', 'iree-base-compiler')}"


def version_of(path: str, package: str) -> str:
    """That of any installed package, and of IREE's two in the toolchain."""
    if path and package.startswith("iree-base-"):
        return find(path).release or "a source build"
    return metadata.version(package)


def current() -> Toolchain | None:
    return _CURRENT.get()


@contextmanager
def using(path: str) -> Iterator[None]:
    token = _CURRENT.set(find(path) if path else None)
    try:
        yield
    finally:
        _CURRENT.reset(token)


def worker_environment() -> dict[str, str]:
    return {_VARIABLE: toolchain.path if (toolchain := current()) else ""}


def take_over_in_worker() -> None:
    """Before anything of IREE's is imported. What the toolchain lacks comes from the installed."""
    if not (path := os.environ.get(_VARIABLE)):
        return
    _CURRENT.set(toolchain := find(path))
    spec = importlib.util.find_spec("iree")
    assert spec
    installed = spec.submodule_search_locations or ()
    spec.submodule_search_locations = [*map(str, toolchain.packages), *installed]
    sys.modules["iree"] = importlib.util.module_from_spec(spec)


def _modules_in(packages: list[Path]) -> Iterator[Path]:
    for package in packages:
        yield from sorted((package / _LIBRARIES).glob("_mlir.*"))
        yield from sorted((package / "_runtime_libs").glob("_runtime.*"))


def _can_load(package: Path) -> bool:
    """IREE's modules for Python's stable interface need Python 3.12."""
    suffixes = [s for s in EXTENSION_SUFFIXES if "abi3" not in s or sys.version_info >= (3, 12)]
    return any(file.name[file.name.index(".") :] in suffixes for file in _modules_in([package]))
