"""What the kinds of tabs share."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QObject

from passbench.app.controllers.context import RunContext
from passbench.app.controllers.tasks import WritingTask
from passbench.app.session.paths import absolute
from passbench.app.session.session import PanelSession, RunSession
from passbench.engine.pipeline.workspace import SavedTab
from passbench.engine.runs.real_inputs import PICTURE, SOUND, SUFFIXES
from passbench.engine.targets.registry import TARGETS
from passbench.ui.shell.run_page import RunPage

ARRAYS = (".npy", ".npz")
# A dropped .txt is taken for a log.
MEDIA = (*SUFFIXES[PICTURE], *SUFFIXES[SOUND])


class Tab(QObject):
    """`path` is absolute."""

    def __init__(self, page: RunPage, session: PanelSession, path: str) -> None:
        super().__init__(page)
        self.page, self.session, self.path = page, session, absolute(path)

    def start(self) -> None:
        """Call it once the tab is in the window. A job would slow down getting it there."""

    def secure(self) -> bool:
        """Wait until its edits are on disk. Returns False if closing it would lose them."""
        return True

    def unwritten(self) -> list[Path]:
        """The files that have been asked for, and that closing the tab would do without."""
        return [file for job in self.page.findChildren(WritingTask) for file in job.unwritten]

    def use(self, paths: Sequence[Path]) -> None:
        """Take files that go with the model."""
        for path in paths:
            self._use_other(path)

    def saved(self) -> SavedTab:
        session = self.session
        return SavedTab(
            str(self.path), panel=session.panel.value if session.results_open.value else ""
        )

    def restore(self, saved: SavedTab) -> None:
        if saved.panel in self.page.results.panels:
            self.session.open_panel(saved.panel)

    def _use_other(self, path: Path) -> None:
        self.page.banner.show_error(f"{path.name} is of no use to {self.path.name}.")


class RunTab(Tab):
    """That of a model or of a compiled module."""

    session: RunSession

    def __init__(self, context: RunContext, path: str) -> None:
        super().__init__(context.page, context.session, path)
        self._installation = context.installation
        context.installation.devices_found.connect(self._offer_devices)

    @property
    def target(self) -> str:
        raise NotImplementedError

    @property
    def arch(self) -> str | None:
        """None if it is not known."""
        return None

    def use(self, paths: Sequence[Path]) -> None:
        if inputs := [path for path in paths if path.suffix.lower() in (*ARRAYS, *MEDIA)]:
            self.session.choices.files_offered.emit(inputs)
        super().use([path for path in paths if path not in inputs])

    def saved(self) -> SavedTab:
        choices = self.session.choices
        entry = choices.entry.value if len(choices.entries.value) > 1 else ""
        files = tuple(str(path.absolute()) for path in choices.files)
        return replace(super().saved(), files=files, entry=entry)

    def restore(self, saved: SavedTab) -> None:
        self.session.choices.choose_entry(saved.entry)
        self.use([Path(file) for file in saved.files])
        super().restore(saved)

    def _offer_devices(self) -> None:
        survey = self._installation.survey
        target = TARGETS[self.target]
        is_for_here = target.is_cpu and self.arch is not None and target.is_native(self.arch)
        self.session.choices.set_target(
            self.target, survey, self.arch or "", is_for_here=is_for_here
        )
