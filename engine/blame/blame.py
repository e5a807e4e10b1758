"""Who is to blame for a failed check: the user's choices, a node, a step."""

from dataclasses import dataclass, replace

from passbench.engine.blame.choices import Choice, blamed_choices
from passbench.engine.blame.cutter import Cutter
from passbench.engine.blame.nodes import Culprit, NodeError, errors_by_node, first_faulty
from passbench.engine.blame.prober import Prober, why_no_part_shows
from passbench.engine.blame.steps import StepRange, blamed_steps
from passbench.engine.checks.faults import RUN
from passbench.engine.checks.token_by_token import TOKEN_BY_TOKEN
from passbench.engine.checks.verdict import Check
from passbench.engine.errors import Cancelled, InputError, ModelError
from passbench.engine.jobs.control import Control, Listener, Note

# The step is looked for on this many nodes before the blamed one, if they have the fault.
_NEARBY_NODES = 4
# The default budget is the time of this many builds of the model, and at least these seconds.
_BUILDS, _LEAST_SECONDS = 20, 180


@dataclass(frozen=True)
class Blame:
    """Also an event, each time that more is known. `node` is None if none could be named.

    `stopped` says why the search ended before it had all its answers.
    """

    node: str | None = None
    op: str = ""
    errors: tuple[NodeError, ...] = ()
    choices: tuple[Choice, ...] = ()
    steps: StepRange | None = None
    compiles: int = 0
    node_compiles: int = 0
    stopped: str = ""

    def findings(self) -> list[str]:
        lines = []
        if self.choices:
            lines.append(
                f"The fault needs only this of yours: {'; '.join(map(str, self.choices))}."
            )
        if self.node:
            op = f" ({self.op})" if self.op else ""
            lines.append(f"The first node to go wrong is '{self.node}'{op}.")
        if self.steps and self.steps.first == self.steps.last:
            lines.append(f"The step to blame is {self.steps.first}.")
        elif self.steps:
            steps = self.steps
            suspects = f"the steps from {steps.first} to {steps.last}"
            lines.append(f"One of {suspects} is to blame. {steps.reason}")
        return [*lines, self.stopped] if self.stopped else lines


def default_budget(check: Check) -> float:
    return max(round(_BUILDS * check.trace.seconds), _LEAST_SECONDS)


def blame(check: Check, control: Control | None = None, budget: float | None = None) -> Blame:
    """After `budget` seconds, or a cancel, it returns what it has found so far.

    The listener gets ProbeStarted, Blame and Note events.
    """
    if not check.fault:
        raise InputError("The check has found no fault, so there is nothing to blame.")
    control, latest = control or Control(), Blame(check.fault.node or None)
    budget = default_budget(check) if budget is None else budget

    def listen(event: object) -> None:
        nonlocal latest
        if isinstance(event, Blame):
            latest = event
        control.emit(event)

    prober = Prober(check, _Budgeted(control, budget, listen))
    try:
        return _search(prober)
    except Cancelled:
        why = "was stopped" if control.cancelled else f"used up its budget of {budget:g} s"
        stopped = f"Blame {why}. Its compiles are cached, so the next one gets further."
        return replace(latest, compiles=prober.compiles, stopped=stopped)


class _Budgeted(Control):
    """The end of the budget cancels. As a time-out, it would pass for a hang of the model."""

    def __init__(self, parent: Control, seconds: float, listener: Listener) -> None:
        super().__init__(listener, timeout=parent.timeout, memory_limit=parent.memory_limit)
        self._parent, self._budget = parent, parent.within(seconds)

    @property
    def cancelled(self) -> bool:
        return self._parent.cancelled or self._budget.expired


def _search(prober: Prober) -> Blame:
    check, control, fault = prober.check, prober.control, prober.fault
    is_of_cache = bool(check.cases) and check.cases[-1].variant == TOKEN_BY_TOKEN
    result = Blame(fault.node or None, choices=() if is_of_cache else tuple(blamed_choices(prober)))
    if fault.stage != RUN and not result.choices:
        result = replace(result, steps=StepRange(fault.stage, fault.stage))
    control.emit(result)
    if why := why_no_part_shows(check):
        return replace(result, compiles=prober.compiles, stopped="" if result.choices else why)
    if not result.node:
        try:
            with prober.cutter() as cutter:
                result = _with_node(result, prober, cutter)
        except ModelError as error:
            control.emit(Note(f"No node is named. {error}"))
    case = check.cases[-1] if check.cases else None
    if not result.steps and not result.choices and case and case.expected:
        steps = blamed_steps(prober, check.trace, case.arrays, case.expected.outputs)
        result = replace(result, steps=steps)
    return replace(result, compiles=prober.compiles)


def _with_node(result: Blame, prober: Prober, cutter: Cutter) -> Blame:
    before = prober.compiles
    errors = errors_by_node(prober, cutter) if prober.fault.kind == "mismatch" else []
    prober.control.emit(result := replace(result, errors=tuple(errors)))
    if not (culprit := first_faulty(prober, cutter, errors)):
        prober.control.emit(Note("No node is named: no part of the model shows the fault alone."))
        return result
    node = cutter.graph.nodes[culprit.index]
    result = replace(result, node=node.name, op=node.op, node_compiles=prober.compiles - before)
    prober.control.emit(result)
    if result.steps or result.choices:
        return result
    return replace(result, steps=_steps_near(culprit, prober, cutter))


def _steps_near(culprit: Culprit, prober: Prober, cutter: Cutter) -> StepRange | None:
    """A few nodes are quicker to finish and run than the model, and far likelier to."""
    nearby = cutter.graph.ancestors(culprit.index)[-_NEARBY_NODES:]
    for cut in (cutter.cut(nearby, cutter.graph.results(nearby, False)), culprit.cut):
        seen = prober.reproduced_in(cut, "With the nodes near it")
        if seen and cut.arrays is not None and cut.expected:
            steps = blamed_steps(prober, seen.trace, cut.arrays, cut.expected)
            known = {step.id for step in prober.check.trace.pipeline.walk()}
            return steps if {steps.first, steps.last} <= known else None
    return None
