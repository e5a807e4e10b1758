"""What the tabs of models and of compiled modules share."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QObject

from passbench.app.controllers.context import RunContext
from passbench.app.session.paths import absolute
from passbench.engine.pipeline.workspace import SavedTab

ARRAYS = (".npy", ".npz")


class Tab(QObject):
    """`path` is absolute."""

    def __init__(self, context: RunContext, path: str) -> None:
        super().__init__(context.page)
        self.page, self.session, self.path = context.page, context.session, absolute(path)
        self._installation = context.installation
        context.installation.devices_found.connect(self._offer_devices)

    @property
    def target(self) -> str:
        raise NotImplementedError

    def start(self) -> None:
        """Call it once the tab is in the window. A job would slow down getting it there."""

    def secure(self) -> bool:
        """Wait until its edits are on disk. Returns False if closing it would lose them."""
        return True

    def use(self, paths: Sequence[Path]) -> None:
        """Take files that go with the model."""
        if inputs := [path for path in paths if path.suffix.lower() in ARRAYS]:
            self.session.choices.choose_files(inputs)
            self.session.panel.set("Performance")
        for path in paths:
            if path not in inputs:
                self._use_other(path)

    def saved(self) -> SavedTab:
        choices = self.session.choices
        entry = choices.entry.value if len(choices.entries.value) > 1 else ""
        files = tuple(str(path.absolute()) for path in choices.files)
        return SavedTab(str(self.path), files, entry, panel=self.session.panel.value)

    def restore(self, saved: SavedTab) -> None:
        self.session.choices.choose_entry(saved.entry)
        self.use([Path(file) for file in saved.files])
        if saved.panel in self.page.results.panels:
            self.session.panel.set(saved.panel)

    def _offer_devices(self) -> None:
        self.session.choices.set_target(self.target, self._installation.survey)

    def _use_other(self, path: Path) -> None:
        self.page.banner.show_error(f"{path.name} is of no use to {self.path.name}.")
