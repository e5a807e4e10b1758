"""Shows a finished trace in the chart and in the tables of rewrites and lowerings."""

from collections.abc import Sequence
from functools import partial

from passbench.app.controllers.context import Context
from passbench.app.session.observers import follow
from passbench.app.session.session import Session
from passbench.engine.trace.results import StepResult
from passbench.ui.panels.passes.lowering_table import LoweringTable
from passbench.ui.panels.passes.ops_chart import OpsChart
from passbench.ui.panels.passes.rewrite_table import RewriteTable


def install(tab: Context) -> None:
    session, panels = tab.session, tab.page.results
    panels.add("Ops per Pass", partial(_chart, session))
    panels.add("Rewrites", partial(_rewrites, session))
    panels.add("Lowering", partial(_lowerings, session))

    def offer_tables() -> None:
        panels.offer("Rewrites", any(result.rewrites for result in _results(session)))
        panels.offer("Lowering", any(result.lowerings for result in _results(session)))

    follow(offer_tables, session.build.finished)


def _results(session: Session) -> Sequence[StepResult]:
    return session.build.trace.results if session.build.trace else ()


def _chart(session: Session) -> OpsChart:
    chart, build, selection = OpsChart(), session.build, session.selection

    def show() -> None:
        phases = build.trace.pipeline.phases if build.trace else ()
        steps = (
            (step, phase) for phase in phases for step in phase.walk() if not step.runs_in_steps
        )
        chart.show_steps(_results(session), {step.id: phase.title for step, phase in steps})

    follow(show, build.finished, build.revised)
    follow(lambda: chart.mark(selection.current), selection.changed)
    chart.step_clicked.connect(lambda step, round: session.go_to(step, round))
    return chart


def _rewrites(session: Session) -> RewriteTable:
    table = RewriteTable()
    follow(lambda: table.show_rewrites(_results(session)), session.build.finished)
    table.step_chosen.connect(lambda step, round: session.go_to(step, round))
    return table


def _lowerings(session: Session) -> LoweringTable:
    table = LoweringTable()

    def show() -> None:
        table.show_lowerings([row for result in _results(session) for row in result.lowerings])

    follow(show, session.build.finished)
    return table
