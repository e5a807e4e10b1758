"""Turns the user's gestures on steps into changes of the recipe."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from passbench.app.session.build import Build
from passbench.app.session.document import Document
from passbench.app.session.observers import Event
from passbench.app.session.problems import Problems
from passbench.app.session.selection import Selection
from passbench.engine import InputError
from passbench.engine.pipeline import pass_lists
from passbench.engine.pipeline.edits import EditedPipeline, Edits
from passbench.engine.pipeline.kernel_scopes import scope_of
from passbench.engine.pipeline.steps import Options, start_of

_Gesture = Callable[[EditedPipeline], Edits]


class StepEdits:
    """A gesture that the pipeline refuses changes nothing, and becomes an obstacle."""

    def __init__(
        self, document: Document, build: Build, selection: Selection, problems: Problems
    ) -> None:
        self._document, self._build = document, build
        self._selection, self._problems = selection, problems
        # While the document tells its observers of an edit of the open kernel's passes.
        self.is_editing_a_kernel = False
        # A pass's file and its place. It becomes a step once the user trusts it.
        self.file_offered: Event[Path, str] = Event()

    def move(self, ids: list[str], after: str) -> None:
        self._edit("Move", lambda plan: plan.move(ids, after))
        self._selection.select(ids[0])

    def insert(self, name: str, after: str) -> None:
        plan = self._build.plan
        if plan and not plan.base.makes_module and after in ("", plan.base.phases[0].steps[-1].id):
            after = start_of(pass_lists.PHASE)
        self._add("Insert", name, after, lambda plan: plan.insert(name, after))

    def repeat(self) -> None:
        if step := self._selection.step:
            self._add("Repeat", step.name, step.id, lambda plan: plan.repeat(step.id))

    def enable(self, ids: list[str], enabled: bool) -> None:
        self._edit("Enable" if enabled else "Disable", lambda plan: plan.set_enabled(ids, enabled))

    def toggle(self) -> None:
        if step := self._selection.step:
            self.enable(self._selection.ids, not step.enabled)

    def set_options(self, id: str, options: Options) -> None:
        self._edit("Options", lambda plan: plan.set_options(id, options))

    def set_runs_on(self, id: str, ops: tuple[str, ...]) -> None:
        self._edit("Options", lambda plan: plan.set_runs_on(id, ops))

    def reset(self) -> None:
        self._edit("Reset", lambda plan: plan.reset(self._selection.ids))

    def reset_all(self) -> None:
        self._document.change("Reset", replace(self._document.recipe, edits=()))

    def _add(self, description: str, name: str, after: str, gesture: _Gesture) -> None:
        if plan := self._build.plan:
            self._edit(description, gesture)
            self._selection.select(plan.next_id(name, after))

    def _edit(self, description: str, gesture: _Gesture) -> None:
        if plan := self._build.plan:
            try:
                edits = gesture(plan)
            except InputError as error:
                self._problems.obstruct(str(error))
                return
            self.is_editing_a_kernel = all(scope_of(e.step) for e in {*edits} ^ {*plan.edits})
            self._document.change(description, replace(self._document.recipe, edits=edits))
            self.is_editing_a_kernel = False
