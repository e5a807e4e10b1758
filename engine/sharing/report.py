"""Writes a build as one HTML file that needs no network and runs no script.

It holds no weights, no source code and no folders.
"""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from passbench.engine.checks.check import check
from passbench.engine.checks.verdict import Check
from passbench.engine.errors import ModelError
from passbench.engine.frontends.registry import framework_of
from passbench.engine.ir.comparison import load_comparison
from passbench.engine.ir.private_text import Redactor, without_onnx_notes, without_weights
from passbench.engine.ir.text import read_ir
from passbench.engine.jobs.control import Control
from passbench.engine.kernels.kernel_times import KernelTime, caveat_of, profile
from passbench.engine.kernels.listing import kernels_of
from passbench.engine.measuring.contenders import Workload
from passbench.engine.measuring.figures import Measurement
from passbench.engine.measuring.reports import COLUMNS, cells, rounded, summary
from passbench.engine.measuring.rounds import measure
from passbench.engine.model.arrays import Array
from passbench.engine.model.graph import printable
from passbench.engine.pipeline.file import format_recipe
from passbench.engine.pipeline.flags import target_of
from passbench.engine.pipeline.options import format_pass
from passbench.engine.pipeline.private_paths import redactor_for
from passbench.engine.sharing.report_diffs import DiffRow, diff_rows
from passbench.engine.sharing.report_plots import latency_plot, ops_plot
from passbench.engine.storage import toolchains
from passbench.engine.storage.cache import Cache
from passbench.engine.storage.files import write_file
from passbench.engine.trace.op_history import passes_of
from passbench.engine.trace.results import State, StepResult, Trace
from passbench.engine.trace.trust import why_untrusted
from passbench.resources import REPORT_TEMPLATE

# These have far more ops than all the other phases, and would flatten them in the plot.
_FINAL_PHASES = ("hal", "vm")


@dataclass(frozen=True)
class Report:
    """`notes` say why a part is missing."""

    trace: Trace
    check: Check | None = None
    measurement: Measurement | None = None
    times: Sequence[KernelTime] = ()
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class _ShownStep:
    """`beyond` counts the changed lines that are not among the `rows`."""

    result: StepResult
    title: str
    phase: str
    rows: list[DiffRow]
    beyond: int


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
    """Checks the build, measures it against its framework, and times its kernels."""
    report = Report(trace)
    if not trace.module or not trace.model.entries:
        return report
    if trace.model.hazard:
        return replace(report, notes=(f"Not checked or measured. {why_untrusted(trace.model)}",))
    verdict = check(trace, inputs, control, entry=entry, device=device, threads=threads)
    report = replace(report, check=verdict)
    try:
        workload = Workload.of(trace, inputs, control.emit, entry, threads)
        contenders = [workload.compiled(target_of(trace.recipe).title, trace, device)]
        if framework_of(trace.model):
            contenders.append(workload.source(trace, device, control, optional=True))
        report = replace(report, measurement=(measured := measure(contenders, seconds, control)))
        latency, limited = measured.series[0].percentiles[0], control.within(control.timeout)
        return replace(report, times=profile(trace, workload.call(trace, device), latency, limited))
    except ModelError as error:
        return replace(report, notes=(str(error),))


def save_report(report: Report, path: Path, control: Control) -> None:
    import jinja2

    trace, measured = report.trace, report.measurement
    redacted = redactor_for(trace.recipe, trace.model.path)
    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: redacted(str(value)) if isinstance(value, str | Check) else value,
    )
    environment.filters |= {"rounded": rounded, "code": _as_code, "printable": printable}
    steps = [_shown(trace, result, redacted, control) for result in passes_of(trace)]
    plotted = [s for s in steps if s.rows and s.result.step.partition("/")[0] not in _FINAL_PHASES]
    runs = measured.series if measured else []
    timed = {each.name for each in report.times}
    page = environment.from_string(REPORT_TEMPLATE.read_text("utf-8")).render(
        report=report,
        trace=trace,
        target=target_of(trace.recipe).title,
        date=datetime.date.today().isoformat(),
        versions={
            name: toolchains.version_of(trace.recipe.compiler, name)
            for name in ("passbench", "iree-base-compiler")
        },
        module_bytes=trace.module.stat().st_size if trace.module else 0,
        recipe=format_recipe(trace.recipe),
        columns=COLUMNS,
        runs=[(cells(summary(measured, run)), measured.against(run)) for run in runs if measured],
        latency=latency_plot(runs),
        caveat=caveat_of(report.times),
        untimed=[kernel.name for kernel in kernels_of(trace) if kernel.name not in timed],
        steps=steps,
        plotted=plotted,
        ops=ops_plot([step.result for step in plotted]),
    )
    write_file(path, page.encode(errors="replace"))


def _shown(trace: Trace, result: StepResult, redacted: Redactor, control: Control) -> _ShownStep:
    control.raise_if_cancelled()
    step = trace.pipeline.step(result.step)
    rows: list[DiffRow] = []
    beyond = 0
    if result.state is State.CHANGED and result.after and result.after != result.before:
        before = result.before and _without_notes(result.before)
        comparison = load_comparison(before, _without_notes(result.after), control)
        rows, beyond = diff_rows(comparison, redacted)
    title = format_pass(step.name, step.options)
    return _ShownStep(result, title, trace.pipeline.phase_of(step.id).title, rows, beyond)


def _without_notes(ir: Path) -> Path:
    """They can span lines, so they go before the text is cut into rows."""
    text = read_ir(ir)
    if b"doc_string: " not in text and b"metadata_props: " not in text:
        return ir
    return Cache.default().put_text(without_onnx_notes(text.decode(errors="replace")))


def _as_code(text: str) -> str:
    return "\n".join(map(without_weights, text.split("\n")))
