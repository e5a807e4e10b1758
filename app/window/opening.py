"""Opens what the user drops, names or chooses. A model gets a tab only once it has been read."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QMenu

from passbench.app.session.conditions import Condition
from passbench.app.settings import Settings
from passbench.app.window.file_reading import Opened, read_for_a_tab
from passbench.app.window.tab import ARRAYS, MEDIA, Tab
from passbench.app.window.tabs import Tabs
from passbench.engine import UntrustedError
from passbench.engine.checks.results import is_results
from passbench.engine.frontends.registry import FORMATS
from passbench.engine.jobs.control import Progress
from passbench.engine.modules import module
from passbench.engine.pipeline import workspace
from passbench.engine.pipeline.pass_files import holds_pass
from passbench.ui.shell.input_dialogs import HubDialog
from passbench.ui.shell.main_window import MainWindow
from passbench.ui.widgets.file_dialogs import FileDialogs
from passbench.ui.widgets.job_slot import JobSlot
from passbench.ui.widgets.labels import without_mnemonic

_MODELS = (*(e for each in FORMATS.values() for e in each.extensions), module.SUFFIX)
_COMPANIONS = (*ARRAYS, *MEDIA, ".toml", ".irpa")
_PATTERNS = [f"*{each}" for each in (*_MODELS, workspace.SUFFIX, ".log", ".txt", ".json")]
_KINDS = f"Models, logs, results and workspaces ({' '.join(_PATTERNS)})"


@dataclass(frozen=True)
class OpenRequest:
    """`then` gets the model's tab."""

    path: str
    then: Callable[[Tab], None]
    trust: bool = False


class Opening(QObject):
    """`finished` comes when no request is left, and before any error is shown."""

    workspace_chosen = Signal(object)
    finished = Signal()

    def __init__(self, window: MainWindow, tabs: Tabs, settings: Settings) -> None:
        super().__init__(window.welcome)
        self.job, self._adding = JobSlot(self), JobSlot(self)
        self._window, self._tabs, self._settings = window, tabs, settings
        self._requests: deque[OpenRequest] = deque()
        self._errors: list[str] = []
        self._untrusted: list[tuple[OpenRequest, str]] = []
        self.job.done.connect(self._on_read)
        self.job.events.connect(self._show_progress)
        self._adding.done.connect(self._add)
        self.job.failed.connect(self._on_failed)
        self.job.cancelled.connect(self._on_cancelled)
        window.welcome.status.follow(self.job)
        tabs.added.connect(lambda tab: tab.page.status.follow(self.job))
        window.files_dropped.connect(self.open_files)
        window.welcome.file_chosen.connect(self._open_file)
        action = window.commands.add("open", "open", "&Open…", self._ask, "Ctrl+O", "Open")
        window.welcome.add_button("Open…", action)
        hub = window.commands.add("open_hub", "open", "Open from &Hugging Face…", self._ask_name)
        window.welcome.add_button("From Hugging Face…", hub)
        window.commands.add(
            "open_folder", "open", "Open a Model or Trace Fo&lder…", self._ask_folder
        )
        self._recent = QMenu("Open &Recent", window)
        has_recent = Condition(lambda: settings.recent, settings.recent_changed)
        window.commands.place_menu("open", self._recent, enabled=has_recent)
        settings.recent_changed.connect(self._show_recent)
        self._show_recent()

    def open_files(self, paths: Sequence[str]) -> None:
        """Pipeline files, passes, inputs and weights go to the models among them, or to the tab."""
        kinds = {path: Path(path).suffix.lower() for path in paths}
        files = [Path(path) for path in kinds]
        companions = [
            f for f in files if f.suffix.lower() in _COMPANIONS or self._is_pass(f, files)
        ]
        workspaces = [Path(path) for path, kind in kinds.items() if kind == workspace.SUFFIX]
        results = [path for path in kinds if is_results(path)]
        unclaimed = (path for path in kinds if Path(path) not in (*companions, *workspaces))
        others = [path for path in unclaimed if path not in results]
        # Weights that are dropped with their model have none of the models' extensions.
        models = [path for path in others if kinds[path] in _MODELS] or others
        for path in workspaces:
            self.workspace_chosen.emit(path)
        if models:
            self.open([OpenRequest(path, lambda tab: tab.use(companions)) for path in models])
        elif companions and self._tabs.current:
            self._tabs.current.use(companions)
        elif companions:
            message = f"{companions[0].name} is not a model. Open a model first."
            self._window.page.banner.show_error(message)
        if results:
            self.open([OpenRequest(path, lambda tab: None) for path in results])

    def _is_pass(self, file: Path, among: Sequence[Path]) -> bool:
        """By itself, a script in MLIR opens as IR. The pass list is the place to drop it."""
        return holds_pass(file) and (len(among) > 1 or file.suffix.lower() != ".mlir")

    def open(self, requests: Sequence[OpenRequest]) -> None:
        self._requests += requests
        if not self.job.busy and not self._adding.busy:
            self._next()

    def _open_file(self, path: str) -> None:
        self.open_files([path])

    def _ask(self) -> None:
        tab = self._tabs.current
        FileDialogs(self._window, tab.path if tab else None).ask_files(
            "Open", _KINDS, self.open_files
        )

    def _ask_folder(self) -> None:
        tab = self._tabs.current
        FileDialogs(self._window, tab.path if tab else None).ask_existing_folder(
            "Open a Model or Trace Folder", lambda path: self._open_file(str(path))
        )

    def _ask_name(self) -> None:
        HubDialog(self._window).ask(self._open_file)

    def _show_progress(self, events: list[object]) -> None:
        if found := [event for event in events if isinstance(event, Progress)]:
            last, name = found[-1], Path(self._requests[0].path).name
            text = f"Opening {name}… {last}"
            self._window.page.status.show_busy(self.job, text, last.done, last.total)

    def _next(self) -> None:
        if not self._requests:
            self._finish()
        elif tab := self._tabs.find(self._requests[0].path):
            self._tabs.show(tab)
            self._arrive(tab)
        else:
            request = self._requests[0]
            self.job.start(
                partial(read_for_a_tab, request.path, request.trust), self._settings.timeout
            )
            self._window.page.status.show_busy(self.job, f"Opening {Path(request.path).name}…")

    def _on_read(self, opened: Opened) -> None:
        if isinstance(opened, Path) and (known := self._tabs.find(str(opened))):
            self._tabs.show(known)
            self._arrive(known)
            return
        # Making a tab and showing it would be too long a stall in one piece.
        tab = self._tabs.make(opened)
        self._adding.start(lambda _: tab)

    def _add(self, tab: Tab) -> None:
        self._tabs.add(tab)
        self._arrive(tab)

    def _arrive(self, tab: Tab) -> None:
        self._settings.add_recent(tab.path)
        self._window.welcome.banner.hide()
        self._requests.popleft().then(tab)
        self._next()

    def _on_failed(self, message: str) -> None:
        request = self._requests.popleft()
        if isinstance(self.job.error, UntrustedError):
            self._untrusted.append((request, message))
        else:
            self._errors.append(message)
        self._next()

    def _on_cancelled(self) -> None:
        names = ", ".join(Path(request.path).name for request in self._requests)
        self._window.page.status.show_idle(f"Cancelled. Not opened: {names}.")
        self._requests.clear()
        self._finish()

    def _finish(self) -> None:
        self.finished.emit()
        errors, untrusted, banner = self._errors, self._untrusted, self._window.page.banner
        self._errors, self._untrusted = [], []
        if untrusted:
            trusted = [replace(request, trust=True) for request, _ in untrusted]
            text = "\n".join((*errors, *(message for _, message in untrusted)))
            banner.offer(text, "Trust and Open", partial(self.open, trusted))
        elif errors:
            banner.show_error("\n".join(errors))

    def _show_recent(self) -> None:
        paths, menu = self._settings.recent, self._recent
        self._window.welcome.show_recent(paths)
        menu.clear()
        for path in paths:
            menu.addAction(without_mnemonic(path), partial(self._open_file, path))
