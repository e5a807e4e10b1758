"""Prints why a build's kernels are as they are."""

import textwrap

import typer

from passbench.app.cli.terminal import show_table
from passbench.engine.kernels.explanation import OUTSIDE, Explanation, KernelWhy
from passbench.engine.kernels.fact_table import UNKNOWN, fact_table
from passbench.engine.kernels.notes import Note, stake_in_ms
from passbench.engine.measuring.reports import rounded

_WIDTH = 100


def show_explanation(explanation: Explanation, *, is_gpu: bool) -> None:
    if explanation.kernels:
        _show_kernels(explanation.kernels, is_gpu=is_gpu)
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
        gap = "\n" if explanation.kernels else ""
        typer.echo(gap + "\n".join(map(str, closing)))


def _show_kernels(kernels: tuple[KernelWhy, ...], *, is_gpu: bool) -> None:
    titles, rows = fact_table((each.facts for each in kernels), is_gpu=is_gpu)
    if any(each.time for each in kernels):
        titles[1:1] = ["ms", "At stake"]
        for row, kernel in zip(rows, kernels, strict=True):
            row[1:1] = _times_of(kernel)
    show_table(titles, rows)


def _times_of(kernel: KernelWhy) -> tuple[str, str]:
    time = kernel.time
    if not (time and time.dispatches):
        return UNKNOWN, UNKNOWN
    return f"{time.bound}{rounded(1000 * time.seconds)}", stake_in_ms(kernel.stake)


def _show_notes(title: str, *notes: Note) -> None:
    typer.echo(f"\n{title}")
    for note in notes:
        stake = f"[{note.stake}] " if note.stake else ""
        lines = textwrap.wrap(
            f"{stake}{note}",
            _WIDTH,
            initial_indent="  - ",
            subsequent_indent="    ",
            break_long_words=False,
            break_on_hyphens=False,
        )
        typer.echo("\n".join(lines))
