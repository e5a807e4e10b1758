"""Finds the next or the previous pass that changes one op."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from passbench.engine.ir.comparison import load_comparison
from passbench.engine.ir.following import followed
from passbench.engine.jobs.control import Control
from passbench.engine.trace.origins import origins_after
from passbench.engine.trace.results import State, StepResult, Trace, TracedStep

# Where a diff loses an op: takes its line after the first of two steps, and gives that after the
# second. They may come in either order.
Relocate = Callable[[int, int, int], int | None]


@dataclass(frozen=True)
class OpChange:
    """The step at `index` has changed the op, which is then at `line`, or gone."""

    index: int
    line: int | None


def next_change(
    steps: Sequence[TracedStep],
    index: int,
    line: int,
    direction: int,
    control: Control,
    relocate: Relocate | None = None,
) -> OpChange | None:
    """For the op at `line` after the step at `index`.

    Backward, the step that makes the op is the last to be found.
    """
    backward, here = direction < 0, steps[index].after
    for number in reversed(range(index + 1)) if backward else range(index + 1, len(steps)):
        step = steps[number]
        if step.state is not State.CHANGED or not step.after:
            continue
        control.raise_if_cancelled()
        entry, exit = (step.after, step.before) if backward else (step.before, step.after)
        if entry and entry != here:
            # In a log, one step may show a function and the next the whole module.
            moved = followed(load_comparison(here, entry, control), line, backward=False).line
            if moved is None:
                return None
            line = moved
        found = followed(load_comparison(step.before, step.after, control), line, backward=backward)
        if found.changed and backward and number < index:
            return OpChange(number, line)
        beyond = found.line
        if beyond is None and number and relocate:
            beyond = relocate(*((number, number - 1) if backward else (number - 1, number)), line)
        if found.changed and not backward:
            return OpChange(number, beyond)
        if beyond is None:
            return None
        here, line = exit, beyond
    return None


def passes_of(trace: Trace) -> list[StepResult]:
    """Without the results of loops and opened groups, which repeat what their steps did."""
    loops = {step.id for step in trace.pipeline.walk() if step.runs_in_steps}
    return [result for result in trace.results if result.step not in loops]


def by_source_node(trace: Trace, steps: Sequence[StepResult], control: Control) -> Relocate:
    """An op that a pass has replaced goes on as the main op of the same source node."""

    def relocate(source: int, target: int, line: int) -> int | None:
        names = set(origins_after(trace, steps[source], control).at(line))
        if not names:
            return None
        origins = origins_after(trace, steps[target], control)
        return origins.main_line(n for n, found in origins.lines.items() if names & set(found))

    return relocate
