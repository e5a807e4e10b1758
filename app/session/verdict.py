"""Whether the build's numbers are right, and what blame and reduction have found."""

from passbench.app.session.observers import Event, Value
from passbench.engine.blame.blame import Blame
from passbench.engine.blame.bundle import BugReport
from passbench.engine.blame.findings import Findings
from passbench.engine.blame.reduction import Reduction
from passbench.engine.checks.verdict import Check

# rtol and atol. None is the default.
Tolerances = tuple[float | None, float | None]


class CheckState:
    """All of it is about the current build. That of earlier ones is kept on disk.

    `message` is the check in words, or says why there is none. A check that `is_recalled` was made
    earlier, on the same build and inputs.
    """

    def __init__(self) -> None:
        self.check: Check | None = None
        self.findings = Findings()
        self.message = ""
        self.checking = False
        self.is_recalled = False
        self.build_failed = Value(False)
        self.tolerances: Tolerances = (None, None)
        self.random_weights = Value(True)
        self.changed: Event[()] = Event()
        self.found: Event[()] = Event()
        self.check_wanted: Event[()] = Event()

    @property
    def blame(self) -> Blame | None:
        return self.findings.blame

    @property
    def reduction(self) -> Reduction | None:
        return self.findings.reduction

    def forget(self, message: str, *, checking: bool = False) -> None:
        self.check = None
        self.findings = Findings()
        self.message = message
        self.checking = checking
        self.is_recalled = False
        self.changed.emit()
        self.found.emit()

    def set_check(self, check: Check, findings: Findings, *, is_recalled: bool) -> None:
        self.check = check
        self.findings = findings
        self.message = str(check)
        self.checking = False
        self.is_recalled = is_recalled
        self.changed.emit()
        self.found.emit()

    def add_finding(self, found: Blame | Reduction | BugReport) -> None:
        self.findings = self.findings.including(found)
        self.found.emit()
