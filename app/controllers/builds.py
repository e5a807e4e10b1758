"""Builds the document whenever it changes, and hands the events to the session."""

import time
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, QTimer

from passbench import engine
from passbench.app.controllers.request_queue import BuildRequest, RequestQueue
from passbench.app.controllers.tasks import Task
from passbench.app.session.problems import Offers
from passbench.app.session.session import Session
from passbench.app.settings import Settings
from passbench.engine.checks.advice import offers_for
from passbench.engine.errors import InputError, TextError
from passbench.engine.frontends.opening import has_changed
from passbench.engine.frontends.registry import FORMATS
from passbench.engine.jobs.control import Control
from passbench.engine.model.model import Model
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.trace.results import NO_MODULE, Trace
from passbench.engine.trace.schedule import inputs_of
from passbench.ui.shell.page import Page
from passbench.ui.widgets.labels import duration, file_size

# By the field of the recipe that a retry has turned off.
_GIVEN_UP = {"fast_flags": "flags for speed", "microkernels": "microkernels"}
# By then an edited step's IR is on screen, so nothing that is done at this pace holds it up.
_PROGRESS_MS = 200


class Builds(QObject):
    def __init__(self, session: Session, page: Page, settings: Settings) -> None:
        super().__init__(page)
        self.job = Task(page, settings)
        self._session = session
        self._page = page
        self.queue = RequestQueue(session, page)
        self._started = 0.0
        self._follows_kernel = False
        self._progress = QTimer(self, singleShot=True, interval=_PROGRESS_MS)
        self._progress.timeout.connect(self._show_progress)
        self.job.events.connect(self._on_events)
        self.job.done.connect(self._on_done)
        self.job.failed.connect(self._on_failed)
        self.job.cancelled.connect(self._on_cancelled)
        session.outdated.connect(self._on_outdated)
        page.commands.add("compile", "build", "&Compile", self.start, "Ctrl+B")

    def start(self, until: str | None = None) -> None:
        document = self._session.document
        model = document.model
        recipe = document.working_recipe
        text = self._session.text
        path, case = (text.path_to_build, text.case.value) if text else (model.path, 0)

        def work(control: Control) -> Trace:
            if text:
                text.pending.flush()
            # A file that a flag names can be so wrong that there is no pipeline to name it.
            control.emit(inputs_of(model, recipe.flags, (), control))
            return engine.build(
                _as_it_is_now(model, path, case, control), recipe, control, until=until
            )

        self._started = time.monotonic()
        self._follows_kernel = False
        self._progress.stop()
        self.job.run(work)
        self._session.begin_build()
        if note := _given_up(document.recipe, recipe):
            self._session.problems.add_note(note)
        # A bar with no end is animated, which would take time from the build.
        self.job.show_progress("Compiling…", 0, 1)

    def put_off(self) -> None:
        """The build is out of date. The next starts a little later, as when the typing pauses."""
        self.job.abandon()
        if not self._session.build.busy:
            self._session.begin_build()

    def when_compiled(self, request: BuildRequest) -> None:
        """Start it with the build of the current recipe, now or as soon as that is there."""
        build = self._session.build
        if request.needs_module and self._session.document.recipe.passes is not None:
            request.dropped()
            self._offer_irees_pipeline(NO_MODULE)
            return
        trace = build.trace
        whole = trace and all(file.exists() for each in trace.results for file in each.files)
        is_there = request.can_use(trace) and whole
        if build.inputs.touched() or not (is_there or self.job.busy):
            self.start()
        self.queue.submit(request)

    def _offer_irees_pipeline(self, message: str) -> None:
        use_it = self._page.commands["irees_passes"].trigger
        self._page.banner.offer(message, "Use IREE's Pipeline", use_it)

    def _on_outdated(self) -> None:
        if self._session.edits.is_editing_a_kernel:
            # The kernel's own code is wanted first, and would share the cores with this build.
            self.put_off()
            self._follows_kernel = True
        else:
            self.start()

    def start_if_put_off_for_a_kernel(self) -> None:
        if self._follows_kernel:
            self.start()

    def drop_if_put_off_for_a_kernel(self) -> None:
        if self._follows_kernel:
            self._follows_kernel = False
            self.job.cancelled.emit()

    def _on_events(self, events: list[object]) -> None:
        self._session.take_events(events)
        if not self._progress.isActive():
            self._progress.start()

    def _show_progress(self) -> None:
        self._session.list_order_warnings()
        build = self._session.build
        if build.busy and build.reached in build.steps:
            number = list(build.steps).index(build.reached) + 1
            total = len(build.steps)
            name = build.reached.rpartition("/")[2]
            self.job.show_progress(f"Step {number} of {total}: {name}", number, total)
        elif build.busy:
            self.job.show_progress("Finding the compiler's pipeline…")

    def _on_done(self, trace: Trace) -> None:
        problems = self._session.problems
        if trace.failure:
            name = trace.pipeline.step(trace.failure.step).name
            self._end(trace, f"{name} failed. See Problems.")
            problems.offers.set(self._remedies(trace))
            if undone := self.queue.drop_unserved():
                problems.obstruct(f"The model does not compile. Problems says why. {undone}")
            self.queue.advance()
            return
        if note := _given_up(self._session.document.working_recipe, trace.recipe):
            self._page.banner.show_notice(note)
        if trace.module:
            took = duration(time.monotonic() - self._started)
            self._end(trace, f"Compiled in {took}: {file_size(trace.module.stat().st_size)}")
        elif not trace.pipeline.makes_module:
            self._end(trace, f"The passes ran in {duration(time.monotonic() - self._started)}.")
            if undone := self.queue.drop_unserved():
                self._offer_irees_pipeline(f"{NO_MODULE} {undone}")
        else:
            self._end(trace, f"Stopped after {trace.results[-1].step}. Compile runs the rest.")
        if all(request.can_use(trace) for request in self.queue.waiting):
            self.queue.advance()
        else:
            self.start()

    def _remedies(self, trace: Trace) -> Offers:
        commands = self._page.commands
        document = self._session.document
        offers: list[tuple[str, Callable[[], None]]] = []
        for offer in offers_for(trace, document.recipe, self._session.build.plan):
            change = offer.recipe and partial(document.change, "Remedy", offer.recipe)
            offers.append((offer.title, change or commands["dimensions"].trigger))
        if not trace.pipeline.makes_module:
            return ()
        if self._session.text and FORMATS[trace.model.format].is_mlir:
            offers.append(("Start from an Empty Pass List", commands["no_passes"].trigger))
        if trace.failure and not any(each.node for each in trace.failure.diagnostics):
            offers.append(("Find the Node", commands["blame"].trigger))
        return offers

    def _on_failed(self, message: str) -> None:
        error = self.job.error
        text = self._session.text
        if isinstance(error, TextError) and text and text.is_shown.value:
            message = "The text does not parse."
            self._end(None, message, error)
        else:
            self._session.problems.add_error(message)
            self._end(None, "The build failed.")
        self._page.has_failed.set(True)
        if undone := self.queue.drop_unserved():
            self._session.problems.obstruct(f"{message} {undone}")

    def _on_cancelled(self) -> None:
        self._end(None, "Cancelled. Compile goes on from here.")
        self.queue.cancel_all()

    def _end(self, trace: Trace | None, status: str, text_error: TextError | None = None) -> None:
        self._page.status.show_idle(status)
        self._page.has_failed.set(bool(trace and trace.failure))
        self._session.end_build(trace, text_error)


def _as_it_is_now(model: Model, path: str, case: int, control: Control) -> Model:
    """Trust was given to the old content, so new content that needs it is refused."""
    if (path, case) == (model.path, model.source.case) and not has_changed(model, control):
        return model
    try:
        return engine.open_model(path, control, case=case)
    except InputError as error:
        if type(error) is not InputError:
            raise
        raise TextError(str(error), str(error)) from error


def _given_up(wanted: Recipe, used: Recipe) -> str:
    lost = [name for key, name in _GIVEN_UP.items() if getattr(wanted, key) != getattr(used, key)]
    text = f"The {' and the '.join(lost)} fail on this model, so it is built without them."
    if lost:
        return text
    is_isolated = wanted.isolated != used.isolated
    return "Some layers fail as they are, so they are compiled op by op." if is_isolated else ""
