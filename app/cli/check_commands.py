"""The commands about right and wrong: check, reduce and compare."""

import json
import math
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from passbench import engine
from passbench.app.cli.options import Options, with_options
from passbench.app.cli.program import (
    AsJson,
    ModelPath,
    OwnWeights,
    baseline_named,
    build_for_device,
    built_to_run,
    cancel_on_interrupt,
    command,
    output_option,
)
from passbench.app.cli.terminal import reporting, say, show_table
from passbench.engine.blame.blame import Blame, default_budget
from passbench.engine.blame.bundle import bug_report
from passbench.engine.blame.findings import answer_of_blame, blame_and_keep, keep_finding
from passbench.engine.blame.reduction import reduce as reduce_model
from passbench.engine.blame.reduction_file import save_reduction
from passbench.engine.checks.difference import Difference
from passbench.engine.checks.pipelines import compare_pipelines
from passbench.engine.checks.verdict import Check
from passbench.engine.errors import NeedsOwnWeights
from passbench.engine.measuring.contenders import Workload
from passbench.engine.storage.files import write_file

Rtol = Annotated[float | None, typer.Option(metavar="X", help="Default: by the output's type.")]
Atol = Annotated[float | None, typer.Option(metavar="X", help="Default: by its type and size.")]


def _checked(
    path: str, options: Options, rtol: float | None, atol: float | None, *outputs: Path | None
) -> Check:
    if not all(each is None or 0 <= each < math.inf for each in (rtol, atol)):
        raise engine.InputError("--rtol and --atol must be numbers that are not negative.")
    built, device = build_for_device(path, options, *outputs)
    with reporting("checking", options.timeout) as control:
        return engine.check(
            built,
            options.arrays,
            control,
            entry=options.entry,
            device=device,
            threads=options.threads,
            rtol=rtol,
            atol=atol,
        )


@command
@with_options
def check(
    model: ModelPath,
    options: Options,
    as_json: AsJson = False,
    rtol: Rtol = None,
    atol: Atol = None,
    blame: Annotated[bool, typer.Option(help="If it fails, find the edit, node and step.")] = True,
    blame_budget: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="Default: the time of 20 builds, and at least 180."),
    ] = None,
) -> None:
    """Compare the compiled model with its source, and say who is to blame if they differ."""
    if blame_budget is not None and not blame_budget > 0:
        raise engine.InputError("--blame-budget must be positive.")
    result = _checked(model, options, rtol, atol)
    blamed = _unblamed(result)
    if not as_json:
        _print_verdict(result)
    if result.fault and blame:
        if as_json:
            say(str(result))
        budget = blame_budget or default_budget(result)
        say(f"Blaming, for up to {budget:g} s. Ctrl+C keeps what is found.")
        with reporting("blaming", options.timeout) as control, cancel_on_interrupt(control):
            blamed = blame_and_keep(result, control, budget)
    if as_json:
        typer.echo(json.dumps(_as_data(result, blamed), indent=1))
    elif blame:
        for line in blamed.findings():
            typer.echo(line)
    raise typer.Exit(0 if result.matches else 1)


def _unblamed(result: Check) -> Blame:
    """A compiler's message may name the node without any search."""
    return Blame((result.fault and result.fault.node) or None)


def _print_verdict(result: Check) -> None:
    for case in result.cases:
        for each in case.differences:
            typer.echo(f"{case.title}: {each}" if case.title else str(each))
    typer.echo(str(result))


def _as_data(result: Check, blamed: Blame) -> dict[str, Any]:
    outputs = [
        {"sizes": dict(case.sizes), "variant": case.variant, **_output(each)}
        for case in result.cases
        for each in case.differences
    ]
    return {
        **result.as_data(),
        "fault": result.fault and result.fault.as_data(),
        "outputs": outputs,
        **blamed.as_data(),
        "compiles": blamed.compiles,
    }


def _output(found: Difference) -> dict[str, Any]:
    data = {**asdict(found), "matches": found.matches}
    # JSON has no NaN, infinity or complex numbers.
    data["worst"] = [
        {key: value if key == "index" else _number(value) for key, value in element.items()}
        for element in data["worst"]
    ]
    return data | {key: _number(data[key]) for key in ("excess", "absolute", "relative", "slack")}


def _number(value: float | complex) -> float | str:
    return value if isinstance(value, float) and math.isfinite(value) else str(value)


@command
@with_options
def reduce(
    model: ModelPath,
    options: Options,
    output: Annotated[Path, output_option("SMALLER_MODEL", "The file for the smaller model.")],
    bundle: Annotated[
        Path | None, typer.Option(metavar="FILE.zip", help="Also save a bug report.")
    ] = None,
    random_weights: Annotated[
        bool,
        typer.Option("--random-weights", help="Search only with random weights and inputs."),
    ] = False,
    own_weights: OwnWeights = False,
    rtol: Rtol = None,
    atol: Atol = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.md", help="Also save a bug report's text.")
    ] = None,
    blame: Annotated[bool, typer.Option(help="Start from the node and step to blame.")] = True,
    as_json: AsJson = False,
) -> None:
    """Shrink a model while it keeps its fault. Ctrl+C keeps the smallest so far."""
    if random_weights and own_weights:
        raise engine.InputError("Choose one of --random-weights and --own-weights.")
    result = _checked(model, options, rtol, atol, output, bundle, report)
    if not result.fault:
        raise engine.ModelError(f"There is no fault to keep, so nothing was written. {result}")
    say(f"note: {result.fault.message}")
    blamed = _unblamed(result)
    with reporting("reducing", options.timeout) as control, cancel_on_interrupt(control):
        if blame:
            blamed = answer_of_blame(result, control)
            for line in blamed.findings():
                say(f"note: {line}")
        smallest = reduce_model(
            result,
            control,
            random=random_weights,
            own=own_weights,
            generated_inputs=options.arrays is None,
            blamed=blamed,
        )
    keep_finding(result, smallest)
    with reporting("saving", options.timeout) as control:
        inputs = save_reduction(smallest, output, control)
        written = bug_report(smallest, control, bundle) if bundle or report or as_json else None
    if written and not smallest.cancelled:
        keep_finding(result, written)
    if written and report:
        write_file(report, written.text.encode())
    if written and not written.confirmed and not smallest.own:
        say("note: IREE's own tools do not show this fault, and the bug report says so.")
    say(f"note: Compiles needed: {smallest.compiles}")
    if written and as_json:
        data = {
            **smallest.as_data(),
            **blamed.as_data(),
            "model": str(output),
            "inputs": inputs and str(inputs),
            "report": written.text,
            "report_confirmed": written.confirmed,
        }
        typer.echo(json.dumps(data, indent=1))
    else:
        beside = f", its inputs in {inputs}" if inputs else ""
        typer.echo(f"{smallest} The model is in {output}{beside}")
    if smallest.own and smallest.is_settled:
        raise NeedsOwnWeights("The fault needs those values, so the saved model does not show it.")


@command
@with_options
def compare(
    model: ModelPath,
    options: Options,
    against: Annotated[
        str,
        typer.Option(
            metavar="WHAT", help="A .toml, stock, a device, another IREE's folder, or installed."
        ),
    ],
    as_json: AsJson = False,
) -> None:
    """Compare two pipelines or compilers: where they part, passes, kernels, numbers and speed."""
    built, device = built_to_run(model, options)
    with reporting("comparing", options.timeout) as control:
        baseline = baseline_named(against, built.recipe, device, options.trust, control)
        workload = Workload.of(built, options.arrays, control.emit, options.entry, options.threads)
        both = compare_pipelines(built, device, baseline, workload, control)
    if as_json:
        data = {key: value for key, value in asdict(both).items() if key != "places"}
        data["phases"] = {place.title: place.ours == place.theirs for place in both.phases}
        typer.echo(json.dumps(data, indent=1))
        return
    show_table(("", "This pipeline", baseline.title), both.rows())
    typer.echo(f"\n{both}")
    for kind, name, side in both.only_on_one_side():
        typer.echo(f"{kind} {side}: {name}")
