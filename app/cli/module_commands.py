"""The command line for a module that is compiled already."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from passbench import engine
from passbench.app.cli.options import Options
from passbench.app.cli.program import AsJson, built_to_run, command, refuse_to_overwrite
from passbench.app.cli.terminal import reporting
from passbench.engine.model.model import Model, entry_as_data
from passbench.engine.model.summary import summary_of
from passbench.engine.modules.module import is_module, open_module
from passbench.engine.trace.results import Trace


@command
def inspect(
    path: Annotated[str, typer.Argument(metavar="FILE", help="A model, or a compiled module.")],
    as_json: AsJson = False,
) -> None:
    """Summarize a model, or show a .vmfb's functions and targets, and whether it can run here."""
    if not is_module(path):
        _summarize(engine.open_model(path), as_json)
        return
    module = open_module(path, engine.Control())
    if as_json:
        data = {
            "functions": [entry_as_data(entry) for entry in module.model.entries],
            "targets": [{"target": code.target, **asdict(code)} for code in module.inside.codes],
            "bytecode_version": module.inside.bytecode_version,
            "weights_scope": module.inside.scope,
            "obstacle": module.obstacle or None,
            "parts": [asdict(part) for part in module.parts],
        }
        typer.echo(json.dumps(data, indent=1))
        return
    for title, facts in module.facts():
        typer.echo("\n  ".join((title, *(f"{name}: {text}" for name, text in facts))))


def _summarize(model: Model, as_json: bool) -> None:
    if as_json:
        data = {
            "format": model.format,
            "weights_bytes": model.contents.weight_bytes or None,
            "functions": [entry_as_data(entry) for entry in model.entries],
        }
        typer.echo(json.dumps(data, indent=1))
        return
    facts = summary_of(model)
    width = max(len(label) for label, _ in facts)
    for label, text in facts:
        typer.echo(f"{label:{width}}  {text}")


def ready_to_run(path: str, options: Options, *outputs: Path | None) -> tuple[Trace, str | None]:
    """A model's build or a compiled module, and the device to run it on."""
    if not is_module(path):
        return built_to_run(path, options, *outputs)
    with reporting("reading", options.timeout) as control:
        module = open_module(path, control, options.machine or "")
    for output in outputs:
        refuse_to_overwrite(module.model, output)
    recipe = options.for_module(module.model, module.targets[0])
    return module.as_build(recipe, trust=options.trust), options.device
