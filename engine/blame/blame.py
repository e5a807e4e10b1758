"""Who is to blame for a failed check: the user's choices, a node, a step."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from passbench.engine.blame.choices import Choice, are_in_kernels, blamed_choices, own_step_of
from passbench.engine.blame.cutter import Cutter
from passbench.engine.blame.nodes import Culprit, NodeError, errors_by_node, first_faulty
from passbench.engine.blame.prober import Prober, why_no_part_shows
from passbench.engine.blame.steps import Suspects, blamed_steps, with_steps_of_node
from passbench.engine.checks.faults import RUN
from passbench.engine.checks.token_by_token import TOKEN_BY_TOKEN
from passbench.engine.checks.verdict import Check
from passbench.engine.errors import Cancelled, InputError, ModelError
from passbench.engine.jobs.control import Control, Listener, Note
from passbench.engine.trace.results import State

# The step is looked for on this many nodes before the blamed one, if they have the fault.
_NEARBY_NODES = 4
# The default budget is the time of this many builds of the model, and at least these seconds.
_BUILDS = 20
_LEAST_SECONDS = 180


@dataclass(frozen=True)
class Blame:
    """Also an event, each time that more is known. `node` is None if none could be named.

    `stopped` says why the search ended before it had all its answers. Another search would get
    further if this one `was_interrupted`.
    """

    node: str | None = None
    op: str = ""
    errors: tuple[NodeError, ...] = ()
    choices: tuple[Choice, ...] = ()
    steps: Suspects | None = None
    compiles: int = 0
    node_compiles: int = 0
    stopped: str = ""
    was_interrupted: bool = False

    def findings(self) -> list[str]:
        lines = []
        if self.choices:
            changes = "this change" if len(self.choices) == 1 else "these changes"
            lines.append(
                f"The fault needs {changes} of yours: {'; '.join(map(str, self.choices))}."
            )
        if self.node:
            op = f" ({self.op})" if self.op else ""
            lines.append(f"The first node to go wrong is '{self.node}'{op}.")
        if self.steps:
            lines.append(str(self.steps))
        if self.stopped:
            lines.append(self.stopped)
        return lines

    def as_data(self) -> dict[str, Any]:
        """For the JSON of `check` and `reduce`."""
        steps = self.steps
        return {
            "blamed_node": self.node,
            "blamed_op": self.op or None,
            "blamed_edits": [str(choice) for choice in self.choices],
            "blamed_step": steps and steps.only,
            "blamed_steps": steps
            and {
                "first": steps.first,
                "last": steps.last,
                "suspects": steps.ids,
                "changing_the_node": steps.of_node,
            },
            "findings": self.findings(),
            "blame_stopped": self.stopped or None,
        }


def default_budget(check: Check) -> float:
    return max(round(_BUILDS * check.trace.seconds), _LEAST_SECONDS)


def blame(check: Check, control: Control | None = None, budget: float | None = None) -> Blame:
    """After `budget` seconds, or a cancel, it returns what it has found so far.

    The listener gets ProbeStarted, Blame and Note events.
    """
    if not check.fault:
        raise InputError("The check has found no fault, so there is nothing to blame.")
    control = control or Control()
    latest = Blame(check.fault.node or None)
    budget = default_budget(check) if budget is None else budget

    def listen(event: object) -> None:
        nonlocal latest
        if isinstance(event, Blame):
            latest = event
        control.emit(event)

    prober = Prober(check, _Budgeted(control, budget, listen))
    try:
        return replace(_search(prober), compiles=prober.compiles)
    except Cancelled:
        why = "was stopped" if control.cancelled else f"used up its budget of {budget:g} s"
        stopped = f"Blame {why}. Its compiles are cached, so the next one gets further."
        return replace(latest, compiles=prober.compiles, stopped=stopped, was_interrupted=True)


class _Budgeted(Control):
    """The end of the budget cancels. As a time-out, it would pass for a hang of the model."""

    def __init__(self, parent: Control, seconds: float, listener: Listener) -> None:
        super().__init__(listener, timeout=parent.timeout, memory_limit=parent.memory_limit)
        self._parent = parent
        self._budget = parent.within(seconds)

    @property
    def cancelled(self) -> bool:
        return self._parent.cancelled or self._budget.expired


def _search(prober: Prober) -> Blame:
    check = prober.check
    fault = prober.fault
    is_of_cache = bool(check.cases) and check.cases[-1].variant == TOKEN_BY_TOKEN
    result = Blame(fault.node or None, choices=() if is_of_cache else tuple(blamed_choices(prober)))
    if fault.stage != RUN and not result.choices:
        result = replace(result, steps=Suspects((fault.stage,)))
    prober.control.emit(result)
    if why := why_no_part_shows(check):
        return replace(result, stopped="" if result.choices else why)
    if not result.node:
        try:
            with prober.cutter() as cutter:
                result = _with_node(result, prober, cutter)
        except ModelError as error:
            prober.control.emit(Note(f"No node is named. {error}"))
    case = check.cases[-1] if check.cases else None
    if _lacks_step(result, prober) and case and case.expected:
        own_step = own_step_of(result.choices)
        steps = blamed_steps(prober, check.trace, case.arrays, case.expected.outputs, own_step)
        result = replace(result, steps=steps)
    if result.steps and result.node:
        prober.control.emit(result)
        with suppress(ModelError):
            control = prober.control.within(None)
            steps = with_steps_of_node(result.steps, check.trace, result.node, control)
            result = replace(result, steps=steps)
    return result


def _lacks_step(result: Blame, prober: Prober) -> bool:
    """An edit of a kernel is the whole answer, and so is one that makes the build fail."""
    return prober.fault.stage == RUN and not result.steps and not are_in_kernels(result.choices)


def _with_node(result: Blame, prober: Prober, cutter: Cutter) -> Blame:
    before = prober.compiles
    errors = errors_by_node(prober, cutter) if prober.fault.kind == "mismatch" else []
    result = replace(result, errors=tuple(errors))
    prober.control.emit(result)
    if not (culprit := first_faulty(prober, cutter, errors)):
        prober.control.emit(Note("No node is named: no part of the model shows the fault alone."))
        return result
    node = cutter.graph.nodes[culprit.index]
    result = replace(result, node=node.name, op=node.op, node_compiles=prober.compiles - before)
    prober.control.emit(result)
    if not _lacks_step(result, prober):
        return result
    return replace(result, steps=_steps_near(culprit, prober, cutter, own_step_of(result.choices)))


def _steps_near(
    culprit: Culprit, prober: Prober, cutter: Cutter, own_step: str | None
) -> Suspects | None:
    """A few nodes are quicker to finish and run than the model, and far likelier to.

    A step that changes nothing in the whole model is no suspect. None if that leaves none.
    """
    nearby = cutter.graph.ancestors(culprit.index)[-_NEARBY_NODES:]
    for cut in (cutter.cut(nearby, cutter.graph.results(nearby, False)), culprit.cut):
        seen = prober.reproduced_in(cut, "With the nodes near it")
        if seen and cut.arrays is not None and cut.expected:
            steps = blamed_steps(prober, seen.trace, cut.arrays, cut.expected, own_step)
            changing = {r.step for r in prober.check.trace.results if r.state is State.CHANGED}
            ids = tuple(id for id in steps.ids if id in changing or id == own_step)
            return Suspects(ids) if ids else None
    return None
