"""The command that gives the graph of the IR after a step, with what the step did to it."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from passbench import engine
from passbench.app.cli.kernel_steps import build_until, id_among, step_named
from passbench.app.cli.options import Options, with_options
from passbench.app.cli.program import AsJson, command, raise_if_failed
from passbench.app.cli.terminal import reporting, show_table
from passbench.engine.ir.graph.loading import graph_of_step
from passbench.engine.ir.graph.step_graph import GraphOp, StepGraph
from passbench.engine.jobs.control import Control
from passbench.engine.logs.reading import is_trace, steps_in
from passbench.engine.model.graph import printable
from passbench.engine.trace.results import State, TracedStep


@command
@with_options
def graph(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="The model's file, or a log of IR dumps.")
    ],
    options: Options,
    step: Annotated[
        str, typer.Option(metavar="STEP_ID", help="The step, by its id or the end of its name.")
    ],
    function: Annotated[str, typer.Option(metavar="NAME", help="Default: the main one.")] = "",
    shows_all: Annotated[
        bool, typer.Option("--constants", help="With constants, sizes and casts.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Show what a step fused, added, removed or changed. The JSON has the whole graph."""
    if options.until:
        raise engine.InputError("The graph is that after --step, so it takes no --until.")
    with reporting("compiling", options.timeout) as control:
        if is_trace(Path(model)):
            runs = _logged(Path(model), step, options)
        else:
            runs = _built(model, step, options, control)
        # In a loop, a step has a run for each round.
        run = next((each for each in runs if each.state is State.CHANGED), runs[0])
        if not run.after:
            raise engine.ModelError(f"There is no IR after {run.step}.")
        found = graph_of_step(run.before, run.after, control, function, shows_all=shows_all)
    names = [each.name for each in found.functions]
    if not names:
        raise engine.ModelError(f"The IR after {run.step} has no function.")
    if function and function not in names:
        listed = printable(", ".join(names[:20]))
        raise engine.InputError(f"There is no function '{function}'. The IR has: {listed}")
    if as_json:
        typer.echo(json.dumps(_as_data(run.step, found), indent=1))
    else:
        _show(run.step, found)


def _built(model: str, wanted: str, options: Options, control: Control) -> Sequence[TracedStep]:
    opened, recipe = options.open(model, control)
    wanted = step_named(wanted, opened, recipe, control)
    built = build_until(wanted, opened, recipe, control)
    raise_if_failed(built)
    return [result for result in built.results if result.step == wanted] or built.results[-1:]


def _logged(path: Path, wanted: str, options: Options) -> Sequence[TracedStep]:
    if replace(options, timeout=None, trust=False) != Options():
        raise engine.InputError(f"{path} is a finished trace, so it takes no options of a build.")
    steps = list(steps_in(path))
    id = id_among(wanted, {step.step: step.name for step in steps})
    runs = [step for step in steps if step.step == id]
    if not runs:
        raise engine.InputError(f"{path.name} has no step '{wanted}'.")
    return runs


def _as_data(step: str, found: StepGraph) -> dict[str, Any]:
    return {
        "step": step,
        "function": found.function,
        "functions": [
            {"name": each.name, "changed": each.name in found.changed} for each in found.functions
        ],
        "changes": found.changes_as_data(),
        "hidden": found.hidden,
        "ops": [_op_as_data(op) for op in found.ops],
    }


def _op_as_data(op: GraphOp) -> dict[str, Any]:
    return {
        "name": op.name,
        "role": op.role,
        "detail": op.detail or None,
        "type": op.type or None,
        "line": op.line + 1,
        "sources": op.sources,
        "change": op.change,
        "parts": [
            {"name": part.name, "detail": part.detail or None, "type": part.type or None}
            for part in op.parts
        ],
        "callee": op.callee or None,
        "in_loop": op.is_in_loop,
    }


def _show(step: str, found: StepGraph) -> None:
    rows = [[each.change, f"{len(each.ops):,}", printable(each.summary)] for each in found.groups()]
    typer.echo(printable(f"{found.function}, after {step}"))
    if rows:
        show_table(["Change", "Count", "Ops"], rows, justify="left")
    else:
        typer.echo("No op was added, removed or changed.")
    if others := sorted(found.changed - {found.function}):
        more = f" and {len(others) - 5:,} more" if len(others) > 5 else ""
        typer.echo(printable(f"It also changed {', '.join(others[:5])}{more}. See --function."))
