"""Saves the panel in front as a picture, or its data as a table."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QToolBar

from passbench.app.controllers.context import RunContext
from passbench.app.controllers.small_files import save_in_background
from passbench.engine.storage.files import write_file
from passbench.ui.widgets.plots import png_of


def install(tab: RunContext) -> None:
    results, commands = tab.page.results, tab.page.commands

    def save_plot(path: Path) -> None:
        if results.data_in_front:
            image = results.panels[tab.session.panel.value].view.picture.grab().toImage()
            save_in_background(tab.page, lambda file: write_file(file, png_of(image)), path)

    def save_data(path: Path) -> None:
        if data := results.data_in_front:
            save_in_background(tab.page, data.data_writer(), path)

    def enable() -> None:
        bar.setVisible(results.data_in_front is not None)
        commands.enable(("save_plot", "save_data"), results.data_in_front is not None)

    ask_plot = partial(tab.dialogs.ask_to_save, "Save the Plot", "png", save_plot)
    ask_data = partial(tab.dialogs.ask_to_save, "Save the Data", "csv", save_data)
    bar, add = QToolBar(), commands.add
    bar.addAction(add("save_plot", "save results", "Save Plot as P&NG…", ask_plot, button="PNG…"))
    bar.addAction(add("save_data", "save results", "Save Data as &CSV…", ask_data, button="CSV…"))
    bar.setContentsMargins(0, 0, 0, 0)
    results.add_to_corner(bar)
    results.data_changed.connect(enable)
    enable()
