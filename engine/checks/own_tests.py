"""The check of IR that says itself what it should compute, with `check.expect_*` ops."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from passbench.engine.checks.faults import RUN, Fault
from passbench.engine.checks.verdict import Check, Verdict
from passbench.engine.errors import ModelError, WrongMachine
from passbench.engine.jobs.control import Control
from passbench.engine.machines.outcomes import Outcome, summary_of
from passbench.engine.model.arrays import Array
from passbench.engine.runs.calls import run_tests


@dataclass(frozen=True)
class CheckOfTests(Check):
    outcomes: tuple[Outcome, ...] = ()

    @property
    def verdict(self) -> Verdict:
        if self.fault:
            return Verdict.DIFFERS
        reached = any(each.count for each in self.outcomes)
        return Verdict.MATCHES if reached else Verdict.INCONCLUSIVE

    @property
    def independent(self) -> bool:
        return True

    def __str__(self) -> str:
        return summary_of(self.outcomes)


def check_own_tests(
    unchecked: Check,
    entry: str | None,
    inputs: Mapping[str, Array] | None,
    control: Control,
    threads: int | None,
) -> Check | None:
    """With no `entry`, of every function. None leaves the verdict to a reference."""
    trace = unchecked.trace
    if trace.failure:
        return None
    try:
        limited = control.within(control.timeout)
        outcomes = run_tests(trace, inputs, limited, entry, unchecked.device, threads)
    except WrongMachine as error:
        return replace(unchecked, obstacle=str(error))
    except ModelError as error:
        return replace(unchecked, fault=Fault.of_run(error))
    failed = next((each for each in outcomes if each.failures), None)
    if not outcomes or (unchecked.entry.outputs and not failed):
        return None
    result = CheckOfTests(
        trace, unchecked.entry, unchecked.device, unchecked.tolerance, outcomes=tuple(outcomes)
    )
    if not failed:
        return result
    fault = Fault("mismatch", RUN, str(failed))
    return replace(result, entry=trace.model.entry(failed.function), fault=fault)
