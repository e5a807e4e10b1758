"""All that release 0.1.0 (commit 0eea112) offered to scripts is still there. More may be."""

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
    module_commands,
    setup_commands,
    speed_commands,
)
from passbench.app.cli.program import application
from passbench.engine.pipeline.steps import MOVED_STEPS
from passbench.resources import SAMPLES
from tests.reference import tool

STORED = Path(__file__).parent / "0.1.0"
RELEASED = json.loads((STORED / "interface.json").read_text())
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


def test_the_python_names_keep_their_parameters():
    for name, parameters in RELEASED["api"].items():
        assert name in engine.__all__
        if parameters:
            now = inspect.signature(getattr(engine, name)).parameters
            assert list(now)[: len(parameters)] == parameters, name
            added = list(now.values())[len(parameters) :]
            assert all(each.default is not inspect.Parameter.empty for each in added), name
    assert issubclass(engine.UntrustedError, engine.InputError)
    for error in (engine.InputError, engine.ModelError, engine.Cancelled):
        assert issubclass(error, engine.PassbenchError)


def test_the_commands_keep_their_options():
    now = typer.main.get_command(application).commands
    for name, options in RELEASED["commands"].items():
        offered = {word for each in now[name].params for word in (*each.opts, *each.secondary_opts)}
        assert set(options.split()) <= offered, name


@pytest.mark.parametrize("command", RELEASED["json"])
def test_json_keeps_its_keys(command, tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "stored")
    report = json.loads(tool("passbench", *command.split(), "--json", cwd=folder).stdout)
    keys = {key for key in RELEASED["json"][command].split() if not OF_THE_MACHINE.match(key)}
    # Errors are listed only where there are any.
    assert {key for key in keys if ".worst." not in key} <= set(key_paths(report))


@pytest.mark.parametrize("case", RELEASED["steps"])
def test_steps_keep_their_ids_and_order(case):
    sample, route = case.split()
    recipe = engine.Recipe(route=route, arch="x86-64-v3")
    pipeline = engine.plan(engine.open_model(SAMPLES / sample), recipe).pipeline
    released = RELEASED["steps"][case].split()
    stayed = [id for id in released if id not in MOVED_STEPS]
    assert [step.id for step in pipeline.walk() if step.id in released] == stayed
    assert all(pipeline.step(id).id == MOVED_STEPS[id] for id in {*released} - {*stayed})


def test_exit_statuses():
    mlp = STORED / "mlp.onnxtxt"
    tool("passbench", "check", mlp, "--rtol", "0", "--atol", "0", "--no-blame", status=1)
    tool("passbench", "run", STORED / "absent.onnx", status=2)
    tool("passbench", "run", mlp, "--dim", "width=3", status=2)
