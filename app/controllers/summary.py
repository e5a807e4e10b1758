"""The summary that a model opens on, and what makes it give way to the IR."""

from PySide6.QtWidgets import QApplication, QWidget

from passbench.app.controllers.context import Context, Controller
from passbench.app.session.observers import Value, follow
from passbench.engine.model.summary import summary_of
from passbench.engine.pipeline.flags import target_of
from passbench.engine.trace.results import State
from passbench.ui.panels.passes.summary_card import SummaryCard
from passbench.ui.widgets.labels import counted, file_size

# The groups of the commands that act on the IR on show.
_READING = ("read IR", "view IR", "changes", "names", "find", "jump")


class Summary(Controller):
    def __init__(self, tab: Context) -> None:
        super().__init__(tab)
        session = tab.session
        self.card = SummaryCard(tab.page.code)
        self._is_shown = Value(True)
        tab.page.commands.add_switch("summary", "summary", "Su&mmary of the Model", self._is_shown)
        self._is_shown.changed.connect(self._show)
        self._is_shown.changed.connect(self._fill)
        self.card.read.clicked.connect(self._hide)
        follow(self._fill, self._document.refreshed, self._build.started, self._build.finished)
        self._build.started.connect(self._hide_for_text_or_own_passes)
        session.selection.changed.connect(self._hide_unless_at_first_step)
        for event in (session.selection.pressed, session.selection.pane.changed):
            event.connect(self._hide)
        session.ir.line_wanted.connect(lambda *_: self._hide())
        session.nodes.selected.changed.connect(self._hide)
        if session.text:
            session.text.is_shown.changed.connect(self._hide_for_text_or_own_passes)
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.focusChanged.connect(self._on_focus)
        tab.page.assembled.connect(self._on_assembled)

    def _on_assembled(self) -> None:
        for group in _READING:
            for command in self._page.commands.groups[group]:
                command.triggered.connect(self._hide)
        self._show()

    def _show(self) -> None:
        self.card.setVisible(self._is_shown.value)
        self.card.raise_()

    def _hide(self) -> None:
        self._is_shown.set(False)

    def _hide_for_text_or_own_passes(self) -> None:
        text = self._session.text
        if (text and text.is_shown.value) or self._document.recipe.passes is not None:
            self._hide()

    def _hide_unless_at_first_step(self) -> None:
        if self._session.selection.current not in ("", next(iter(self._build.steps), "")):
            self._hide()

    def _on_focus(self, _: QWidget | None, new: QWidget | None) -> None:
        if new and self._page.code.isAncestorOf(new):
            self._hide()

    def _fill(self) -> None:
        if self._is_shown.value:
            model = self._document.model
            self.card.show_facts(model.name, [*summary_of(model), *self._facts_of_build()])

    def _facts_of_build(self) -> list[tuple[str, str]]:
        trace = self._build.trace
        if not trace:
            return [("Build", "Compiling…" if self._build.busy else "None"), ("", "")]
        if trace.module:
            size = file_size(trace.module.stat().st_size)
            outcome = f"{size} for {target_of(trace.recipe).title}"
        else:
            outcome = "Failed. Problems says why" if trace.failure else "Stopped early"
        steps = {result.step for result in trace.results}
        changed = {result.step for result in trace.results if result.state is State.CHANGED}
        of_all = counted(len(steps), "step")
        return [("Build", outcome), ("", f"{len(changed)} of {of_all} changed the IR")]
