"""Compares the current pipeline with another, for the Compare panel."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from passbench.app.controllers.compilers import FOLDER_OF_IREE
from passbench.app.controllers.context import Context, Controller
from passbench.app.controllers.pipeline_files import ask_for_pipeline
from passbench.app.controllers.request_queue import BuildRequest
from passbench.app.controllers.tasks import Task
from passbench.app.session.conditions import when_set
from passbench.app.session.selection import Pane
from passbench.engine.checks.pipelines import SideBySide, compare_pipelines
from passbench.engine.jobs.control import Control
from passbench.engine.measuring.baselines import (
    Baseline,
    compiler_baseline,
    saved_baseline,
    stock_baseline,
)
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.trace.results import Trace
from passbench.ui.panels.check.compare_panel import ComparePanel
from passbench.ui.widgets.menus import menu

_BaselineOf = Callable[[Recipe, str | None], Baseline]


class Comparisons(Controller):
    """While its tab is in front, a comparison is made again after each build."""

    def __init__(self, tab: Context) -> None:
        super().__init__(tab)
        self.job = Task(tab.page, tab.settings, if_cancelled="The comparison was cancelled.")
        self._comparison = tab.session.comparison
        self._pane = tab.session.selection.pane
        self._baseline_of: _BaselineOf | None = None
        self._unasked = False
        tab.page.results.add("Compare", partial(ComparePanel, self._comparison, tab.page.commands))
        self.job.done.connect(lambda both: self._end(both, ""))
        self.job.failed.connect(lambda message: self._end(None, message))
        self.job.cancelled.connect(self._give_up)
        self._build.started.connect(self._forget)
        self._build.finished.connect(self._on_built)
        self._comparison.place_chosen.connect(lambda: self._pane.set(Pane.COMPARISON))

        self._add_commands()

    def _add_commands(self) -> None:
        tab = self._tab
        add = tab.page.commands.add
        with_last = partial(self._compare, self._last)
        with_stock = partial(self._compare, stock_baseline)
        with_file = partial(ask_for_pipeline, tab, self._compare_with_file)
        with_other = partial(
            tab.dialogs.ask_existing_folder, FOLDER_OF_IREE, self._compare_with_compiler
        )
        with_installed = partial(self._compare, partial(compiler_baseline, ""))
        has_last = when_set(tab.session.choices.has_last)
        uses_other = self._document.when(lambda: self._document.recipe.compiler)
        choices = (
            add("side_last", None, "The &Last Pipeline", with_last, enabled=has_last),
            add("side_stock", None, "&Stock IREE", with_stock),
            add("side_file", None, "A Pipeline &File…", with_file, button="A Pipeline File…"),
            add("side_compiler", None, "&Another IREE…", with_other, button="Another IREE…"),
            add("side_installed", None, "The &Installed IREE", with_installed, enabled=uses_other),
        )
        tab.page.commands.place("compare", menu(tab.page, "Compare &Pipeline With", *choices))

    def _last(self, recipe: Recipe, device: str | None) -> Baseline:
        return saved_baseline("Last pipeline", self._build.previous or recipe, recipe, device)

    def _compare_with_file(self, path: Path, recipe: Recipe) -> None:
        self._compare(partial(saved_baseline, path.name, recipe))

    def _compare_with_compiler(self, folder: Path) -> None:
        self._compare(partial(compiler_baseline, str(folder)))

    def _compare(self, baseline_of: _BaselineOf) -> None:
        tab = self._tab

        def start(trace: Trace) -> None:
            request = tab.session.choices.request()

            def work(control: Control) -> SideBySide:
                baseline = baseline_of(trace.recipe, request.uri)
                workload = request.workload(trace, control)
                return compare_pipelines(trace, request.uri, baseline, workload, control)

            self.job.run(work, "Comparing…", still=True)
            self._comparison.set_sides(None, "Building the other pipeline, and measuring both…")

        self._baseline_of = baseline_of
        self._unasked = False
        tab.measurements.stop()
        tab.page.bring_forward("Compare")
        tab.builds.when_compiled(BuildRequest("Compare", start, self.job, dropped=self._give_up))

    def _forget(self) -> None:
        self.job.abandon()
        if self._baseline_of and self._session.shows("Compare"):
            self._comparison.set_sides(None, "Waiting for the build…")
        else:
            self._drop("")

    def _on_built(self) -> None:
        trace = self._build.trace
        if self._baseline_of and self._session.shows("Compare") and trace and trace.module:
            self._compare(self._baseline_of)
            self._unasked = True
        else:
            self._drop("")

    def _give_up(self) -> None:
        self._baseline_of = None
        self._drop("")

    def _end(self, both: SideBySide | None, message: str) -> None:
        if not both:
            self._drop(message)
            return
        self._comparison.set_sides(both)
        # A comparison that was only made again leaves the pane to the step being edited.
        if self._comparison.place and not self._unasked:
            self._pane.set(Pane.COMPARISON)

    def _drop(self, message: str) -> None:
        self._comparison.set_sides(None, message)
        if self._pane.value is Pane.COMPARISON:
            self._pane.set(Pane.STEP)
