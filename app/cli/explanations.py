"""Prints why a build's kernels are as they are."""

import textwrap

import typer

from passbench.app.cli.terminal import show_table
from passbench.engine.kernels.explanation import OUTSIDE, Explanation
from passbench.engine.kernels.fact_table import fact_table
from passbench.engine.kernels.notes import Note
from passbench.engine.measuring.reports import rounded

_WIDTH = 100


def show_explanation(explanation: Explanation, *, is_gpu: bool) -> None:
    show_table(*fact_table((each.facts for each in explanation.kernels), is_gpu=is_gpu))
    for name, first in explanation.ranking:
        if kernel := explanation.kernel(name):
            title = name
            if (time := kernel.time) and time.dispatches:
                spread = f" ({time.spread})" if time.spread else ""
                title += f": {time.bound}{rounded(1000 * time.seconds)} ms{spread}"
            _show_notes(title, *kernel.notes)
        else:
            _show_notes(OUTSIDE, first)
    if closing := [*filter(None, [explanation.roof]), *explanation.caveats]:
        typer.echo("\n".join(("", *map(str, closing))))


def _show_notes(title: str, *notes: Note) -> None:
    typer.echo(f"\n{title}")
    for note in notes:
        stake = f"[{rounded(1000 * note.seconds)} ms at stake] " if note.seconds else ""
        lines = textwrap.wrap(
            f"{stake}{note}",
            _WIDTH,
            initial_indent="  - ",
            subsequent_indent="    ",
            break_long_words=False,
            break_on_hyphens=False,
        )
        typer.echo("\n".join(lines))
