"""The library of passes and the options of the selected step, below the list of steps."""

from PySide6.QtCore import QObject

from passbench.app.controllers.context import Context
from passbench.app.session.observers import follow
from passbench.engine.planner.pass_info import describe_step
from passbench.ui.panels.passes.options_form import OptionsForm
from passbench.ui.panels.passes.pass_library import PassLibrary
from passbench.ui.widgets.panel import Panel


class StepTools(QObject):
    def __init__(self, tab: Context) -> None:
        super().__init__(tab.page)
        self._tab, self._selection, page = tab, tab.session.selection, tab.page
        self._library, self._options = PassLibrary(), Panel(self._make_form)
        self._form: OptionsForm | None = None
        page.step_tools.addTab(self._library, "Pass Library")
        page.step_tools.addTab(self._options, "Options")
        self._library.insert_requested.connect(self._insert)
        add = page.commands.add
        add("insert", "step tools", "&Insert a Pass", self._enter_library, "Ctrl+I")
        edit = add(
            "options", "step tools", "Edit the Step's &Options", self._enter_form, "Alt+Return"
        )
        self._selection.pane.watch(lambda _: edit.setEnabled(self._selection.shows_step))
        tab.installation.passes_found.connect(self._on_catalog)
        self._on_catalog()

    def _make_form(self) -> OptionsForm:
        session = self._tab.session
        self._form = form = OptionsForm()
        form.options_changed.connect(lambda id, options: session.edits.set_options(id, options))
        follow(self._show_step, session.selection.changed, session.build.replanned)
        return form

    def _show_step(self) -> None:
        step, passes = self._selection.step, self._tab.installation.passes
        if self._form:
            self._form.show_step(step, describe_step(step, passes) if step else None)

    def _on_catalog(self) -> None:
        self._library.set_catalog(self._tab.installation.passes)
        if self._form:
            self._form.show_step(None, None)
        self._show_step()

    def _insert(self, name: str) -> None:
        self._tab.session.edits.insert(name, self._selection.current)
        self._tab.page.setFocus()

    def _enter_library(self) -> None:
        self._tab.page.step_tools.setCurrentWidget(self._library)
        self._library.take_focus()

    def _enter_form(self) -> None:
        self._tab.page.step_tools.setCurrentWidget(self._options)
        self._options.view.take_focus()
