"""Opens and saves a model's pipeline file."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject

from passbench.app.controllers.document import Document
from passbench.app.controllers.small_files import load, save
from passbench.engine import Recipe, load_recipe, save_recipe
from passbench.ui.shell.workbench import Workbench
from passbench.ui.widgets.file_dialogs import FileDialogs


class PipelineFiles(QObject):
    def __init__(self, bench: Workbench, document: Document, dialogs: FileDialogs) -> None:
        super().__init__(bench)
        self._bench, self._document, self._dialogs = bench, document, dialogs
        self._file: Path | None = None
        commands = bench.commands
        commands.open_pipeline.triggered.connect(lambda: self.ask(self._use))
        commands.save_pipeline_as.triggered.connect(self._save_as)
        commands.save_pipeline.triggered.connect(
            lambda: self._save(self._file) if self._file else self._save_as()
        )

    def open(self, path: Path) -> None:
        load(self._bench, load_recipe, self._use, path)

    def ask(self, use: Callable[[Path, Recipe], None]) -> None:
        read = partial(load, self._bench, load_recipe, use)
        self._dialogs.ask_file("Open a Pipeline", "Pipelines (*.toml)", read)

    def _use(self, path: Path, recipe: Recipe) -> None:
        self._file = path
        self._document.change("Open Pipeline", recipe)

    def _save_as(self) -> None:
        self._dialogs.ask_to_save("Save the Pipeline", "toml", self._save)

    def _save(self, path: Path) -> None:
        if save(self._bench, partial(save_recipe, self._document.working_recipe), path):
            self._file, self._document.unsaved = path, False
