"""All that commits 0eea112 and 28f5c5a released for scripts is still there. More may be."""

import inspect
import json
import re
import shutil
from pathlib import Path

import pytest
import typer

from passbench import engine
from passbench.app.cli import (  # noqa: F401 (each adds its commands)
    build_commands,
    check_commands,
    language_commands,
    module_commands,
    node_commands,
    setup_commands,
    sharing_commands,
    speed_commands,
)
from passbench.app.cli.program import application
from passbench.engine.pipeline.steps import MOVED_STEPS
from passbench.resources import SAMPLES
from tests.reference import tool

HERE = Path(__file__).parent
RELEASED = {
    folder: json.loads((HERE / folder / "interface.json").read_text())
    for folder in ("0.1.0", "28f5c5a")
}
# CHANGELOG.md has the upgrade step. The others keep their places.
REPLACED_PARAMETERS = {"basic_microkernels": "candidates"}
# Which drivers are missing depends on the machine.
OF_THE_MACHINE = re.compile(r"missing\.\w+")


def key_paths(value, prefix=""):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield f"{prefix}{key}"
            yield from key_paths(inner, f"{prefix}{key}.")
    elif isinstance(value, list):
        for inner in value:
            yield from key_paths(inner, prefix)


def cases_of(part):
    """The first release's commands run with the README's tests, and the others in CI."""
    return [
        pytest.param(folder, case, marks=[] if folder == "0.1.0" else [pytest.mark.claims])
        for folder, interface in RELEASED.items()
        for case in interface[part]
    ]


@pytest.mark.parametrize("folder", RELEASED)
def test_the_python_names_keep_their_parameters(folder):
    for name, parameters in RELEASED[folder]["api"].items():
        assert name in engine.__all__
        if parameters:
            now = inspect.signature(getattr(engine, name)).parameters
            expected = [REPLACED_PARAMETERS.get(each, each) for each in parameters]
            assert list(now)[: len(parameters)] == expected, name
            added = list(now.values())[len(parameters) :]
            assert all(each.default is not inspect.Parameter.empty for each in added), name
    assert issubclass(engine.UntrustedError, engine.InputError)
    for error in (engine.InputError, engine.ModelError, engine.InternalError, engine.Cancelled):
        assert issubclass(error, engine.PassbenchError)


@pytest.mark.parametrize("folder", RELEASED)
def test_the_commands_keep_their_options(folder):
    now = typer.main.get_command(application).commands
    for name, options in RELEASED[folder]["commands"].items():
        offered = {word for each in now[name].params for word in (*each.opts, *each.secondary_opts)}
        assert set(options.split()) <= offered, name


@pytest.mark.parametrize(("folder", "command"), cases_of("json"))
def test_json_keeps_its_keys(folder, command, tmp_path):
    stored = shutil.copytree(HERE / folder, tmp_path / "stored")
    report = json.loads(tool("passbench", *command.split(), "--json", cwd=stored).stdout)
    released = RELEASED[folder]["json"][command].split()
    keys = {key for key in released if not OF_THE_MACHINE.match(key)}
    # Errors are listed only where there are any.
    assert {key for key in keys if ".worst." not in key} <= set(key_paths(report))


@pytest.mark.parametrize(("folder", "case"), cases_of("steps"))
def test_steps_keep_their_ids_and_order(folder, case):
    sample, route = case.split()
    recipe = engine.Recipe(route=route, arch="x86-64-v3")
    pipeline = engine.plan(engine.open_model(SAMPLES / sample), recipe).pipeline
    released = RELEASED[folder]["steps"][case].split()
    stayed = [id for id in released if id not in MOVED_STEPS]
    assert [step.id for step in pipeline.walk() if step.id in released] == stayed
    assert all(pipeline.step(id).id == MOVED_STEPS[id] for id in {*released} - {*stayed})


def test_exit_statuses():
    mlp = HERE / "0.1.0/mlp.onnxtxt"
    tool("passbench", "check", mlp, "--rtol", "0", "--atol", "0", "--no-blame", status=1)
    tool("passbench", "run", HERE / "absent.onnx", status=2)
    tool("passbench", "run", mlp, "--dim", "width=3", status=2)
