"""Traces the chosen kernel, and opens its passes in the pass list."""

from dataclasses import dataclass, replace
from functools import partial

from PySide6.QtCore import QCoreApplication, QEvent

from passbench.app.controllers.context import Context, Controller
from passbench.app.controllers.tasks import Task
from passbench.app.session.problems import Problem
from passbench.app.session.selection import Pane
from passbench.engine.jobs.control import Control
from passbench.engine.kernels.kernel_traces import kernel_phase, scope_for, trace_kernel
from passbench.engine.kernels.listing import Kernel
from passbench.engine.kernels.stages import KernelStage, stages_of
from passbench.engine.pipeline import kernel_scopes as scopes
from passbench.engine.pipeline.microkernel_names import MICROKERNEL_FACTS
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.pipeline.steps import Phase
from passbench.engine.trace.results import Trace

_MICROKERNEL = (
    "This is one of Passbench's microkernels. It comes tiled and vectorized, so IREE's passes "
    "for that change nothing in it."
)


@dataclass(frozen=True)
class _Traced:
    phase: Phase
    trace: Trace
    stages: list[KernelStage]


class KernelSteps(Controller):
    def __init__(self, tab: Context) -> None:
        super().__init__(tab)
        self.job = Task(tab.page, tab.settings)
        session = tab.session
        self._kernels = session.kernels
        self._traced: _Traced | None = None
        kernels = self._kernels
        add = partial(tab.page.commands.add_switch, enabled=kernels.has_kernel)
        text = "&Open Kernel in the Pass List"
        opening = add("open_kernel", "kernel steps", text, kernels.is_open, "Ctrl+Shift+K")
        opening.setIconText("Passes")
        add("edit_kind", "kernel steps", "Edit Every Kernel of This &Kind", kernels.for_its_kind)
        self.job.done.connect(self._on_traced)
        self.job.failed.connect(self._on_failed)
        for ending in (self.job.done, self.job.failed):
            ending.connect(lambda _: tab.builds.start_if_put_off_for_a_kernel())
        self.job.cancelled.connect(self._on_cancelled)
        kernels.chosen.changed.connect(self._on_chosen)
        kernels.is_open.changed.connect(self._on_opened)
        kernels.for_its_kind.changed.connect(self._on_scope_switched)
        session.document.changed.connect(lambda: self._trace() if kernels.is_open.value else None)
        kernels.rebuilt.connect(lambda: self._trace() if session.build.trace else None)
        self._on_chosen()

    def _on_chosen(self) -> None:
        self._traced = None
        waits = " That waits for the measurement." if self._tab.measurements.job.busy else ""
        generating = f"Generating this kernel's code…{waits}"
        self._kernels.set_stages((), generating if self._kernels.kernel else "Select a kernel.")
        self._trace()

    def _on_opened(self) -> None:
        if not self._kernels.is_open.value:
            self._build.open_kernel(None)
            self._page.banner.withdraw(_MICROKERNEL)
        elif self._traced and not self.job.busy:
            self._show_steps(self._traced)

    def _scope(self, kernel: Kernel, *, for_its_kind: bool) -> str:
        if for_its_kind:
            return scopes.scope_of_kind(scopes.kind_of(kernel.configured))
        return scopes.scope_of_kernel(kernel.name)

    def _on_scope_switched(self) -> None:
        """The kernel's edits go along."""
        if not (kernel := self._kernels.kernel):
            return
        recipe = self._document.recipe
        old = scope_for(kernel, recipe)
        new = self._scope(kernel, for_its_kind=self._kernels.for_its_kind.value)
        if old != new and scopes.edits_in(recipe.edits, old):
            edits = scopes.moved_to_scope(recipe.edits, old, new)
            self._document.change("Kernels to Edit", replace(recipe, edits=edits))
        self._trace()

    def _trace(self) -> None:
        kernels = self._kernels
        recipe = self._document.recipe
        self.job.abandon()
        if not (kernel := kernels.kernel):
            kernels.is_open.set(False)
            self._tab.builds.start_if_put_off_for_a_kernel()
            return
        if scopes.edits_in(recipe.edits, in_force := scope_for(kernel, recipe)):
            kernels.for_its_kind.set(in_force != scopes.scope_of_kernel(kernel.name))
        scope = self._scope(kernel, for_its_kind=kernels.for_its_kind.value)
        work = partial(_trace, kernel, scope, kernels.flags, recipe)
        self.job.run(work)
        self._build.begin_kernel()
        if self._session.edits.is_editing_a_kernel:
            self.job.show_progress("Compiling the kernel…", 0, 1)

    def _on_traced(self, traced: _Traced) -> None:
        self._traced = traced
        self._kernels.set_stages(traced.stages)
        if self._kernels.is_open.value:
            self._show_steps(traced)

    def _on_failed(self, message: str) -> None:
        self._traced = None
        self._kernels.set_stages((), message)
        self._build.end_kernel(None)
        if self._kernels.is_open.value:
            self._page.banner.show_error(message)

    def _on_cancelled(self) -> None:
        self._traced = None
        self._kernels.set_stages((), "Cancelled.")
        self._build.end_kernel(None)
        self._tab.builds.drop_if_put_off_for_a_kernel()

    def _show_steps(self, traced: _Traced) -> None:
        old = self._build.kernel_phase
        phase = traced.phase
        current = self._session.selection.current
        self._build.open_kernel(phase)
        self._build.end_kernel(traced.trace)
        for result in traced.trace.results:
            self._session.problems.add(*(Problem(d, result.step) for d in result.diagnostics))
        if old and old.id == phase.id:
            return
        self._point_out_a_microkernel()
        # The banner takes room, which the list must know of before it scrolls.
        QCoreApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
        # The same pass stays selected, so that kernels compare at a glance.
        same = phase.id + current.removeprefix(old.id) if old else ""
        self._session.selection.select(same if same in self._build.steps else phase.steps[-1].id)
        self._session.selection.pane.set(Pane.STEP)

    def _point_out_a_microkernel(self) -> None:
        kernel = self._kernels.kernel
        banner = self._page.banner
        if kernel and MICROKERNEL_FACTS in kernel.configured:
            banner.offer(_MICROKERNEL, "Use Stock IREE", self._use_stock_iree)
        else:
            banner.withdraw(_MICROKERNEL)

    def _use_stock_iree(self) -> None:
        stock = replace(self._document.recipe, fast_flags=False, microkernels=False)
        self._document.change("Flags", stock)


def _trace(
    kernel: Kernel, scope: str, flags: tuple[str, ...], recipe: Recipe, control: Control
) -> _Traced:
    trace = trace_kernel(kernel, flags, recipe, control, scope=scope)
    unedited = None
    if scopes.edits_in(recipe.edits, scope):
        unedited = trace_kernel(kernel, flags, replace(recipe, edits=()), control, scope=scope)
    phase = kernel_phase(kernel, scope, flags, recipe, control)
    # Its passes are in the pass list, and only there.
    stages = [stage for stage in stages_of(kernel, trace, unedited) if not stage.is_a_pass]
    return _Traced(phase, trace, stages)
