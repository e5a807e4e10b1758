"""Other installations of IREE."""

import subprocess
import sys
import venv
from pathlib import Path

import iree.compiler

from passbench.engine.jobs.iree_tools import compiler_program


def install_release(version, folder):
    """An environment with that release, from the package index."""
    venv.create(folder, symlinks=True)
    packages = (f"iree-base-compiler=={version}", f"iree-base-runtime=={version}")
    pip = (sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", "--no-deps")
    subprocess.run([*pip, *packages], check=True, capture_output=True)
    return folder


def only_tools(folder):
    folder.mkdir()
    (folder / "iree-compile").symlink_to(compiler_program("iree-compile"))
    return folder


def as_source_build(folder):
    """The installed packages, laid out as IREE's build folder has them."""
    installed = Path(iree.compiler.__file__).parents[1]
    for part, packages in (("compiler", "compiler"), ("runtime", "runtime _runtime _runtime_libs")):
        (inside := folder / part / "bindings/python/iree").mkdir(parents=True)
        for package in packages.split():
            (inside / package).symlink_to(installed / package)
    return folder
