"""A page with panels of results."""

from PySide6.QtCore import QByteArray
from PySide6.QtWidgets import QSplitter, QWidget

from passbench.app.session.session import PanelSession
from passbench.ui.shell.layouts import PageLayout
from passbench.ui.shell.page import Page
from passbench.ui.shell.panes import Panes
from passbench.ui.shell.result_tabs import ResultTabs
from passbench.ui.widgets.icons import icon_button, set_icon

_PLOT_HEIGHT = 430


class RunPage(Page):
    """The last of `splitters` has the results as its lower half. They fold down to their tabs."""

    splitters: tuple[QSplitter, ...]

    def __init__(self, layout: PageLayout, session: PanelSession) -> None:
        super().__init__(layout)
        self._front, self._are_open = session.panel, session.results_open
        self.results, self.panes = ResultTabs(session.panel), Panes(self, self.commands)
        # Where the last splitter stood, while the results are folded.
        self._unfolded: QByteArray | None = None
        self._opened_for_want_of_other_panes = False
        self.commands.add_switch("results", "panes", "Show the &Results", self._are_open, "Ctrl+J")
        self.commands.place("panels", self.results.menu)
        self._fold = icon_button("down", "Fold or unfold the results (Ctrl+J)")
        self._fold.clicked.connect(lambda: self._are_open.set(not self._are_open.value))
        self.results.add_to_corner(self._fold, self.panes.buttons(self.results))
        self.results.entered.connect(self._open_results)
        self.panes.opened.connect(self._on_opened)
        self.panes.changed.connect(self._on_panes_moved)
        self.assembled.connect(self._arrange_results)
        self.closing.connect(self.panes.dock_all)

    def bring_forward(self, title: str) -> None:
        """Show a panel of results, with enough height for its plots."""
        self._front.set(title)
        self._open_results()
        above, below = self.splitters[-1].sizes()
        if 0 < below < (wanted := min(_PLOT_HEIGHT, (above + below) // 2)):
            self.splitters[-1].setSizes([above + below - wanted, wanted])

    def layout_state(self) -> list[QByteArray]:
        *others, last = (splitter.saveState() for splitter in self.splitters)
        return [*others, self._unfolded or last]

    def restore_layout(self, state: list[QByteArray]) -> None:
        for splitter, part in zip(self.splitters, state, strict=False):
            if self._unfolded and splitter is self.splitters[-1]:
                self._unfolded = part
            else:
                splitter.restoreState(part)

    def _fill(self, body: QWidget) -> None:
        super()._fill(body)
        self.panes.add(self.results, "Results")
        self._are_open.watch(self._show_results)

    def _arrange_results(self) -> None:
        self.results.arrange(self._layout.ordered_panels(self.results.panels))

    @property
    def _can_fold(self) -> bool:
        return not (self.panes.is_floating(self.results) or self._stand_alone)

    @property
    def _stand_alone(self) -> bool:
        """Whether the panes above the results have floated away."""
        above = self.splitters[-1].widget(0)
        return bool(above and above.isHidden() and not self.panes.maximised)

    def _on_panes_moved(self) -> None:
        self._fold.setEnabled(self._can_fold)
        if self._stand_alone and not self._are_open.value:
            self._opened_for_want_of_other_panes = True
            self._are_open.set(True)
        elif self._opened_for_want_of_other_panes and not self._stand_alone:
            self._opened_for_want_of_other_panes = False
            self._are_open.set(False)

    def _open_results(self) -> None:
        if self.panes.maximised is not self.results:
            self.panes.reveal(self.results)
        self._are_open.set(True)

    def _on_opened(self, pane: QWidget) -> None:
        if pane is self.results:
            self._are_open.set(True)

    def _show_results(self, are_open: bool) -> None:
        if not are_open and not self._can_fold:
            self._are_open.set(True)
            return
        splitter = self.splitters[-1]
        set_icon(self._fold, "down" if are_open else "up")
        if not are_open:
            self.panes.restore()
            self._unfolded = splitter.saveState()
        self.results.set_folded(not are_open)
        if not are_open:
            splitter.setSizes([1 << 16, 0])
        elif self._unfolded:
            splitter.restoreState(self._unfolded)
            self._unfolded = None
