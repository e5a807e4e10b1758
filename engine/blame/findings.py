"""Blame, then Reduce from its answer, then the bug report. What each finds is kept on disk."""

from dataclasses import dataclass, replace

from passbench.engine.blame.blame import Blame, blame
from passbench.engine.blame.bundle import BugReport, bug_report
from passbench.engine.blame.reduction import Reduction
from passbench.engine.checks.kept import keep, kept, key_for
from passbench.engine.checks.references import digests_of
from passbench.engine.checks.verdict import Check
from passbench.engine.jobs.control import Control


@dataclass(frozen=True)
class Findings:
    """All that is known of one fault. The `report` is that of the `reduction`."""

    blame: Blame | None = None
    reduction: Reduction | None = None
    report: BugReport | None = None

    def including(self, found: Blame | Reduction | BugReport) -> "Findings":
        if isinstance(found, Blame):
            return replace(self, blame=found)
        if isinstance(found, Reduction):
            return replace(self, reduction=found, report=None)
        return replace(self, report=found)

    def lines(self) -> list[str]:
        blamed = self.blame.findings() if self.blame else []
        return [*blamed, str(self.reduction)] if self.reduction else blamed


def kept_findings(check: Check) -> Findings:
    """Those of this fault, in this build and on these inputs, from the window or a command."""
    found: Findings | None = kept(_key_of(check)) if check.fault else None
    return found or Findings()


def keep_finding(check: Check, found: Blame | Reduction | BugReport) -> None:
    """What a search had found when it was stopped does not replace a whole answer."""
    earlier = kept_findings(check)
    if isinstance(found, Blame) and found.was_interrupted:
        is_worse = bool(earlier.blame and not earlier.blame.was_interrupted)
    elif isinstance(found, Reduction) and found.cancelled:
        is_worse = bool(earlier.reduction and not earlier.reduction.cancelled)
    else:
        is_worse = False
    if not is_worse:
        keep(_key_of(check), earlier.including(found))


def blame_and_keep(check: Check, control: Control, budget: float | None = None) -> Blame:
    found = blame(check, control, budget)
    keep_finding(check, found)
    return found


def answer_of_blame(check: Check, control: Control) -> Blame:
    """The one that was kept, if that search came to its end. The listener gets it too."""
    found = kept_findings(check).blame
    if not found or found.was_interrupted:
        found = blame_and_keep(check, control)
    control.emit(found)
    return found


def report_and_keep(check: Check, reduction: Reduction, control: Control) -> BugReport:
    report = bug_report(reduction, control)
    keep_finding(check, report)
    return report


def _key_of(check: Check) -> str:
    assert check.fault
    fault = (check.fault.kind, check.fault.stage, check.fault.signature)
    inputs = digests_of(check.cases[-1].arrays) if check.cases else []
    device = check.device if check.cases else None
    asked = (check.entry.name, device, check.tolerance, inputs)
    return key_for(check.trace, "findings", fault, asked)
