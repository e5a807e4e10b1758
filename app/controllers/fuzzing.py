"""Tries the tab's pipeline on generated models, and opens the faults as tabs."""

from pathlib import Path

from passbench.app.controllers.context import Context, Controller
from passbench.app.controllers.tasks import Task
from passbench.engine.fuzzing.campaign import Campaign, for_any_model, fuzz
from passbench.engine.fuzzing.findings import Finding, Tally, title_of
from passbench.engine.jobs.control import Control, Progress
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.pipeline.workspace import SavedTab
from passbench.ui.panels.check.fuzz_panel import FuzzPanel
from passbench.ui.widgets.labels import shortened

_PANEL = "Fuzz"
_LONGEST_SUMMARY = 300


class Fuzzer(Controller):
    """Its panel is offered once it has been asked for, since few tabs need it."""

    def __init__(self, tab: Context) -> None:
        super().__init__(tab)
        self.job = Task(tab.page, tab.settings)
        self._state = tab.session.fuzzing
        self._folder = Path()
        self._recipe: Recipe | None = None
        self.job.events.connect(self._on_events)
        self.job.list_notes(tab.session.problems)
        self.job.done.connect(self._on_done)
        self.job.failed.connect(self._on_failed)
        self.job.cancelled.connect(lambda: self._end("Stopped before anything was tried."))
        commands = tab.page.commands
        commands.add("fuzz", "fuzz", "&Fuzz This Pipeline", lambda: tab.page.bring_forward(_PANEL))
        for id, title, button, run, enabled in (
            ("start_fuzzing", "Start Fuzzing", "Start…", self._ask, self.job.while_idle),
            ("stop_fuzzing", "Stop Fuzzing", "Stop", self.job.cancel, self.job.while_busy),
        ):
            commands.add(id, "fuzz", title, run, button=button, enabled=enabled)
        tab.session.document.changed.connect(self._compare_recipes)
        tab.page.results.add(_PANEL, lambda: FuzzPanel(self._state, commands))
        tab.page.results.offer(_PANEL, False)
        tab.session.panel.watch(self._offer_if_in_front)
        self._state.chosen.connect(self._open)

    def _compare_recipes(self) -> None:
        current = for_any_model(self._document.recipe)
        self._state.is_outdated.set(self._recipe not in (None, current))

    def _offer_if_in_front(self, title: str) -> None:
        if title == _PANEL:
            self._page.results.offer(_PANEL, True)

    def _ask(self) -> None:
        self._tab.dialogs.ask_folder("Choose a Folder for the Faults", self._begin, "-faults")

    def _begin(self, folder: Path) -> None:
        request = self._session.choices.request()
        recipe = for_any_model(self._document.recipe)
        formats = tuple(filter(None, [self._state.format.value]))
        campaign = Campaign(formats, self._state.seed.value, self._state.count.value or None)

        def work(control: Control) -> Tally:
            device = request.device(recipe.target, control).uri
            return fuzz(campaign, recipe, folder, control, device=device)

        self._page.bring_forward(_PANEL)
        self._folder = folder
        self._recipe = recipe
        self._state.tally.set(Tally())
        self.job.run(work)
        self._state.is_running.set(True)
        self._state.is_outdated.set(False)
        self._show_progress("Loading the framework")

    def _on_events(self, events: list[object]) -> None:
        for event in events:
            if isinstance(event, Tally):
                self._state.tally.set(event)
            elif isinstance(event, Progress):
                self._show_progress(event.title)

    def _show_progress(self, title: str) -> None:
        self._state.status.set(f"{title}…")
        self.job.show_progress("Fuzzing…")

    def _on_done(self, tally: Tally) -> None:
        self._state.tally.set(tally)
        ending = "Stopped" if tally.cancelled else "Done"
        self._end(f"{ending}. The report and any faults are in {self._folder}.")

    def _on_failed(self, message: str) -> None:
        self._session.problems.add_error(message)
        self._end(message)

    def _end(self, status: str) -> None:
        self._state.status.set(status)
        self._state.is_running.set(False)

    def _open(self, fault: Finding) -> None:
        inputs = (str(self._folder / fault.inputs),)
        model = str(self._folder / fault.model)
        saved = SavedTab(model, inputs, panel="Check", recipe=self._recipe)
        summary = shortened(" ".join(fault.summary.split()), _LONGEST_SUMMARY)
        notice = f"Found by the fuzzer. {title_of(fault.kind)}: {fault.title}. {summary}"
        self._tab.open_requested.emit(saved, notice)
