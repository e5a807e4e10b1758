"""The command line."""

import functools
import itertools
import json
from collections.abc import Callable
from importlib import metadata
from pathlib import Path
from typing import Annotated, Any

import typer

from passbench import engine
from passbench.app.options import Options, with_options
from passbench.app.terminal import reporting, say
from passbench.engine.jobs.control import Control
from passbench.engine.model.model import Model, describe_array
from passbench.engine.pipeline.options import format_pass
from passbench.engine.pipeline.ordering import order_warnings
from passbench.engine.pipeline.targets import PARAMETER_SCOPE
from passbench.engine.runs.arrays import save_arrays
from passbench.engine.runs.specialising import arguments_for
from passbench.engine.trace.export import weights_beside
from passbench.engine.trace.results import State, Trace

application = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
COMMANDS: list[str] = []

ModelPath = Annotated[str, typer.Argument(metavar="MODEL", help="The model's file.")]


def _output(metavar: str, help: str) -> Any:
    return typer.Option("-o", "--output", metavar=metavar, help=help)


def _command(function: Callable[..., None]) -> Callable[..., None]:
    """Register a command. Its failures become a message and an exit status."""

    @functools.wraps(function)
    def guarded(**values: Any) -> None:
        try:
            function(**values)
        except BrokenPipeError:
            raise
        except engine.PassbenchError as error:
            hint = " If you trust it, add --trust." * isinstance(error, engine.UntrustedError)
            say(f"error: {error}{hint}")
            raise typer.Exit(2 if isinstance(error, engine.InputError) else 1) from error
        except Exception as error:
            say(f"error: internal error: {error!r}")
            raise typer.Exit(1) from error

    COMMANDS.append(function.__name__)
    return application.command(function.__name__)(guarded)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"passbench {metadata.version('passbench')}")
        raise typer.Exit


@application.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Compile ML models with IREE, one pass at a time. 'passbench [MODEL]' opens the window."""


@_command
def window(
    model: Annotated[str | None, typer.Argument(metavar="[MODEL]", help="A file to open.")] = None,
) -> None:
    """Open the window. This is the default command."""
    from passbench.app.desktop import run_desktop

    run_desktop(model)


@_command
@with_options
def passes(
    model: ModelPath,
    options: Options,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """List the steps of the model's pipeline."""
    with reporting("finding the pipeline", options.timeout) as control:
        edited = engine.plan(*options.open(model, control), control)
    for orphan in edited.orphans:
        say(f"note: {orphan.orphan_note()}")
    for warning in order_warnings(edited):
        say(f"warning: {warning.text}")
    pipeline = edited.pipeline
    steps = [(phase, step) for phase in pipeline.phases for step in phase.walk()]
    if options.until:
        last = pipeline.step(options.until)
        steps = steps[: [step for _, step in steps].index(last) + len(list(last.walk()))]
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


@_command
@with_options
def compile(
    model: ModelPath,
    options: Options,
    output: Annotated[Path, _output("FILE", "The .vmfb; with --until, the IR after that step.")],
) -> None:
    """Compile the model to a self-contained .vmfb."""
    with reporting("compiling", options.timeout) as control:
        opened, recipe = options.open(model, control)
        _refuse_to_overwrite(opened, output)
        save_ir = output if options.until else None
        built = engine.build(opened, recipe, control, until=options.until, save_ir=save_ir)
    _raise_if_failed(built)
    if not options.until:
        engine.export_module(built, output)
        if built.weights:
            say(f"note: Run it with --parameters={PARAMETER_SCOPE}={weights_beside(output)}")


@_command
@with_options
def trace(
    model: ModelPath,
    options: Options,
    output: Annotated[Path, _output("DIR", "The folder to write to.")],
) -> None:
    """Write the IR after each step that changes it, trace.json and module.vmfb."""
    with reporting("compiling", options.timeout) as control:
        built = engine.build(*options.open(model, control), control, until=options.until)
    engine.export_trace(built, output)
    _raise_if_failed(built)
    changed = sum(result.state is State.CHANGED for result in built.results)
    typer.echo(f"{changed} of {len(built.results)} steps changed the IR. The trace is in {output}")


@_command
@with_options
def run(
    model: ModelPath,
    options: Options,
    output: Annotated[Path | None, _output("OUT.npz", "The file for the outputs.")] = None,
) -> None:
    """Compile the model and call it once."""
    if options.until:
        raise engine.InputError("A run needs the whole pipeline, so it takes no --until.")
    inputs = options.arrays
    with reporting("compiling", options.timeout) as control:
        opened, recipe = options.open(model, control)
        _refuse_to_overwrite(opened, output)
        # Wrong inputs should be reported now, and not after a long compile.
        entry = opened.entry(options.entry)
        if inputs is not None:
            arguments_for(opened, recipe, entry, inputs, Control().emit)
        built = engine.build(opened, recipe, control)
    _raise_if_failed(built)
    with reporting("running", options.timeout) as control:
        outputs = engine.run(
            built, inputs, control, entry=entry.name, device=options.device, threads=options.threads
        )
    if output:
        save_arrays(outputs, output)
    for name, array in outputs.items():
        typer.echo(f"{name}: {describe_array(array.dtype, array.shape)}")


def _refuse_to_overwrite(model: Model, output: Path | None) -> None:
    if output and output.exists() and any(output.samefile(path) for path, _ in model.stamps):
        raise engine.InputError(f"{output} is the model's own file. Choose another for the output.")


def _raise_if_failed(built: Trace) -> None:
    if built.failure:
        for diagnostic in built.failure.diagnostics[:3]:
            if diagnostic.line and built.failure.before:
                line = built.failure.before.read_text("utf-8").split("\n")[diagnostic.line - 1]
                say(f"at line {diagnostic.line} of the last good IR: {line.strip()[:300]}")
                break
    built.raise_if_failed()
