"""Progress and messages on standard error."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console, JustifyMethod
from rich.table import Column, Table

from passbench.app.cli.progress import ProgressDisplay
from passbench.engine.blame.prober import ProbeStarted
from passbench.engine.blame.reduction import Reduction
from passbench.engine.compiler.diagnostics import Lowering
from passbench.engine.compiler.pass_output import Printed
from passbench.engine.jobs.control import Control, Listener, Note, Progress
from passbench.engine.measuring.reports import rounded
from passbench.engine.pipeline.ordering import order_warnings
from passbench.engine.trace.results import Planned, State, StepResult, StepStarted
from passbench.engine.tuning.progress import Tried, Trying

# A kernel's name is never cut to fit the terminal.
_UNLIMITED_WIDTH = 10_000
_console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(text: str) -> None:
    _console.print(text)


def show_table(
    header: Sequence[str], rows: Sequence[Sequence[str]], justify: JustifyMethod = "right"
) -> None:
    """On standard output. The first column is set to the left, and `justify` is for the others."""
    first, *others = header
    columns = (Column(first), *(Column(title, justify=justify) for title in others))
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*row)
    Console(width=_UNLIMITED_WIDTH, markup=False, highlight=False, emoji=False).print(table)


def _print_lowerings(lowerings: tuple[Lowering, ...]) -> None:
    width = max(len(row.op) for row in lowerings)
    for row in lowerings:
        say(f"{row.count:>5} {row.op:<{width}}  {row.destination:<11}  {row.reason}")


def _say_printed(step: str, text: str) -> None:
    for line in text.splitlines():
        say(f"{step}: {line}")


@contextmanager
def reporting(
    activity: str, timeout: float | None, also: Listener | None = None
) -> Iterator[Control]:
    """A control whose events become messages and progress."""
    progress = ProgressDisplay(_console, activity)
    positions: dict[str, tuple[int, str]] = {}
    # The steps that have printed since their last result.
    printing: set[str] = set()

    def listen(event: object) -> None:
        if also:
            also(event)
        if isinstance(event, ProbeStarted) and not _console.is_terminal:
            say(f"Compile {event.number}: {event.title}")
        elif isinstance(event, Trying | ProbeStarted):
            progress.show(event.title)
        elif isinstance(event, Progress):
            progress.show(str(event), event.done, event.total)
        elif isinstance(event, Tried):
            latency = f"{rounded(1000 * event.latency)} ms, " if event.latency else ""
            say(f"{event.seconds:4.0f} s  {event.title}: {latency}{event.outcome}")
        elif isinstance(event, Reduction):
            say(f"{len(event.nodes)} of {event.of} nodes, at compile {event.compiles}")
        elif isinstance(event, Note):
            say(f"note: {event.text}")
        elif isinstance(event, Planned):
            steps = list(event.plan.pipeline.walk())
            positions.clear()
            positions.update((step.id, (index, step.name)) for index, step in enumerate(steps))
            progress.show("starting the compiler", 0, len(steps))
            for warning in order_warnings(event.plan):
                say(f"warning: {warning.text}")
        elif isinstance(event, StepStarted):
            # A kernel's steps are in no plan.
            if event.step in positions:
                index, name = positions[event.step]
                progress.show(
                    f"step {index + 1} of {len(positions)}: {name}", index, len(positions)
                )
        elif isinstance(event, Printed):
            printing.add(event.step)
            _say_printed(event.step, event.text)
        elif isinstance(event, StepResult):
            if event.lowerings:
                _print_lowerings(event.lowerings)
            if event.step not in printing:
                _say_printed(event.step, event.printed)
            printing.discard(event.step)
            for diagnostic in event.diagnostics:
                # A pass can report an error and go on, as with a file of patterns that is broken.
                passed_over = diagnostic.severity == "error" and event.state is not State.FAILED
                if diagnostic.severity == "warning" or passed_over:
                    say(f"warning: {event.step}: {diagnostic.message}")
                elif diagnostic.severity == "note":
                    say(f"note: {event.step}: {diagnostic.message}")

    with progress:
        yield Control(listen, timeout=timeout)
