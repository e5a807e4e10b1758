"""Saves the panel in front as a picture, or its data as a table."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QToolBar

from passbench.app.controllers.context import RunContext
from passbench.app.controllers.small_files import save_in_background
from passbench.app.session.conditions import Condition
from passbench.engine.storage.files import write_file
from passbench.ui.widgets.plots import png_of


def install(tab: RunContext) -> None:
    results = tab.page.results

    def save_plot(path: Path) -> None:
        if results.data_in_front:
            image = results.panels[tab.session.panel.value].view.picture.grab().toImage()
            save_in_background(tab.page, lambda file: write_file(file, png_of(image)), path)

    def save_data(path: Path) -> None:
        if data := results.data_in_front:
            save_in_background(tab.page, data.data_writer(), path)

    ask_plot = partial(tab.dialogs.ask_to_save, "Save the Plot", "png", save_plot)
    ask_data = partial(tab.dialogs.ask_to_save, "Save the Data", "csv", save_data)
    has_data = Condition(lambda: results.data_in_front, results.data_changed)
    add = partial(tab.page.commands.add, enabled=has_data)
    bar = QToolBar()
    bar.addAction(add("save_plot", "save plots", "Save Plot as P&NG…", ask_plot, button="PNG…"))
    bar.addAction(add("save_data", "save plots", "Save Data as &CSV…", ask_data, button="CSV…"))
    bar.setContentsMargins(0, 0, 0, 0)
    results.add_to_corner(bar)
    has_data.watch(bar.setVisible)
