"""A build's kernels, their times and facts, and the forms that the chosen one takes."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from passbench.app.session.conditions import Condition
from passbench.app.session.observers import Event, Value
from passbench.engine.kernels.explanation import Explanation, explain
from passbench.engine.kernels.inspection import BuildFacts
from passbench.engine.kernels.kernel_times import CallProfile, KernelTime, save_profile
from passbench.engine.kernels.listing import Kernel
from passbench.engine.kernels.roofline import Roof
from passbench.engine.kernels.stages import KernelStage

TIMES = "Times"
LAYERS = "Layers"
FACTS = "Facts"
ROOFLINE = "Roofline"
TIMELINE = "Timeline"
VIEWS = (TIMES, LAYERS, FACTS, ROOFLINE, TIMELINE)


class Kernels:
    """Those of the last build that had any stay in `built`, so that a bad edit can be mended.

    `edited` may name a kernel that has gone. It is listed too, so that it can be reset. `message`
    says why there are no `stages`. `sources` names the nodes that the chosen kernel computes.

    If it `is_open`, the pass list has its passes, whose edits may be `for_its_kind`. `timing` says
    what it takes alone. `roof` is the device's, or else says why it is not known.
    `waiting` says which `facts` are still to come, or why they will not.
    """

    def __init__(self) -> None:
        self.built: dict[str, Kernel] = {}
        self.flags: tuple[str, ...] = ()
        self.edited: Sequence[str] = ()
        self.profile = CallProfile(())
        self.facts = BuildFacts()
        self.waiting = Value("")
        self._why_no_times = ""
        self._explanation: Explanation | None = None
        self.status, self.sources = Value(""), Value("")
        self.chosen, self.timing = Value(""), Value("")
        self.is_open, self.for_its_kind = Value(False), Value(False)
        self.roof: Value[Roof | str] = Value("")
        self.view = Value(TIMES)
        self.stages: Sequence[KernelStage] = ()
        self.stage_index, self.message = -1, "Select a kernel."
        self._wanted_stage = "Source"
        self.changed: Event[()] = Event()
        self.explained: Event[()] = Event()
        # A build has ended, and `built` has its kernels.
        self.rebuilt: Event[()] = Event()
        self.times_wanted: Event[()] = Event()
        self.stages_changed: Event[()] = Event()
        self.stage_chosen: Event[()] = Event()
        self.has_kernel = self.when(lambda: self.kernel)
        self.chosen.changed.connect(lambda: self.sources.set(""))
        self.roof.changed.connect(self._explain_again)

    def when(self, test: Callable[[], object]) -> Condition:
        """A condition on the chosen kernel."""
        return Condition(test, self.chosen.changed, self.changed)

    @property
    def names(self) -> list[str]:
        return [*self.built, *self.edited]

    @property
    def times(self) -> Sequence[KernelTime]:
        return self.profile.times

    @property
    def explanation(self) -> Explanation:
        if not self._explanation:
            roof = None if isinstance(self.roof.value, str) else self.roof.value
            self._explanation = explain(self.facts, self.profile, roof, self._why_no_times)
        return self._explanation

    @property
    def stage(self) -> KernelStage | None:
        return self.stages[self.stage_index] if self.stage_index >= 0 else None

    @property
    def kernel(self) -> Kernel | None:
        return self.built.get(self.chosen.value)

    @property
    def code(self) -> KernelStage | None:
        """The last form that the chosen kernel takes, such as its assembly."""
        return self.stages[-1] if self.stages and self.stages[-1].listing else None

    @property
    def has_data(self) -> bool:
        return bool(self.times)

    def data_writer(self) -> Callable[[Path], None]:
        return partial(save_profile, self.times)

    def set_profile(
        self, profile: CallProfile, edited: Sequence[str], status: str, why_no_times: str = ""
    ) -> None:
        self.profile = profile
        self.edited = edited
        self._why_no_times = why_no_times
        self._explanation = None
        if self.chosen.value not in (*self.names, *(each.name for each in self.times)):
            self.chosen.set("")
        self.status.set(status)
        self.changed.emit()
        self.explained.emit()

    def set_facts(self, facts: BuildFacts) -> None:
        self.facts = facts
        self._explain_again()

    def _explain_again(self) -> None:
        self._explanation = None
        self.explained.emit()

    def set_stages(self, stages: Sequence[KernelStage], message: str = "") -> None:
        """A stage of the same name stays chosen, so that kernels compare at a glance."""
        same = (n for n, stage in enumerate(stages) if stage.title == self._wanted_stage)
        self.stages, self.message = stages, message
        self.stage_index = next(same, 0) if stages else -1
        self.stages_changed.emit()
        self.stage_chosen.emit()

    def choose_stage(self, index: int) -> None:
        if 0 <= index < len(self.stages) and index != self.stage_index:
            self.stage_index, self._wanted_stage = index, self.stages[index].title
            self.stage_chosen.emit()
