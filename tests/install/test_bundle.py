"""The bundle, on a Debian that has no Python and only the libraries that the docs ask for."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from passbench.engine.extras import REQUIREMENTS
from tests.install.trial import ROOT, assert_main_job, output_of, window_of
from tests.reference import CNN, FILES

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.geteuid() > 0, reason="It needs root")]

DESKTOP = "libx11-xcb1,libfontconfig1,libglib2.0-0,libdbus-1-3,fonts-dejavu-core"


@pytest.fixture
def bare_system(tmp_path):
    """The words that run a program there, as a user who shares the working folder."""
    output_of(ROOT / "packaging/system_packages.sh", "debootstrap", "bubblewrap")
    root = tmp_path / "root"
    release = output_of("sh", "-c", '. /etc/os-release; echo "$VERSION_CODENAME"').strip()
    output_of("debootstrap", "--variant=minbase", f"--include={DESKTOP}", release, root)
    assert not list(root.glob("usr/bin/python*")) + list(root.glob("usr/lib/**/libpython*"))
    shared = tmp_path.parent
    return [
        *("bwrap", "--die-with-parent", "--ro-bind", root, "/", "--proc", "/proc", "--dev", "/dev"),
        *("--ro-bind", "/sys", "/sys", "--tmpfs", "/tmp", "--bind", shared, shared),
    ]


@pytest.fixture
def bundle(tmp_path):
    """Unpacked far from where it was built."""
    built, moved = tmp_path / "built", tmp_path / "déjà vu"
    output_of(ROOT / "packaging/bundle.sh", "--output", built)
    moved.mkdir()
    output_of("tar", "-xf", *built.glob("*.tar.gz"), "-C", moved, "--strip-components=1")
    shutil.rmtree(built)
    return moved


def test_the_bundle_needs_no_python(bare_system, bundle):
    passbench = [*bare_system, bundle / "bin/passbench"]
    (samples,) = bundle.glob("python/**/passbench/resources/samples")
    assert_main_job(passbench, samples)
    assert "3.14" in output_of(*bare_system, bundle / "bin/iree-compile", "--version")

    output_of(*passbench, "install-launcher")
    entry = Path("data/applications/passbench.desktop").read_text()
    assert f'Exec="{bundle}/bin/passbench" window %F' in entry
    with window_of([*passbench, "window"], samples / CNN.name) as window:
        assert window.is_running()

    model = shutil.copy(FILES / "cnn_f32.tflite", ".")
    assert "-m pip install" in output_of(*passbench, "check", model, status=2)
    report = subprocess.check_output([*passbench, "doctor", "--json"])
    remedies = {each["name"]: each["remedy"] for each in json.loads(report)["findings"]}
    for module in ("tosa_converter_for_tflite", "ai_edge_litert"):
        output_of(sys.executable, "-m", "pip", "download", "-d", "wheels", REQUIREMENTS[module])
        offline = ("env", "PIP_NO_INDEX=1", "PIP_FIND_LINKS=wheels")
        output_of(*bare_system, *offline, "sh", "-c", remedies[module])
    assert "Matches LiteRT" in output_of(*passbench, "check", model)
