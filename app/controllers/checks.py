"""Checks each build, and blames and reduces on request, for the Check tab and the badge."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from passbench import engine
from passbench.app.controllers.context import Context, Controller
from passbench.app.controllers.request_queue import BuildRequest
from passbench.app.controllers.tasks import Task, WritingTask
from passbench.app.session.conditions import Condition
from passbench.app.session.observers import follow
from passbench.app.session.problems import Offers
from passbench.app.session.selection import Pane
from passbench.app.session.verdict import Tolerances
from passbench.engine.blame.blame import Blame, blame
from passbench.engine.blame.bundle import save_bundle
from passbench.engine.blame.choices import without
from passbench.engine.blame.prober import ProbeStarted
from passbench.engine.blame.reduction import Reduction, reduce
from passbench.engine.blame.reduction_file import save_reduction
from passbench.engine.checks.verdict import Check
from passbench.engine.jobs.control import Control
from passbench.engine.trace.results import Trace
from passbench.engine.trace.trust import why_untrusted
from passbench.ui.panels.check.badge import CHECKING, Badge
from passbench.ui.panels.check.check_panel import CheckPanel
from passbench.ui.widgets.job_slot import JobSlot
from passbench.ui.widgets.labels import counted

# Nobody has asked for the check after a build, so it must not hold the cores for good.
_UNASKED_SECONDS = 120

_Write = Callable[[Reduction, Path, Control], str]


class Checks(Controller):
    def __init__(self, tab: Context) -> None:
        super().__init__(tab)
        self.checking = JobSlot(self)
        self.searching = Task(tab.page, tab.settings, if_cancelled="The search was stopped.")
        self.saving = WritingTask(tab.page, tab.settings, if_cancelled="Nothing was saved.")
        self._verdict = tab.session.verdict
        self._settings = tab.settings
        self._asked = False
        self.checking.done.connect(self._on_checked)
        self.checking.failed.connect(lambda message: self._forget(f"Not checked. {message}"))
        self.checking.cancelled.connect(lambda: self._forget("The check was cancelled."))
        self.searching.events.connect(self._on_events)
        self.searching.done.connect(self._on_found)
        self.searching.list_notes(tab.session.problems)
        for job in (self.searching, self.saving):
            job.list_errors(tab.session.problems, "")
        self.saving.done.connect(tab.page.status.show_idle)
        tab.session.build.started.connect(lambda: self._forget("Waiting for the build."))
        tab.session.build.finished.connect(self._on_built)
        tab.session.choices.inputs_changed.connect(self._on_other_inputs)
        tab.session.verdict.check_wanted.connect(self._check)
        tab.page.results.add("Check", self._make_view)
        self._add_commands()

    def _add_commands(self) -> None:
        commands = self._page.commands
        add = commands.add
        add("check", "check", "&Check Against the Source", self._ask_check, "Ctrl+Shift+C", "Check")
        verdict = self._verdict
        has_fault = Condition(lambda: verdict.check and verdict.check.fault, verdict.changed)
        can_search = has_fault & self.searching.while_idle
        add("blame", "blame", "&Blame", self._blame, "Ctrl+Shift+B", enabled=can_search)
        add("reduce", "blame", "&Reduce", self._reduce, enabled=can_search)
        title = "Reduce with Random &Weights"
        commands.add_switch("random_weights", "blame", title, verdict.random_weights)
        is_reduced = Condition(lambda: verdict.reduction, verdict.found)
        for id, title, button, save in (
            ("save_reduced", "Save Reduced &Model…", "Save Model…", self._save_model),
            ("save_report", "Save B&ug Report…", "Bug Report…", self._save_report),
        ):
            add(id, "blame", title, save, button=button, enabled=is_reduced)
        commands.add_control("badge", badge := Badge(self._verdict), at_end=True)
        badge.clicked.connect(lambda: self._page.bring_forward("Check"))
        self._page.status.cancel_requested.connect(self.checking.cancel)

    def _make_view(self) -> CheckPanel:
        view = CheckPanel(self._verdict, self._page.commands)
        verdict = self._verdict
        view.tolerances_entered.connect(self._on_tolerances)
        view.along.node_clicked.connect(lambda name: self._session.nodes.choose(name))
        follow(lambda: view.offers.show_offers(self._offers()), verdict.changed, verdict.found)
        return view

    def _blame(self) -> None:
        self._search("Blaming…", blame)

    def _reduce(self) -> None:
        own = not self._verdict.random_weights.value
        generated = not self._session.choices.files
        self._search("Reducing…", partial(reduce, own=own, generated_inputs=generated))

    def _save_model(self) -> None:
        reduction = self._verdict.reduction
        assert reduction
        save = partial(self._save, _write_model, reduction)
        self._tab.dialogs.ask_to_save("Save the Model", reduction.suffix[1:], save, "-reduced")

    def _save_report(self) -> None:
        reduction = self._verdict.reduction
        assert reduction
        save = partial(self._save, _write_report, reduction)
        self._tab.dialogs.ask_to_save("Save the Bug Report", "zip", save, "-bug")

    def _save(self, write: _Write, reduction: Reduction, path: Path) -> None:
        def start(chosen: Reduction) -> None:
            self.saving.write(path, partial(write, chosen, path), "Saving…")

        start(reduction)
        if own := reduction.own:
            message = f"{path.name} gets random data. {reduction.privacy}"
            self._page.banner.offer(message, "Include My Data", partial(start, own))

    def _on_built(self) -> None:
        trace = self._build.trace
        # A failed build is a fault to blame or reduce, and checking it runs nothing.
        if trace and trace.model.hazard and not trace.failure:
            self._forget(f"Not checked. {why_untrusted(trace.model)}")
        elif trace and (trace.failure or (trace.module and self._settings.check_builds)):
            self._start(trace, self._settings.timeout or _UNASKED_SECONDS)
        elif not self._build.busy:
            self._forget("Press Check to compare the compiled model with its source.")

    def _on_other_inputs(self) -> None:
        if self._asked and self.checking.busy:
            self._check()
        else:
            self._on_built()

    def _on_tolerances(self, tolerances: Tolerances) -> None:
        if tolerances != self._verdict.tolerances:
            self._verdict.tolerances = tolerances
            if self._build.trace:
                self._ask_check()

    def _ask_check(self) -> None:
        self._page.bring_forward("Check")
        self._check()

    def _check(self) -> None:
        start = partial(self._start, timeout=self._settings.timeout, asked=True)
        self._tab.builds.when_compiled(BuildRequest("Check", start, self.checking))

    def _start(self, trace: Trace, timeout: float | None, asked: bool = False) -> None:
        request = self._session.choices.request()
        rtol, atol = self._verdict.tolerances

        def work(control: Control) -> Check:
            device = request.device(trace.recipe.target, control).uri if trace.module else None
            inputs = request.inputs()
            entry = request.entry_to_test(trace)
            return engine.check(
                trace, inputs, control, entry=entry, device=device, rtol=rtol, atol=atol
            )

        self._forget(CHECKING, checking=True)
        self.checking.start(work, timeout)
        self._asked = asked
        if asked:
            self._page.status.show_busy(self.checking, CHECKING)

    def _forget(self, message: str, *, checking: bool = False) -> None:
        if self.searching.busy:
            self._page.banner.show_notice("The search was stopped: its check is out of date.")
        self.checking.abandon()
        self.searching.abandon()
        self._asked = False
        self._verdict.forget(message, checking=checking)

    def _on_checked(self, check: Check) -> None:
        self._verdict.set_check(check)
        if self._asked:
            self._page.status.show_idle(str(check))

    def _search(self, title: str, work: Callable[[Check, Control], Blame | Reduction]) -> None:
        assert self._verdict.check
        self.searching.run(partial(work, self._verdict.check), title)
        self._page.bring_forward("Check")

    def _on_events(self, events: list[object]) -> None:
        for event in events:
            if isinstance(event, ProbeStarted):
                self.searching.show_progress(f"Compile {event.number}: {event.title}…")
            elif isinstance(event, Blame | Reduction):
                self._verdict.add_finding(event)

    def _on_found(self, found: Blame | Reduction) -> None:
        self._verdict.add_finding(found)
        outcome = "Stopped after" if isinstance(found, Blame) and found.stopped else "Found in"
        self._page.status.show_idle(f"{outcome} {counted(found.compiles, 'compile')}.")
        if isinstance(found, Blame):
            if found.node:
                self._session.nodes.choose(found.node)
            if found.steps:
                self._open_diff(found.steps.first)

    def _offers(self) -> Offers:
        document = self._document
        found = self._verdict.blame
        if not found:
            return ()
        offers: list[tuple[str, Callable[[], None]]] = []
        if found.choices:
            mended = without(document.recipe, found.choices)
            offers.append(("Undo What Is to Blame", partial(document.change, "Remove", mended)))
        if found.node:
            offers.append(("Show the Node", partial(self._page.bring_forward, "Model")))
        for step in dict.fromkeys((found.steps.first, found.steps.last) if found.steps else ()):
            offers.append((f"Diff of {step.rpartition('/')[2]}", partial(self._open_diff, step)))
        return offers

    def _open_diff(self, step: str) -> None:
        self._session.selection.select(step)
        self._session.selection.pane.set(Pane.STEP)


def _write_model(reduction: Reduction, path: Path, control: Control) -> str:
    save_reduction(reduction, path, control)
    return f"Saved {path}"


def _write_report(reduction: Reduction, path: Path, control: Control) -> str:
    shown = "show" if save_bundle(reduction, path, control) else "do not show"
    return f"Saved {path}. IREE's own tools {shown} the fault. {reduction.privacy}"
