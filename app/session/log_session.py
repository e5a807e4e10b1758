"""What the tab of a log or a trace folder knows."""

from collections.abc import Sequence

from passbench.app.session.observers import Event, Value
from passbench.app.session.problems import Problem
from passbench.app.session.session import PanelSession
from passbench.app.session.step_ir import StepIr
from passbench.engine.logs.steps import LoggedStep
from passbench.engine.trace.results import State

_MOST_PROBLEMS = 500


class LogSession(PanelSession):
    """`current` is a position in `steps`, or -1.

    `counterparts` are the steps of the trace called `other`, by the id of each of ours.
    """

    def __init__(self) -> None:
        super().__init__("Ops per Pass", results_open=False)
        self.steps: list[LoggedStep] = []
        self.current, self.ir = Value(-1), StepIr()
        self.other = ""
        self.counterparts: dict[str, LoggedStep] = {}
        self.grown: Event[()] = Event()
        self.replaced: Event[()] = Event()
        self.finished: Event[()] = Event()
        self._positions: dict[str, int] = {}
        self.problems.chosen.connect(lambda problem: self.select(problem.step))

    @property
    def step(self) -> LoggedStep | None:
        return self.steps[self.current.value] if self.current.value >= 0 else None

    def select(self, id: str) -> None:
        self.current.set(self._positions.get(id, self.current.value))

    def clear(self) -> None:
        self.current.set(-1)
        self.steps, self._positions = [], {}
        self.problems.clear()
        self.compare_with("", {})

    def add(self, steps: Sequence[LoggedStep]) -> None:
        self._positions |= {step.step: n for n, step in enumerate(steps, len(self.steps))}
        self.steps += steps
        for step in (step for step in steps if step.diagnostics):
            if step.state is State.FAILED or len(self.problems.listed) < _MOST_PROBLEMS:
                self.problems.add(*(Problem(each, step.step) for each in step.diagnostics))
        self.grown.emit()

    def compare_with(self, other: str, counterparts: dict[str, LoggedStep]) -> None:
        self.other, self.counterparts = other, counterparts
        self.replaced.emit()

    def differs(self, step: LoggedStep) -> bool:
        """From the other trace, which may also lack it."""
        theirs = self.counterparts.get(step.step)
        return bool(self.other) and (theirs is None or theirs.digest != step.digest)
