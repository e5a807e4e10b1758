"""A page with panels of results."""

from PySide6.QtCore import QByteArray
from PySide6.QtGui import QFontMetrics
from PySide6.QtWidgets import QSplitter, QWidget

from passbench.app.session.session import PanelSession
from passbench.ui.shell.folding import Fold
from passbench.ui.shell.layouts import PageLayout
from passbench.ui.shell.page import Page
from passbench.ui.shell.panes import Panes
from passbench.ui.shell.result_tabs import ResultTabs
from passbench.ui.widgets.theme import code_font

# The heights of the results: with room to spare, for a panel to be of use, and for the live plots.
_AMPLE = 430
_USEFUL = 330
_GLANCE = 200
_LINES_OF_IR = 25
# The pane of IR has a bar above its lines, and a scroll bar below.
_AROUND_THE_LINES = 62


class RunPage(Page):
    """The last of `splitters` has the results as its lower half. They fold down to their tabs."""

    splitters: tuple[QSplitter, ...]

    def __init__(self, layout: PageLayout, session: PanelSession) -> None:
        super().__init__(layout)
        self._front = session.panel
        self._is_sized_by_hand = False
        self.results = ResultTabs(session.panel)
        self.panes = Panes(self, self.commands)
        are_open = session.results_open
        self.commands.add_switch("results", "panes", "Show the &Results", are_open, "Ctrl+J")
        self.commands.place("panels", self.results.menu)
        self._fold = Fold(self.results, "Fold or unfold the results (Ctrl+J)", are_open, self.panes)
        self._folds = [self._fold]
        self.results.add_to_corner(self._fold.button, self.panes.buttons(self.results))
        self.results.entered.connect(self._on_entered)
        self.assembled.connect(lambda: self.results.arrange(layout.panels))
        self.closing.connect(self.panes.dock_all)

    def bring_forward(self, title: str, *, at_a_glance: bool = False) -> None:
        """Show a panel of results, with enough height for its plots.

        On a small screen, one that is read `at_a_glance` leaves the IR its lines.
        """
        self._front.set(title)
        self._fold.open()
        height = self._fold.splitter.sizes()[1]
        least = _GLANCE if at_a_glance else _USEFUL
        most = max(self._spare_height(), least)
        if height < min(most, _AMPLE):
            self._set_height(min(most, _AMPLE))
        elif at_a_glance and height > most and not self._is_sized_by_hand:
            self._set_height(most)

    def layout_state(self) -> list[QByteArray]:
        folded = {fold.splitter: fold.state() for fold in self._folds}
        return [folded.get(splitter) or splitter.saveState() for splitter in self.splitters]

    def restore_layout(self, state: list[QByteArray]) -> None:
        folds = {fold.splitter: fold for fold in self._folds}
        for splitter, part in zip(self.splitters, state, strict=False):
            if splitter in folds:
                folds[splitter].restore(part)
            else:
                splitter.restoreState(part)

    def _fill(self, body: QWidget) -> None:
        super()._fill(body)
        self.panes.add(self.results, "Results")
        self._fold.settle_in(self.splitters[-1])
        self.splitters[-1].splitterMoved.connect(self._note_sized_by_hand)

    def _note_sized_by_hand(self) -> None:
        self._is_sized_by_hand = True

    def _on_entered(self) -> None:
        self._fold.open()
        if self._fold.splitter.sizes()[1] < _USEFUL and not self._is_sized_by_hand:
            self._set_height(_USEFUL)

    def _spare_height(self) -> int:
        lines = _LINES_OF_IR * (QFontMetrics(code_font()).height() + 1)
        return sum(self._fold.splitter.sizes()) - lines - _AROUND_THE_LINES

    def _set_height(self, height: int) -> None:
        """At most half of the page. Results that float or are maximised keep their height."""
        above, below = self._fold.splitter.sizes()
        if above and below:
            height = min(height, (above + below) // 2)
            self._fold.splitter.setSizes([above + below - height, height])
