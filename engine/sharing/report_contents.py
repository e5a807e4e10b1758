"""Finds out what a report says of a build: its verdict, speed, kernels and memory."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from passbench.engine.blame.findings import answer_of_blame
from passbench.engine.checks.check import check
from passbench.engine.checks.verdict import Check
from passbench.engine.errors import InputError, ModelError
from passbench.engine.frontends.registry import framework_of
from passbench.engine.jobs.control import Control
from passbench.engine.kernels.explanation import Explanation, explain_build
from passbench.engine.machines.machine import ModuleCall
from passbench.engine.measuring.contenders import Workload
from passbench.engine.measuring.figures import Measurement
from passbench.engine.measuring.rounds import measure
from passbench.engine.memory.plan import MemoryPlan
from passbench.engine.memory.planning import memory_of
from passbench.engine.model.arrays import Array
from passbench.engine.pipeline.flags import target_of
from passbench.engine.trace.results import Trace
from passbench.engine.trace.trust import why_untrusted


@dataclass(frozen=True)
class Report:
    """`findings` are Blame's, and `notes` say why the build was not run.

    `gaps` say why a section is missing, by its name.
    """

    trace: Trace
    entry: str | None = None
    check: Check | None = None
    findings: tuple[str, ...] = ()
    measurement: Measurement | None = None
    explanation: Explanation = field(default_factory=Explanation)
    memory: MemoryPlan | None = None
    notes: tuple[str, ...] = ()
    gaps: Mapping[str, str] = field(default_factory=dict)


def gather(
    trace: Trace,
    inputs: Mapping[str, Array] | None,
    seconds: float,
    control: Control,
    *,
    entry: str | None = None,
    device: str | None = None,
    threads: int | None = None,
) -> Report:
    """Checks the build, measures it against its framework, and explains it."""
    report = Report(trace, entry)
    if not trace.module or not trace.model.entries:
        return explained(report, inputs, control)
    if trace.model.hazard:
        note = f"Not checked or measured. {why_untrusted(trace.model)}"
        return explained(replace(report, notes=(note,)), inputs, control)
    verdict = check(trace, inputs, control, entry=entry, device=device, threads=threads)
    report = replace(report, check=verdict)
    if verdict.fault:
        blamed = answer_of_blame(verdict, control.quietly())
        report = replace(report, findings=tuple(blamed.findings()))
    try:
        workload = Workload.of(trace, inputs, control.emit, entry, threads)
        contenders = [workload.compiled(target_of(trace.recipe).title, trace, device)]
        if framework_of(trace.model):
            contenders.append(workload.source(trace, device, control, optional=True))
        report = replace(report, measurement=measure(contenders, seconds, control))
        task = workload.call(trace, device)
    except ModelError as error:
        return explained(replace(report, notes=(str(error),)), inputs, control)
    return explained(report, inputs, control, task)


def explained(
    report: Report,
    inputs: Mapping[str, Array] | None,
    control: Control,
    task: ModuleCall | None = None,
) -> Report:
    """With what needs no device: the kernels' facts and the memory. A `task` adds their times."""
    trace = report.trace
    if trace.failure:
        return report
    gaps = {}
    try:
        explanation = explain_build(trace, control.within(control.timeout), task)
        report = replace(report, explanation=explanation)
    except (InputError, ModelError) as error:
        gaps["kernels"] = str(error)
    try:
        memory = memory_of(trace, control.within(control.timeout), inputs, report.entry)
        report = replace(report, memory=memory)
    except (InputError, ModelError) as error:
        gaps["memory"] = str(error)
    return replace(report, gaps=gaps)
