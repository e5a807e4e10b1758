"""The commands about the installation: doctor, and the desktop's launcher."""

import importlib
import json
import platform
import shutil
import sys
from dataclasses import asdict, dataclass
from importlib import metadata
from pathlib import Path
from types import ModuleType

import typer

from passbench import engine
from passbench.app.command_line import AsJson, command
from passbench.app.system_libraries import install_command, missing_libraries
from passbench.engine import extras
from passbench.engine.pipeline.targets import TARGETS
from passbench.engine.runs.devices import survey_devices

_PACKAGES = (
    "passbench iree-base-compiler iree-base-runtime torch-mlir onnx onnxruntime PySide6-Essentials"
).split()
_DRIVERS = {
    "vulkan": "Install your GPU's Vulkan driver, or mesa-vulkan-drivers for a software device.",
    "cuda": "It needs an NVIDIA GPU and NVIDIA's driver.",
    "hip": "It needs an AMD GPU and ROCm.",
    "metal": "It needs macOS.",
}
_LAUNCHERS = {"darwin": "macos_application", "win32": "start_menu"}


@dataclass(frozen=True)
class _Finding:
    """One with a `remedy` is missing. Only one that is also `needed` is a failure."""

    topic: str
    name: str
    detail: str
    remedy: str = ""
    needed: bool = False


@command
def doctor(as_json: AsJson = False) -> None:
    """Report versions, devices, extras and system libraries, with a remedy for what is missing."""
    findings = [*_versions(), *_devices(), *_extras(), *_system()]
    if as_json:
        typer.echo(json.dumps({"findings": [asdict(each) for each in findings]}, indent=1))
    for number, each in enumerate(() if as_json else findings):
        if not number or each.topic != findings[number - 1].topic:
            typer.echo(each.topic)
        typer.echo(f"  {each.name}: {each.detail}" + f"\n    {each.remedy}" * bool(each.remedy))
    raise typer.Exit(any(each.needed and each.remedy for each in findings))


def _versions() -> list[_Finding]:
    found = [_Finding("Versions", "Python", f"{platform.python_version()} on {sys.platform}")]
    for name in _PACKAGES:
        try:
            found.append(_Finding("Versions", name, metadata.version(name)))
        except metadata.PackageNotFoundError:
            found.append(_Finding("Versions", name, "missing", "Install Passbench again.", True))
    return found


def _devices() -> list[_Finding]:
    try:
        survey = survey_devices()
    except engine.ModelError as error:
        return [_Finding("Devices", "IREE's runtime", str(error), "Install Passbench again.", True)]
    return [
        *(_Finding("Devices", each.title, each.uri) for each in survey.devices),
        *(
            _Finding("Devices", TARGETS[target].title, reason, _DRIVERS.get(target, reason))
            for target, reason in survey.missing
        ),
    ]


def _extras() -> list[_Finding]:
    return [
        _Finding("Extras", module, "installed")
        if extras.installed(module)
        else _Finding("Extras", module, "not installed", extras.install_command(module))
        for module in extras.REQUIREMENTS
    ]


def _system() -> list[_Finding]:
    found = [
        _Finding("System", soname, "missing", install_command({soname: package}))
        for soname, package in missing_libraries().items()
    ]
    if sys.platform == "linux" and not shutil.which("ld"):
        detail = "missing. Kernels that use the system's maths library need it."
        found.append(_Finding("System", "ld", detail, install_command({"ld": "binutils"})))
    return found or [_Finding("System", "Libraries", "all there")]


@command
def install_launcher() -> None:
    """Add a menu entry for the current user. On Linux, also "Open with" for model files."""
    for file in _launcher().install(Path(sys.argv[0]).absolute()):
        typer.echo(f"Wrote {file}")


@command
def uninstall_launcher() -> None:
    """Undo install-launcher."""
    removed = _launcher().uninstall()
    typer.echo("\n".join(f"Removed {file}" for file in removed) or "No launcher was installed.")


def _launcher() -> ModuleType:
    """Imported this late because two of them load Qt, which the other commands do without."""
    return importlib.import_module(f"passbench.app.{_LAUNCHERS.get(sys.platform, 'desktop_entry')}")
