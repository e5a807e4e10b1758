"""What the tabs of models and of compiled modules share: inputs, runs, and saving their results."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject

from passbench.app.controllers.installation import Installation
from passbench.app.controllers.measurements import Measurements
from passbench.app.controllers.small_files import save
from passbench.app.settings import Settings, absolute
from passbench.engine.model.arrays import save_arrays
from passbench.engine.pipeline.workspace import SavedTab
from passbench.engine.storage.files import write_file
from passbench.ui.shell.run_page import RunPage
from passbench.ui.widgets.file_dialogs import FileDialogs
from passbench.ui.widgets.plots import png_of

ARRAYS = (".npy", ".npz")


class Tab(QObject):
    """`path` is absolute."""

    def __init__(
        self, page: RunPage, path: str, settings: Settings, installation: Installation
    ) -> None:
        super().__init__(page)
        self.page, self.path = page, absolute(path)
        self.dialogs = dialogs = FileDialogs(page, self.path)
        self.measurements = Measurements(page, settings)
        self._installation, commands = installation, page.commands
        installation.devices_found.connect(self.show_devices)
        page.run.setup.choose.triggered.connect(
            lambda: dialogs.ask_files(
                "Choose Inputs", "NumPy arrays (*.npy *.npz)", self._on_inputs
            )
        )
        for action, title, suffix, write in (
            (commands.save_outputs, "Save the Outputs", "npz", self._write_outputs),
            (commands.save_plot, "Save the Plot", "png", self._write_plot),
            (commands.save_data, "Save the Data", "csv", self._write_data),
        ):
            then = partial(save, page, write)
            action.triggered.connect(
                lambda _=False, a=(title, suffix, then): dialogs.ask_to_save(*a)
            )

    @property
    def target(self) -> str:
        raise NotImplementedError

    @property
    def unsaved(self) -> bool:
        """Whether closing it would lose edits."""
        return False

    def use(self, paths: Sequence[Path]) -> None:
        """Take files that go with the model."""
        if inputs := [path for path in paths if path.suffix.lower() in ARRAYS]:
            self._on_inputs(inputs)
        for path in paths:
            if path not in inputs:
                self._use_other(path)

    def saved(self) -> SavedTab:
        setup = self.page.run.setup
        entry = setup.entry.currentText() if setup.entry.count() > 1 else ""
        files = tuple(str(path.absolute()) for path in setup.input_files)
        return SavedTab(str(self.path), files, entry, panel=self.page.panel_title)

    def restore(self, saved: SavedTab) -> None:
        if saved.entry:
            self.page.run.setup.entry.setCurrentText(saved.entry)
        self.use([Path(file) for file in saved.files])
        if panel := self.page.panels.get(saved.panel):
            self.page.result_tabs.setCurrentWidget(panel)

    def show_devices(self) -> None:
        setup, survey = self.page.run.setup, self._installation.survey
        if survey != setup.survey:
            setup.set_survey(survey)
        setup.show_target(self.target)

    def _use_other(self, path: Path) -> None:
        self.page.banner.show_error(f"{path.name} is of no use to {self.path.name}.")

    def _on_inputs(self, paths: Sequence[str | Path]) -> None:
        self.page.run.setup.set_input_files([Path(path) for path in paths])
        self.page.result_tabs.setCurrentWidget(self.page.run)

    def _write_outputs(self, path: Path) -> None:
        save_arrays(self.page.outputs.outputs, path)

    def _write_plot(self, path: Path) -> None:
        if panel := self.page.plot_panel():
            write_file(path, png_of(panel.picture))

    def _write_data(self, path: Path) -> None:
        if panel := self.page.plot_panel():
            panel.save_data(path)
