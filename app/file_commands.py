"""Opens, saves and exports for the window."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QFileDialog

from passbench import engine
from passbench.app.builds import Builds
from passbench.app.document import Document
from passbench.app.settings import Settings
from passbench.engine.files import write_file
from passbench.engine.model.formats import FORMATS
from passbench.engine.model.model import Model
from passbench.engine.runs.arrays import save_arrays
from passbench.engine.trace.results import Trace
from passbench.ui.job_slot import JobSlot
from passbench.ui.labels import counted, without_mnemonic
from passbench.ui.main_window import MainWindow
from passbench.ui.plots import png_of

_MODELS = f"Models ({' '.join(f'*{e}' for f in FORMATS.values() for e in f.extensions)})"
_PIPELINES = "Pipelines (*.toml)"
_UsePipeline = Callable[[Path, engine.Recipe], None]
_ARRAYS = (".npy", ".npz")


class FileCommands(QObject):
    def __init__(
        self, window: MainWindow, document: Document, builds: Builds, settings: Settings
    ) -> None:
        super().__init__(window)
        self._window, self._document = window, document
        self._builds, self._settings = builds, settings
        self._opening_path = ""
        self._companions: list[Path] = []
        self.opening, self.exporting = JobSlot(self, interval_ms=20), JobSlot(self)
        self.opening.done.connect(self._on_opened)
        self.opening.failed.connect(self._on_not_opened)
        self.opening.cancelled.connect(lambda: self._window.status.show_idle("Cancelled."))
        self.exporting.done.connect(lambda path: self._window.status.show_idle(f"Exported {path}"))
        self.exporting.failed.connect(window.banner.show_error)
        window.closing.connect(self.opening.close)
        window.closing.connect(self.exporting.close)
        window.files_dropped.connect(self.open_files)
        window.welcome.file_chosen.connect(lambda path: self.open_files([path]))
        window.run.setup.inputs_requested.connect(self._ask_inputs)
        commands = window.commands
        for action, slot in (
            (commands.cancel, self.opening.cancel),
            (commands.open, lambda: self._ask_to_open("Open a Model", _MODELS)),
            (commands.open_pipeline, lambda: self.ask_pipeline(self.open_pipeline)),
            (commands.save_pipeline, self._save),
            (commands.save_pipeline_as, self._save_as),
            (commands.export, lambda: self.ask_to_save("Export", "vmfb", self.export)),
            (commands.save_outputs, lambda: self.ask_to_save("Save", "npz", self._save_outputs)),
            (commands.save_plot, lambda: self.ask_to_save("Save", "png", self._save_plot)),
            (commands.save_data, lambda: self.ask_to_save("Save", "csv", self._save_data)),
        ):
            action.triggered.connect(slot)
        self._show_recent()

    def open_files(self, paths: Sequence[str]) -> None:
        """Open a model, a pipeline file and inputs, or any of them."""
        others = [Path(path) for path in paths if Path(path).suffix.lower() in (".toml", *_ARRAYS)]
        # Weights that are dropped with their model have none of the model extensions.
        known = tuple(extension for each in FORMATS.values() for extension in each.extensions)
        models = [path for path in paths if Path(path) not in others]
        models.sort(key=lambda path: not path.lower().endswith(known))
        if models:
            self._companions = others
            self._open(models[0], trust=False)
        elif self._document.model is None:
            self._window.banner.show_error(f"{others[0].name} is not a model. Open a model first.")
        else:
            self._use(others)

    def open_pipeline(self, path: Path, recipe: engine.Recipe) -> None:
        self._document.pipeline_file = path
        self._document.change("Open Pipeline", recipe)

    def read_pipeline(self, path: Path, use: _UsePipeline, trust: bool = False) -> None:
        try:
            recipe = engine.load_recipe(path, trust=trust)
        except engine.UntrustedError as error:
            again = partial(self.read_pipeline, path, use, True)
            self._window.banner.offer(str(error), "Trust and Open", again)
        except engine.InputError as error:
            self._window.banner.show_error(str(error))
        else:
            self._window.banner.hide()
            use(path, recipe)

    def save_pipeline(self, path: Path) -> None:
        if self._write(path, partial(engine.save_recipe, self._document.working_recipe)):
            self._document.pipeline_file = path

    def export(self, path: Path) -> None:
        def write(trace: Trace) -> None:
            def work(control: engine.Control) -> Path:
                engine.export_module(trace, path)
                return path

            self.exporting.start(work)

        self._builds.when_compiled(write)

    def _open(self, path: str, *, trust: bool) -> None:
        self._opening_path = path
        self.opening.start(partial(engine.open_model, path, trust=trust), self._settings.timeout)
        self._window.status.show_busy(f"Opening {Path(path).name}…")

    def _use(self, paths: list[Path]) -> None:
        if inputs := [path for path in paths if path.suffix.lower() in _ARRAYS]:
            self._window.run.setup.set_input_files(inputs)
            self._window.result_tabs.setCurrentWidget(self._window.run)
        if pipelines := [path for path in paths if path not in inputs]:
            self.read_pipeline(pipelines[0], self.open_pipeline)

    def _on_opened(self, model: Model) -> None:
        window = self._window
        window.banner.hide()
        window.show_workbench(model.name)
        self._document.open(model)
        recipe = self._document.recipe
        if recipe != engine.Recipe():
            edits = f", with {counted(len(recipe.edits), 'edit')}" if recipe.edits else ""
            window.banner.show_notice(f"The pipeline of {model.name} is as you left it{edits}.")
        window.passes.tree.setFocus()
        self._settings.add_recent(model.path)
        self._show_recent()
        self._use(self._companions)

    def _on_not_opened(self, message: str) -> None:
        self._window.status.show_idle("")
        if isinstance(self.opening.error, engine.UntrustedError):
            trust = partial(self._open, self._opening_path, trust=True)
            self._window.banner.offer(message, "Trust and Open", trust)
        else:
            self._window.banner.show_error(message)

    def _show_recent(self) -> None:
        paths, menu = self._settings.recent, self._window.commands.recent
        self._window.welcome.show_recent(paths)
        menu.clear()
        menu.setEnabled(bool(paths))
        for path in paths:
            menu.addAction(without_mnemonic(path), partial(self.open_files, [path]))

    def _save(self) -> None:
        if self._document.pipeline_file:
            self.save_pipeline(self._document.pipeline_file)
        else:
            self._save_as()

    def _save_as(self) -> None:
        self.ask_to_save("Save", "toml", self.save_pipeline)

    def _save_outputs(self, path: Path) -> None:
        self._write(path, partial(save_arrays, self._window.outputs.outputs))

    def _save_plot(self, path: Path) -> None:
        if panel := self._window.plot_panel():
            self._write(path, partial(write_file, data=png_of(panel.picture)))

    def _save_data(self, path: Path) -> None:
        if panel := self._window.plot_panel():
            self._write(path, panel.save_data)

    def _write(self, path: Path, write: Callable[[Path], None]) -> bool:
        try:
            write(path)
        except engine.InputError as error:
            self._window.banner.show_error(str(error))
            return False
        self._window.status.show_idle(f"Saved {path}")
        return True

    def _ask_inputs(self) -> None:
        self._ask_to_open("Choose Inputs", "NumPy arrays (*.npy *.npz)")

    def ask_pipeline(self, use: _UsePipeline) -> None:
        dialog = self._dialog("Open a Pipeline", _PIPELINES)
        dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
        dialog.fileSelected.connect(lambda path: self.read_pipeline(Path(path), use))
        dialog.open()

    def _ask_to_open(self, title: str, files: str) -> None:
        dialog = self._dialog(title, files)
        dialog.setFileMode(QFileDialog.FileMode.ExistingFiles)
        dialog.filesSelected.connect(self.open_files)
        dialog.open()

    def ask_to_save(
        self, verb: str, suffix: str, save: Callable[[Path], None], ending: str = ""
    ) -> None:
        assert self._document.model
        dialog = self._dialog(f"{verb} .{suffix}", f"{suffix} files (*.{suffix})")
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(suffix)
        dialog.selectFile(f"{Path(self._document.model.path).stem}{ending}.{suffix}")
        dialog.fileSelected.connect(lambda path: save(Path(path)))
        dialog.open()

    def ask_folder(self, save: Callable[[Path], None]) -> None:
        """For a folder to make, which is named as a file would be."""
        assert self._document.model
        dialog = self._dialog("Export a Folder", "Folders (*)")
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.selectFile(f"{Path(self._document.model.path).stem}-export")
        dialog.fileSelected.connect(lambda path: save(Path(path)))
        dialog.open()

    def _dialog(self, title: str, files: str) -> QFileDialog:
        model = self._document.model
        folder = str(Path(model.path).absolute().parent) if model else ""
        dialog = QFileDialog(self._window, title, folder, f"{files};;All files (*)")
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        return dialog
