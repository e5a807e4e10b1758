"""Applies edits to the compiler's pipeline, and turns the user's gestures into edits."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from passbench.engine.errors import InputError
from passbench.engine.pipeline.kernel_scopes import scope_of
from passbench.engine.pipeline.options import OFF, format_pass
from passbench.engine.pipeline.pass_files import added_step, step_name
from passbench.engine.pipeline.recipe import Edit
from passbench.engine.pipeline.steps import (
    CODE_GENERATOR,
    LINKING,
    MOVED_STEPS,
    TRANSLATION,
    Options,
    Phase,
    Pipeline,
    Step,
    free_id,
    start_of,
    with_ids,
)

Edits = tuple[Edit, ...]

_UNLINKED = (
    "Kernels are not linked while one has edited passes, so an edit compiles no other again."
)
# The step that now stands where a moved one stood.
_PLACES = MOVED_STEPS | {"import/onnx-select-microkernels": "import/onnx-broadcast-dynamic-axes"}
# A static library is one object file, which takes linked kernels.
_NEEDS_LINKING = "--iree-llvmcpu-link-static"
_OP_PATH = re.compile(r"\w+(\.\w+)+(/\w+(\.\w+)+)*")


class _Layout:
    """Steps by id, and the order of ids in each phase, group or loop, after `edits`.

    The edits of kernels that `base` has no phase for are `deferred` to the translation.
    """

    def __init__(self, base: Pipeline, edits: Iterable[Edit]) -> None:
        self._base = base
        self.steps: dict[str, Step] = {}
        self.order: dict[str, list[str]] = {}
        for phase in base.phases:
            self.order[phase.id] = [step.id for step in phase.steps]
            for step in phase.steps:
                self._add(step)
        self.edits = {edit.step: edit for edit in map(_with_ids_of_today, edits)}
        translates = any(step.name == TRANSLATION for step in self.steps.values())
        of_kernels = (edit for edit in self.edits.values() if translates and scope_of(edit.step))
        self._of_kernels = tuple(of_kernels)
        self.deferred = tuple(e for e in self._of_kernels if scope_of(e.step) not in self.order)
        waiting = {id: edit for id, edit in self.edits.items() if edit not in self.deferred}
        for edit in waiting.values():
            self._create(edit)
        # An edit can only be placed once the step that it follows is in its place.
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
            self._add(self._with_irees_anchors(added_step(edit.step, edit.insert)))
        elif (source := self.steps.get(edit.repeat)) and not source.locked:
            body = None if source.body is None else with_ids(edit.step, source.body)
            self._add(replace(source, id=edit.step, body=body))

    def _with_irees_anchors(self, added: Step) -> Step:
        """Some of IREE's passes take a module, and then do their work only on a function."""
        if added.anchors is not None or not added.name.startswith("iree-"):
            return added
        twins = [
            step
            for step in self._base.walk()
            if step.name == added.name and scope_of(step.id) == scope_of(added.id)
        ]
        if twins and all(step.anchors for step in twins):
            return replace(added, anchors=twins[0].anchors)
        return added

    def container_of(self, place: str) -> str | None:
        return next((c for c, ids in self.order.items() if place in (start_of(c), *ids)), None)

    def previous(self, id: str) -> str:
        container = self.container_of(id)
        assert container is not None
        ids = self.order[container]
        return [start_of(container), *ids][ids.index(id)]

    def _inside_a_group(self, after: str) -> str:
        """For a place between groups, the end of the one before it or the start of the next."""
        if after in self.steps and self.steps[after].is_group:
            return [start_of(after), *self.order[after]][-1]
        ids = self.order.get(self.container_of(after) or "", [])
        later = ids[ids.index(after) + 1 :] if after in ids else ids
        return next((start_of(id) for id in later if self.steps[id].is_group), after)

    def objection(self, step: Step, after: str) -> str:
        """Why `step` cannot stand behind `after`, or nothing if it can."""
        container = self.container_of(self._inside_a_group(after))
        if container is None:
            return f"The pipeline has no step '{after}'."
        if step.id and scope_of(step.id) != scope_of(after):
            return (
                "A step cannot move into or out of a kernel's passes. Add the pass there instead."
            )
        if after == start_of(self._base.phases[0].id) and not scope_of(after):
            return "No pass can run before the model is read."
        if after in self.steps and self.steps[after].runner == CODE_GENERATOR:
            return "No pass can run on machine code."
        if any(phase.id == container and phase.read_only for phase in self._base.phases):
            return "This phase is read-only."
        if step.is_loop and container in self.steps and self.steps[container].is_loop:
            return "One fixed-point loop cannot run inside another."
        return ""

    def place(self, id: str, after: str) -> None:
        if old := self.container_of(id):
            self.order[old].remove(id)
        after = self._inside_a_group(after)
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
        self.steps[step.id] = replace(
            step,
            enabled=edit.enabled,
            options=options,
            relocated=bool(edit.after),
            runs_on=edit.runs_on,
        )
        return True

    def pipeline(self) -> Pipeline:
        def steps_of(container: str) -> tuple[Step, ...]:
            loop = self.steps.get(container)
            steps = (_within(loop, self.steps[id]) for id in self.order[container])
            return tuple(with_body(self._with_kernel_edits(step)) for step in steps)

        def with_body(step: Step) -> Step:
            if step.body is None:
                return step
            body = steps_of(step.id)
            opened = step.opened or (step.is_group and body != step.body)
            return replace(step, body=body, opened=opened)

        phases = tuple(replace(phase, steps=steps_of(phase.id)) for phase in self._base.phases)
        return replace(self._base, phases=phases)

    def _with_kernel_edits(self, step: Step) -> Step:
        if not self._of_kernels:
            return step
        if step.name == TRANSLATION and not scope_of(step.id):
            return replace(step, kernel_edits=self._of_kernels)
        if step.name == LINKING and not any(_NEEDS_LINKING in flag for flag in self._base.flags):
            return replace(step, enabled=False, locked=_UNLINKED)
        return step

    def anchored_edits(self) -> Edits:
        """The edits in pipeline order, each placed step tied to the step now before it."""
        unplaced = (*self.orphans, *self.deferred)
        kept = {edit.step: edit for edit in unplaced if edit.step in self.edits}
        live = (self.edits[s.id] for s in self.pipeline().walk() if s.id in self.edits)
        anchored = {
            edit.step: replace(edit, after=self.previous(edit.step)) if edit.after else edit
            for edit in live
            if self.edits[edit.step] not in self.orphans
        }
        edits = (edit for edit in (kept | anchored).values() if edit != Edit(edit.step))
        return tuple(sorted(edits, key=lambda edit: scope_of(edit.step)))


def _with_ids_of_today(edit: Edit) -> Edit:
    """A step that stood after the moved one stays in the import, and a moved one goes home."""
    if edit.step in MOVED_STEPS:
        return replace(edit, step=MOVED_STEPS[edit.step], after="")
    return replace(edit, after=_PLACES.get(edit.after, edit.after))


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

    def with_phase(self, phase: Phase) -> "EditedPipeline":
        """That of a kernel, whose edits can then be made like any other."""
        return replace(self, base=replace(self.base, phases=(*self.base.phases, phase)))

    def edit_of(self, id: str) -> Edit | None:
        edit = self._layout.edits.get(id)
        return None if edit in self.orphans else edit

    def objection(self, ids: Sequence[str], after: str) -> str:
        """Why these steps, or with no ids a new pass, cannot go to `after`; nothing if they can."""
        steps = [self._layout.steps[id] for id in ids] or [Step("", "")]
        return next(filter(None, (s.locked or self._layout.objection(s, after) for s in steps)), "")

    def original_options(self, id: str) -> Options:
        edits = (replace(edit, options=()) for edit in self.edits)
        return _Layout(self.base, edits).steps[self.pipeline.step(id).id].options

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

    def set_runs_on(self, id: str, ops: Sequence[str]) -> Edits:
        """With no ops, the pass runs where IREE runs it, or finds them itself."""
        edit = self._edit_for(id)
        for op in ops:
            if not _OP_PATH.fullmatch(op):
                raise InputError(
                    f"'{op}' is neither an op's name, such as util.func, nor a path of names."
                )
        self.check_options(replace(self.pipeline.step(id), runs_on=tuple(ops)))
        return self._changed([replace(edit, runs_on=tuple(ops))])

    def move(self, ids: Sequence[str], after: str) -> Edits:
        edited = self
        for id in ids:
            if id != after:
                edited = replace(edited, edits=edited._placed(edited._edit_for(id), after))
            after = id
        return edited._without_idle_moves(ids)

    def insert(self, name: str, after: str) -> Edits:
        return self._placed(Edit(self.next_id(name, after), insert=name), after)

    def repeat(self, id: str) -> Edits:
        edit = self._edit_for(id)
        source = edit if edit.added else replace(edit, repeat=id)
        copy = self.next_id(self._layout.steps[id].name, id)
        return self._placed(replace(source, step=copy, enabled=True), id)

    def next_id(self, name: str, after: str = "") -> str:
        """The id that the next step of this pass gets, if it is added at `after`."""
        container = f"{scope}/added" if (scope := scope_of(after)) else "added"
        taken = self._layout.steps.keys() | self._layout.edits.keys()
        return free_id(container, step_name(name), taken)

    def reset(self, ids: Iterable[str]) -> Edits:
        """Restore these steps and remove those that were added. Other steps stay where they are."""
        edits = self.edits
        for id in ids:
            layout = _Layout(self.base, edits)
            edit = layout.edits.pop(id, None)
            if edit and edit.after and edit not in (*layout.orphans, *layout.deferred):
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
        return self.edit_of(step.id) or Edit(step.id)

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
            if layout.order == self._layout.order:
                edits = layout.anchored_edits()
        return edits
