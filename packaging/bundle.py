"""Builds a folder that runs on Linux with no Python installed, and an archive of it.

The folder has a copy of the Python that runs this script, and can be moved anywhere.
"""

import argparse
import os
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import venv
from importlib import metadata
from pathlib import Path

_ROOT = Path(__file__).resolve().parent.parent

_UNUSED_MODULES = shutil.ignore_patterns(
    *"site-packages dist-packages sitecustomize.py EXTERNALLY-MANAGED __pycache__ config-*".split(),
    *"test _test* idlelib lib2to3 *tkinter* turtle* readline* _curses* _dbm* _gdbm* nis.*".split(),
)
# The other wheels bring their libraries with them.
_QT_MODULES = "Core DBus Gui Network OpenGL OpenGLWidgets Svg Test Widgets XcbQpa".split()
# These must match the system's drivers, fonts and services, and every desktop has them.
_LEFT_TO_THE_SYSTEM = re.compile(
    r"ld-linux|lib(c|m|dl|rt|util|pthread|resolv|stdc\+\+|gcc_s|z|zstd|X11|X11-xcb|xcb|dbus-1"
    r"|fontconfig|freetype|glib-2\.0|gthread-2\.0)\.so"
)

# The shell runs the first lines, which Python reads as a string. Workers inherit the environment,
# so it must not lead them to another Python's packages.
_PROGRAM = """\
#!/bin/sh
''':'
unset PYTHONHOME PYTHONPATH
exec "$(dirname "$(dirname "$(readlink -f "$0")")")/python/bin/python3" -P "$0" "$@"
'''
import sys

from passbench.engine.jobs.linker_path import quote_linker_path
from {module} import {function}

quote_linker_path()
sys.exit({function}())
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--extras", default="", help="such as tflite,jax, or all. Default: none")
    parser.add_argument("--output", type=Path, default=_ROOT / "dist", help="default: dist")
    arguments = parser.parse_args()
    output = arguments.output.resolve()
    output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=output) as scratch:
        built = Path(scratch) / "bundle"
        python = _copy_python(built / "python")
        _install(python, arguments.extras, Path(scratch))
        (record,) = built.rglob("passbench-*.dist-info")
        packages = record.parent
        _add_libraries(python, packages / "PySide6/Qt")
        _write_programs(built / "bin", packages)
        _compile(python)
        folder = output / f"{record.stem}-linux-{platform.machine()}"
        shutil.rmtree(folder, ignore_errors=True)
        built.rename(folder)
    archive = f"{folder}.tar.gz"
    _run("tar", "--owner=0", "--group=0", "-czf", archive, "-C", output, folder.name)
    print(archive)


def _run(*command: str | Path, **variables: str) -> str:
    kept = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    return subprocess.check_output(command, env=kept | variables, text=True)


def _copy_python(prefix: Path) -> Path:
    """Python looks for its library beside its program, so a copy of both is an installation."""
    library = Path(sysconfig.get_path("stdlib"))
    shutil.copytree(library, prefix / sys.platlibdir / library.name, ignore=_UNUSED_MODULES)
    (prefix / "bin").mkdir()
    python = Path(shutil.copy(sys.executable, prefix / "bin/python3"))
    # This hides the packages in the user's home, from pip too.
    (prefix / "pyvenv.cfg").write_text("include-system-site-packages = false\n")
    _adopt_needs(python, prefix / "lib")
    return python


def _install(python: Path, extras: str, scratch: Path) -> None:
    """With pip, so that an extra can be added later."""
    venv.create(scratch / "tools", with_pip=True, symlinks=True)
    tools = scratch / "tools/bin/python"
    _run(_ROOT / "packaging/wheel.sh", scratch, PYTHON=str(tools))
    (wheel,) = scratch.glob("*.whl")
    options = ("--quiet", "--no-compile", "--no-warn-script-location")
    requirement = f"{wheel}[{extras}]" if extras else wheel
    _run(tools, "-m", "pip", "--python", python, "install", *options, "pip", requirement)
    # pip's scripts, and its record of the wheel, name the folder that the bundle is built in.
    scripts = _run(python, "-c", "import sysconfig; print(sysconfig.get_path('scripts'))")
    records = python.parent.parent.rglob("passbench-*.dist-info/direct_url.json")
    for file in {*Path(scripts.strip()).iterdir(), *records} - {python}:
        file.unlink()


def _add_libraries(python: Path, qt: Path) -> None:
    prefix = python.parent.parent
    for binary in prefix.glob("*/*/lib-dynload/*.so"):
        _adopt_needs(binary, prefix / "lib")
    modules = (qt / f"lib/libQt6{name}.so.6" for name in _QT_MODULES)
    for binary in (*modules, qt / "plugins/platforms/libqxcb.so"):
        _adopt_needs(binary, prefix / "lib", search=qt / "lib")


def _adopt_needs(binary: Path, libraries: Path, search: Path | None = None) -> None:
    """Copy the system's libraries that `binary` needs, and theirs, and have it look there.

    LD_LIBRARY_PATH would do that too, but would force them on every program that Passbench starts.
    """
    located = dict(re.findall(r"(\S+) => (/.*) \(0x", _run("ldd", binary)))
    for soname in _run("patchelf", "--print-needed", binary).split():
        if _LEFT_TO_THE_SYSTEM.match(soname) or (libraries / soname).exists():
            continue
        if search and (search / soname).exists():
            continue
        if soname not in located:
            sys.exit(f"{binary.name} needs {soname}, which is not installed.")
        _adopt_needs(Path(shutil.copy(located[soname], libraries / soname)), libraries)
    folders = (os.path.relpath(each, binary.parent) for each in (search, libraries) if each)
    _run("patchelf", "--set-rpath", ":".join(f"$ORIGIN/{each}" for each in folders), binary)


def _write_programs(folder: Path, packages: Path) -> None:
    """Passbench and IREE's tools."""
    folder.mkdir()
    for package in metadata.distributions(path=[str(packages)]):
        for entry in package.entry_points.select(group="console_scripts"):
            if entry.name.startswith(("passbench", "iree-")):
                program = folder / entry.name
                program.write_text(_PROGRAM.format(module=entry.module, function=entry.attr))
                program.chmod(0o755)


def _compile(python: Path) -> None:
    """Bytecode that stays valid when a copy changes the files' times, as /opt is not writable."""
    prefix = python.parent.parent
    options = ("-qq", "-f", "-j0", "--invalidation-mode=checked-hash", "-s", str(prefix))
    # Some wheels hold templates that are not Python, for which this reports a failure.
    subprocess.run([python, "-I", "-m", "compileall", *options, prefix], check=False)


if __name__ == "__main__":
    main()
