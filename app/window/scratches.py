"""Opens a scratch: a new one, or one with what is on the clipboard."""

import re
from collections.abc import Callable

from PySide6.QtCore import QObject
from PySide6.QtGui import QGuiApplication

from passbench.app.session.paths import new_scratch
from passbench.app.window.model_tab import ModelTab
from passbench.app.window.opening import Opening, OpenRequest
from passbench.app.window.tab import Tab
from passbench.app.window.tabs import Tabs
from passbench.engine.errors import InputError, unwritable
from passbench.engine.model.hub_names import is_hub_name
from passbench.engine.pipeline.pass_lists import PassList, parse_pass_list
from passbench.ui.shell.main_window import MainWindow

_START = """\
func.func @main(%a: tensor<4x8xf32>, %b: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %sum = arith.addf %a, %b : tensor<4x8xf32>
  %result = math.tanh %sum : tensor<4x8xf32>
  return %result : tensor<4x8xf32>
}
"""
_PASSES = re.compile(r"""\s*(?:['"]?builtin\.module\(|(?:\S*opt\s[^\n]*?)?--?[a-z])""")


class Scratches(QObject):
    def __init__(self, window: MainWindow, tabs: Tabs, opening: Opening) -> None:
        super().__init__(window)
        self._window, self._tabs, self._opening = window, tabs, opening
        add = window.commands.add
        new = add("new", "new", "&New Scratch", lambda: self._open(_START), "Ctrl+N", "New")
        window.welcome.add_button("New Scratch", new)
        add("paste", "new", "Paste IR, a Log or Passes", self._paste, "Ctrl+V")

    def _paste(self) -> None:
        data = QGuiApplication.clipboard().mimeData()
        files = [url.toLocalFile() for url in data.urls() if url.isLocalFile()] if data else []
        text = data.text().replace("\r\n", "\n") if data else ""
        if files:
            self._opening.open_files(files)
        elif not text.strip():
            self._window.page.banner.show_error("The clipboard holds no text.")
        elif is_hub_name(text.strip()):
            self._opening.open_files([text.strip()])
        elif _PASSES.match(text):
            self._paste_passes(text)
        else:
            self._open(text)

    def _paste_passes(self, text: str) -> None:
        """They go to the model in front, or else to a new scratch."""
        try:
            passes = parse_pass_list(text)
        except InputError as error:
            self._window.page.banner.show_error(str(error))
            return
        if isinstance(self._tabs.current, ModelTab):
            _give(self._tabs.current, passes)
        else:
            self._open(_START, lambda tab: _give(tab, passes))

    def _open(self, text: str, then: Callable[[Tab], None] = lambda tab: None) -> None:
        try:
            path = new_scratch(text)
        except OSError as error:
            self._window.page.banner.show_error(str(unwritable("a scratch", error)))
        except InputError as error:
            self._window.page.banner.show_error(str(error))
        else:
            self._opening.open([OpenRequest(str(path), then)])


def _give(tab: Tab, passes: PassList) -> None:
    if isinstance(tab, ModelTab):
        tab.use_passes(passes, "What you pasted")
