"""Holds the candidates of a search to the verdict of `check`."""

from collections.abc import Mapping

from passbench.engine.checks.check import check_against
from passbench.engine.checks.references import BuildReference
from passbench.engine.checks.rounded_weights import ROUNDED, references_of
from passbench.engine.checks.tolerances import Tolerance
from passbench.engine.checks.verdict import Check, Verdict
from passbench.engine.errors import ModelError
from passbench.engine.jobs.control import Control
from passbench.engine.measuring.contenders import Workload
from passbench.engine.model.arrays import Array
from passbench.engine.storage.files import digest_of
from passbench.engine.trace.results import Trace


class CandidateCheck:
    """The reference's outputs are cached, so a candidate costs only its own runs."""

    def __init__(
        self,
        start: Trace,
        workload: Workload,
        inputs: Mapping[str, Array] | None,
        device: str | None,
    ) -> None:
        self._start, self._workload, self._inputs, self._device = start, workload, inputs, device
        entry, identity = workload.entry, (digest_of(start.compiled_module()), start.model.digest)
        # The first build takes the place of vmvx, which is far too slow for a model worth tuning.
        self._references = [
            *(
                each
                for each in references_of(start, entry)
                if each.independent or each.title == ROUNDED
            ),
            BuildReference(
                "the first build", (*identity, entry.name), lambda _: start, entry, device
            ),
        ]

    def begin(self, control: Control) -> list[str]:
        """What the user should know of the comparison. Raises ModelError if it cannot be made."""
        first = self._checked(self._start, control)
        if reason := _reason_to_reject(first):
            raise ModelError(f"Nothing was tuned, as the build to start from {reason}")
        assert first.reference
        self._references = [r for r in self._references if r.title == first.reference.title]
        if first.reference.title == ROUNDED:
            return [f"Candidates must match {ROUNDED}."]
        if first.independent:
            return first.caveats
        return ["No framework runs the model, so candidates must match the first build."]

    def require_match(self, candidate: Trace, control: Control) -> None:
        if reason := _reason_to_reject(self._checked(candidate, control)):
            raise ModelError(reason)

    def _checked(self, trace: Trace, control: Control) -> Check:
        blank = Check(trace, self._workload.entry, self._device, Tolerance.of(trace))
        return check_against(self._references, blank, self._inputs, control, self._workload.threads)


def _reason_to_reject(check: Check) -> str:
    """It follows the name of the build. Empty if that matches."""
    if check.matches:
        return ""
    if not check.fault:
        return f"cannot be checked. {check}"
    if check.verdict is Verdict.FAILS or not check.reference:
        return f"fails: {check.fault.message}"
    where = f" at {title}" if (title := check.cases[-1].title) else ""
    return f"does not match {check.reference.title}{where}: {check.fault.message}."
