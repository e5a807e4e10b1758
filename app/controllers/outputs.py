"""The Outputs panel, and the command that saves them."""

from functools import partial
from pathlib import Path

from passbench.app.controllers.context import RunContext
from passbench.app.controllers.small_files import save_in_background
from passbench.app.session.conditions import Condition
from passbench.app.session.observers import follow
from passbench.app.session.session import Session
from passbench.engine.model.arrays import save_arrays
from passbench.ui.panels.run.outputs_view import OutputsView


def install(tab: RunContext) -> None:
    runs = tab.session.runs
    labels = tab.session.choices.labels

    def make_view() -> OutputsView:
        view = OutputsView()
        follow(
            lambda: view.show_outputs(runs.outputs, labels.value),
            runs.outputs_changed,
            labels.changed,
        )
        if isinstance(session := tab.session, Session):
            changes = (runs.outputs_changed, session.build.started, session.build.finished)
            follow(lambda: view.outdated.setVisible(session.has_outdated_outputs), *changes)
        return view

    def save(path: Path) -> None:
        save_in_background(tab.page, partial(save_arrays, runs.outputs), path)

    tab.page.results.add("Outputs", make_view)
    ask = partial(tab.dialogs.ask_to_save, "Save the Outputs", "npz", save)
    has_any = Condition(lambda: runs.outputs, runs.outputs_changed)
    tab.page.commands.add("save_outputs", "save outputs", "Save O&utputs…", ask, enabled=has_any)
