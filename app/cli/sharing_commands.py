"""The commands that make something to hand on: a diff, a lit test, and a report."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from passbench import engine
from passbench.app.cli.kernel_steps import build_until, plan_with, step_named
from passbench.app.cli.options import Options, with_options
from passbench.app.cli.program import (
    AsJson,
    ModelPath,
    OwnWeights,
    command,
    output_option,
    raise_if_failed,
    refuse_to_overwrite,
)
from passbench.app.cli.terminal import reporting, say
from passbench.engine import Control, Recipe
from passbench.engine.blame.cutter import source_graph
from passbench.engine.ir.comparison import load_comparison
from passbench.engine.kernels.kernel_traces import configured_kernels
from passbench.engine.kernels.listing import kernel_named
from passbench.engine.model.graph import printable
from passbench.engine.model.model import Model
from passbench.engine.pipeline.kernel_scopes import scope_of
from passbench.engine.sharing.lit_test import result_to_test, save_lit_test
from passbench.engine.sharing.report import save_report
from passbench.engine.sharing.report_contents import gather
from passbench.engine.sharing.report_diffs import DiffRow, first_rows
from passbench.engine.trace.layer_diffs import Layer, compare_layer
from passbench.engine.trace.origins import nodes_of_kernels
from passbench.engine.trace.results import State, Trace

_SIGNS = {"old": "-", "new": "+", "same": " "}


@command
@with_options
def diff(
    model: ModelPath,
    options: Options,
    step: Annotated[str, typer.Option("--step", metavar="STEP_ID", help="The step to show.")],
    nodes: Annotated[
        list[str] | None,
        typer.Option("--node", metavar="NAME", help="Only this source node. It may be repeated."),
    ] = None,
    kernel: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Only this dispatch, by any part of its kernel's name."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Print what a step changes in the IR, or in one layer's part of it."""
    if nodes and kernel:
        raise engine.InputError("Give --node or --kernel, and not both.")
    if (nodes or kernel) and scope_of(step):
        raise engine.InputError(f"{step} is one kernel's step, so it takes no --node or --kernel.")
    with reporting("compiling", options.timeout) as control:
        opened, recipe = options.open(model, control)
        step = step_named(step, opened, recipe, control)
        layer = None
        if nodes:
            layer = _layer_of_nodes(nodes, opened, options.entry, control)
        built = _built_through(step, opened, recipe, control)
        result = result_to_test(built, step)
        if result.state is State.FAILED or not result.after:
            raise_if_failed(built)
        if kernel:
            layer = _layer_of_kernel(kernel, opened, recipe, control)
        assert result.after
        if layer:
            comparison = compare_layer(built, layer, result.before, result.after, control)
        else:
            comparison = load_comparison(result.before, result.after, control)
    changed = bool(comparison.diff.changed.any()) if comparison.diff else True
    # With no change, all of a text would be its context.
    rows = first_rows(comparison)[0] if changed or layer else []
    if as_json:
        found = {
            "step": step,
            "round": result.round,
            "nodes": layer.nodes if layer else None,
            "kernel": layer.kernel or None if layer else None,
            "changed": changed,
            "rows": [*map(_row_as_data, rows)],
        }
        typer.echo(json.dumps(found, indent=1))
        return
    for row in rows:
        text = printable("".join(row.pieces))
        typer.echo(f"{row.number:>6} {_SIGNS[row.kind]} {text}" if row.number else f"… {text}")
    if layer and not rows:
        say(f"note: The layer has no lines before or after {step}.")
    elif not changed:
        say(f"note: {step} changes nothing{' in this layer' if layer else ''}.")


def _layer_of_nodes(names: list[str], model: Model, entry: str | None, control: Control) -> Layer:
    known = {node.name for node in source_graph(model, model.entry(entry).name, control).nodes}
    if unknown := [name for name in names if name not in known]:
        raise engine.InputError(
            f"{model.name} has no node called '{unknown[0]}'. 'passbench nodes' lists them."
        )
    return Layer(tuple(names))


def _layer_of_kernel(part: str, model: Model, recipe: Recipe, control: Control) -> Layer:
    built = configured_kernels(model, recipe, control.quietly())
    name = kernel_named(built, part).name
    return Layer(nodes_of_kernels(built, control).get(name, ()), name)


def _row_as_data(row: DiffRow) -> dict[str, Any]:
    text = "".join(row.pieces)
    return {"kind": row.kind, "line": row.number, "text": text, "words": row.pieces[1::2]}


def _built_through(step: str, model: Model, recipe: Recipe, control: Control) -> Trace:
    """A step in a loop may change the IR only in a later round, so the loop runs to its end."""
    pipeline = plan_with(step, model, recipe, control).pipeline
    loops = (each for each in pipeline.walk() if each.is_loop and each.holds(step))
    return build_until(next(loops, pipeline.step(step)).id, model, recipe, control)


@command
@with_options
def lit(
    model: ModelPath,
    options: Options,
    step: Annotated[str, typer.Option("--step", metavar="STEP_ID", help="The step to test.")],
    output: Annotated[Path, output_option("TEST.mlir", "The file for the test.")],
    own_weights: OwnWeights = False,
) -> None:
    """Write a step's input as a lit test, with a RUN line and CHECK lines."""
    with reporting("compiling", options.timeout) as control:
        opened, recipe = options.open(model, control)
        refuse_to_overwrite(opened, output)
        step = step_named(step, opened, recipe, control)
        built = _built_through(step, opened, recipe, control)
        result = result_to_test(built, step)
        save_lit_test(built, result, output, control, own_weights=own_weights)
    if not own_weights:
        say("note: Your weights are left out: any in the test are random.")
    typer.echo(f"The test is in {output}")


@command
@with_options
def report(
    model: ModelPath,
    options: Options,
    output: Annotated[Path, output_option("REPORT.html", "The file for the report.")],
    seconds: Annotated[float, typer.Option(metavar="N", help="How long to measure.")] = 2.0,
) -> None:
    """Write the recipe, verdict, speed, kernels, memory and diffs as one HTML file."""
    if not 0 < seconds < float("inf"):
        raise engine.InputError("--seconds must be positive.")
    with reporting("compiling", options.timeout) as control:
        inputs = options.arrays
        opened, recipe = options.open(model, control)
        inputs = inputs or options.arrays
        refuse_to_overwrite(opened, output)
        built = engine.build(opened, recipe, control, until=options.until)
    with reporting("checking and measuring", options.timeout) as control:
        where = {"entry": options.entry, "device": options.device}
        found = gather(built, inputs, seconds, control, **where, threads=options.threads)
    with reporting("writing", options.timeout) as control:
        save_report(found, output, control)
    for note in found.notes:
        say(f"note: {note}")
    typer.echo(f"{found.check or ''} The report is in {output}".strip())
    raise_if_failed(built)
