"""The Performance panel: what to run, and the live plots."""

from passbench.app.controllers.context import RunContext
from passbench.app.controllers.real_inputs import RealInputs
from passbench.app.session.session import Session
from passbench.ui.panels.run.run_panel import RunPanel
from passbench.ui.panels.run.run_setup import RunSetup
from passbench.ui.widgets.menus import ChoiceMenu


def install(tab: RunContext) -> None:
    commands, choices, runs = tab.page.commands, tab.session.choices, tab.session.runs
    # The Run menu mirrors these controls, so they are made at once.
    setup = RunSetup(choices)
    panel = tab.page.results.add("Performance", lambda: RunPanel(runs, setup, commands), data=runs)
    setup.setParent(panel)
    inputs = RealInputs(tab)
    setup.choose.triggered.connect(inputs.ask_files)
    setup.type_text.triggered.connect(inputs.ask_text)
    devices, entries = ChoiceMenu("&Device", setup.device), ChoiceMenu("&Function", setup.entry)
    commands.place("run setup", devices, entries, setup.inputs_menu)
    if isinstance(tab.session, Session):
        commands.place("baselines", setup.baselines_menu)
    else:
        setup.compare.hide()
