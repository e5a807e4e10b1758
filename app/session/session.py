"""All that a tab knows. Panels show it, and jobs fill it."""

from collections.abc import Callable, Iterable
from contextlib import suppress

from passbench.app.session.build import Build
from passbench.app.session.comparison import PipelineComparison
from passbench.app.session.document import Document
from passbench.app.session.fuzzing import Fuzzing
from passbench.app.session.generation import TextGeneration
from passbench.app.session.kernels import Kernels
from passbench.app.session.layer_limit import LayerLimit
from passbench.app.session.memory import Memory
from passbench.app.session.model_text import ModelText
from passbench.app.session.nodes import Nodes
from passbench.app.session.observers import Event, Value
from passbench.app.session.pass_code import PassCode
from passbench.app.session.precision import Precision
from passbench.app.session.problems import Problem, Problems
from passbench.app.session.run_choices import RunChoices
from passbench.app.session.runs import Runs
from passbench.app.session.search import Search
from passbench.app.session.selection import Pane, Selection
from passbench.app.session.step_edits import StepEdits
from passbench.app.session.step_ir import StepIr
from passbench.app.session.verdict import CheckState
from passbench.engine.compiler.diagnostics import Diagnostic
from passbench.engine.errors import InputError, TextError
from passbench.engine.frontends.registry import FORMATS, framework_of
from passbench.engine.jobs.control import Note
from passbench.engine.model.model import Model
from passbench.engine.storage.snapshots import Snapshot
from passbench.engine.trace.results import Planned, Revised, State, StepResult, StepStarted, Trace


class PanelSession:
    """The part that every kind of tab has.

    `panel` is the title of the panel of results in front, and `visible` says whether the tab is.
    """

    def __init__(self, panel: str, *, results_open: bool) -> None:
        self.problems, self.panel, self.visible = Problems(), Value(panel), Value(False)
        self.results_open = Value(results_open)
        self.panel.changed.connect(lambda: self.results_open.set(True))

    def open_panel(self, title: str) -> None:
        self.panel.set(title)
        self.results_open.set(True)

    def shows(self, panel: str) -> bool:
        """Whether the user sees this panel. Work for one that is hidden can wait."""
        return self.visible.value and self.results_open.value and self.panel.value == panel

    def when_shown(self, panel: str, observer: Callable[[], object]) -> None:
        """Call `observer` each time that this panel comes into view."""
        for value in (self.panel, self.visible, self.results_open):
            value.changed.connect(lambda: observer() if self.shows(panel) else None)


class RunSession(PanelSession):
    """The part that a compiled module's tab has too."""

    def __init__(self, *, results_open: bool = True) -> None:
        super().__init__("Performance", results_open=results_open)
        self.choices, self.runs = RunChoices(), Runs()


class Session(RunSession):
    """A model's. `outdated` asks for a build, before anything else hears of a new recipe.

    It has a `text` if the model can be edited.
    """

    def __init__(self, model: Model) -> None:
        super().__init__(results_open=False)
        self.text: ModelText | None = None
        if FORMATS[model.format].is_text:
            with suppress(InputError):
                self.text = ModelText(model.path, model.source.case)
        self.document, self.build = Document(model), Build()
        self.selection, self.ir = Selection(self.build), StepIr()
        self.limit = LayerLimit(self.build)
        self._first_step_is_default = False
        self.edits = StepEdits(self.document, self.build, self.selection, self.problems)
        self.verdict, self.comparison, self.search = CheckState(), PipelineComparison(), Search()
        self.kernels, self.nodes, self.pass_code = Kernels(), Nodes(), PassCode()
        self.generation, self.precision = TextGeneration(), Precision()
        self.fuzzing = Fuzzing()
        self.memory = Memory()
        self.outdated: Event[()] = Event()
        self.document.changed.connect(self._on_recipe)
        self.document.refreshed.connect(self._on_model)
        self.problems.chosen.connect(self._on_problem)
        self.panel.changed.connect(lambda: self.selection.pane.set(Pane.STEP))
        self._on_model()

    @property
    def has_outdated_outputs(self) -> bool:
        """Whether the last run was of other code or weights than those of the current build."""
        then, now = self.runs.outputs_of, self.build.trace
        if not then:
            return False
        return not now or (then.module, then.weights) != (now.module, now.weights)

    def go_to(self, step: str, round: int, line: int | None = None) -> None:
        """`line` counts from 1, in the IR that went into the step."""
        self.selection.select(step)
        self.ir.line_wanted.emit(round, line)

    def begin_build(self) -> None:
        self.problems.clear()
        self.build.begin()

    def take_events(self, events: Iterable[object]) -> None:
        """Those of a build. Observers hear of them once, however many there are."""
        results: list[StepResult] = []
        running = self.build.running
        for event in events:
            if isinstance(event, StepResult):
                results.append(event)
                running = ""
                self._list_problems(event)
            elif isinstance(event, StepStarted):
                running = event.step
            elif isinstance(event, Planned):
                results, running = [], ""
                self._on_planned(event)
            elif isinstance(event, Revised):
                results, running = [], ""
                self._on_revised(event.trace)
            elif isinstance(event, Snapshot):
                self.build.inputs = event
            elif isinstance(event, Note):
                self.problems.add_note(event.text)
        self.build.advance(results, running)
        if results and not self.selection.current:
            self.selection.select(results[0].step)
            self._first_step_is_default = True

    def list_order_warnings(self) -> None:
        """Call it while a build runs. Otherwise they come with its first diagnostic, or its end."""
        self.build.check_order()
        warnings = self.build.warnings
        self.problems.add(*(Problem(Diagnostic("warning", w.text), w.step) for w in warnings))

    def end_build(self, trace: Trace | None, text_error: TextError | None = None) -> None:
        self.list_order_warnings()
        if trace:
            self.document.refresh(trace.model)
        if trace and trace.failure:
            # An editor shows the error itself.
            if not (self.text and self.text.is_shown.value):
                self.open_panel("Problems")
            if self.selection.current == trace.results[0].step:
                self.selection.select(trace.failure.step)
        elif trace:
            self.document.note_fallback(trace.recipe)
            if self._first_step_is_default and not trace.pipeline.makes_module:
                self._select_first_change(trace)
        self._first_step_is_default = False
        self.build.end(trace, text_error)
        self.choices.has_last.set(self.build.previous is not None)

    def _select_first_change(self, trace: Trace) -> None:
        """Whoever brings their own passes wants to see what those do."""
        first, *others = trace.results
        changed = [result.step for result in others if result.state is State.CHANGED]
        if changed and self.selection.current == first.step:
            self.selection.select(changed[0])

    def _on_planned(self, event: Planned) -> None:
        self.build.inputs = event.inputs
        self.build.begin_attempt()
        self.build.set_plan(event.plan)
        # After a retry, the first attempt's diagnostics are about steps that have gone.
        self.problems.drop_those_of_steps()

    def _on_revised(self, trace: Trace) -> None:
        self.problems.drop_those_of_steps()
        self.build.revise(trace)
        for result in trace.results:
            self._list_problems(result)

    def _list_problems(self, result: StepResult) -> None:
        if result.diagnostics:
            self.list_order_warnings()
            self.problems.add(*(Problem(d, result.step, result.round) for d in result.diagnostics))

    def _on_recipe(self) -> None:
        """An edit shows at once, on the pipeline that is there. The build brings any new one."""
        self.outdated.emit()
        self.build.set_edits(self.document.recipe.edits)

    def _on_model(self) -> None:
        framework = framework_of(self.document.model)
        self.choices.framework.set(framework.title if framework else "")
        self.choices.set_model(self.document.model)

    def _on_problem(self, problem: Problem) -> None:
        if problem.diagnostic.node:
            self.nodes.selected.set((problem.diagnostic.node,))
        if problem.step:
            self.go_to(problem.step, problem.round, problem.diagnostic.line)
