"""The library of passes and the options of the selected step, below the list of steps."""

from functools import partial

from passbench.app.controllers.context import Context, Controller
from passbench.app.controllers.tasks import Task
from passbench.app.session.conditions import Condition
from passbench.app.session.observers import follow
from passbench.engine.passes.info import Catalog
from passbench.engine.planner.pass_info import describe_step, library_of
from passbench.engine.trace.assignment import PassTrial
from passbench.engine.trace.pass_trials import try_passes
from passbench.engine.trace.results import State
from passbench.ui.panels.passes.options_form import OptionsForm
from passbench.ui.panels.passes.pass_library import PassLibrary
from passbench.ui.widgets.job_slot import JobSlot
from passbench.ui.widgets.labels import counted
from passbench.ui.widgets.panel import Panel


class StepTools(Controller):
    def __init__(self, tab: Context) -> None:
        super().__init__(tab)
        self._selection = tab.session.selection
        page = tab.page
        add = page.commands.add
        build = tab.session.build
        group = "step tools"
        add("insert", group, "&Insert a Pass", self._enter_library, "Ctrl+I")
        changes = (tab.session.ir.result.changed, build.started, build.finished, build.revised)
        has_ir = Condition(self._has_ir_to_try, *changes)
        title = "Tr&y the Library's Passes on This Step"
        trying = add(
            "try_passes", group, title, self._start_trials, "Ctrl+Shift+I", "Try", enabled=has_ir
        )
        step_shows = self._selection.while_step_shows
        title = "Edit the Step's &Options"
        add("options", group, title, self._enter_form, "Alt+Return", enabled=step_shows)
        self._library = PassLibrary(trying)
        self._options = Panel(self._make_form)
        self._form: OptionsForm | None = None
        self._trials: list[PassTrial] = []
        self.trying = Task(page)
        self.trying.events.connect(self._on_trials)
        self.trying.done.connect(self._on_tried)
        self.trying.cancelled.connect(self._on_tried)
        self.trying.failed.connect(page.status.show_idle)
        page.step_tools.addTab(self._library, "Pass Library")
        page.step_tools.addTab(self._options, "Options")
        self._library.insert_requested.connect(self._insert)
        tab.session.ir.result.changed.connect(self._on_other_ir)
        # Another IREE has other passes.
        self._compiler = ""
        self._listing = JobSlot(self)
        self._other_passes: Catalog = {}
        self._listing.done.connect(self._on_other_passes)
        build.replanned.connect(self._follow_compiler)
        build.replanned.connect(self._offer_library_if_no_passes)
        tab.installation.passes_found.connect(self._on_catalog)
        self._on_catalog()

    @property
    def _passes(self) -> Catalog:
        return self._other_passes or self._tab.installation.passes

    def _offer_library_if_no_passes(self) -> None:
        recipe = self._document.recipe
        if recipe.passes == "" and not recipe.edits:
            self._page.show_tool(self._library)

    def _follow_compiler(self) -> None:
        plan = self._build.plan
        if plan and plan.base.compiler != self._compiler:
            self._compiler = plan.base.compiler
            self._listing.start(partial(library_of, self._compiler))

    def _on_other_passes(self, passes: Catalog) -> None:
        self._other_passes = passes
        self._on_catalog()

    def _make_form(self) -> OptionsForm:
        session = self._session
        self._form = form = OptionsForm()
        form.options_changed.connect(lambda id, options: session.edits.set_options(id, options))
        form.runs_on_changed.connect(lambda id, ops: session.edits.set_runs_on(id, ops))
        follow(self._show_step, session.selection.changed, session.build.replanned)
        follow(self._show_anchors, session.ir.result.changed, session.build.finished)
        return form

    def _show_step(self) -> None:
        step = self._selection.step
        passes = self._passes
        if self._form:
            self._form.show_step(step, describe_step(step, passes) if step else None)
            self._show_anchors()

    def _show_anchors(self) -> None:
        step = self._selection.step
        if not (self._form and step):
            return
        if step.looks_for_anchors:
            is_known = step.id not in self._build.stale and not step.runs_on
            results = self._build.results.get(step.id, []) if is_known else []
            self._form.show_anchors(results[0].anchors if results else None)
        else:
            self._form.show_anchors(step.anchors or ("",))

    def _on_catalog(self) -> None:
        self._library.set_catalog(self._passes)
        if self._form:
            self._form.show_step(None, None)
        self._show_step()

    def _insert(self, name: str) -> None:
        self._session.edits.insert(name, self._selection.current)
        self._page.setFocus()

    def _enter_library(self) -> None:
        self._page.show_tool(self._library)
        self._library.take_focus()

    def _enter_form(self) -> None:
        self._page.show_tool(self._options)
        self._options.view.take_focus()

    def _on_other_ir(self) -> None:
        if self.trying.busy:
            self.trying.abandon()
            self._page.status.show_idle("The trials were stopped: they were for other IR.")
        result = self._session.ir.result.value
        if result:
            self._library.set_dialects(result.ops)

    def _has_ir_to_try(self) -> bool:
        result = self._session.ir.result.value
        return bool(result and result.after and self._build.trace_of(result))

    def _start_trials(self) -> None:
        result = self._session.ir.result.value
        trace = self._build.trace_of(result)
        assert trace and result
        self._page.show_tool(self._library)
        self._names = self._library.names_to_try()
        self._trials = []
        self.trying.run(partial(try_passes, trace, result, self._names))
        self._on_trials([])

    def _on_trials(self, trials: list[PassTrial]) -> None:
        self._trials += trials
        self._library.add_trials(trials)
        total = len(self._names)
        self.trying.show_progress(
            f"Trying {counted(total, 'pass', 'passes')}…", len(self._trials), total
        )

    def _on_tried(self) -> None:
        changing = sum(trial.state is State.CHANGED for trial in self._trials)
        tried = counted(len(self._trials), "pass", "passes")
        self._library.sort_by_trials()
        self._page.status.show_idle(f"{changing} of {tried} would change this step's IR.")
