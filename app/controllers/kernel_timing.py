"""Times the chosen kernel alone, and measures the roof of the device."""

from functools import partial

from passbench.app.controllers.context import Context, Controller
from passbench.app.controllers.request_queue import BuildRequest
from passbench.app.controllers.tasks import Task
from passbench.app.session.observers import follow
from passbench.engine.jobs.control import Control
from passbench.engine.kernels.alone import TimeAlone, time_kernel
from passbench.engine.kernels.roofline import Roof, measure_roof
from passbench.engine.trace.results import Trace
from passbench.ui.widgets.job_slot import JobSlot


class KernelTiming(Controller):
    """Once a kernel has been timed, it is timed again after each build, until another is chosen."""

    def __init__(self, tab: Context) -> None:
        super().__init__(tab)
        self.timing = Task(tab.page, tab.settings, if_cancelled="The timing was cancelled.")
        self.roofing = JobSlot(self)
        self._kernels = kernels = tab.session.kernels
        self._roof_is_for: object = None
        add = partial(tab.page.commands.add, enabled=kernels.has_kernel)
        add(
            "time_kernel",
            "time kernel",
            "Time Kernel &Alone",
            self._ask_to_time,
            button="Time Alone",
        )
        self.timing.done.connect(self._on_timed)
        self.timing.failed.connect(self._on_timed)
        self.timing.cancelled.connect(lambda: kernels.timing.set(""))
        self.roofing.done.connect(lambda roof: kernels.roof.set(roof))
        self.roofing.failed.connect(lambda message: kernels.roof.set(message))
        self._build.started.connect(self._on_build_started)
        kernels.rebuilt.connect(self._on_built)
        follow(self._on_chosen, kernels.chosen.changed)
        kernels.changed.connect(self._measure_roof_if_due)
        tab.session.when_shown("Kernels", self._measure_roof_if_due)
        tab.session.runs.requested.connect(self._put_roof_off)

    def _on_chosen(self) -> None:
        if self.timing.busy:
            self.timing.abandon()
            self._page.status.show_idle("The timing of the last kernel was stopped.")
        self._kernels.timing.set("")

    def _on_build_started(self) -> None:
        self.timing.abandon()
        if self._kernels.timing.value:
            self._kernels.timing.set("It is timed again after the build…")

    def _on_built(self) -> None:
        trace = self._build.trace
        if self._kernels.timing.value and trace and trace.module:
            self._time(trace)
        else:
            self._kernels.timing.set("")

    def _ask_to_time(self) -> None:
        self._tab.measurements.stop()
        self._page.bring_forward("Kernels")
        self._tab.builds.when_compiled(BuildRequest("Time Alone", self._time, self.timing))

    def _time(self, trace: Trace) -> None:
        if not (kernel := self._kernels.kernel):
            self._kernels.timing.set("The new build has no such kernel, so it is not timed.")
            return
        call_of = partial(self._session.choices.request().call, trace)

        def work(control: Control) -> TimeAlone:
            return time_kernel(trace, kernel, call_of(control), control.quietly())

        self.timing.run(work, "Timing the kernel alone…", still=True)
        self._kernels.timing.set("Timing it alone…")

    def _on_timed(self, timed: TimeAlone | str) -> None:
        self._kernels.timing.set(str(timed))

    def _put_roof_off(self) -> None:
        """The user's own measurement would have to wait for it."""
        if self.roofing.busy:
            self.roofing.abandon()
            self._kernels.roof.set("")

    def _measure_roof_if_due(self) -> None:
        """Once for a device and a number of threads, until it is cleared."""
        kernels = self._kernels
        trace = self._build.trace
        if not (self._session.shows("Kernels") and kernels.times and trace and trace.module):
            return
        request = self._session.choices.request()
        device = trace.recipe.target, trace.recipe.arch, request.uri, request.threads
        is_known = device == self._roof_is_for and kernels.roof.value
        if is_known or self._tab.measurements.job.busy:
            return

        def work(control: Control) -> Roof:
            return measure_roof(trace.recipe, request.call(trace, control), control)

        self._roof_is_for = device
        kernels.roof.set("Measuring this device's peak and bandwidth…")
        self.roofing.start(work, self._tab.settings.timeout)
