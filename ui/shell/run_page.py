"""A page with panels of results."""

from PySide6.QtCore import QByteArray
from PySide6.QtWidgets import QSplitter

from passbench.app.session.observers import Value
from passbench.ui.shell.layouts import Layout
from passbench.ui.shell.page import Page
from passbench.ui.shell.result_tabs import ResultTabs

_PLOT_HEIGHT = 430


class RunPage(Page):
    """The last of `splitters` has the results as its lower half."""

    splitters: tuple[QSplitter, ...]

    def __init__(self, layout: Layout, front: Value[str]) -> None:
        super().__init__(layout)
        self._front, self.results = front, ResultTabs(front)
        self.commands.place("panels", self.results.menu)

    def bring_forward(self, title: str) -> None:
        """Show a panel of results, with enough height for its plots."""
        self._front.set(title)
        above, below = self.splitters[-1].sizes()
        if below < (wanted := min(_PLOT_HEIGHT, (above + below) * 3 // 5)):
            self.splitters[-1].setSizes([above + below - wanted, wanted])

    def layout_state(self) -> list[QByteArray]:
        return [splitter.saveState() for splitter in self.splitters]

    def restore_layout(self, state: list[QByteArray]) -> None:
        for splitter, part in zip(self.splitters, state, strict=False):
            splitter.restoreState(part)
