"""Fills the Kernels panel, and applies the changes that are made there."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from passbench.app.controllers.context import Context, Controller
from passbench.app.controllers.kernel_facts import KernelInspection
from passbench.app.controllers.request_queue import BuildRequest
from passbench.app.controllers.small_files import save_in_background
from passbench.app.controllers.tasks import Task
from passbench.app.session.conditions import Condition
from passbench.app.session.selection import Pane
from passbench.engine.jobs.control import Control
from passbench.engine.kernels.inspection import BuildFacts
from passbench.engine.kernels.kernel_times import CallProfile, caveat_of, noise_in, profile_call
from passbench.engine.kernels.kernel_traces import scope_for
from passbench.engine.kernels.listing import kernels_of
from passbench.engine.kernels.perfetto import save_for_perfetto
from passbench.engine.measuring.reports import rounded
from passbench.engine.pipeline.kernel_edits import with_kernel_edit
from passbench.engine.pipeline.kernel_scopes import edits_in, scope_of
from passbench.engine.pipeline.recipe import KernelEdit
from passbench.engine.trace.results import Trace
from passbench.ui.panels.kernels.kernel_dialogs import ScriptsDialog, SourceDialog
from passbench.ui.panels.kernels.kernels_panel import KernelsPanel
from passbench.ui.panels.kernels.tiles_dialog import TilesDialog
from passbench.ui.shell.recipe_dialogs import RecipeDialog
from passbench.ui.widgets.labels import counted


class KernelViews(Controller):
    def __init__(self, tab: Context) -> None:
        super().__init__(tab)
        self.profiling = Task(tab.page, tab.settings)
        session = tab.session
        self._kernels = kernels = session.kernels
        self._is_profiled = False
        self._inspection = KernelInspection(tab, self)
        tab.page.results.add("Kernels", self._make_view, data=kernels)
        session.when_shown("Kernels", self._profile_if_due)
        self.profiling.done.connect(self._on_profile)
        self.profiling.failed.connect(self._on_no_profile)
        self.profiling.cancelled.connect(lambda: self._on_no_profile("The profile was cancelled."))
        session.build.started.connect(self._forget_profile)
        session.build.finished.connect(self._on_built)
        kernels.times_wanted.connect(self._profile_if_due)
        kernels.chosen.changed.connect(self._on_chosen)

        add = tab.page.commands.add
        group = "edit kernel"
        add("profile", "profile", "&Profile Kernels", self._ask_profile, "Ctrl+K", "Profile")
        has_spans = Condition(lambda: any(each.spans for each in kernels.times), kernels.changed)
        text = "Save Profile for Per&fetto…"
        add(
            "save_for_perfetto",
            "profile",
            text,
            self._ask_to_save,
            "",
            "Perfetto…",
            enabled=has_spans,
        )
        has_tiles = kernels.when(lambda: kernels.kernel and kernels.kernel.tiles)
        is_edited = kernels.when(lambda: kernels.chosen.value in kernels.edited)
        for id, title, button, run, enabled in (
            ("tiles", "&Tile Sizes…", "Tile Sizes…", self._ask_tiles, has_tiles),
            ("edit_kernel", "&Edit Kernel IR…", "Edit IR…", self._ask_source, kernels.has_kernel),
            ("reset_kernel", "&Reset Kernel", "Reset", self._reset, is_edited),
        ):
            add(id, group, title, run, button=button, enabled=enabled)
        text = "Transform &Script or Tuning Spec…"
        add("scripts", group, text, self._ask_scripts, button="Scripts…")
        session.runs.requested.connect(self.profiling.cancel)

    def _make_view(self) -> KernelsPanel:
        view = KernelsPanel(self._kernels, self._page.commands)
        view.chart.clicked.connect(self._on_chosen)
        view.code_choice.activated.connect(self._show_code)
        return view

    def _show_code(self) -> None:
        self._session.selection.pane.set(Pane.KERNEL)

    def _on_chosen(self) -> None:
        if self._kernels.chosen.value and not self._kernels.is_open.value:
            self._show_code()

    def _forget_profile(self) -> None:
        self.profiling.abandon()
        self._is_profiled = False
        if self._kernels.times:
            self._kernels.status.set("Updating… These times are from before the edit.")

    def _on_built(self) -> None:
        trace = self._build.trace
        if trace and (built := kernels_of(trace)):
            self._kernels.built = {each.name: each for each in built}
            self._kernels.flags = trace.pipeline.flags
        self._kernels.facts = BuildFacts()
        count = counted(len(self._kernels.built), "kernel")
        status = count if trace and trace.module else "The build has not finished."
        self._set_profile(CallProfile(()), status)
        if self._session.shows("Kernels"):
            self._profile_if_due()
        self._kernels.rebuilt.emit()

    def _ask_profile(self) -> None:
        self._tab.measurements.stop()
        self._kernels.roof.set("")
        self._page.bring_forward("Kernels")
        self._tab.builds.when_compiled(BuildRequest("Profile", self._profile, self.profiling))

    def _profile_if_due(self) -> None:
        """Once for each build, and not while something else is measured."""
        trace = self._build.trace
        idle = not self._tab.measurements.job.busy
        if idle and trace and trace.module and not self._is_profiled:
            self._profile(trace)

    def _profile(self, trace: Trace) -> None:
        request = self._session.choices.request()
        self._is_profiled = True

        def work(control: Control) -> CallProfile:
            return profile_call(trace, request.call(trace, control), None, control)

        self.profiling.run(work, "Timing the kernels…", still=True)
        self._kernels.status.set("Profiling…")

    def _on_profile(self, profile: CallProfile) -> None:
        times = profile.times
        total = rounded(1000 * sum(each.seconds for each in times))
        alone = "" if any(each.spans for each in times) else ", each timed alone"
        kernels = counted(len(times), "kernel")
        if caveat := caveat_of(times):
            self._set_profile(profile, f"Partial: {kernels} take at least {total} ms{alone}")
        else:
            self._set_profile(profile, f"{kernels} take {total} ms{alone}")
        self._page.status.show_idle(caveat or noise_in(times) or "The kernels are timed.")

    def _on_no_profile(self, message: str) -> None:
        self._set_profile(self._kernels.profile, "No times", message)
        self._page.status.show_idle(message)

    def _set_profile(self, profile: CallProfile, status: str, why_no_times: str = "") -> None:
        recipe = self._document.recipe
        built = self._kernels.built
        edited = [edit.name for edit in recipe.kernels]
        if any(scope_of(edit.step) for edit in recipe.edits):
            edited += [
                name for name, k in built.items() if edits_in(recipe.edits, scope_for(k, recipe))
            ]
        self._kernels.set_profile(profile, edited, status, why_no_times)

    def _ask_to_save(self) -> None:
        def save(path: Path) -> None:
            write = partial(save_for_perfetto, self._kernels.times, self._kernels.facts.layers_of)
            save_in_background(self._page, write, path)

        self._tab.dialogs.ask_to_save("Save the Profile for Perfetto", "json", save, "-profile")

    def _ask_scripts(self) -> None:
        self._open("Scripts", ScriptsDialog(self._page, self._document.recipe))

    def _ask_tiles(self) -> None:
        kernel = self._kernels.built[self._kernels.chosen.value]
        facts = self._kernels.facts.kernels.get(kernel.name)
        loops = facts.anatomy.loops if facts else ()
        self._open("Tile Sizes", TilesDialog(self._page, self._document.recipe, kernel, loops))

    def _ask_source(self) -> None:
        kernel = self._kernels.built[self._kernels.chosen.value]
        self._open("Kernel IR", SourceDialog(self._page, self._document.recipe, kernel))

    def _open(self, description: str, dialog: RecipeDialog) -> None:
        dialog.ask(partial(self._document.change, description))

    def _reset(self) -> None:
        recipe = with_kernel_edit(self._document.recipe, KernelEdit(self._kernels.chosen.value))
        if kernel := self._kernels.kernel:
            own = edits_in(recipe.edits, scope_for(kernel, recipe))
            recipe = replace(recipe, edits=tuple(edit for edit in recipe.edits if edit not in own))
        self._document.change("Reset Kernel", recipe)
