"""Brings the tabs back: after a crash by itself, and after quitting on request.

The edits need no recovery, since each model's drafts have them, and a scratch is a file.
"""

import uuid
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QLockFile, QObject

from passbench.app.session.conditions import when_set
from passbench.app.session.observers import Value
from passbench.app.session.pending_write import PendingWrite
from passbench.app.window.opening import Opening
from passbench.app.window.workspaces import Workspaces
from passbench.engine.errors import InputError
from passbench.engine.pipeline.workspace import SUFFIX, Workspace, load_workspace, save_workspace
from passbench.engine.storage.files import make_folder
from passbench.engine.storage.state import state_folder
from passbench.ui.shell.main_window import MainWindow
from passbench.ui.widgets.job_slot import JobSlot


class Recovery(QObject):
    """Each instance keeps its tabs in a file that it locks. A crash leaves the file unlocked."""

    def __init__(self, window: MainWindow, opening: Opening, workspaces: Workspaces) -> None:
        super().__init__(window)
        self._window, self._workspaces, self._recovering = window, workspaces, False
        self._last = state_folder() / f"last{SUFFIX}"
        self._own = state_folder() / "open" / f"{uuid.uuid4().hex}{SUFFIX}"
        self._lock = _lock_of(self._own)
        self._tabs, self._writing = PendingWrite(self._write), JobSlot(window.welcome)
        window.pages_changed.connect(self._note_tabs)
        window.closing.connect(self._on_closing)
        opening.finished.connect(self._on_opened)
        self._has_last = Value(bool(_read(self._last).tabs))
        title = "Reopen the &Last Tabs"
        reopen = window.commands.add(
            "reopen",
            "reopen",
            title,
            self._reopen,
            "Ctrl+Shift+T",
            enabled=when_set(self._has_last),
        )
        window.welcome.add_button("Reopen the Last Tabs", reopen)

    def recover(self, *, in_front: bool) -> None:
        for file in sorted(self._own.parent.glob(f"*{SUFFIX}")):
            if file != self._own and (lock := _lock_of(file)).tryLock(0):
                if (workspace := _read(file)).tabs:
                    self._recovering = True
                    self._workspaces.restore(workspace, in_front=in_front)
                # Should it crash again at once, the tabs are there on request and not by force.
                self._retire(file)
                lock.unlock()

    def _reopen(self) -> None:
        self._workspaces.restore(_read(self._last))

    def _on_opened(self) -> None:
        if self._recovering and self._window.pages:
            notice = "Passbench did not quit as it should. Your tabs and your edits are back."
            self._window.page.banner.show_notice(notice)
        self._recovering = False
        self._note_tabs()

    def _note_tabs(self) -> None:
        workspace = self._workspaces.current()
        tabs = tuple(replace(tab, recipe=None, text="", scratch=False) for tab in workspace.tabs)
        self._tabs.keep(replace(workspace, tabs=tabs))
        # With no room for this, the draft cannot be written either, and that is reported.
        self._writing.start(lambda _: self._tabs.flush())

    def _write(self, workspace: Workspace) -> None:
        make_folder(self._own.parent)
        if self._lock.isLocked() or self._lock.tryLock(0):
            save_workspace(workspace, self._own)

    def _on_closing(self) -> None:
        self._note_tabs()
        self._writing.close()
        self._retire(self._own)
        self._lock.unlock()

    def _retire(self, file: Path) -> None:
        with suppress(InputError, OSError):
            if (workspace := _read(file)).tabs:
                save_workspace(workspace, self._last)
                self._has_last.set(True)
            file.unlink()


def _lock_of(file: Path) -> QLockFile:
    lock = QLockFile(str(file.with_suffix(".lock")))
    # It is stale when its process has gone, however old it is.
    lock.setStaleLockTime(0)
    return lock


def _read(file: Path) -> Workspace:
    try:
        return load_workspace(file)
    except InputError:
        return Workspace()
