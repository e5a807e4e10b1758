"""The command line for a module that is compiled already."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from passbench import engine
from passbench.app.cli.options import Options
from passbench.app.cli.program import AsJson, built_to_run, command, refuse_to_overwrite
from passbench.app.cli.terminal import reporting, show_table
from passbench.engine.checks.results import RATIO, Results, is_results
from passbench.engine.checks.results_opening import open_results
from passbench.engine.kernels.kernel_times import KernelTime, caveat_of, noise_in
from passbench.engine.measuring.reports import COLUMNS, cells, rounded
from passbench.engine.model.model import Model, entry_as_data
from passbench.engine.model.summary import summary_of
from passbench.engine.modules.module import is_module, open_module
from passbench.engine.trace.results import Trace

_SLOWEST_KERNELS = 5


@command
def inspect(
    path: Annotated[
        str, typer.Argument(metavar="FILE", help="A model, a compiled module, or results.")
    ],
    as_json: AsJson = False,
) -> None:
    """Summarize a model, or show a .vmfb's functions and targets, and whether it can run here.

    The results of an export's 'run.py --measure' are printed as a table.
    """
    if is_results(path):
        _show_results(open_results(path, engine.Control()), as_json)
        return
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


def _show_results(results: Results, as_json: bool) -> None:
    if as_json:
        typer.echo(json.dumps(results.as_data(), indent=1))
        return
    typer.echo(f"{results.title}\n{results.machine}, at {results.date}")
    for model in results.models:
        typer.echo(f"\n{model.name}")
        for run in model.runs:
            typer.echo(f"  {run.title}: {run.details}")
        subject = model.runs[0]
        if rows := [[*cells(r.figures), r.comparison(subject)] for r in model.runs if r.figures]:
            typer.echo()
            show_table((*COLUMNS, RATIO if len(rows) > 1 else ""), rows)
        for run in model.runs:
            if run.profile and run.profile.times:
                typer.echo()
                _show_kernels(run.title, run.profile.times)


def _show_kernels(title: str, times: Sequence[KernelTime]) -> None:
    rows = [
        (t.name, t.bound + rounded(1000 * t.seconds), f"{t.share:.1%}", f"{t.bound}{t.dispatches}")
        for t in times[:_SLOWEST_KERNELS]
    ]
    show_table((f"Slowest kernels of {title}", "ms in a call", "Share", "Count"), rows)
    if remark := caveat_of(times) or noise_in(times):
        typer.echo(remark)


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
