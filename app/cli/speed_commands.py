"""The commands about speed: devices, bench, kernels and tune."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from passbench import engine
from passbench.app.cli.explanations import show_explanation
from passbench.app.cli.module_commands import ready_to_run
from passbench.app.cli.options import MachineName, Options, with_options
from passbench.app.cli.program import (
    AsJson,
    ModelPath,
    baseline_named,
    cancel_on_interrupt,
    command,
    opened_to_run,
    output_option,
    raise_if_failed,
)
from passbench.app.cli.terminal import reporting, say, show_table
from passbench.engine.frontends.registry import framework_of
from passbench.engine.jobs.control import Control
from passbench.engine.kernels.alone import TimeAlone, time_kernel
from passbench.engine.kernels.explanation import explain_build, kernel_as_data, overview_as_data
from passbench.engine.kernels.kernel_times import KernelTime, as_data, caveat_of, noise_in, profile
from passbench.engine.kernels.kernel_traces import trace_kernel
from passbench.engine.kernels.listing import kernel_named, kernels_of
from passbench.engine.kernels.perfetto import save_for_perfetto
from passbench.engine.kernels.stages import stages_of
from passbench.engine.machines.machine import ModuleCall
from passbench.engine.machines.registry import machine_named, remove_folder_from
from passbench.engine.measuring.baselines import baseline_contenders
from passbench.engine.measuring.contenders import Workload
from passbench.engine.measuring.figures import Measurement
from passbench.engine.measuring.reports import COLUMNS, cells, rounded, save_calls, summary
from passbench.engine.measuring.rounds import measure
from passbench.engine.model.graph import printable
from passbench.engine.modules.module import is_module
from passbench.engine.pipeline.flags import target_of
from passbench.engine.pipeline.kernel_edits import format_tiles
from passbench.engine.pipeline.recipe import fingerprint
from passbench.engine.storage.files import make_folder, write_file
from passbench.engine.targets.devices import local_name
from passbench.engine.targets.registry import HOST, TARGETS
from passbench.engine.trace.origins import nodes_of_kernels
from passbench.engine.trace.results import Trace
from passbench.engine.tuning.progress import Tuning

_KERNELS_SHOWN = 10


@command
def devices(
    as_json: AsJson = False,
    machine: MachineName = None,
    remove: Annotated[
        bool, typer.Option("--remove", help="Delete Passbench's folder on that machine instead.")
    ] = False,
) -> None:
    """List the devices of this machine or another, and say why others are missing."""
    with reporting("connecting" if machine else "looking for devices", None) as control:
        if remove:
            say(f"Removed {remove_folder_from(machine or '', control)} from {machine}")
            return
        survey = machine_named(machine or "").survey(control)
    if as_json:
        found = [asdict(device) for device in survey.devices]
        typer.echo(json.dumps({"devices": found, "missing": dict(survey.missing)}, indent=1))
        return
    for device in survey.devices:
        arch = f" ({device.arch})" if device.arch else ""
        typer.echo(printable(f"{device.title}: --device={local_name(device.uri)}{arch}"))
    for target, reason in survey.missing:
        typer.echo(f"{TARGETS[target].title}: not available. {reason}")


@command
@with_options
def bench(
    model: ModelPath,
    options: Options,
    as_json: AsJson = False,
    seconds: Annotated[float, typer.Option(metavar="N", help="How long to measure.")] = 5.0,
    against: Annotated[
        list[str] | None,
        typer.Option(
            metavar="WHAT",
            help="source (default), stock, a device, ssh://HOST, a .toml, or nothing. Repeatable.",
        ),
    ] = None,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Save every call.")] = None,
) -> None:
    """Measure the latency, in turns with what it is compared to, and the time of each kernel."""
    if not 0 < seconds < float("inf"):
        raise engine.InputError("--seconds must be positive.")
    built, device = ready_to_run(model, options, csv)
    with reporting("measuring", options.timeout) as control:
        workload = Workload.of(built, options.arrays, control.emit, options.entry, options.threads)
        named = [name for name in against or () if name not in ("source", "nothing")]
        if named and is_module(model):
            raise engine.InputError("A compiled module has no model to build for --against.")
        baselines = [
            baseline_named(name, built.recipe, device, options.trust, control) for name in named
        ]
        title = options.device_named(device, control).title if device else HOST.title
        contenders = [
            workload.compiled(title, built, device),
            *baseline_contenders(baselines, built, workload, control),
        ]
        by_default = not against and framework_of(built.model)
        if by_default or "source" in (against or ()):
            contenders.append(workload.source(built, device, control, optional=not against))
        measured, kernels = measure(contenders, seconds, control), []
        try:
            latency, limited = measured.series[0].percentiles[0], control.within(options.timeout)
            kernels = profile(built, workload.call(built, device), latency, limited)
        except engine.ModelError as error:
            say(f"note: {error}")
    if csv:
        save_calls(((series.title, series) for series in measured.series), csv)
    if as_json:
        runs = [summary(measured, series) for series in measured.series]
        figures = {"threads": workload.threads, "rounds": measured.rounds, **runs[0]}
        figures |= {"against": runs[1:], "kernels": [as_data(each) for each in kernels]}
        typer.echo(json.dumps(figures, indent=1))
    else:
        _show_measurement(measured, workload.threads, kernels)


def _show_measurement(measured: Measurement, threads: int, kernels: list[KernelTime]) -> None:
    runs = [summary(measured, series) for series in measured.series]
    show_table(COLUMNS, [cells(run) for run in runs])
    typer.echo(f"\nThreads: {threads}. Rounds: {measured.rounds}. Intervals are for 95%.")
    for run, series in zip(runs, measured.series, strict=True):
        gpu = f"not available ({series.samples[-1].gpu})"
        if run["gpu_percent"] is not None:
            gpu = f"{run['gpu_percent']:.0f}% and {run['gpu_memory_mb']:,.0f} MB"
        cpu = f"{run['cpu_percent']:.0f}% and {run['memory_mb']:,.0f} MB"
        typer.echo(f"{series.title}: CPU {cpu}; GPU {gpu}")
    for series in measured.series[1:]:
        typer.echo(f"Latency over that of {series.title}: {measured.against(series)}")
    if kernels:
        typer.echo()
        rows = [
            (
                k.name,
                k.bound + rounded(1000 * k.seconds),
                str(k.spread or "–"),
                f"{k.share:.0%}",
                f"{k.bound}{k.dispatches}",
                rounded(k.gflops),
            )
            for k in kernels[:_KERNELS_SHOWN]
        ]
        show_table(("Kernel", "ms", "Spread", "Share", "Dispatches", "GFLOP/s"), rows)
        for caveat in filter(None, (caveat_of(kernels), noise_in(kernels))):
            typer.echo(caveat)


@command
@with_options
def kernels(
    model: ModelPath,
    options: Options,
    as_json: AsJson = False,
    kernel: Annotated[
        str | None, typer.Option(metavar="NAME", help="A kernel, by any part of its name.")
    ] = None,
    output: Annotated[Path | None, output_option("DIR", "The folder for its stages.")] = None,
    time: Annotated[
        bool, typer.Option("--time", help="Time it alone, and without its edits if it has any.")
    ] = False,
    why: Annotated[
        bool, typer.Option("--why", help="Explain each, with a profile if the build can run here.")
    ] = False,
    perfetto: Annotated[
        Path | None, typer.Option(metavar="FILE.json", help="Save a profiled call for Perfetto.")
    ] = None,
) -> None:
    """List or explain the kernels, or write one's IR after each pass, and its code."""
    if kernel and (why or perfetto):
        raise engine.InputError("--why and --perfetto take no --kernel.")
    if bool(kernel) != bool(output or time):
        raise engine.InputError("--kernel and -o go together, as do --kernel and --time.")
    with reporting("compiling", options.timeout) as control:
        opened, recipe, device = (
            opened_to_run(model, options, control, perfetto)
            if time or perfetto
            else (*options.open(model, control), options.device)
        )
        built = engine.build(opened, recipe, control, until=options.until)
        if not kernels_of(built):
            raise_if_failed(built)
        if kernel and time:
            timed = _time_alone(built, kernel, options, device, control)
            typer.echo(json.dumps(asdict(timed), indent=1) if as_json else str(timed))
        if kernel and output:
            chosen = kernel_named(built, kernel)
            alone = trace_kernel(chosen, built.pipeline.flags, built.recipe, control.quietly())
            stages = stages_of(chosen, alone)
            make_folder(output)
            for number, stage in enumerate(stages):
                name = "-".join(stage.title.lower().replace(",", "").split())
                write_file(output / f"{number:03}-{name}{stage.suffix}", stage.text.read_bytes())
            typer.echo(f"{len(stages)} stages are in {output}")
            if notes := stages[-1].notes:
                say(str(notes))
        if perfetto:
            _save_timeline(built, options, device, perfetto, control)
            typer.echo(f"The dispatches of one call are in {perfetto}", err=as_json)
        if not kernel and (as_json or why):
            _explain(built, options, device, control, runs=why, as_json=as_json)
        elif not (kernel or perfetto):
            for each in kernels_of(built):
                typer.echo(f"{each.name}  {format_tiles(each.tiles)}".strip())
    raise_if_failed(built)


def _call_of(built: Trace, options: Options, device: str | None, control: Control) -> ModuleCall:
    workload = Workload.of(built, options.arrays, control.emit, options.entry, options.threads)
    return workload.call(built, device)


def _save_timeline(
    built: Trace, options: Options, device: str | None, path: Path, control: Control
) -> None:
    raise_if_failed(built)
    times = profile(built, _call_of(built, options, device, control), None, control)
    save_for_perfetto(times, nodes_of_kernels(built, control), path)


def _explain(
    built: Trace,
    options: Options,
    device: str | None,
    control: Control,
    *,
    runs: bool,
    as_json: bool,
) -> None:
    task = None
    if runs and built.module:
        try:
            task = _call_of(built, options, device, control)
        except engine.ModelError as error:
            say(f"note: Nothing is timed. {error}")
    explanation = explain_build(built, control.quietly(), task)
    if not as_json:
        show_explanation(explanation, is_gpu=not target_of(built.recipe).is_cpu)
        return
    explained = {each.facts.name: kernel_as_data(each) for each in explanation.kernels}
    rows = {
        k.name: {"name": k.name, "tiles": dict(k.tiles), "fingerprint": fingerprint(k.original)}
        for k in kernels_of(built)
    }
    listed = [rows[name] | explained[name] for name in (explained if runs else rows)]
    typer.echo(json.dumps({"kernels": listed, **overview_as_data(explanation)}, indent=1))


def _time_alone(
    built: Trace, kernel: str, options: Options, device: str | None, control: Control
) -> TimeAlone:
    raise_if_failed(built)
    task = _call_of(built, options, device, control)
    return time_kernel(built, kernel_named(built, kernel), task, control.quietly())


@command
@with_options
def tune(
    model: ModelPath,
    options: Options,
    output: Annotated[Path, output_option("PIPELINE.toml", "The file for the fastest pipeline.")],
    budget: Annotated[float, typer.Option(metavar="SECONDS", help="How long to search.")] = 300.0,
    as_json: AsJson = False,
) -> None:
    """Find the fastest pipeline that gives the right numbers. Ctrl+C keeps the best so far."""

    def save(event: object) -> None:
        if isinstance(event, Tuning):
            engine.save_recipe(event.recipe, output)

    with reporting("compiling", options.timeout, save) as control:
        opened, recipe, device = opened_to_run(model, options, control, output)
        with cancel_on_interrupt(control):
            found = engine.tune(
                opened,
                recipe,
                budget,
                options.arrays,
                control,
                entry=options.entry,
                device=device,
                threads=options.threads,
            )
    save(found)
    if as_json:
        result = {key: value for key, value in asdict(found).items() if key != "recipe"}
        typer.echo(json.dumps(result, indent=1))
        return
    for gain in found.gains:
        typer.echo("\n  ".join((f"{gain.title}: {gain}", *gain.details)))
    typer.echo(f"{found} The pipeline is in {output}")
