"""Blames and reduces the fault that a check has found, and hands on its bug report."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtGui import QGuiApplication

from passbench.app.controllers.context import Context, Controller
from passbench.app.controllers.tasks import Task, WritingTask
from passbench.app.session.conditions import Condition
from passbench.app.session.problems import Offers
from passbench.app.session.selection import Pane
from passbench.engine.blame.blame import Blame
from passbench.engine.blame.bundle import BugReport, save_bundle
from passbench.engine.blame.choices import without
from passbench.engine.blame.findings import (
    answer_of_blame,
    blame_and_keep,
    keep_finding,
    report_and_keep,
)
from passbench.engine.blame.prober import ProbeStarted
from passbench.engine.blame.reduction import Reduction, reduce
from passbench.engine.blame.reduction_file import save_reduction
from passbench.engine.checks.verdict import Check
from passbench.engine.jobs.control import Control, Progress
from passbench.ui.widgets.labels import counted

_Write = Callable[[Reduction, Path, Control], str]


class FaultSearches(Controller):
    def __init__(self, tab: Context) -> None:
        super().__init__(tab)
        self.searching = Task(tab.page, tab.settings, if_cancelled="The search was stopped.")
        self.saving = WritingTask(tab.page, tab.settings, if_cancelled="Nothing was saved.")
        self._verdict = tab.session.verdict
        self.searching.events.connect(self._on_events)
        self.searching.done.connect(self._on_found)
        self.searching.list_notes(tab.session.problems)
        for job in (self.searching, self.saving):
            job.list_errors(tab.session.problems, "")
        self.saving.done.connect(tab.page.status.show_idle)
        self._verdict.changed.connect(self._stop)
        self._add_commands()

    def offers(self) -> Offers:
        found = self._verdict.blame
        if not found:
            return ()
        offers: list[tuple[str, Callable[[], None]]] = []
        if found.steps:
            offers.append(("Show the Diff", partial(self.open_diff, found.steps.likeliest)))
        if found.node:
            offers.append(("Show the Node", partial(self._show_node, found.node)))
        if found.choices:
            mended = without(self._document.recipe, found.choices)
            offers.append(("Undo the Change", partial(self._document.change, "Remove", mended)))
        return offers

    def open_diff(self, step: str) -> None:
        """With the blamed node selected, so that the diff is at its lines."""
        self._session.selection.select(step)
        self._session.selection.pane.set(Pane.STEP)
        if self._verdict.blame and self._verdict.blame.node:
            self._session.nodes.choose(self._verdict.blame.node)

    def _show_node(self, node: str) -> None:
        self._session.nodes.choose(node)
        self._page.bring_forward("Model")

    def _add_commands(self) -> None:
        commands = self._page.commands
        add = commands.add
        verdict = self._verdict
        has_fault = Condition(lambda: verdict.check and verdict.check.fault, verdict.changed)
        can_search = has_fault & self.searching.while_idle
        add("blame", "blame", "&Blame", self._blame, "Ctrl+Shift+B", enabled=can_search)
        add("reduce", "blame", "&Reduce", self._reduce, enabled=can_search)
        title = "Reduce with Random &Weights"
        commands.add_switch("random_weights", "blame", title, verdict.random_weights)
        is_reduced = Condition(lambda: verdict.reduction, verdict.found)
        has_text = Condition(lambda: verdict.findings.report, verdict.found)
        for id, title, button, run, enabled in (
            ("copy_report", "Cop&y Bug Report", "Copy", self._copy_report, has_text),
            ("save_reduced", "Save Reduced &Model…", "Save Model…", self._save_model, is_reduced),
            ("save_report", "Save B&ug Report…", "Save Archive…", self._save_report, is_reduced),
        ):
            add(id, "blame", title, run, button=button, enabled=enabled)

    def _blame(self) -> None:
        self._search("Blaming…", blame_and_keep)

    def _reduce(self) -> None:
        own = not self._verdict.random_weights.value
        generated = not self._session.choices.files
        self._search("Reducing…", partial(_reduced, own=own, generated_inputs=generated))

    def _search(self, title: str, work: Callable[[Check, Control], Blame | Reduction]) -> None:
        assert self._verdict.check
        self.searching.run(partial(work, self._verdict.check), title)
        self._page.bring_forward("Check")

    def _stop(self) -> None:
        if self.searching.busy:
            self._page.banner.show_notice("The search was stopped: its check is out of date.")
            self.searching.abandon()

    def _on_events(self, events: list[object]) -> None:
        for event in events:
            if isinstance(event, ProbeStarted):
                self.searching.show_progress(f"Compile {event.number}: {event.title}…")
            elif isinstance(event, Progress):
                self.searching.show_progress(f"{event.title}…")
            elif isinstance(event, Blame | Reduction | BugReport):
                self._verdict.add_finding(event)

    def _on_found(self, found: Blame | Reduction) -> None:
        if isinstance(found, Reduction):
            outcome = "Stopped after" if found.cancelled else "Reduced in"
        else:
            outcome = "Stopped after" if found.stopped else "Found in"
            self._verdict.add_finding(found)
        self._page.status.show_idle(f"{outcome} {counted(found.compiles, 'compile')}.")
        blamed = self._verdict.blame
        if blamed and blamed.steps:
            self.open_diff(blamed.steps.likeliest)
        elif blamed and blamed.node:
            self._session.nodes.choose(blamed.node)

    def _copy_report(self) -> None:
        report = self._verdict.findings.report
        assert report
        QGuiApplication.clipboard().setText(report.text)
        self._page.status.show_idle("Copied the bug report, as Markdown.")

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


def _reduced(check: Check, control: Control, *, own: bool, generated_inputs: bool) -> Reduction:
    """The listener gets Blame's answer, the smallest model and then its report."""
    blamed = answer_of_blame(check, control)
    smallest = reduce(check, control, own=own, generated_inputs=generated_inputs, blamed=blamed)
    keep_finding(check, smallest)
    control.emit(smallest)
    if not smallest.cancelled:
        control.emit(Progress("Trying the bug report's commands"))
        control.emit(report_and_keep(check, smallest, control))
    return smallest


def _write_model(reduction: Reduction, path: Path, control: Control) -> str:
    save_reduction(reduction, path, control)
    return f"Saved {path}"


def _write_report(reduction: Reduction, path: Path, control: Control) -> str:
    shown = "show" if save_bundle(reduction, path, control) else "do not show"
    return f"Saved {path}. IREE's own tools {shown} the fault. {reduction.privacy}"
