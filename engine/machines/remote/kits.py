"""Gathers here what an agent needs there: our code, IREE's runtime and, if need be, a Python.

The libraries come from the package index, and Python from conda-forge. Both are kept for next time.
"""

import hashlib
import shutil
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from passbench import resources
from passbench.engine.errors import InputError, MachineError, first_line
from passbench.engine.extras import require
from passbench.engine.jobs.control import Listener, Progress
from passbench.engine.jobs.iree_tools import run_tool
from passbench.engine.storage import toolchains
from passbench.engine.storage.cache import Cache

OWN_PYTHON = "3.12"
PROGRAM = f"bin/python{OWN_PYTHON}"
# The minor version of the oldest glibc that IREE's wheels run on.
OLDEST_GLIBC = 28
# The conda subdirectory of each processor, by `uname -m`.
PROCESSORS = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}
# Its arguments are the agent's folder, and then those of the libraries and the code.
START = (
    "import sys; sys.path[:0] = sys.argv[2:]; "
    "from passbench.engine.machines.local import relay; relay.main(sys.argv[1])"
)
_LIBRARIES = ("numpy>=2", "ml-dtypes>=0.5.4,<0.7", "psutil>=6", "nvidia-ml-py>=12")
_OUR_PACKAGES = ("jobs", "machines", "model", "storage", "targets")
_UNUSED = shutil.ignore_patterns(
    *("__pycache__", "test", "tests", "*.a", "*.pyi", "_runtime_libs_tracy", "*-replay"),
    *("idlelib", "tkinter", "ensurepip", "site-packages", "config-3*", "terminfo", "pkgconfig"),
    *("libicu*", "icu", "libtcl*", "libtk*", "tcl*", "tk*", "itcl*", "tdbc*", "libpython*"),
    *("lib*san.*", "libsqlite*", "sqlite*", "libncurses*", "libtinfo*"),
)


def code_files() -> dict[str, Path]:
    """By their paths under the folder of the code."""
    ours = Path(__file__).parents[2]
    shipped = Path(resources.__file__).parent
    of_engine = [*ours.glob("*.py")]
    of_engine += [file for name in _OUR_PACKAGES for file in (ours / name).rglob("*.py")]
    of_resources = [shipped / "__init__.py", *shipped.glob("export/*.py")]
    return {
        f"passbench/{folder.name}/{file.relative_to(folder).as_posix()}": file
        for folder, files in ((ours, of_engine), (shipped, of_resources))
        for file in sorted(files)
    }


def stamp() -> str:
    """It changes with our code, and with the release of the runtime."""
    digest = hashlib.sha256(_runtime().encode())
    for file in code_files().values():
        digest.update(file.read_bytes())
    return digest.hexdigest()[:12]


@dataclass(frozen=True)
class Kit:
    """For one processor and one version of Python. Each part is a folder."""

    processor: str
    python: str = OWN_PYTHON

    def code(self) -> Path:
        def copy(draft: Path) -> None:
            for name, file in code_files().items():
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, draft / name)

        return _made(f"code-{stamp()}", copy)

    def libraries(self, emit: Listener) -> Path:
        def download(draft: Path) -> None:
            emit(Progress(f"Downloading IREE's runtime for {self.processor}"))
            tags = ["manylinux2014", *(f"manylinux_2_{n}" for n in range(17, OLDEST_GLIBC + 1))]
            with tempfile.TemporaryDirectory() as whole:
                done = run_tool(
                    Path(sys.executable),
                    *("-m", "pip", "install", "--target", whole, "--no-compile", "--no-deps"),
                    *("--only-binary=:all:", f"--python-version={self.python}"),
                    *(f"--platform={tag}_{self.processor}" for tag in tags),
                    *(_runtime(), *_LIBRARIES),
                )
                if done.returncode:
                    cause = done.stderr.strip().rpartition("\n")[2]
                    raise MachineError(f"Cannot download the runtime for {self.processor}: {cause}")
                shutil.copytree(whole, draft, ignore=_UNUSED, dirs_exist_ok=True)

        release = _runtime().rpartition("=")[2]
        return _made(f"libraries-{release}-{self.processor}-{self.python}", download)

    def interpreter(self, emit: Listener) -> Path:
        def download(draft: Path) -> None:
            emit(Progress(f"Downloading Python for {self.processor}"))
            with tempfile.TemporaryDirectory() as whole:
                self.install([f"python {OWN_PYTHON}.*", "libstdcxx"], whole)
                shutil.copytree(Path(whole, "lib"), draft / "lib", True, _UNUSED)
                (draft / "bin").mkdir()
                shutil.copy(Path(whole, PROGRAM), draft / PROGRAM)

        return _made(f"python-{OWN_PYTHON}-{self.processor}", download)

    def system_root(self, emit: Listener) -> Path:
        """The C library, for an emulator."""

        def download(draft: Path) -> None:
            emit(Progress(f"Downloading the C library for {self.processor}"))
            with tempfile.TemporaryDirectory() as whole:
                self.install([f"sysroot_{PROCESSORS[self.processor]} 2.{OLDEST_GLIBC}.*"], whole)
                (libraries,) = Path(whole).glob("*-conda-linux-gnu/sysroot/lib64")
                shutil.copytree(libraries, draft / "lib64", symlinks=True)
                (draft / "lib").symlink_to("lib64")

        return _made(f"system-{self.processor}", download)

    def install(self, packages: list[str], folder: str) -> None:
        """From conda-forge, with all that they need."""
        try:
            require("rattler", f"Bringing a Python for {self.processor}")
        except InputError as error:
            raise MachineError(str(error)) from error
        import asyncio

        import rattler

        subdirectory = PROCESSORS[self.processor]
        system = [
            rattler.GenericVirtualPackage(
                rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
            )
            for name, version in (
                ("__glibc", f"2.{OLDEST_GLIBC}"),
                ("__linux", "4.18"),
                ("__unix", "0"),
            )
        ]
        platforms = [rattler.Subdir(subdirectory), rattler.Subdir("noarch")]

        async def install() -> None:
            records = await rattler.solve(
                ["conda-forge"], packages, platforms=platforms, virtual_packages=system
            )
            await rattler.install(
                records,
                folder,
                platform=platforms[0],
                execute_link_scripts=False,
                show_progress=False,
            )

        try:
            asyncio.run(install())
        except Exception as error:  # Its errors have no common class.
            raise MachineError(f"Cannot download {packages[0]}: {first_line(error)}") from error


def kits_folder() -> Path:
    return Cache.default().folder.with_name("machines")


def _runtime() -> str:
    """The requirement for the runtime of the compiler in use."""
    other = toolchains.current()
    if other and not other.release:
        raise MachineError("A source build of IREE has no runtime for another machine.")
    return f"iree-base-runtime=={other.release if other else metadata.version('iree-base-runtime')}"


def _made(name: str, fill: Callable[[Path], None]) -> Path:
    """A folder appears whole or not at all, so instances can share it."""
    folder = kits_folder() / name
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix="draft-") as scratch:
            (draft := Path(scratch, name)).mkdir()
            fill(draft)
            with suppress(OSError):
                draft.rename(folder)
    return folder
