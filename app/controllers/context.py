"""What a tab gives each of its controllers."""

from dataclasses import dataclass

from PySide6.QtCore import QObject

from passbench.app.controllers.builds import Builds
from passbench.app.controllers.installation import Installation
from passbench.app.controllers.measurements import Measurements
from passbench.app.session.observers import Event
from passbench.app.session.reading import Reading
from passbench.app.session.session import RunSession, Session
from passbench.app.settings import Settings
from passbench.engine.pipeline.workspace import SavedTab
from passbench.ui.shell.run_page import RunPage
from passbench.ui.shell.workbench import Workbench
from passbench.ui.widgets.file_dialogs import FileDialogs


@dataclass(frozen=True)
class RunContext:
    """Any tab's."""

    session: RunSession
    page: RunPage
    settings: Settings
    installation: Installation
    dialogs: FileDialogs
    measurements: Measurements


@dataclass(frozen=True)
class Context(RunContext):
    """A model's tab's. `open_requested` asks for another tab, with any notice for its banner."""

    session: Session
    page: Workbench
    builds: Builds
    open_requested: Event[SavedTab, str]
    reading: Reading


class Controller(QObject):
    """A base for the controllers of a model's tab that keep state. It lives as long as the page."""

    def __init__(self, tab: Context) -> None:
        super().__init__(tab.page)
        self._tab = tab
        self._page = tab.page
        self._session = tab.session
        self._document = tab.session.document
        self._build = tab.session.build
