"""Passbench as pip installs it, with no checkout in sight."""

import re
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

from tests.install.trial import ROOT, assert_main_job, output_of, window_of

COMPILERS = {"iree", "jax", "jaxlib", "onnx", "onnx_ir", "onnxruntime", "torch", "torch_mlir"}
OFFLINE = ("--no-index", "--no-build-isolation")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    output_of("env", f"PYTHON={sys.executable}", ROOT / "packaging/wheel.sh", folder, *OFFLINE)
    (built,) = folder.iterdir()
    return built


def install(requirement):
    """Into a new environment that borrows this one's libraries. Returns its program and samples.

    Python reads no .pth file in a borrowed folder, so the editable install stays out.
    """
    folder = Path("new venv é").absolute()
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob("lib/*/site-packages")
    borrowed = Path(sysconfig.get_path("purelib"))
    (packages / "borrowed.pth").write_text(str(borrowed))
    # A copy, so that the path of IREE's linker has a space too.
    shutil.copytree(borrowed / "iree", packages / "iree")
    python = folder / "bin/python"
    assert "No module named" in output_of(python, "-c", "import passbench", status=1)
    options = ("--no-deps", "--ignore-installed", *OFFLINE)
    output_of(python, "-m", "pip", "install", *options, requirement)
    found = output_of(python, "-c", "import passbench; print(*passbench.__path__)")
    assert found == f"{packages / 'passbench'}\n"
    return [folder / "bin/passbench"], packages / "passbench/resources/samples"


def test_the_wheel_holds_the_source_and_nothing_else(wheel):
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output([*listing, "app", "engine", "resources", "ui"], cwd=ROOT)
    source = {f"passbench/{name}" for name in names.decode().splitlines() if (ROOT / name).exists()}
    pages = (page.relative_to(ROOT / "docs") for page in (ROOT / "docs").rglob("*.md"))
    source |= {f"passbench/resources/manual/{page}" for page in pages}
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == source


def test_the_wheel_does_the_main_job_and_its_window_loads_no_compiler(wheel):
    passbench, samples = install(wheel)
    assert_main_job(passbench, samples)
    listing_imports = ["env", "PYTHONPROFILEIMPORTTIME=1", *passbench]
    with window_of(listing_imports, samples / "cnn.onnx") as window:
        mapped = {part for each in window.memory_maps() for part in Path(each.path).parts}
    log = Path("window.log").read_text()
    imported = set(re.findall(r"^import time:.*\| +(\w+)", log, re.MULTILINE))
    assert "PySide6" in imported & mapped
    assert not COMPILERS & (imported | mapped)
    assert "Traceback" not in log


@pytest.mark.slow
def test_a_git_url_does_the_main_job():
    passbench, samples = install(f"git+{ROOT.as_uri()}")
    assert_main_job(passbench, samples)
    with window_of(passbench, samples / "cnn.onnx") as window:
        assert window.is_running()
