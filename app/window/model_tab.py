"""Puts a model's tab together."""

from dataclasses import replace
from pathlib import Path

from passbench.app.controllers import registry
from passbench.app.controllers.builds import Builds
from passbench.app.controllers.context import Context
from passbench.app.controllers.file_watcher import Reloading
from passbench.app.controllers.installation import Installation
from passbench.app.controllers.measurements import Measurements
from passbench.app.controllers.small_files import load
from passbench.app.session.observers import Event
from passbench.app.session.paths import absolute
from passbench.app.session.session import Session
from passbench.app.settings import Settings
from passbench.app.window.tab import Tab
from passbench.engine import Recipe, load_recipe
from passbench.engine.model.model import Model
from passbench.engine.pipeline.workspace import SavedTab
from passbench.ui.shell.workbench import Workbench
from passbench.ui.widgets.file_dialogs import FileDialogs
from passbench.ui.widgets.labels import counted


class ModelTab(Tab):
    session: Session

    def __init__(self, model: Model, settings: Settings, installation: Installation) -> None:
        session = Session(model)
        page, document = Workbench(session.panel), session.document
        dialogs = FileDialogs(page, absolute(model.path))
        builds = Builds(session, page, settings)
        measurements = Measurements(session, page, settings)
        requests: Event[SavedTab] = Event()
        context = Context(
            session, page, settings, installation, dialogs, measurements, builds, requests
        )
        super().__init__(context, model.path)
        self.builds, self.open_requested = builds, requests
        document.changed.connect(self._offer_devices)
        for install in registry.OF_A_MODEL:
            install(context)
        Reloading(page, lambda: document.model, self._reload, lambda: session.build.inputs)

    def start(self) -> None:
        page, document = self.page, self.session.document
        if complaint := document.restore_draft():
            page.banner.show_error(complaint)
        if document.recipe != Recipe():
            count = len(document.recipe.edits)
            edits = f", with {counted(count, 'edit')}" if count else ""
            name = document.model.name
            page.banner.show_notice(f"The pipeline of {name} is as you left it{edits}.")

    @property
    def target(self) -> str:
        return self.session.document.recipe.target

    def secure(self) -> bool:
        return self.session.document.secure()

    def saved(self) -> SavedTab:
        return replace(
            super().saved(), step=self.session.selection.wanted, recipe=self.session.document.recipe
        )

    def restore(self, saved: SavedTab) -> None:
        """The pipeline that the model had until now is one Undo away."""
        if saved.recipe and saved.recipe != self.session.document.recipe:
            self.page.banner.hide()
            self.session.document.change("Open Workspace", saved.recipe)
        super().restore(saved)
        self.session.selection.select_when_there(saved.step)

    def _use_other(self, path: Path) -> None:
        if path.suffix.lower() == ".toml":
            load(self.page, load_recipe, self.session.document.use_file, path)
        else:
            super()._use_other(path)

    def _reload(self, path: str) -> None:
        self.page.banner.show_notice(
            f"{Path(path).name} has changed. The model is built again, with your edits."
        )
        self.builds.start()
