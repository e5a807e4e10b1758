"""Keeps the window's trace in step with the document."""

import time
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, Signal

from passbench import engine
from passbench.app.document import Document
from passbench.app.settings import Settings
from passbench.engine.checks.advice import offers_for
from passbench.engine.jobs.control import Control, Note
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.steps.diagnostics import Diagnostic
from passbench.engine.trace.results import Planned, StepResult, StepStarted, Trace
from passbench.ui.job_slot import JobSlot
from passbench.ui.labels import duration, file_size
from passbench.ui.main_window import MainWindow
from passbench.ui.problems_panel import Problem

# By the field of the recipe that a retry has turned off.
_GIVEN_UP = {"fast_flags": "flags for speed", "microkernels": "microkernels"}


class Builds(QObject):
    """`trace` is None unless it is the finished build of the document as it is now.

    `previous` is the last other recipe that compiled for this model.
    """

    started = Signal()
    finished = Signal()

    def __init__(self, window: MainWindow, document: Document, settings: Settings) -> None:
        super().__init__(window)
        self.trace: Trace | None = None
        self.previous: Recipe | None = None
        self._latest: Recipe | None = None
        self.job = JobSlot(self)
        self._window, self._document, self._settings = window, document, settings
        self._waiting: Callable[[Trace], None] | None = None
        self._positions: dict[str, int] = {}
        self._started = 0.0
        self.job.events.connect(self._on_events)
        self.job.done.connect(self._on_done)
        self.job.failed.connect(self._on_failed)
        self.job.cancelled.connect(lambda: self._end("Cancelled. Compile goes on from here."))
        document.opened.connect(self._on_opened)
        document.changed.connect(self._on_changed)
        window.passes.current_changed.connect(self._show_current)
        window.problems.chosen.connect(self._go_to)
        window.commands.compile.triggered.connect(lambda: self.start())
        window.commands.run_to_step.triggered.connect(lambda: self.start(window.passes.current))
        window.commands.cancel.triggered.connect(self.job.cancel)
        window.closing.connect(self.job.close)

    def start(self, until: str | None = None) -> None:
        model, recipe, window = self._document.model, self._document.working_recipe, self._window
        if model is None:
            return

        def work(control: Control) -> Trace:
            # Trust was given to the old content, so new content that needs it is refused.
            fresh = engine.open_model(model.path, control) if model.changed_on_disk() else model
            return engine.build(fresh, recipe, control, until=until)

        self.started.emit()
        self.trace, self._started = None, time.monotonic()
        self.job.start(work, self._settings.timeout)
        window.problems.clear()
        if note := _given_up(self._document.recipe, recipe):
            window.problems.add_note(note)
        window.passes.begin_build()
        window.status.show_busy("Finding the compiler's pipeline…")
        self._show_current()

    def when_compiled(self, use: Callable[[Trace], None]) -> None:
        """Call `use` with the build of the current recipe, now or as soon as it is there."""
        trace = self.trace
        if trace and trace.module and trace.module.exists() and not trace.model.changed_on_disk():
            use(trace)
            return
        self._waiting = use
        if not self.job.busy:
            self.start()

    def _on_opened(self) -> None:
        self.previous = self._latest = None
        self._window.passes.clear()
        self._window.ir.clear()
        self._on_changed()

    def _on_changed(self) -> None:
        if self._waiting:
            self._waiting = None
            self._window.banner.show_notice("The pipeline changed, so the run or export is off.")
        self.start()

    def _on_events(self, events: list[object]) -> None:
        window, passes = self._window, self._window.passes
        results: list[StepResult] = []
        running = passes.model.running
        for event in events:
            if isinstance(event, Planned):
                results, running = [], ""
                self._on_planned(event)
            elif isinstance(event, StepStarted):
                running = event.step
            elif isinstance(event, StepResult):
                results.append(event)
                running = ""
                for diagnostic in event.diagnostics:
                    window.problems.add(Problem(diagnostic, event.step, event.round))
            elif isinstance(event, Note):
                window.problems.add_note(event.text)
        passes.show_progress(results, running)
        if latest := running or (results[-1].step if results else ""):
            number, total = self._positions[latest] + 1, len(self._positions)
            name = latest.rpartition("/")[2]
            window.status.show_busy(f"Step {number} of {total}: {name}", number, total)
        if results and not passes.current:
            passes.select(results[0].step)
        elif any(result.step == passes.current for result in results):
            self._show_current()

    def _on_planned(self, event: Planned) -> None:
        passes, problems = self._window.passes, self._window.problems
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
        window, waiting = self._window, self._waiting
        took = duration(time.monotonic() - self._started)
        if trace.failure:
            window.result_tabs.setCurrentWidget(window.problems)
            self._end(f"{trace.pipeline.step(trace.failure.step).name} failed. See Problems.")
            self._offer_remedies(trace)
            if waiting:
                window.banner.show_error("The model does not compile. Problems says why.")
            return
        if note := _given_up(self._document.working_recipe, trace.recipe):
            window.banner.show_notice(note)
        self._document.note_fallback(trace.recipe)
        if trace.module:
            if trace.recipe != self._latest:
                self.previous, self._latest = self._latest, trace.recipe
            self._end(f"Compiled in {took}: {file_size(trace.module.stat().st_size)}")
        else:
            self._end(f"Stopped after {trace.results[-1].step}. Compile runs the rest.")
        if waiting:
            self.when_compiled(waiting)

    def _offer_remedies(self, trace: Trace) -> None:
        window, document = self._window, self._document
        offers: list[tuple[str, Callable[[], None]]] = []
        for offer in offers_for(trace, document.recipe, window.passes.model.plan):
            change = offer.recipe and partial(document.change, "Remedy", offer.recipe)
            offers.append((offer.title, change or window.commands.dimensions.trigger))
        if trace.failure and not any(each.node for each in trace.failure.diagnostics):
            offers.append(("Find the Node", window.commands.blame.trigger))
        window.problems.offers.show_offers(offers)

    def _on_failed(self, message: str) -> None:
        self._window.show_error(message)
        self._end("The build failed.")

    def _end(self, status: str) -> None:
        self._waiting = None
        self._window.passes.end_build()
        self._window.status.show_idle(status)
        self._show_current()
        self.finished.emit()

    def _show_current(self) -> None:
        passes = self._window.passes
        step = passes.current_step()
        results = passes.model.results.get(passes.current, [])
        idle = "This step has not run." if step else "Select a step to see its IR."
        message = "Compiling…" if self.job.busy else idle
        self._window.ir.set_outdated(passes.current in passes.model.stale)
        self._window.ir.show_step(step.name if step else "", list(results), message)

    def _go_to(self, problem: Problem) -> None:
        if problem.step:
            self._window.passes.select(problem.step)
            self._window.ir.go_to_line(problem.round, problem.diagnostic.line)


def _given_up(wanted: Recipe, used: Recipe) -> str:
    lost = [name for key, name in _GIVEN_UP.items() if getattr(wanted, key) != getattr(used, key)]
    return f"The {' and the '.join(lost)} fail on this model, so it is built without them." * bool(
        lost
    )
