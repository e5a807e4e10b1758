"""The commands that make something to hand on: a lit test, and a report."""

from pathlib import Path
from typing import Annotated

import typer

from passbench import engine
from passbench.app.cli.kernel_steps import build_until, plan_with
from passbench.app.cli.options import Options, with_options
from passbench.app.cli.program import (
    ModelPath,
    OwnWeights,
    command,
    output_option,
    raise_if_failed,
    refuse_to_overwrite,
)
from passbench.app.cli.terminal import reporting, say
from passbench.engine.sharing.lit_test import result_to_test, save_lit_test
from passbench.engine.sharing.report import gather, save_report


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
        pipeline = plan_with(step, opened, recipe, control).pipeline
        # A step in a loop may change the IR only in a later round.
        loops = (each for each in pipeline.walk() if each.is_loop and each.holds(step))
        built = build_until(next(loops, pipeline.step(step)).id, opened, recipe, control)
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
    """Write the recipe, verdict, speed, kernels and diffs as one HTML file."""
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
