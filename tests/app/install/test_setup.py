"""The doctor, the launcher, and a window that cannot open."""

import json
import plistlib
import re
import subprocess
from importlib import metadata
from pathlib import Path

from PySide6.QtGui import QImage

from passbench.app.install import desktop_entry, macos_application, start_menu, system_libraries
from passbench.engine.frontends.registry import FORMATS
from tests.reference import program, tool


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
    files = (each for each in FORMATS.values() if each.extensions)
    models = [each.extensions[0] for each in files if each.name != "onnx-textproto"]
    for extension in (*models, ".vmfb", ".passbench"):
        assert f"{types[f'*{extension}']}=passbench.desktop" in opened
    (metainfo,) = (tmp_path / "metainfo").iterdir()
    validate = ["appstreamcli", "validate", "--no-net", metainfo]
    report = subprocess.run(validate, capture_output=True, text=True)
    # From version 1.0 the validator asks for a homepage, which the project does not have.
    faults = re.findall(r"^[EW]: \S+ (\S+)", report.stdout, re.MULTILINE)
    assert report.returncode == 0 or faults == ["url-homepage-missing"], report.stdout
    tool("passbench", "uninstall-launcher")
    assert not list(tmp_path.rglob("*passbench*"))
    assert "onnx" not in (tmp_path / "mime/globs").read_text()


def test_a_program_in_an_odd_folder_gives_a_valid_entry(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    entry, *_ = desktop_entry.install(Path('/é $x/100% "y"/passbench'))
    assert subprocess.run(["desktop-file-validate", entry], capture_output=True).stdout == b""
    assert r'Exec="/é \\$x/100%% \\"y\\"/passbench" window %F' in entry.read_text()


def test_the_macos_application_starts_the_program_and_can_be_undone(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (link := tmp_path / "it's é").symlink_to(program("passbench"))
    macos_application.install(link)
    contents = tmp_path / "Applications/Passbench.app/Contents"
    properties = plistlib.loads((contents / "Info.plist").read_bytes())
    start = [contents / "MacOS" / properties["CFBundleExecutable"], "--version"]
    version = properties["CFBundleShortVersionString"]
    assert subprocess.check_output(start, text=True) == f"passbench {version}\n"
    icon = QImage(contents / "Resources" / properties["CFBundleIconFile"])
    assert icon.width() == 512 and icon.pixelColor(256, 256).name() == "#f5b02e"
    assert len(macos_application.uninstall()) == 3
    assert not list((tmp_path / "Applications").iterdir())


def test_the_start_menu_leads_to_the_program_with_no_console(tmp_path, monkeypatch):
    """Qt makes a symbolic link here, where on Windows it makes a shortcut."""
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    (windowed := tmp_path / "passbench-window.exe").touch()
    for _ in range(2):
        (shortcut,) = start_menu.install(tmp_path / "passbench")
    assert shortcut.readlink() == windowed
    assert start_menu.uninstall() == [shortcut] and not start_menu.uninstall()
