"""The doctor, the launcher, and a window that cannot open."""

import json
import subprocess
from importlib import metadata
from pathlib import Path

from passbench.app import desktop_entry, system_libraries
from passbench.engine.model.formats import FORMATS
from tests.reference import tool


def test_the_doctor_has_a_remedy_for_what_is_missing(monkeypatch):
    monkeypatch.setenv("VK_ICD_FILENAMES", "none.json")
    findings = json.loads(tool("passbench", "doctor", "--json").stdout)["findings"]
    by_name = {each["name"]: each for each in findings}
    assert by_name["iree-base-compiler"]["detail"] == metadata.version("iree-base-compiler")
    assert "mesa-vulkan-drivers" in by_name["Vulkan"]["remedy"] and not by_name["CPU"]["remedy"]
    assert "Extras\n  torch: installed" in tool("passbench", "doctor").stdout


def test_a_window_that_cannot_open_says_why(monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    assert "There is no display" in tool("passbench", status=1).stderr
    monkeypatch.setattr(system_libraries, "_FOR_X11", {"libabsent.so.0": "libabsent0"})
    assert system_libraries.window_obstacle().endswith("apt-get install libabsent0")


def test_the_launcher_is_valid_knows_the_model_files_and_can_be_undone(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    tool("passbench", "install-launcher")
    entry = tmp_path / "applications/passbench.desktop"
    assert subprocess.run(["desktop-file-validate", entry], capture_output=True).stdout == b""
    assert Path(entry.read_text().partition('Exec="')[2].partition('"')[0]).is_file()
    types = dict(
        line.split(":")[::-1] for line in (tmp_path / "mime/globs").read_text().splitlines()[2:]
    )
    opened = (tmp_path / "applications/mimeinfo.cache").read_text()
    for extension in (
        each.extensions[0] for each in FORMATS.values() if each.name != "onnx-textproto"
    ):
        assert f"{types[f'*{extension}']}=passbench.desktop" in opened
    tool("passbench", "uninstall-launcher")
    assert (
        not list(tmp_path.rglob("passbench*"))
        and "onnx" not in (tmp_path / "mime/globs").read_text()
    )


def test_a_program_in_an_odd_folder_gives_a_valid_entry(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    entry, *_ = desktop_entry.install(Path('/é $x/100% "y"/passbench'))
    assert subprocess.run(["desktop-file-validate", entry], capture_output=True).stdout == b""
    assert r'Exec="/é \\$x/100%% \\"y\\"/passbench" window %f' in entry.read_text()
