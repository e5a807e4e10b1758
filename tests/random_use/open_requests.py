"""Every request ends in its result or in a message."""

import re
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass
from unittest.mock import patch

from PySide6.QtWidgets import QLabel

from passbench.app.window.model_tab import ModelTab
from passbench.ui.panels.ir.code_area import CodeArea
from passbench.ui.shell.status_bar import StatusBar
from passbench.ui.widgets.banner import Banner

_COMPARISONS = ("side_last", "side_stock", "side_installed")
# What a command gives. That of a command with a dialog is its file.
_RESULTS = {
    **dict.fromkeys(("compile", "run_to_step"), lambda session: session.build.trace),
    **dict.fromkeys(("run", "compare"), lambda session: session.runs.latest),
    **dict.fromkeys(_COMPARISONS, lambda session: session.comparison.sides),
    "check": lambda session: session.verdict.check,
    "blame": lambda session: session.verdict.blame,
    "reduce": lambda session: session.verdict.reduction,
    "profile": lambda session: session.kernels.times,
    "time_kernel": lambda session: _unless_under_way(session.kernels.timing.value),
    "tune": lambda session: session.search.best,
}
# Where else than in the banner and the status bar its message may be.
_MESSAGES = {
    **dict.fromkeys(_COMPARISONS, lambda session: session.comparison.message),
    "check": lambda session: session.verdict.message,
    "tune": lambda session: session.search.summary.value,
}
_SETBACK = re.compile(r"cancel|stopped|failed|nothing was|\bno\b|\bnot\b", re.IGNORECASE)
_UNDER_WAY = re.compile(r"…$|^Updating…|^Waiting|^Measuring…|^Step \d+ of \d+|^The run is paused")


def _unless_under_way(text):
    return "" if _UNDER_WAY.search(text) else text


@dataclass(eq=False)
class _Request:
    """Only a result other than `earlier` counts."""

    title: str
    page: object
    result: Callable[[], object]
    message: Callable[[], str] = str
    earlier: object = None
    is_explained: bool = False
    has_had_result: bool = False

    def notice_result(self):
        """An edit may have outdated it again by the end of the step in which it came."""
        result = self.result()
        self.has_had_result |= bool(result) and result is not self.earlier

    @property
    def has_ended(self):
        self.notice_result()
        return self.has_had_result or self.is_explained or bool(_SETBACK.search(self.message()))


class OpenRequests:
    def __init__(self, desktop):
        self._window = desktop.window
        self._tabs = desktop.tabs
        self._open = []
        self.messages = 0

    @contextmanager
    def listening(self):
        """A message may have given way to the next one by the end of a step."""
        with (
            self._overhearing(Banner, "_show", lambda text, tone: tone != "accent"),
            self._overhearing(StatusBar, "show_idle", lambda text: False),
        ):
            yield

    def expect_result(self, command):
        tab = self._tabs.current
        is_a_request = command in _RESULTS if isinstance(tab, ModelTab) else command == "run"
        if is_a_request:
            result = _RESULTS[command]
            message = _MESSAGES.get(command, lambda _: "")
            request = _Request(command, tab.page, lambda: result(tab.session))
            request.message = lambda: message(tab.session)
            request.earlier = request.result()
            if command == "check":
                tab.session.verdict.changed.connect(request.notice_result)
            self._open.append(request)

    def expect_file(self, command, path):
        self._open.append(_Request(f"{command}, to a file", self._window.page, path.exists))

    def expect_tab(self, path):
        """Its message comes on whichever page is in front by then."""
        self._open.append(_Request("opening a file", None, lambda: self._tabs.find(str(path))))

    def give_up(self):
        """The user has been asked, and has agreed to do without."""
        self._open = []

    def check(self):
        """Whoever closes a tab no longer wants what it would show, but still wants its files."""
        pages = (None, self._window.welcome, *self._window.pages)
        self._open = [each for each in self._open if not each.has_ended]
        closed = [each for each in self._open if each.page not in pages]
        self._open = [each for each in self._open if each.page in pages]
        for request in closed:
            if request.title.endswith("to a file"):
                yield f"Closing a tab has dropped {request.title} without a word."

    def check_at_rest(self):
        yield from self.check()
        for request in self._open:
            yield f"Neither a result nor a message has come for {request.title}."
        self._open = []
        for tab in self._tabs.all:
            if isinstance(tab, ModelTab) and tab.builds.queue.waiting:
                yield f"{tab.builds.queue.waiting[0].title} waits for a build that is not coming."
        for page in (self._window.welcome, *self._window.pages):
            texts = [each.text() for each in page.findChildren(QLabel) if each.isVisibleTo(page)]
            panes = (each for each in page.findChildren(CodeArea) if each.isVisibleTo(page))
            for text in (*texts, *(pane.message for pane in panes if not len(pane.rows))):
                if _UNDER_WAY.search(text):
                    yield f"Nothing is at work, but the page says '{text}'."

    def _overhearing(self, kind, method, is_obstacle):
        show = getattr(kind, method)

        def overheard(widget, text, *more):
            show(widget, text, *more)
            if is_obstacle(text, *more) or _SETBACK.search(text):
                self.messages += 1
                for request in self._open:
                    request.is_explained |= request.page in (widget.parent(), None)

        return patch.object(kind, method, overheard)
