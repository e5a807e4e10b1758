"""The command that tries a pipeline on generated models."""

import json
from pathlib import Path
from typing import Annotated

import typer

from passbench.app.cli.options import Options, with_options
from passbench.app.cli.program import (
    AsJson,
    cancel_on_interrupt,
    command,
    opened_to_run,
    output_option,
)
from passbench.app.cli.terminal import reporting, say
from passbench.engine import InputError
from passbench.engine.fuzzing.campaign import Campaign, formats_of, fuzz as run_campaign
from passbench.engine.fuzzing.findings import Finding, Tally, title_of
from passbench.engine.fuzzing.formats import FORMATS
from passbench.resources import SAMPLES

_USUAL_COUNT = 100
# A line of counts after so many cases.
_REPORTED_EVERY = 32
_OF_ONE_MODEL = "dims values keep passes case until entry inputs texts picture".split()
_FLAGS = {"dims": "dim", "values": "value", "passes": "pass-pipeline", "texts": "text"}


@command
@with_options
def fuzz(
    options: Options,
    output: Annotated[Path, output_option("DIR", "The folder for the reduced models.")],
    formats: Annotated[
        list[str] | None,
        typer.Option("--from", metavar="|".join(FORMATS), help="Repeatable. Default: all."),
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="That of the first case.")] = 0,
    count: Annotated[
        int | None, typer.Option(metavar="N", min=1, help=f"Cases in all. Default: {_USUAL_COUNT}.")
    ] = None,
    budget: Annotated[
        float | None, typer.Option(metavar="SECONDS", min=1, help="Go on for this long.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Try a pipeline on generated models. Ctrl+C keeps what has been found."""
    if count and budget:
        raise InputError("Choose one of --count and --budget.")
    for name in (name for name in _OF_ONE_MODEL if getattr(options, name) is not None):
        flag = _FLAGS.get(name, name)
        raise InputError(f"fuzz makes its own models, so it does not take --{flag}.")
    campaign = Campaign(
        tuple(formats or ()), seed, None if budget else count or _USUAL_COUNT, budget
    )
    # Its steps stand for those of the generated models, where an option names one.
    sample = SAMPLES / FORMATS[formats_of(campaign)[0]].sample
    with reporting("fuzzing", options.timeout, _Reporter()) as control:
        _, recipe, device = opened_to_run(str(sample), options, control.quietly())
        say(f"Fuzzing. Faults are saved in {output}, and Ctrl+C keeps them.")
        with cancel_on_interrupt(control):
            tally = run_campaign(campaign, recipe, output, control, device=device)
    if as_json:
        typer.echo(json.dumps(tally.as_data(), indent=2))
    else:
        for fault in tally.faults:
            typer.echo(f"{_described(fault)}\n  {output / fault.model}")
        typer.echo(f"Interrupted after {tally}" if tally.cancelled else str(tally))
    raise typer.Exit(int(tally.has_failed))


class _Reporter:
    """Tells of each fault as it is found."""

    def __init__(self) -> None:
        self._told = 0
        self._tried = 0

    def __call__(self, event: object) -> None:
        if isinstance(event, Tally):
            for fault in event.faults[self._told :]:
                say(_described(fault))
            self._told = len(event.faults)
            if event.tried >= self._tried + _REPORTED_EVERY:
                self._tried = event.tried
                say(str(event))


def _described(fault: Finding) -> str:
    cases = f", in {fault.count} cases" if fault.count > 1 else ""
    origin = f"--from {fault.format} --seed {fault.seed}"
    return f"{title_of(fault.kind)}: {fault.title} ({origin}{cases}): {fault.summary}"
