"""The Problems tab, and the banner for a problem that stands in the user's way."""

from passbench.app.controllers.context import RunContext
from passbench.app.session.session import PanelSession
from passbench.ui.panels.passes.problems_panel import ProblemsPanel
from passbench.ui.shell.run_page import RunPage


def install(tab: RunContext) -> None:
    show_problems(tab.page, tab.session)


def show_problems(page: RunPage, session: PanelSession) -> None:
    problems, results = session.problems, page.results
    results.add("Problems", lambda: ProblemsPanel(problems))
    problems.changed.connect(lambda: results.show_count("Problems", len(problems.listed)))
    problems.obstructed.connect(page.banner.show_error)
    problems.withdrawn.connect(page.banner.withdraw)
