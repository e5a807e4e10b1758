"""The program that the commands are part of, and what they share."""

import functools
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

from passbench import engine
from passbench.app.cli.options import Options
from passbench.app.cli.terminal import reporting, say
from passbench.app.error_log import log_file
from passbench.engine.checks.advice import in_plain_words
from passbench.engine.errors import NeedsOwnWeights, storage_fault
from passbench.engine.internal_errors import internal_error, log_if_internal
from passbench.engine.jobs.control import Control, Note
from passbench.engine.machines.registry import EMULATOR, find_device, plain_name
from passbench.engine.measuring.baselines import (
    Baseline,
    compiler_baseline,
    device_baseline,
    saved_baseline,
    stock_baseline,
)
from passbench.engine.model.model import Model
from passbench.engine.pipeline.flags import recipe_for, target_of
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.runs.pinned_values import arguments_for
from passbench.engine.targets.devices import local_name, placed
from passbench.engine.targets.registry import TARGETS
from passbench.engine.trace.results import Trace

application = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
COMMANDS: list[str] = []

ModelPath = Annotated[
    str, typer.Argument(metavar="MODEL", help="The model's file or folder, or hf:OWNER/NAME.")
]


AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
OwnWeights = Annotated[
    bool, typer.Option("--own-weights", help="Put your weights and inputs in, and not random ones.")
]


def output_option(metavar: str, help: str) -> Any:
    return typer.Option("-o", "--output", metavar=metavar, help=help)


def command(function: Callable[..., None]) -> Callable[..., None]:
    """Register a command. Its failures become a message and an exit status."""

    @functools.wraps(function)
    def guarded(**values: Any) -> None:
        try:
            function(**values)
        except (BrokenPipeError, typer.Exit):
            raise
        except engine.PassbenchError as error:
            _exit_with(error)
        except Exception as error:
            log_if_internal(cause := storage_fault(error) or internal_error(error))
            _exit_with(cause)

    COMMANDS.append(name := function.__name__.replace("_", "-"))
    return application.command(name)(guarded)


def _exit_with(error: engine.PassbenchError) -> NoReturn:
    if isinstance(error, engine.UntrustedError):
        say(f"error: {error} If you trust it, add --trust.")
    elif isinstance(error, NeedsOwnWeights):
        say(f"error: {error} If you agree to hand them on, add --own-weights.")
    else:
        say(f"error: {error}")
    if isinstance(error, engine.InternalError):
        say(f"note: The traceback and the versions are in {log_file()}.")
    raise typer.Exit(2 if isinstance(error, engine.InputError) else 1)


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


def opened_to_run(
    path: str, options: Options, control: Control, *outputs: Path | None, generates: bool = False
) -> tuple[Model, Recipe, str | None]:
    """The model, its recipe and the device. Bad input is refused now, before the compile."""
    if options.until:
        raise engine.InputError("A run needs the whole pipeline, so it takes no --until.")
    # Files of arrays are read first, since that is quick.
    inputs = options.arrays
    model, recipe = options.open(path, control, generates=generates)
    inputs = inputs or options.arrays
    for output in outputs:
        refuse_to_overwrite(model, output)
    entry = model.entry(options.entry)
    if inputs is not None:
        arguments_for(model, recipe, entry, inputs, Control().emit)
    if target_of(recipe).is_cpu:
        return model, recipe, options.device
    device = options.device_named(options.device or recipe.target, control)
    if device.software:
        control.emit(Note(f"{device.title} is no GPU: it runs on the CPU."))
    return model, recipe_for(device, recipe), device.uri


def build_for_device(
    path: str, options: Options, *outputs: Path | None
) -> tuple[Trace, str | None]:
    """The build, which may have failed, and the device to run it on."""
    with reporting("compiling", options.timeout) as control:
        model, recipe, device = opened_to_run(path, options, control, *outputs)
        return engine.build(model, recipe, control), device


def built_to_run(path: str, options: Options, *outputs: Path | None) -> tuple[Trace, str | None]:
    built, device = build_for_device(path, options, *outputs)
    raise_if_failed(built)
    return built, device


def baseline_named(
    name: str, recipe: Recipe, device: str | None, trust: bool, control: Control
) -> Baseline:
    """By a pipeline file, the word stock, a device, or another IREE."""
    if name.lower().endswith(".toml"):
        return saved_baseline(
            Path(name).name, engine.load_recipe(name, trust=trust), recipe, device
        )
    if name == "stock":
        return stock_baseline(recipe, device)
    if name == "installed":
        return compiler_baseline("", recipe, device)
    if name.startswith("ssh://") or name == EMULATOR:
        name = placed(recipe.target, plain_name(name))
    driver = local_name(name).partition("://")[0]
    if any(driver in (key, *target.drivers) for key, target in TARGETS.items()):
        return device_baseline(recipe, find_device(name, control), device)
    if name and Path(name).exists():
        return compiler_baseline(str(Path(name).absolute()), recipe, device)
    raise engine.InputError(
        f"--against takes stock, a device or a .toml file, or another IREE's folder, not '{name}'."
    )


@contextmanager
def cancel_on_interrupt(control: Control) -> Iterator[None]:
    """In this block Ctrl+C cancels, which lets a search return what it has."""
    kinds = (signal.SIGINT, signal.SIGTERM)
    before = [signal.signal(kind, lambda *_: control.cancel()) for kind in kinds]
    try:
        yield
    finally:
        for kind, handler in zip(kinds, before, strict=True):
            signal.signal(kind, handler)


def refuse_to_overwrite(model: Model, output: Path | None) -> None:
    if output and output.exists() and any(output.samefile(path) for path, _ in model.stamps):
        raise engine.InputError(f"{output} is the model's own file. Choose another for the output.")


def raise_if_failed(built: Trace) -> None:
    if built.failure:
        for diagnostic in built.failure.diagnostics[:3]:
            if diagnostic.line and built.failure.before:
                line = built.failure.before.read_text("utf-8").split("\n")[diagnostic.line - 1]
                say(f"at line {diagnostic.line} of the last good IR: {line.strip()[:300]}")
                break
    if built.failure and (plain := in_plain_words(built.failure.error)) != built.failure.error:
        say(f"note: {plain}")
    built.raise_if_failed()
