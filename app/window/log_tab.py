"""Puts the tab of a log or a trace folder together."""

from dataclasses import replace
from pathlib import Path

from passbench.app.controllers import problems
from passbench.app.controllers.log_views import LogViews
from passbench.app.controllers.logs import LogReading
from passbench.app.session.log_session import LogSession
from passbench.app.settings import Settings
from passbench.app.window.tab import Tab
from passbench.engine.pipeline.workspace import SavedTab
from passbench.ui.shell.log_bench import LogBench


class LogTab(Tab):
    session: LogSession

    def __init__(self, path: Path, settings: Settings) -> None:
        session = LogSession()
        page = LogBench(session)
        super().__init__(page, session, str(path))
        self.views = LogViews(session, page, settings, self.path)
        self.reading = LogReading(session, page, self.path)
        problems.show_problems(page, session)

    def start(self) -> None:
        self.reading.start()

    def saved(self) -> SavedTab:
        step = self.session.step
        return replace(super().saved(), step=self.reading.wanted or (step.step if step else ""))

    def restore(self, saved: SavedTab) -> None:
        super().restore(saved)
        self.reading.wanted = saved.step if self.reading.reading.busy else ""
        self.session.select(saved.step)
