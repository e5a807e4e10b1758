"""Writes a build as one HTML file that needs no network and runs no script.

It holds no weights, no source code and no folders.
"""

import datetime
from dataclasses import dataclass
from pathlib import Path

from passbench.engine.checks.verdict import Check
from passbench.engine.ir.comparison import load_comparison
from passbench.engine.ir.graph.loading import graph_of_step
from passbench.engine.ir.graph.step_graph import Group
from passbench.engine.ir.private_text import Redactor, without_onnx_notes, without_weights
from passbench.engine.ir.text import read_ir
from passbench.engine.jobs.control import Control
from passbench.engine.kernels.fact_table import fact_table
from passbench.engine.kernels.notes import Note
from passbench.engine.measuring.reports import COLUMNS, cells, rounded, summary
from passbench.engine.memory import summaries
from passbench.engine.model.graph import printable
from passbench.engine.model.summary import summary_of
from passbench.engine.pipeline.file import format_recipe
from passbench.engine.pipeline.flags import target_of
from passbench.engine.pipeline.options import format_pass
from passbench.engine.pipeline.private_paths import redactor_for
from passbench.engine.sharing.report_contents import Report
from passbench.engine.sharing.report_diffs import DiffRow, diff_rows
from passbench.engine.sharing.report_plots import latency_plot, memory_plot, ops_plot
from passbench.engine.storage import toolchains
from passbench.engine.storage.byte_sizes import readable_size
from passbench.engine.storage.cache import Cache
from passbench.engine.storage.files import write_file
from passbench.engine.trace.op_history import passes_of
from passbench.engine.trace.results import State, StepResult, Trace
from passbench.resources import REPORT_TEMPLATE

# These have far more ops than all the other phases, and would flatten them in the plot.
_FINAL_PHASES = ("hal", "vm")


@dataclass(frozen=True)
class _ShownStep:
    """`beyond` counts the changed lines that are not among the `rows`.

    `changes` are those of the main function's graph.
    """

    result: StepResult
    title: str
    phase: str
    rows: list[DiffRow]
    beyond: int
    changes: list[Group]


def save_report(report: Report, path: Path, control: Control) -> None:
    import jinja2

    trace, measured = report.trace, report.measurement
    redacted = redactor_for(trace.recipe, trace.model.path)
    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: (
            redacted(str(value)) if isinstance(value, str | Check | Note) else value
        ),
    )
    environment.filters |= {
        "rounded": rounded,
        "code": _as_code,
        "printable": printable,
        "size": readable_size,
    }
    steps = [_shown(trace, result, redacted, control) for result in passes_of(trace)]
    plotted = [step for step in steps if step.rows and not _is_final(step.result)]
    runs = measured.series if measured else []
    kernels = report.explanation.kernels
    times = sorted((each.time for each in kernels if each.time), key=lambda each: -each.seconds)
    call = report.memory and report.memory.call(report.entry)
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
        model_facts=summary_of(trace.model),
        times=times,
        kernel_facts=fact_table(
            (each.facts for each in kernels), is_gpu=not target_of(trace.recipe).is_cpu
        ),
        call=call,
        memory_plot=call and memory_plot(call),
        summaries=summaries,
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
    changes: list[Group] = []
    if result.state is State.CHANGED and result.after and result.after != result.before:
        before = result.before and _without_notes(result.before)
        comparison = load_comparison(before, _without_notes(result.after), control)
        rows, beyond = diff_rows(comparison, redacted)
        if result.before and not _is_final(result):
            changes = graph_of_step(result.before, result.after, control).groups()
    title = format_pass(step.name, step.options)
    phase = trace.pipeline.phase_of(step.id).title
    return _ShownStep(result, title, phase, rows, beyond, changes)


def _is_final(result: StepResult) -> bool:
    return result.step.partition("/")[0] in _FINAL_PHASES


def _without_notes(ir: Path) -> Path:
    """They can span lines, so they go before the text is cut into rows."""
    text = read_ir(ir)
    if b"doc_string: " not in text and b"metadata_props: " not in text:
        return ir
    return Cache.default().put_text(without_onnx_notes(text.decode(errors="replace")))


def _as_code(text: str) -> str:
    return "\n".join(map(without_weights, text.split("\n")))
