"""The command that says how much memory a build needs, and what its file's bytes are."""

import json
from collections.abc import Sequence
from dataclasses import replace

import typer

from passbench import engine
from passbench.app.cli.options import Options, with_options
from passbench.app.cli.program import AsJson, ModelPath, command, raise_if_failed
from passbench.app.cli.terminal import reporting, show_table
from passbench.engine.memory import summaries
from passbench.engine.memory.plan import CallPlan, MemoryPlan
from passbench.engine.memory.planning import memory_of
from passbench.engine.model.graph import printable
from passbench.engine.model.language import DECODE, PREFILL
from passbench.engine.storage.byte_sizes import readable_size

_MOST_ROWS = 12


@command
@with_options
def memory(model: ModelPath, options: Options, as_json: AsJson = False) -> None:
    """Show a call's peak of memory, the layers that set it, and what the file's bytes are."""
    function = options.entry
    # A language model has these besides its entries.
    if function in (PREFILL, DECODE):
        options = replace(options, entry=None)
    with reporting("compiling", options.timeout) as control:
        opened, recipe = options.open(model, control)
        if function and not opened.contents.language:
            opened.entry(function)
        built = engine.build(opened, recipe, control, until=options.until)
    raise_if_failed(built)
    with reporting("planning", options.timeout) as control:
        entry = options.entry if opened.contents.language else function
        plan = memory_of(built, control, options.arrays, entry)
    if as_json:
        typer.echo(json.dumps(summaries.memory_as_data(plan, function), indent=1))
        return
    _show_call(plan, plan.call(function))
    _show_file(plan)


def _show_call(plan: MemoryPlan, call: CallPlan) -> None:
    if len(plan.calls) > 1:
        _table(("Function", "Peak"), [(c.function, summaries.peak_of(c)) for c in plan.calls])
        typer.echo(f"\nFor {printable(call.function)}:")
    _say([*summaries.about_the_peak(plan, call), *call.unknowns])
    if call.peak is None:
        return
    title = summaries.title_of(call.commands[call.peak])
    _say(["", f"The peak is at position {call.peak} of the call: {title}"])
    rows = [
        (summaries.layers_of(b.nodes), readable_size(b.bytes), summaries.lifetime_of(b), b.kind)
        for b in call.buffers_at(call.peak)
    ]
    _table(("Buffer of", "Size", "Positions", "Kind"), rows)


def _show_file(plan: MemoryPlan) -> None:
    if plan.parts:
        rows = [(part.name, readable_size(part.bytes)) for part in plan.parts]
        typer.echo()
        _table(("The .vmfb", readable_size(plan.file_bytes)), rows)
    if plan.archive_bytes is not None:
        _say(["", f"The weights that are kept apart take {readable_size(plan.archive_bytes)}."])
    if plan.weights:
        _say(["", *summaries.about_the_file(plan), ""])
        packings = summaries.by_packing(plan.weights)
        _table(("Packing", "Size"), [(g.name, readable_size(g.bytes)) for g in packings])
        typer.echo()
        layers = [
            (g.name, readable_size(g.bytes), g.packing) for g in summaries.by_layer(plan.weights)
        ]
        _table(("Weights of", "Size", "Packing"), layers)


def _say(lines: list[str]) -> None:
    typer.echo("\n".join(map(printable, lines)))


def _table(header: tuple[str, ...], rows: Sequence[Sequence[str]]) -> None:
    show_table(header, [[*map(printable, row)] for row in rows[:_MOST_ROWS]])
    if len(rows) > _MOST_ROWS:
        typer.echo(f"… and {len(rows) - _MOST_ROWS} more, which --json lists")
