"""Reads a log or a trace folder into its tab, and compares it with another."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject

from passbench.app.controllers.tasks import Task
from passbench.app.session.conditions import Condition
from passbench.app.session.log_session import LogSession
from passbench.engine.errors import InputError
from passbench.engine.jobs.control import Control
from passbench.engine.jobs.worker import call
from passbench.engine.logs.comparing import counterparts
from passbench.engine.logs.reading import is_trace, send_steps
from passbench.engine.logs.steps import LoggedStep
from passbench.engine.trace.results import State
from passbench.ui.shell.log_bench import LogBench
from passbench.ui.widgets.file_dialogs import FileDialogs
from passbench.ui.widgets.labels import counted


class LogReading(QObject):
    def __init__(self, session: LogSession, page: LogBench, path: Path) -> None:
        super().__init__(page)
        self._session = session
        self._page = page
        self._path = path
        self.reading = Task(page)
        self.comparing = Task(page, if_cancelled="Cancelled.")
        self.wanted = ""
        self.reading.events.connect(self._on_steps)
        self.reading.done.connect(self._on_read)
        self.reading.cancelled.connect(lambda: self._end("Stopped after"))
        self.comparing.done.connect(self._on_compared)
        for job in (self.reading, self.comparing):
            job.failed.connect(self._on_failed)
        add = page.commands.add
        dialogs = FileDialogs(page, path)
        is_read = self.reading.while_idle
        add("reload", "log", "&Read Again", self.start, "F5")
        ask = partial(
            dialogs.ask_file, "Compare with a Log, or a Folder's trace.json", "", self.compare
        )
        text = "&Compare with Another Trace…"
        add("compare", "compare", text, ask, button="Compare With…", enabled=is_read)
        ask = partial(dialogs.ask_existing_folder, "Compare with a Folder", self.compare)
        add("compare_folder", "compare", "Compare with a &Folder…", ask, enabled=is_read)
        is_compared = Condition(lambda: session.other, session.replaced)
        stop = partial(session.compare_with, "", {})
        add("stop_comparing", "compare", "&Stop Comparing", stop, enabled=is_compared)

    def start(self) -> None:
        self.comparing.abandon()
        self.wanted = self._session.step.step if self._session.step else self.wanted
        self._session.clear()
        self.reading.run(lambda control: call(send_steps, self._path, control=control), "Reading…")

    def compare(self, other: Path) -> None:
        ours = list(self._session.steps)

        def work(control: Control) -> tuple[str, dict[str, LoggedStep]]:
            if not is_trace(other):
                raise InputError(f"{other.name} is neither a log of IR dumps nor a trace folder.")
            batches: list[list[LoggedStep]] = []
            quiet = control.quietly()
            quiet.emit = lambda batch: batches.append(batch) if isinstance(batch, list) else None
            call(send_steps, other, control=quiet)
            name = other.parent.name if other.name == "trace.json" else other.name
            return name, counterparts(ours, [step for batch in batches for step in batch])

        self.comparing.run(work, f"Reading {other.name}…")

    def _on_steps(self, batches: list[list[LoggedStep]]) -> None:
        session = self._session
        session.add([step for batch in batches for step in batch])
        if session.steps and not session.step:
            session.current.set(0)
        session.select(self.wanted)
        if session.step and session.step.step == self.wanted:
            self.wanted = ""
        self.reading.show_progress(f"Reading… {counted(len(session.steps), 'step')} so far")

    def _on_read(self) -> None:
        session = self._session
        failed = next((step for step in session.steps if step.state is State.FAILED), None)
        if failed and session.current.value == 0:
            session.select(failed.step)
            self._page.bring_forward("Problems")
        self._end("Read")

    def _end(self, verb: str) -> None:
        steps = self._session.steps
        changed = sum(step.state is State.CHANGED for step in steps)
        self._page.status.show_idle(
            f"{verb} {counted(len(steps), 'step')}. {changed:,} changed the IR."
        )
        self._session.finished.emit()

    def _on_compared(self, found: tuple[str, dict[str, LoggedStep]]) -> None:
        session = self._session
        session.compare_with(*found)
        differing = [step for step in session.steps if session.differs(step)]
        if not differing:
            self._page.status.show_idle(f"The IR after every step is the same as in {found[0]}.")
            return
        session.select(differing[0].step)
        count = f"{len(differing):,} of {counted(len(session.steps), 'step')}"
        self._page.status.show_idle(f"{count} differ from {found[0]}. This is the first.")

    def _on_failed(self, message: str) -> None:
        self._session.problems.add_error(message)
        self._end("Read")
