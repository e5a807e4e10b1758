"""Puts a model's tab together."""

from dataclasses import replace
from pathlib import Path

from passbench.app.controllers import registry
from passbench.app.controllers.builds import Builds
from passbench.app.controllers.context import Context
from passbench.app.controllers.file_watcher import Reloading
from passbench.app.controllers.installation import Installation
from passbench.app.controllers.measurements import Measurements
from passbench.app.controllers.pass_lists import use_pass_list
from passbench.app.controllers.small_files import load
from passbench.app.session.observers import Event
from passbench.app.session.paths import absolute
from passbench.app.session.session import Session
from passbench.app.settings import Settings
from passbench.app.window.tab import RunTab
from passbench.engine import InputError, Recipe, load_recipe
from passbench.engine.model.hub_names import is_hub_name
from passbench.engine.model.model import Model
from passbench.engine.pipeline.hazards import hazards_in
from passbench.engine.pipeline.pass_files import files_of, holds_pass
from passbench.engine.pipeline.pass_lists import PassList
from passbench.engine.pipeline.workspace import SavedTab
from passbench.ui.shell.workbench import Workbench
from passbench.ui.widgets.file_dialogs import FileDialogs
from passbench.ui.widgets.labels import counted


class ModelTab(RunTab):
    session: Session

    def __init__(self, model: Model, settings: Settings, installation: Installation) -> None:
        session = Session(model)
        page, document = Workbench(session), session.document
        # A scratch's own folder is no place for the user's files, and a name on the hub has none.
        has_no_folder = (session.text and session.text.is_scratch) or is_hub_name(model.path)
        dialogs = FileDialogs(page, Path(model.name) if has_no_folder else absolute(model.path))
        builds = Builds(session, page, settings)
        measurements = Measurements(session, page, settings)
        requests: Event[SavedTab, str] = Event()
        reading = settings.reading()
        context = Context(
            session, page, settings, installation, dialogs, measurements, builds, requests, reading
        )
        self._context = context
        super().__init__(context, model.path)
        self.builds, self.open_requested = builds, requests
        document.changed.connect(self._offer_devices)
        for install in registry.OF_A_MODEL:
            install(context)
        Reloading(page, lambda: document.model, self._reload, lambda: session.build.inputs)

    def start(self) -> None:
        page, document, text = self.page, self.session.document, self.session.text
        is_new, runs = not document.has_draft, text.runs.value if text else []
        first = runs[0].in_recipe(Recipe()) if runs else Recipe()
        needs_trust = any(hazards_in(first))
        if complaint := document.restore_draft(Recipe(passes="") if needs_trust else first):
            page.banner.show_error(complaint)
        if text and (text.is_scratch or text.is_edited.value or runs or text.case.value):
            text.is_shown.set(True)
        if is_new and needs_trust:
            self.use_passes(runs[0], "The RUN line")
        elif text and text.is_edited.value:
            page.banner.show_notice(f"{self.path.name} has edits that you have not saved to it.")
        elif document.recipe != first and not is_new:
            count = len(document.recipe.edits)
            edits = f", with {counted(count, 'edit')}" if count else ""
            name = document.model.name
            page.banner.show_notice(f"The pipeline of {name} is as you left it{edits}.")

    def use_passes(self, passes: PassList, source: str) -> None:
        use_pass_list(self._context, passes, source)

    @property
    def target(self) -> str:
        return self.session.document.recipe.target

    @property
    def arch(self) -> str | None:
        return self.session.document.recipe.arch

    def secure(self) -> bool:
        try:
            if self.session.text:
                self.session.text.pending.flush()
        except InputError:
            return False
        return self.session.pass_code.save() and self.session.document.secure()

    def unwritten(self) -> list[Path]:
        waiting = (request.file for request in self.builds.queue.waiting if request.file)
        return [*super().unwritten(), *waiting]

    def saved(self) -> SavedTab:
        session = self.session
        saved = replace(
            super().saved(), step=session.selection.wanted, recipe=session.document.recipe
        )
        if not (text := session.text):
            return saved
        content = text.content.value if text.is_scratch or text.is_edited.value else ""
        return replace(saved, case=text.case.value, text=content, scratch=text.is_scratch)

    def restore(self, saved: SavedTab) -> None:
        """The pipeline that the model had until now is one Undo away."""
        if saved.recipe and saved.recipe != self.session.document.recipe:
            self.page.banner.hide()
            self.session.document.change("Open Workspace", saved.recipe)
        if text := self.session.text:
            if saved.text:
                # In the editor, the text until now is one Undo away too.
                text.is_shown.set(True)
                text.edit(saved.text)
                text.find_cases()
            text.case.set(min(saved.case, len(text.cases.value)))
        super().restore(saved)
        self.session.selection.select_when_there(saved.step)

    def _use_other(self, path: Path) -> None:
        if path.suffix.lower() == ".toml":
            load(self.page, load_recipe, self.session.document.use_file, path)
        elif holds_pass(path):
            self.session.edits.file_offered.emit(path, "")
        else:
            super()._use_other(path)

    def _reload(self, path: str) -> None:
        text = self.session.text
        if text and absolute(path).name == text.original.name:
            # Otherwise the editor has written it, and builds it.
            if not text.has_changed_on_disk or (text.is_edited.value and not text.is_scratch):
                return
            text.revert()
        # Whoever saves their own pass expects the build.
        if not any(path in files_of(step) for step in self.session.build.steps.values()):
            self.page.banner.show_notice(
                f"{Path(path).name} has changed. The model is built again, with your edits."
            )
        self.builds.start()
