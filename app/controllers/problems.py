"""The Problems tab, and the banner for a problem that stands in the user's way."""

from passbench.app.controllers.context import RunContext
from passbench.ui.panels.passes.problems_panel import ProblemsPanel


def install(tab: RunContext) -> None:
    problems, results = tab.session.problems, tab.page.results
    results.add("Problems", lambda: ProblemsPanel(problems), keys="Ctrl+0")
    problems.changed.connect(lambda: results.show_count("Problems", len(problems.listed)))
    problems.obstructed.connect(tab.page.banner.show_error)
    problems.withdrawn.connect(tab.page.banner.withdraw)
