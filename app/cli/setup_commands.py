"""The commands about the installation: doctor, and the desktop's launcher."""

import importlib
import itertools
import json
import platform
import shutil
import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from importlib import metadata
from pathlib import Path
from types import ModuleType
from typing import Annotated

import typer

from passbench import engine
from passbench.app.cli.options import MachineName, Options
from passbench.app.cli.program import AsJson, command, output_option
from passbench.app.cli.terminal import reporting, say
from passbench.app.install.system_libraries import install_command, missing_libraries
from passbench.engine import extras
from passbench.engine.checks.self_test import Outcome, self_test
from passbench.engine.checks.self_test_folder import write_self_test
from passbench.engine.machines.registry import LOCAL, machine_named
from passbench.engine.measuring.reports import rounded
from passbench.engine.storage.toolchains import RELEASES_TRIED
from passbench.engine.targets.devices import Survey
from passbench.engine.targets.registry import HOST, TARGETS

_PACKAGES = (
    "passbench iree-base-compiler iree-base-runtime torch-mlir onnx onnxruntime PySide6-Essentials"
).split()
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
def doctor(
    as_json: AsJson = False,
    testing: Annotated[
        bool, typer.Option("--self-test", help="Also run, check and time models on every device.")
    ] = False,
    output: Annotated[
        Path | None, output_option("DIR", "Write the self-test as a folder, for another machine.")
    ] = None,
    target: Annotated[
        str | None,
        typer.Option("--target", metavar="|".join(TARGETS), help="With -o. Default: cpu."),
    ] = None,
    arch: Annotated[
        str | None, typer.Option("--arch", metavar="NAME", help="With -o, such as sm_86.")
    ] = None,
    machine: MachineName = None,
) -> None:
    """Report versions, devices, extras and system libraries, with a remedy for what is missing."""
    if machine and (output or not testing):
        raise engine.InputError("--machine is for 'doctor --self-test', without -o.")
    if testing and output:
        target = Options(target=target, arch=arch).target_over(engine.Recipe())
        _write_self_test(output, engine.Recipe(target, arch or ""), as_json)
        return
    if output or target or arch:
        raise engine.InputError("-o, --target and --arch are for 'doctor --self-test -o DIR'.")
    survey, devices = _devices()
    findings = [*_versions(), *devices, *map(_extra, extras.REQUIREMENTS), *_system()]
    if not as_json:
        _print_findings(findings)
    failed = any(each.needed and each.remedy for each in findings)
    report: dict[str, object] = {"findings": [asdict(each) for each in findings]}
    if machine:
        with reporting("connecting", None) as control:
            survey = machine_named(machine).survey(control)
    if testing:
        outcomes = list(_outcomes(survey, shown=not as_json))
        passed = bool(outcomes) and all(each.passed for each in outcomes)
        report["self_test"] = {"passed": passed, "results": [asdict(each) for each in outcomes]}
        failed = failed or not passed
        if not as_json:
            typer.echo(f"{sum(each.passed for each in outcomes)} of {len(outcomes)} tests passed.")
    if as_json:
        typer.echo(json.dumps(report, indent=1))
    raise typer.Exit(failed)


def _write_self_test(folder: Path, recipe: engine.Recipe, as_json: bool) -> None:
    with reporting("compiling", None) as control:
        warnings = write_self_test(folder, recipe, control)
    for warning in warnings:
        say(f"warning: {warning}")
    if as_json:
        typer.echo(json.dumps({"folder": str(folder), "warnings": warnings}, indent=1))
        return
    wheel = f"iree-base-runtime=={metadata.version('iree-base-compiler')}"
    typer.echo(f"Wrote {folder}. On the other machine, in that folder:")
    typer.echo(f"  pip install {wheel}\n  python run.py")


def _print_findings(findings: list[_Finding]) -> None:
    for topic, group in itertools.groupby(findings, lambda each: each.topic):
        typer.echo(topic)
        for each in group:
            typer.echo(f"  {each.name}: {each.detail}")
            if each.remedy:
                typer.echo(f"    {each.remedy}")


def _outcomes(survey: Survey, *, shown: bool) -> Iterator[Outcome]:
    """If they are `shown`, each is printed as soon as it is known."""
    device = None
    for outcome in self_test(survey, engine.Control()):
        if shown:
            if outcome.device != device:
                device = outcome.device
                typer.echo(
                    f"Self-test of {device.title}" + (f", as {device.arch}" if device.arch else "")
                )
            time = f", {rounded(outcome.p50_ms)} ms a call" if outcome.p50_ms else ""
            state = f"passed{time}" if outcome.passed else "FAILED"
            typer.echo(f"  {outcome.model}: {state}. {outcome.detail}")
        yield outcome


def _versions() -> list[_Finding]:
    found = [_Finding("Versions", "Python", f"{platform.python_version()} on {sys.platform}")]
    for name in _PACKAGES:
        try:
            found.append(_Finding("Versions", name, metadata.version(name)))
        except metadata.PackageNotFoundError:
            found.append(_Finding("Versions", name, "missing", "Install Passbench again.", True))
    tried = f"IREE {' and '.join(RELEASES_TRIED)} were tried"
    return [*found, _Finding("Versions", "--compiler", tried)]


def _devices() -> tuple[Survey, list[_Finding]]:
    try:
        survey = LOCAL.survey()
    except engine.ModelError as error:
        survey, cause = Survey(), str(error)
    else:
        cause = dict(survey.missing).get(HOST.name, "")
    if cause:
        return survey, [
            _Finding("Devices", "IREE's runtime", cause, "Install Passbench again.", True)
        ]
    return survey, [
        *(_Finding("Devices", each.title, each.uri) for each in survey.devices),
        *(
            _Finding(
                "Devices", TARGETS[target].title, reason, TARGETS[target].install_hint or reason
            )
            for target, reason in survey.missing
        ),
    ]


def _extra(module: str) -> _Finding:
    if extras.installed(module):
        return _Finding("Extras", module, "installed")
    remedy = extras.why_not_installable(module) or extras.install_command(module)
    return _Finding("Extras", module, "not installed", remedy)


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
    return importlib.import_module(
        f"passbench.app.install.{_LAUNCHERS.get(sys.platform, 'desktop_entry')}"
    )
