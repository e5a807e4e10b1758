"""Opens and saves a model's pipeline file."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from passbench.app.controllers.context import Context, Controller
from passbench.app.controllers.small_files import load, save
from passbench.engine import Recipe, load_recipe, save_recipe


class PipelineFiles(Controller):
    def __init__(self, tab: Context) -> None:
        super().__init__(tab)
        add = tab.page.commands.add
        group = "pipeline file"
        ask = partial(ask_for_pipeline, tab, self._document.use_file)
        add("open_pipeline", group, "Open &Pipeline…", ask, "Ctrl+Shift+O")
        add("save_pipeline", group, "&Save Pipeline", self._save, "Ctrl+S")
        add("save_pipeline_as", group, "Save Pipeline &As…", self._save_as, "Ctrl+Shift+S")

    def _save(self) -> None:
        if self._document.file:
            self._write(self._document.file)
        else:
            self._save_as()

    def _save_as(self) -> None:
        self._tab.dialogs.ask_to_save("Save the Pipeline", "toml", self._write)

    def _write(self, path: Path) -> None:
        if save(self._page, partial(save_recipe, self._document.working_recipe), path):
            self._document.file = path
            self._document.saved = self._document.recipe


def ask_for_pipeline(tab: Context, use: Callable[[Path, Recipe], None]) -> None:
    read = partial(load, tab.page, load_recipe, use)
    tab.dialogs.ask_file("Open a Pipeline", "Pipelines (*.toml)", read)
