"""Checks each build, and blames and reduces on request, for the Check tab and the badge."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from passbench import engine
from passbench.app.controllers.builds import Builds
from passbench.app.controllers.document import Document
from passbench.app.controllers.run_requests import RunRequest
from passbench.app.settings import Settings
from passbench.engine.blame.blame import Blame, blame
from passbench.engine.blame.bundle import save_bundle
from passbench.engine.blame.choices import without
from passbench.engine.blame.prober import ProbeStarted
from passbench.engine.blame.reduction import Reduction, reduce
from passbench.engine.blame.reduction_file import save_reduction
from passbench.engine.checks.verdict import Check
from passbench.engine.jobs.control import Control, Note
from passbench.engine.trace.results import Trace
from passbench.ui.panels.check.badge import CHECKING, NOT_CHECKED
from passbench.ui.shell.workbench import Workbench
from passbench.ui.widgets.file_dialogs import FileDialogs
from passbench.ui.widgets.job_slot import JobSlot
from passbench.ui.widgets.labels import counted

# Nobody has asked for the check after a build, so it must not hold the cores for good.
_UNASKED_SECONDS = 120


class Checks(QObject):
    """`check` and `blame` are about the current build. A reduction outlives it, to be saved."""

    node_blamed = Signal(str)

    def __init__(
        self,
        bench: Workbench,
        document: Document,
        builds: Builds,
        dialogs: FileDialogs,
        settings: Settings,
    ) -> None:
        super().__init__(bench)
        self.checking, self.searching, self.saving = JobSlot(self), JobSlot(self), JobSlot(self)
        self.check: Check | None = None
        self.blame: Blame | None = None
        self.reduction: Reduction | None = None
        self._bench, self._document, self._builds = bench, document, builds
        self._settings, self._dialogs, self._panel = settings, dialogs, bench.check
        self._asked = False
        self._asked_with: tuple[float | None, float | None] = (None, None)
        self.checking.done.connect(self._on_checked)
        self.checking.failed.connect(lambda message: self._forget(f"Not checked. {message}"))
        self.checking.cancelled.connect(lambda: self._forget("The check was cancelled."))
        self.searching.events.connect(self._on_events)
        self.searching.done.connect(self._on_found)
        self.searching.cancelled.connect(lambda: self._end("The search was stopped."))
        for job in (self.searching, self.saving):
            job.failed.connect(self._on_failed)
        self.saving.done.connect(self._end)
        self.saving.cancelled.connect(lambda: self._end("Nothing was saved."))
        builds.started.connect(lambda: self._forget("Waiting for the build."))
        builds.finished.connect(self._on_built)
        self._panel.tolerance_changed.connect(self._on_tolerance)
        self._panel.along.node_clicked.connect(self.node_blamed)
        bench.run.setup.inputs_changed.connect(self._on_built)
        commands = bench.commands
        commands.check.triggered.connect(self._ask_check)
        commands.blame.triggered.connect(lambda: self._search("Blaming…", blame))
        commands.reduce.triggered.connect(
            lambda: self._search(
                "Reducing…", partial(reduce, random=self._panel.random.isChecked())
            )
        )
        bench.badge.clicked.connect(lambda: bench.bring_forward(self._panel))
        commands.save_reduced.triggered.connect(lambda: self._ask_to_save(False))
        commands.save_report.triggered.connect(lambda: self._ask_to_save(True))
        bench.cancel.triggered.connect(self.checking.cancel)
        bench.status.follow(self.searching, self.saving)
        self._forget("")

    def _ask_to_save(self, report: bool) -> None:
        reduction, write = self.reduction, _write_report if report else _write_model
        assert reduction

        def save(path: Path) -> None:
            self.saving.start(partial(write, reduction, path), self._settings.timeout)
            self._bench.status.show_busy("Saving…")

        if report:
            self._dialogs.ask_to_save("Save the Bug Report", "zip", save, "-bug")
        else:
            self._dialogs.ask_to_save("Save the Model", reduction.suffix[1:], save, "-reduced")

    def _on_built(self) -> None:
        trace = self._builds.trace
        # A failed build is a fault to blame or reduce, and checking it runs nothing.
        if trace and (trace.failure or (trace.module and self._settings.check_builds)):
            self._start(trace, self._settings.timeout or _UNASKED_SECONDS)
        elif not self._builds.job.busy:
            self._forget("Press Check to compare the compiled model with its source.")

    def _on_tolerance(self) -> None:
        if self._panel.tolerances() != self._asked_with and self._builds.trace:
            self._ask_check()

    def _ask_check(self) -> None:
        self._bench.bring_forward(self._panel)
        self._builds.when_compiled(lambda trace: self._start(trace, self._settings.timeout, True))

    def _start(self, trace: Trace, timeout: float | None, asked: bool = False) -> None:
        request = RunRequest.of(self._bench.run.setup)
        self._asked_with = rtol, atol = self._panel.tolerances()

        def work(control: Control) -> Check:
            device = request.device(trace.recipe.target, control).uri if trace.module else None
            inputs, entry = request.inputs(), request.entry
            return engine.check(
                trace, inputs, control, entry=entry, device=device, rtol=rtol, atol=atol
            )

        self._forget(CHECKING)
        self.checking.start(work, timeout)
        self._asked = asked
        self._bench.badge.show_state(CHECKING, "")
        if asked:
            self._bench.status.show_busy(CHECKING)

    def _forget(self, message: str) -> None:
        busy = self.searching.busy
        self.checking.abandon()
        self.searching.abandon()
        self.check = self.blame = None
        self._panel.show_check(None, message)
        self._bench.badge.show_state(NOT_CHECKED, message)
        self._show_state()
        if busy or self._bench.status.label.text() == CHECKING:
            self._bench.status.show_idle("")

    def _on_checked(self, check: Check) -> None:
        self.check = check
        self._bench.badge.show_check(check)
        self._panel.show_check(check, str(check))
        self._show_state()
        if self._asked:
            self._bench.status.show_idle(str(check))

    def _search(self, title: str, work: Callable[[Check, Control], Blame | Reduction]) -> None:
        assert self.check
        self.searching.start(partial(work, self.check), self._settings.timeout)
        self._bench.bring_forward(self._panel)
        self._bench.status.show_busy(title)
        self._show_state()

    def _on_events(self, events: list[object]) -> None:
        for event in events:
            if isinstance(event, ProbeStarted):
                self._bench.status.show_busy(f"Compile {event.number}: {event.title}…")
            elif isinstance(event, Note):
                self._bench.problems.add_note(event.text)
            elif isinstance(event, Blame | Reduction):
                self._show_found(event)

    def _on_found(self, found: Blame | Reduction) -> None:
        self._show_found(found)
        outcome = "Stopped after" if isinstance(found, Blame) and found.stopped else "Found in"
        self._end(f"{outcome} {counted(found.compiles, 'compile')}.")
        if isinstance(found, Blame):
            if found.node:
                self.node_blamed.emit(found.node)
            if found.steps:
                self._open_diff(found.steps.first)

    def _show_found(self, found: Blame | Reduction) -> None:
        if isinstance(found, Blame):
            self.blame = found
            self._panel.along.show_errors(found.errors, found.node)
            self._panel.offers.show_offers(self._offers(found))
        else:
            self.reduction = found
        lines = self.blame.findings() if self.blame else []
        self._panel.show_findings([*lines, str(self.reduction)] if self.reduction else lines)
        self._show_state()

    def _offers(self, found: Blame) -> list[tuple[str, Callable[[], None]]]:
        bench, document = self._bench, self._document
        offers: list[tuple[str, Callable[[], None]]] = []
        if found.choices:
            mended = without(document.recipe, found.choices)
            offers.append(("Undo What Is to Blame", partial(document.change, "Remove", mended)))
        if found.node:
            offers.append(("Show the Node", partial(bench.bring_forward, bench.model)))
        for step in dict.fromkeys((found.steps.first, found.steps.last) if found.steps else ()):
            offers.append((f"Diff of {step.rpartition('/')[2]}", partial(self._open_diff, step)))
        return offers

    def _open_diff(self, step: str) -> None:
        self._bench.passes.select(step)
        self._bench.show_code(self._bench.ir)

    def _on_failed(self, message: str) -> None:
        self._bench.show_error(message)
        self._end("")

    def _end(self, status: str) -> None:
        self._show_state()
        self._bench.status.show_idle(status)

    def _show_state(self) -> None:
        commands = self._bench.commands
        for action in (commands.blame, commands.reduce):
            action.setEnabled(bool(self.check and self.check.fault and not self.searching.busy))
        for action in (commands.save_reduced, commands.save_report):
            action.setEnabled(self.reduction is not None)


def _write_model(reduction: Reduction, path: Path, control: Control) -> str:
    save_reduction(reduction, path, control)
    return f"Saved {path}"


def _write_report(reduction: Reduction, path: Path, control: Control) -> str:
    shown = "show" if save_bundle(reduction, path, control) else "do not show"
    return f"Saved {path}. IREE's own tools {shown} the fault. {reduction.privacy}"
