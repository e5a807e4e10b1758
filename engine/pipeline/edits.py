"""Applies edits to the compiler's pipeline, and turns the user's gestures into edits."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from passbench.engine.errors import InputError
from passbench.engine.pipeline.options import OFF, format_pass
from passbench.engine.pipeline.recipe import Edit
from passbench.engine.pipeline.steps import (
    Options,
    Pipeline,
    Step,
    free_id,
    start_of,
    with_ids,
)

Edits = tuple[Edit, ...]


class _Layout:
    """Steps by id, and the order of ids in each phase or loop, after `edits`."""

    def __init__(self, base: Pipeline, edits: Iterable[Edit]) -> None:
        self._base = base
        self.steps: dict[str, Step] = {}
        self.order: dict[str, list[str]] = {}
        for phase in base.phases:
            self.order[phase.id] = [step.id for step in phase.steps]
            for step in phase.steps:
                self._add(step)
        self.edits = {edit.step: edit for edit in edits}
        for edit in self.edits.values():
            self._create(edit)
        # An edit can only be placed once the step that it follows is in its place.
        waiting = dict(self.edits)
        while ready := [edit for edit in waiting.values() if edit.after not in waiting]:
            placed = [edit for edit in ready if self._apply(edit)]
            if not placed:
                break
            for edit in placed:
                del waiting[edit.step]
        self.orphans = tuple(edit for edit in waiting.values() if not self._apply(edit))

    def _add(self, step: Step) -> None:
        for each in step.walk():
            self.steps[each.id] = each
            if each.body is not None:
                self.order[each.id] = [inner.id for inner in each.body]

    def _create(self, edit: Edit) -> None:
        if edit.step in self.steps:
            return
        if edit.insert:
            self._add(Step(edit.step, edit.insert, anchors=None))
        elif (source := self.steps.get(edit.repeat)) and not source.locked:
            body = None if source.body is None else with_ids(edit.step, source.body)
            self._add(replace(source, id=edit.step, body=body))

    def container_of(self, place: str) -> str | None:
        return next((c for c, ids in self.order.items() if place in (start_of(c), *ids)), None)

    def previous(self, id: str) -> str:
        container = self.container_of(id)
        assert container is not None
        ids = self.order[container]
        return [start_of(container), *ids][ids.index(id)]

    def objection(self, step: Step, after: str) -> str:
        """Why `step` cannot stand behind `after`, or nothing if it can."""
        container = self.container_of(after)
        if container is None:
            return f"The pipeline has no step '{after}'."
        if after == start_of(self._base.phases[0].id):
            return "No pass can run before the model is read."
        if any(phase.id == container and phase.read_only for phase in self._base.phases):
            return "This phase is read-only."
        if step.body is not None and container in self.steps:
            return "One fixed-point loop cannot run inside another."
        return ""

    def place(self, id: str, after: str) -> None:
        if old := self.container_of(id):
            self.order[old].remove(id)
        ids = self.order[self.container_of(after) or ""]
        ids.insert(ids.index(after) + 1 if after in ids else 0, id)

    def _apply(self, edit: Edit) -> bool:
        step = self.steps.get(edit.step)
        if step is None or step.locked or edit.after == step.id:
            return False
        if edit.after or edit.added:
            if self.objection(step, edit.after):
                return False
            self.place(step.id, edit.after)
        options = tuple((dict(step.options) | dict(edit.options)).items())
        self.steps[step.id] = replace(step, enabled=edit.enabled, options=options)
        return True

    def pipeline(self) -> Pipeline:
        def steps_of(container: str) -> tuple[Step, ...]:
            loop = self.steps.get(container)
            steps = (_within(loop, self.steps[id]) for id in self.order[container])
            return tuple(s if s.body is None else replace(s, body=steps_of(s.id)) for s in steps)

        phases = tuple(replace(phase, steps=steps_of(phase.id)) for phase in self._base.phases)
        return replace(self._base, phases=phases)

    def anchored_edits(self) -> Edits:
        """The edits in pipeline order, each placed step tied to the step now before it."""
        kept = {edit.step: edit for edit in self.orphans if edit.step in self.edits}
        live = (self.edits[s.id] for s in self.pipeline().walk() if s.id in self.edits)
        anchored = {
            edit.step: replace(edit, after=self.previous(edit.step)) if edit.after else edit
            for edit in live
            if self.edits[edit.step] not in self.orphans
        }
        return tuple(edit for edit in (kept | anchored).values() if edit != Edit(edit.step))


def _within(loop: Step | None, step: Step) -> Step:
    options = dict(loop.options) if loop else {}
    if off := [name for name in step.needs if options.get(name) in OFF]:
        return replace(step, enabled=False, locked=f"The loop's option {off[0]} is off.")
    return step


@dataclass(frozen=True)
class EditedPipeline:
    """The compiler's pipeline with edits. Each gesture returns the new edits, or raises InputError.

    A place, `after`, is a step's id or `start_of` a phase or loop.
    """

    base: Pipeline
    edits: Edits = ()
    # Raises InputError for a step whose options are known to be wrong.
    check_options: Callable[[Step], object] = lambda _: None

    @cached_property
    def _layout(self) -> _Layout:
        return _Layout(self.base, self.edits)

    @cached_property
    def pipeline(self) -> Pipeline:
        return self._layout.pipeline()

    @property
    def orphans(self) -> Edits:
        """Edits that have no effect because a step that they name has gone. They are kept."""
        return self._layout.orphans

    def edit_of(self, id: str) -> Edit | None:
        edit = self._layout.edits.get(id)
        return None if edit in self.orphans else edit

    def objection(self, ids: Sequence[str], after: str) -> str:
        """Why these steps, or with no ids a new pass, cannot go to `after`; nothing if they can."""
        steps = [self._layout.steps[id] for id in ids] or [Step("", "")]
        return next(filter(None, (s.locked or self._layout.objection(s, after) for s in steps)), "")

    def original_options(self, id: str) -> Options:
        edits = (replace(edit, options=()) for edit in self.edits)
        return _Layout(self.base, edits).steps[id].options

    def set_enabled(self, ids: Iterable[str], enabled: bool) -> Edits:
        return self._changed(replace(self._edit_for(id), enabled=enabled) for id in ids)

    def set_options(self, id: str, options: Options) -> Edits:
        edit = self._edit_for(id)
        format_pass(id, options)
        self.check_options(replace(self.pipeline.step(id), options=options))
        original = self.original_options(id)
        return self._changed(
            [replace(edit, options=tuple(o for o in options if o not in original))]
        )

    def move(self, ids: Sequence[str], after: str) -> Edits:
        edited = self
        for id in ids:
            if id != after:
                edited = replace(edited, edits=edited._placed(edited._edit_for(id), after))
            after = id
        return edited._without_idle_moves(ids)

    def insert(self, name: str, after: str) -> Edits:
        return self._placed(Edit(self.next_id(name), insert=name), after)

    def repeat(self, id: str) -> Edits:
        edit = self._edit_for(id)
        source = edit if edit.added else replace(edit, repeat=id)
        copy = self.next_id(self._layout.steps[id].name)
        return self._placed(replace(source, step=copy, enabled=True), id)

    def next_id(self, name: str) -> str:
        """The id that the next added step of this pass gets."""
        return free_id("added", name, self._layout.steps.keys() | self._layout.edits.keys())

    def reset(self, ids: Iterable[str]) -> Edits:
        """Restore these steps and remove those that were added. Other steps stay where they are."""
        edits = self.edits
        for id in ids:
            layout = _Layout(self.base, edits)
            edit = layout.edits.pop(id, None)
            if edit and edit.after and edit not in layout.orphans:
                gone = {id}
                if edit.added:
                    for loop in layout.order.keys() & {s.id for s in layout.steps[id].walk()}:
                        gone |= {start_of(loop), *layout.order[loop]}
                    layout.edits = {
                        key: each
                        for key, each in layout.edits.items()
                        if not key.startswith(f"{id}/")
                    }
                previous = layout.previous(id)
                for key, each in layout.edits.items():
                    if each.after in gone - layout.edits.keys():
                        layout.edits[key] = replace(each, after=previous)
            edits = _Layout(self.base, layout.edits.values()).anchored_edits()
        return edits

    def _edit_for(self, id: str) -> Edit:
        step = self.pipeline.step(id)
        if step.locked:
            raise InputError(f"{step.name} cannot be edited. {step.locked}")
        return self.edit_of(id) or Edit(id)

    def _changed(self, edits: Iterable[Edit]) -> Edits:
        return _Layout(self.base, (*self.edits, *edits)).anchored_edits()

    def _placed(self, edit: Edit, after: str) -> Edits:
        layout = _Layout(self.base, self.edits)
        if edit.step not in layout.steps:
            new = _Layout(self.base, (*self.edits, replace(edit, after=after)))
            layout.steps |= {k: v for k, v in new.steps.items() if k not in layout.steps}
            layout.order |= {k: v for k, v in new.order.items() if k not in layout.order}
        if objection := layout.objection(layout.steps[edit.step], after):
            raise InputError(objection)
        layout.place(edit.step, after)
        layout.edits[edit.step] = replace(edit, after=after)
        return layout.anchored_edits()

    def _without_idle_moves(self, ids: Iterable[str]) -> Edits:
        """A step that was dragged back to where it came from is no longer moved."""
        edits = self.edits
        for id in ids:
            homed = [replace(e, after="") if e.step == id and not e.added else e for e in edits]
            layout = _Layout(self.base, homed)
            if layout.pipeline() == self.pipeline:
                edits = layout.anchored_edits()
        return edits
