"""Keeps the window's trace in step with the document."""

import time
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, Signal

from passbench import engine
from passbench.app.controllers.document import Document
from passbench.app.settings import Settings
from passbench.engine.checks.advice import offers_for
from passbench.engine.compiler.diagnostics import Diagnostic
from passbench.engine.frontends.opening import has_changed
from passbench.engine.jobs.control import Control, Note
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.storage.snapshots import Snapshot
from passbench.engine.trace.results import Planned, StepResult, StepStarted, Trace
from passbench.engine.trace.schedule import inputs_of
from passbench.ui.panels.passes.problems_panel import Problem
from passbench.ui.shell.workbench import Workbench
from passbench.ui.widgets.job_slot import JobSlot
from passbench.ui.widgets.labels import duration, file_size

# By the field of the recipe that a retry has turned off.
_GIVEN_UP = {"fast_flags": "flags for speed", "microkernels": "microkernels"}


class Builds(QObject):
    """`trace` is None unless it is the finished build of the document as it is now.

    `previous` is the last other recipe that compiled for this model. `inputs` are the files that
    the last build depends on, as it found them.
    """

    started = Signal()
    finished = Signal()

    def __init__(self, bench: Workbench, document: Document, settings: Settings) -> None:
        super().__init__(bench)
        self.trace: Trace | None = None
        self.previous: Recipe | None = None
        self.inputs = Snapshot()
        self._latest: Recipe | None = None
        self.job = JobSlot(self)
        self._bench, self._document, self._settings = bench, document, settings
        self._waiting: Callable[[Trace], None] | None = None
        self._positions: dict[str, int] = {}
        self._started = 0.0
        self.job.events.connect(self._on_events)
        self.job.done.connect(self._on_done)
        self.job.failed.connect(self._on_failed)
        self.job.cancelled.connect(lambda: self._end("Cancelled. Compile goes on from here."))
        document.changed.connect(self._on_changed)
        bench.passes.current_changed.connect(self._show_current)
        bench.problems.chosen.connect(self._go_to)
        bench.commands.compile.triggered.connect(lambda: self.start())
        bench.commands.run_to_step.triggered.connect(lambda: self.start(bench.passes.current))
        bench.status.follow(self.job)

    def start(self, until: str | None = None) -> None:
        model, recipe, bench = self._document.model, self._document.working_recipe, self._bench

        def work(control: Control) -> Trace:
            # A file that a flag names can be so wrong that there is no pipeline to name it.
            control.emit(inputs_of(model, recipe.flags, (), control))
            # Trust was given to the old content, so new content that needs it is refused.
            fresh = engine.open_model(model.path, control) if has_changed(model, control) else model
            return engine.build(fresh, recipe, control, until=until)

        self.started.emit()
        self.trace, self.inputs, self._started = None, Snapshot(), time.monotonic()
        self.job.start(work, self._settings.timeout)
        bench.clear_errors()
        if note := _given_up(self._document.recipe, recipe):
            bench.problems.add_note(note)
        bench.passes.begin_build()
        bench.status.show_busy("Finding the compiler's pipeline…")
        self._show_current()

    def when_compiled(self, use: Callable[[Trace], None]) -> None:
        """Call `use` with the build of the current recipe, now or as soon as it is there."""
        trace = self.trace
        whole = trace and all(file.exists() for each in trace.results for file in each.files)
        if trace and trace.module and whole and not self.inputs.touched():
            use(trace)
            return
        self._waiting = use
        if not self.job.busy or self.inputs.touched():
            self.start()

    def _on_changed(self) -> None:
        if self._waiting:
            self._waiting = None
            self._bench.banner.show_notice("The pipeline changed, so the run or export is off.")
        self.start()

    def _on_events(self, events: list[object]) -> None:
        bench, passes = self._bench, self._bench.passes
        results: list[StepResult] = []
        running = passes.model.running
        for event in events:
            if isinstance(event, Planned):
                results, running = [], ""
                self._on_planned(event)
            elif isinstance(event, Snapshot):
                self.inputs = event
            elif isinstance(event, StepStarted):
                running = event.step
            elif isinstance(event, StepResult):
                results.append(event)
                running = ""
                for diagnostic in event.diagnostics:
                    bench.problems.add(Problem(diagnostic, event.step, event.round))
            elif isinstance(event, Note):
                bench.problems.add_note(event.text)
        passes.show_progress(results, running)
        if latest := running or (results[-1].step if results else ""):
            number, total = self._positions[latest] + 1, len(self._positions)
            name = latest.rpartition("/")[2]
            bench.status.show_busy(f"Step {number} of {total}: {name}", number, total)
        if results and not passes.current:
            passes.select(results[0].step)
        elif any(result.step == passes.current for result in results):
            self._show_current()

    def _on_planned(self, event: Planned) -> None:
        passes, problems = self._bench.passes, self._bench.problems
        self.inputs = event.inputs
        self._positions = {step.id: n for n, step in enumerate(event.plan.pipeline.walk())}
        if event.plan != passes.model.plan:
            passes.set_plan(event.plan)
        passes.begin_build()
        # After a retry, the first attempt's diagnostics are about steps that have gone.
        notes = [problem for problem in problems.problems if not problem.step]
        problems.clear()
        for note in notes:
            problems.add(note)
        for warning in passes.model.warnings:
            problems.add(Problem(Diagnostic("warning", warning.text), warning.step))

    def _on_done(self, trace: Trace) -> None:
        self.trace = trace
        self._document.refresh(trace.model)
        bench, waiting = self._bench, self._waiting
        took = duration(time.monotonic() - self._started)
        if trace.failure:
            bench.result_tabs.setCurrentWidget(bench.problems)
            if bench.passes.current == trace.results[0].step:
                bench.passes.select(trace.failure.step)
            self._end(f"{trace.pipeline.step(trace.failure.step).name} failed. See Problems.")
            self._offer_remedies(trace)
            if waiting:
                bench.show_obstacle("The model does not compile. Problems says why.")
            return
        if note := _given_up(self._document.working_recipe, trace.recipe):
            bench.banner.show_notice(note)
        self._document.note_fallback(trace.recipe)
        if trace.module:
            if trace.recipe != self._latest:
                self.previous, self._latest = self._latest, trace.recipe
            self._end(f"Compiled in {took}: {file_size(trace.module.stat().st_size)}")
        else:
            self._end(f"Stopped after {trace.results[-1].step}. Compile runs the rest.")
        if waiting and trace.module:
            waiting(trace)
        elif waiting:
            self.when_compiled(waiting)

    def _offer_remedies(self, trace: Trace) -> None:
        bench, document = self._bench, self._document
        offers: list[tuple[str, Callable[[], None]]] = []
        for offer in offers_for(trace, document.recipe, bench.passes.model.plan):
            change = offer.recipe and partial(document.change, "Remedy", offer.recipe)
            offers.append((offer.title, change or bench.commands.dimensions.trigger))
        if trace.failure and not any(each.node for each in trace.failure.diagnostics):
            offers.append(("Find the Node", bench.commands.blame.trigger))
        bench.problems.offers.show_offers(offers)

    def _on_failed(self, message: str) -> None:
        self._bench.show_error(message)
        self._end("The build failed.")

    def _end(self, status: str) -> None:
        self._waiting = None
        self._bench.passes.end_build()
        self._bench.status.show_idle(status)
        self._show_current()
        self.finished.emit()

    def _show_current(self) -> None:
        passes = self._bench.passes
        step = passes.current_step()
        results = passes.model.results.get(passes.current, [])
        idle = "This step has not run." if step else "Select a step to see its IR."
        message = "Compiling…" if self.job.busy else idle
        self._bench.ir.set_outdated(passes.current in passes.model.stale)
        self._bench.ir.show_step(step.name if step else "", list(results), message)

    def _go_to(self, problem: Problem) -> None:
        if problem.diagnostic.node:
            self._bench.model.select([problem.diagnostic.node])
        if problem.step:
            self._bench.passes.select(problem.step)
            self._bench.ir.go_to_line(problem.round, problem.diagnostic.line)


def _given_up(wanted: Recipe, used: Recipe) -> str:
    lost = [name for key, name in _GIVEN_UP.items() if getattr(wanted, key) != getattr(used, key)]
    text = f"The {' and the '.join(lost)} fail on this model, so it is built without them."
    return text if lost else ""
