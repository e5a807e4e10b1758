"""The commands that compile and run a model."""

import itertools
import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from passbench import engine
from passbench.app.cli.kernel_steps import build_until
from passbench.app.cli.module_commands import ready_to_run
from passbench.app.cli.options import Options, with_options
from passbench.app.cli.program import (
    AsJson,
    ModelPath,
    command,
    output_option,
    raise_if_failed,
    refuse_to_overwrite,
)
from passbench.app.cli.terminal import reporting, say
from passbench.app.install.system_libraries import window_obstacle
from passbench.engine import Control, Recipe
from passbench.engine.checks.export_folder import export_folder, refuse_to_replace_own_files
from passbench.engine.jobs.worker import call
from passbench.engine.kernels.kernel_traces import configured_kernels, plan_with_kernel, scope_for
from passbench.engine.kernels.listing import kernel_named
from passbench.engine.logs.reading import is_trace, save_as_trace
from passbench.engine.model.arrays import save_arrays
from passbench.engine.model.classes import top_classes
from passbench.engine.model.graph import printable
from passbench.engine.model.model import Model, describe_array
from passbench.engine.pipeline.flags import PARAMETER_SCOPE
from passbench.engine.pipeline.options import format_pass
from passbench.engine.pipeline.ordering import order_warnings
from passbench.engine.runs.real_inputs import PICTURE, numbered_labels, read_labels
from passbench.engine.storage.leftovers import scratch_folder
from passbench.engine.trace.export import weights_beside
from passbench.engine.trace.groups import with_every_pass
from passbench.engine.trace.results import State
from passbench.engine.trace.tool_dumps import gives_only_dumps, write_dumps


@command
def window(
    files: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[FILE]...", help="Models, compiled modules, workspaces, pipelines or inputs."
        ),
    ] = None,
) -> None:
    """Open the window. This is the default command."""
    if obstacle := window_obstacle():
        raise engine.PassbenchError(f"The window cannot open. {obstacle}")
    from passbench.app.window.desktop import run_desktop

    run_desktop(files or ())


@command
@with_options
def passes(
    model: ModelPath,
    options: Options,
    as_json: AsJson = False,
    kernel: Annotated[
        str | None, typer.Option(metavar="NAME", help="A kernel, by any part of its name.")
    ] = None,
) -> None:
    """List the steps of the model's pipeline, or those of one of its kernels."""
    with reporting("finding the pipeline", options.timeout) as control:
        opened, recipe = options.open(model, control)
        if kernel:
            built = configured_kernels(opened, recipe, control)
            chosen = kernel_named(built, kernel)
            edited = plan_with_kernel(built, chosen, scope_for(chosen, recipe), control)
        else:
            edited = engine.plan(opened, recipe, control)
    for orphan in edited.orphans:
        say(f"note: {orphan.orphan_note()}")
    for warning in order_warnings(edited):
        say(f"warning: {warning.text}")
    pipeline = edited.pipeline
    phases = pipeline.phases[-1:] if kernel else pipeline.phases
    steps = [(phase, step) for phase in phases for step in phase.walk()]
    if options.until:
        last = pipeline.step(options.until)
        later = itertools.dropwhile(lambda step: step != last, pipeline.walk())
        dropped = {step.id for step in later} - {step.id for step in last.walk()}
        steps = [(phase, step) for phase, step in steps if step.id not in dropped]
    if as_json:
        rows = [
            {
                "id": step.id,
                "name": step.name,
                "phase": phase.id,
                "enabled": step.enabled,
                "options": dict(step.options),
                "locked": step.locked or None,
            }
            for phase, step in steps
        ]
        typer.echo(json.dumps({"flags": pipeline.flags, "steps": rows}, indent=1))
        return
    for phase, group in itertools.groupby(steps, lambda pair: pair[0]):
        typer.echo(phase.title)
        for _, step in group:
            mark = "-" if step.locked else "x" if step.enabled else " "
            edit = edited.edit_of(step.id)
            added = f"  {format_pass(step.name, step.options)}" if edit and edit.added else ""
            typer.echo(f"  [{mark}] {step.id}{added}")


@command
@with_options
def compile(
    model: ModelPath,
    options: Options,
    output: Annotated[
        Path, output_option("FILE", "The .vmfb; with --until or your own passes, the IR.")
    ],
) -> None:
    """Compile the model to a self-contained .vmfb."""
    with reporting("compiling", options.timeout) as control:
        opened, recipe = options.open(model, control)
        refuse_to_overwrite(opened, output)
        gives_ir = bool(options.until) or recipe.passes is not None
        save_ir = output if gives_ir else None
        built = build_until(options.until, opened, recipe, control, save_ir)
    raise_if_failed(built)
    if not gives_ir:
        engine.export_module(built, output)
        if built.weights:
            say(f"note: Run it with --parameters={PARAMETER_SCOPE}={weights_beside(output)}")


@command
@with_options
def export(
    model: ModelPath,
    options: Options,
    output: Annotated[Path, output_option("DIR", "The folder to write to.")],
) -> None:
    """Write the .vmfb with samples, a manifest and scripts that need no Passbench."""
    if options.until:
        raise engine.InputError("An export needs the whole pipeline, so it takes no --until.")
    refuse_to_replace_own_files(output)
    with reporting("compiling", options.timeout) as control:
        opened, recipe = options.open(model, control)
        refuse_to_replace_own_files(output, generates=opened.contents.language is not None)
        built = engine.build(opened, recipe, control)
    raise_if_failed(built)
    with reporting("checking", options.timeout) as control:
        exported = export_folder(
            built, output, options.arrays, control, options.entry, options.device
        )
    for warning in exported.warnings:
        say(f"warning: {warning}")
    typer.echo(f"{exported.verdict} The export is in {output}")
    if exported.failed:
        raise typer.Exit(1)


@command
@with_options
def trace(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="The model's file, or a log of IR dumps.")
    ],
    options: Options,
    output: Annotated[Path, output_option("DIR", "The folder to write to.")],
    every_pass: Annotated[
        bool, typer.Option("--every-pass", help="Step through the HAL and VM stages too.")
    ] = False,
) -> None:
    """Write the IR after each step that changes it, trace.json and module.vmfb."""
    if is_trace(Path(model)):
        if replace(options, timeout=None, trust=False) != Options():
            raise engine.InputError(f"{model} is a finished trace, so it takes no options.")
        with reporting("reading", options.timeout) as control:
            states = call(save_as_trace, Path(model), output, control=control)
    else:
        built = None
        with reporting("compiling", options.timeout) as control:
            opened, recipe = options.open(model, control)
            if gives_only_dumps(recipe.compiler):
                if options.until:
                    raise engine.InputError("A trace from a compiler's dumps takes no --until.")
                states = _trace_from_dumps(opened, recipe, output, control)
            else:
                built = build_until(options.until, opened, recipe, control)
                built = with_every_pass(built, control) if every_pass else built
                engine.export_trace(built, output)
                states = [result.state for result in built.results]
        if built:
            raise_if_failed(built)
    changed = states.count(State.CHANGED)
    typer.echo(f"{changed} of {len(states)} steps changed the IR. The trace is in {output}")


def _trace_from_dumps(model: Model, recipe: Recipe, output: Path, control: Control) -> list[State]:
    with scratch_folder() as folder:
        write_dumps(model, recipe, log := Path(folder) / f"{model.name}.log", control)
        states = call(save_as_trace, log, output, control=control)
    if State.FAILED in states:
        raise engine.ModelError(f"{model.name} does not compile. The trace in {output} says why.")
    return states


@command
@with_options
def run(
    model: ModelPath,
    options: Options,
    output: Annotated[Path | None, output_option("OUT.npz", "The file for the outputs.")] = None,
    labels: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The names of its classes, one on each line."),
    ] = None,
) -> None:
    """Compile the model, or take a trusted .vmfb, and call it once."""
    names = read_labels(labels) if labels else ()
    built, device = ready_to_run(model, options, output)
    with reporting("running", options.timeout) as control:
        outputs = engine.run(
            built,
            options.arrays,
            control,
            entry=options.entry,
            device=device,
            threads=options.threads,
        )
    if output:
        save_arrays(outputs, output)
    names = names or built.model.contents.labels
    if not names and options.given.kind == PICTURE:
        names = numbered_labels(built.model.entry(options.entry))
    for name, array in outputs.items():
        typer.echo(f"{name}: {describe_array(array.dtype, array.shape)}")
        for row in top_classes(array, names):
            typer.echo(
                "  " + "; ".join(f"{printable(label)} {chance:.1%}" for label, chance in row)
            )
