"""What a check has found, and how much that is worth."""

import enum
from dataclasses import dataclass, field
from typing import Any

from passbench.engine.checks.cases import Case
from passbench.engine.checks.faults import Fault
from passbench.engine.checks.references import Expected
from passbench.engine.checks.tolerances import Tolerance
from passbench.engine.machines.registry import EMULATOR
from passbench.engine.model.model import TRAINING_MODE, Entry
from passbench.engine.targets.devices import machine_of
from passbench.engine.trace.results import Trace

# A comparison is loose if a typical element may be off by this share of the values near it.
LOOSE = 0.02
NOT_INDEPENDENT = "That is not independent: it shows only faults of code generation."


def looseness(name: str, slack: float) -> str:
    amount = f"{slack:.0%} of its size" if slack < 1 else "more than its size"
    return f"The comparison is loose: {name} may be off by {amount}."


class Verdict(enum.StrEnum):
    MATCHES = "matches"
    DIFFERS = "differs"
    # The build or its run failed.
    FAILS = "fails"
    INCONCLUSIVE = "inconclusive"
    NOT_CHECKED = "not checked"


@dataclass(frozen=True)
class Check:
    """With a `fault`, the last case shows it. With an `obstacle`, nothing could be run.

    `gaps` has a sentence for each output whose comparison shows nothing, by its position.
    `cut_short` says why the reference gave out before the last case, if it did.

    A build with rounded weights has the check at `full_precision` that came first. If that one
    does not match, it `stands_in` as the result.
    """

    trace: Trace
    entry: Entry
    device: str | None
    tolerance: Tolerance
    cases: tuple[Case, ...] = ()
    fault: Fault | None = None
    obstacle: str = ""
    gaps: dict[int, str] = field(default_factory=dict)
    cut_short: str = ""
    full_precision: "Check | None" = None
    stands_in: bool = False

    @property
    def verdict(self) -> Verdict:
        if self.obstacle:
            return Verdict.NOT_CHECKED
        if self.fault:
            return Verdict.DIFFERS if self.fault.kind == "mismatch" else Verdict.FAILS
        compared = max((len(case.differences) for case in self.cases), default=0) - len(self.gaps)
        return Verdict.MATCHES if compared > 0 else Verdict.INCONCLUSIVE

    @property
    def matches(self) -> bool:
        return self.verdict is Verdict.MATCHES

    @property
    def checked(self) -> bool:
        return self.verdict not in (Verdict.INCONCLUSIVE, Verdict.NOT_CHECKED)

    @property
    def reference(self) -> Expected | None:
        return next((case.expected for case in reversed(self.cases) if case.expected), None)

    @property
    def independent(self) -> bool | None:
        if self.full_precision:
            return self.full_precision.independent
        return self.reference.independent if self.reference else None

    @property
    def loose(self) -> bool:
        return self.matches and bool(self._loose_outputs())

    @property
    def caveats(self) -> list[str]:
        """Sentences on what the verdict does not show."""
        found = []
        if self.matches:
            found += [looseness(name, slack) for name, slack in self._loose_outputs().items()]
            found += [f"Not compared: {gap}" for gap in self.gaps.values()]
        if self.cut_short:
            found.append(f"Further inputs were not tried. {self.cut_short}")
        if self.independent is False:
            found.append(NOT_INDEPENDENT)
        notes = self.trace.model.contents.notes
        return found + [note for note in notes if note.startswith(TRAINING_MODE)]

    def as_data(self) -> dict[str, Any]:
        """For `check --json` and an export's manifest."""
        return {
            "matches": self.matches,
            "checked": self.checked,
            "verdict": self.verdict,
            "summary": str(self),
            "reference": self.reference.title if self.reference else None,
            "independent": self.independent,
            "loose": self.loose,
            "caveats": self.caveats,
        }

    def __str__(self) -> str:
        sentences = [self._headline()]
        if (machine := machine_of(self.device)) and self.checked and not self.trace.failure:
            where = "in the emulator" if machine == EMULATOR else f"on {machine}"
            sentences.append(f"It ran {where}.")
        if self.stands_in:
            sentences.append("That is at full precision already.")
        if self.full_precision and self.full_precision.reference:
            sentences.append(
                f"At full precision, it matches {self.full_precision.reference.title}."
            )
        return " ".join((*sentences, *self.caveats))

    def _headline(self) -> str:
        if self.obstacle:
            return f"Not checked. {self.obstacle}"
        if self.fault and self.verdict is Verdict.FAILS:
            return self.fault.message
        if self.verdict is Verdict.INCONCLUSIVE:
            reasons = " ".join(self.gaps.values()) or "The model has no outputs."
            return f"Inconclusive. {reasons} Give inputs that the model is meant for."
        assert self.reference
        title, where = self.reference.title, self.cases[-1].title
        if self.fault:
            return f"Differs from {title} at {where}." if where else f"Differs from {title}."
        count = len(self.cases)
        return f"Matches {title} on {count} sets of inputs." if count > 1 else f"Matches {title}."

    def _loose_outputs(self) -> dict[str, float]:
        slacks: dict[str, float] = {}
        for each in (each for case in self.cases for each in case.differences):
            if each.slack > max(LOOSE, slacks.get(each.name, 0)):
                slacks[each.name] = each.slack
        return slacks
