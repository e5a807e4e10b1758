"""Puts a model's tab together."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import Signal

from passbench.app.controllers.builds import Builds
from passbench.app.controllers.checks import Checks
from passbench.app.controllers.comparisons import Comparisons
from passbench.app.controllers.document import Document
from passbench.app.controllers.editing import Editing
from passbench.app.controllers.exports import Exports
from passbench.app.controllers.file_watcher import Reloading
from passbench.app.controllers.installation import Installation
from passbench.app.controllers.kernel_views import KernelViews
from passbench.app.controllers.node_links import NodeLinks
from passbench.app.controllers.pipeline_files import PipelineFiles
from passbench.app.controllers.runs import Runs
from passbench.app.controllers.step_commands import StepCommands
from passbench.app.controllers.trace_views import TraceViews
from passbench.app.controllers.tuning import Tuner
from passbench.app.settings import Settings
from passbench.app.window.tab import Tab
from passbench.engine.model.model import Model
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.pipeline.workspace import SavedTab
from passbench.ui.shell.workbench import Workbench
from passbench.ui.widgets.labels import counted


class ModelTab(Tab):
    open_requested = Signal(object)

    def __init__(
        self, bench: Workbench, model: Model, settings: Settings, installation: Installation
    ) -> None:
        super().__init__(bench, model.path, settings, installation)
        self.bench, dialogs = bench, self.dialogs
        self.document = document = Document(bench, model)
        document.warned.connect(bench.banner.show_error)
        document.changed.connect(self.show_devices)
        self.editing = Editing(bench, document, installation)
        self.builds = builds = Builds(bench, document, settings)
        self.runs = runs = Runs(bench, document, builds, self.measurements)
        self.kernels = KernelViews(bench, document, builds, self.measurements, settings)
        self.tuner = Tuner(bench, document, runs, settings)
        self.checks = Checks(bench, document, builds, dialogs, settings)
        self.pipelines = PipelineFiles(bench, document, dialogs)
        self.checks.node_blamed.connect(NodeLinks(bench, document, builds, self.kernels).select)
        Comparisons(bench, builds, self.measurements, self.pipelines, settings)
        StepCommands(bench, builds, dialogs).open_requested.connect(self.open_requested)
        TraceViews(bench, builds)
        Exports(bench, builds, dialogs, settings)
        Reloading(bench, lambda: document.model, self._reload, lambda: builds.inputs)
        document.restore_draft()
        if document.recipe != Recipe():
            count = len(document.recipe.edits)
            edits = f", with {counted(count, 'edit')}" if count else ""
            bench.banner.show_notice(f"The pipeline of {model.name} is as you left it{edits}.")

    @property
    def target(self) -> str:
        return self.document.recipe.target

    @property
    def unsaved(self) -> bool:
        return self.document.unsaved

    def saved(self) -> SavedTab:
        return replace(super().saved(), step=self.bench.passes.wanted, recipe=self.document.recipe)

    def restore(self, saved: SavedTab) -> None:
        """The pipeline that the model had until now is one Undo away."""
        if saved.recipe and saved.recipe != self.document.recipe:
            self.bench.banner.hide()
            self.document.change("Open Workspace", saved.recipe)
        super().restore(saved)
        self.bench.passes.select_when_there(saved.step)

    def _use_other(self, path: Path) -> None:
        if path.suffix.lower() == ".toml":
            self.pipelines.open(path)
        else:
            super()._use_other(path)

    def _reload(self, path: str) -> None:
        self.bench.banner.show_notice(
            f"{Path(path).name} has changed. The model is built again, with your edits."
        )
        self.builds.start()
