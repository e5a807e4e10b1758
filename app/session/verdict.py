"""Whether the build's numbers are right, and what blame and reduction have found."""

from passbench.app.session.observers import Event, Value
from passbench.engine.blame.blame import Blame
from passbench.engine.blame.reduction import Reduction
from passbench.engine.checks.verdict import Check

# rtol and atol. None is the default.
Tolerances = tuple[float | None, float | None]


class CheckState:
    """`check` and `blame` are about the current build. A reduction outlives it, to be saved.

    `message` is the check in words, or says why there is none.
    """

    def __init__(self) -> None:
        self.check: Check | None = None
        self.blame: Blame | None = None
        self.reduction: Reduction | None = None
        self.message, self.checking = "", False
        self.findings: list[str] = []
        self.tolerances: Tolerances = (None, None)
        self.random_weights = Value(True)
        self.changed: Event[()] = Event()
        self.found: Event[()] = Event()
        self.check_wanted: Event[()] = Event()

    def forget(self, message: str, *, checking: bool = False) -> None:
        self.check = self.blame = None
        self.message, self.checking, self.findings = message, checking, []
        self.changed.emit()

    def set_check(self, check: Check) -> None:
        self.check, self.message, self.checking = check, str(check), False
        self.changed.emit()

    def add_finding(self, found: Blame | Reduction) -> None:
        if isinstance(found, Blame):
            self.blame = found
        else:
            self.reduction = found
        self.findings = list(self.blame.findings()) if self.blame else []
        if self.reduction:
            self.findings.append(str(self.reduction))
        self.found.emit()
