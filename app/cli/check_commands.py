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
from passbench.engine.blame.blame import Blame, blame as find_blame, default_budget
from passbench.engine.blame.bundle import save_bundle
from passbench.engine.blame.reduction import reduce as reduce_model
from passbench.engine.blame.reduction_file import save_reduction
from passbench.engine.checks.difference import Difference
from passbench.engine.checks.pipelines import compare_pipelines
from passbench.engine.checks.verdict import Check
from passbench.engine.errors import NeedsOwnWeights
from passbench.engine.measuring.contenders import Workload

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
    result, blamed = _checked(model, options, rtol, atol), Blame()
    if not as_json:
        _print_verdict(result)
    if result.fault and blame:
        if as_json:
            say(str(result))
        budget = blame_budget or default_budget(result)
        say(f"Blaming, for up to {budget:g} s. Ctrl+C keeps what is found.")
        with reporting("blaming", options.timeout) as control, cancel_on_interrupt(control):
            blamed = find_blame(result, control, budget)
    if as_json:
        typer.echo(json.dumps(_as_data(result, blamed), indent=1))
    else:
        for line in blamed.findings():
            typer.echo(line)
    raise typer.Exit(0 if result.matches else 1)


def _print_verdict(result: Check) -> None:
    for case in result.cases:
        for each in case.differences:
            typer.echo(f"{case.title}: {each}" if case.title else str(each))
    typer.echo(str(result))


def _as_data(result: Check, blamed: Blame) -> dict[str, Any]:
    fault, steps = result.fault, blamed.steps
    outputs = [
        {"sizes": dict(case.sizes), "variant": case.variant, **_output(each)}
        for case in result.cases
        for each in case.differences
    ]
    return {
        **result.as_data(),
        "fault": fault and {"kind": fault.kind, "stage": fault.stage, "message": fault.message},
        "outputs": outputs,
        "blamed_node": blamed.node or (fault and fault.node) or None,
        "blamed_edits": [str(choice) for choice in blamed.choices],
        "blamed_steps": steps and {"first": steps.first, "last": steps.last},
        "compiles": blamed.compiles,
        "blame_stopped": blamed.stopped or None,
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
) -> None:
    """Shrink a model while it keeps its fault. Ctrl+C keeps the smallest so far."""
    if random_weights and own_weights:
        raise engine.InputError("Choose one of --random-weights and --own-weights.")
    result = _checked(model, options, rtol, atol, output, bundle)
    if not result.fault:
        raise engine.ModelError(f"There is no fault to keep, so nothing was written. {result}")
    say(f"note: {result.fault.message}")
    with reporting("reducing", options.timeout) as control, cancel_on_interrupt(control):
        smallest = reduce_model(
            result,
            control,
            random=random_weights,
            own=own_weights,
            generated_inputs=options.arrays is None,
        )
    with reporting("saving", options.timeout) as control:
        inputs = save_reduction(smallest, output, control)
        if bundle and not save_bundle(smallest, bundle, control) and not smallest.own:
            say("note: IREE's own tools do not show this fault, and the bug report says so.")
    say(f"note: Compiles needed: {smallest.compiles}")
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
