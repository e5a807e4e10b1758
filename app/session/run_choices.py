"""What to run, where, and against what."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from passbench.app.session.observers import Event, Value
from passbench.engine.jobs.control import Control
from passbench.engine.machines.machine import ModuleCall
from passbench.engine.machines.registry import LOCAL
from passbench.engine.measuring.contenders import Workload
from passbench.engine.model.arrays import Array, load_arrays
from passbench.engine.model.model import Entry, Model
from passbench.engine.targets.devices import Device, Survey
from passbench.engine.trace.results import Trace

SOURCE, LAST, STOCK = "source", "last", "stock"


@dataclass(frozen=True)
class RunRequest:
    """The choices at one moment, for a job to take along."""

    chosen: Device | None
    files: tuple[Path, ...]
    entry: str | None
    threads: int

    @property
    def uri(self) -> str | None:
        return self.chosen.uri if self.chosen else None

    def device(self, target: str, control: Control) -> Device:
        """Raises ModelError, with the reason, if the target has none."""
        fits = self.chosen and self.chosen.target == target
        return self.chosen if self.chosen and fits else LOCAL.survey(control).find(target)

    def inputs(self) -> dict[str, Array] | None:
        return load_arrays(self.files) if self.files else None

    def entry_to_test(self, trace: Trace) -> str | None:
        """Where the chosen function has `check.expect_*` ops, all those that have any are run."""
        return None if self.entry in trace.model.contents.tests else self.entry

    def workload(self, trace: Trace, control: Control) -> Workload:
        return Workload.of(trace, self.inputs(), control.emit, self.entry, self.threads)

    def call(self, trace: Trace, control: Control) -> ModuleCall:
        device = self.device(trace.recipe.target, control)
        return self.workload(trace, control).call(trace, device.uri)


class RunChoices:
    """`device` is None if `target` has none here.

    A baseline is SOURCE, LAST, STOCK or another device. `framework` is the title of the source's
    own, if it has one, and `has_last` says whether another pipeline has compiled before.
    """

    def __init__(self) -> None:
        self.survey, self.target = Survey(), ""
        self.device: Device | None = None
        # The last that was chosen on another machine, by its target and architecture.
        self._far_devices: dict[tuple[str, str], Device] = {}
        self.entries: Value[Sequence[Entry]] = Value(())
        self.entry = Value("")
        self.files: tuple[Path, ...] = ()
        self.threads, self.seconds = Value(LOCAL.default_threads()), Value(10)
        self.framework, self.has_last = Value(""), Value(False)
        self.ticked: Value[frozenset[str | Device]] = Value(frozenset({SOURCE}))
        self.devices_changed: Event[()] = Event()
        self.device_chosen: Event[Device] = Event()
        self.inputs_changed: Event[()] = Event()
        # Arrays, or texts, pictures or sounds that have to be prepared first.
        self.files_offered: Event[Sequence[Path]] = Event()
        self.model: Model | None = None
        # The names of the classes that an output has scores for.
        self.labels: Value[tuple[str, ...]] = Value(())

    def request(self) -> RunRequest:
        return RunRequest(self.device, self.files, self.entry.value or None, self.threads.value)

    def set_target(
        self, target: str, survey: Survey, arch: str = "", *, is_for_here: bool = False
    ) -> None:
        """Keep the device if it runs this target's code, or else take one of this machine's.

        Code that `is_for_here` runs on no other machine. An `arch` that another machine has set
        leads back there, as after an undo.
        """
        device = self.device
        if is_for_here:
            self._far_devices.pop((target, arch), None)
        elif (far := self._far_devices.get((target, arch))) in survey.devices:
            device = far
        fits = device in survey.devices and device and device.target == target
        if not (device and fits) or (device.machine and is_for_here):
            has_one = any(each.target == target and not each.machine for each in survey.devices)
            device = survey.find(target) if has_one else None
        self._take_threads_of(device)
        if (target, survey, device) != (self.target, self.survey, self.device):
            self.target, self.survey, self.device = target, survey, device
            self.devices_changed.emit()

    def choose_device(self, device: Device) -> None:
        if device.machine:
            self._far_devices[device.target, device.arch] = device
        else:
            self._far_devices.pop((device.target, device.arch), None)
        self._take_threads_of(device)
        self.device = device
        self.devices_changed.emit()
        self.device_chosen.emit(device)

    def _take_threads_of(self, device: Device | None) -> None:
        """Another machine has other cores."""
        threads = device.threads if device else None
        if threads != (self.device.threads if self.device else None):
            self.threads.set(threads or LOCAL.default_threads())

    def set_model(self, model: Model) -> None:
        self.model, entries = model, model.entries
        self.labels.set(model.contents.labels or self.labels.value)
        names, wanted = [entry.name for entry in entries], self.entry.value or "main"
        self.entries.set(entries)
        self.entry.set(wanted if wanted in names else next(iter(names), ""))

    def choose_entry(self, name: str) -> None:
        if name != self.entry.value and any(each.name == name for each in self.entries.value):
            self.entry.set(name)
            self.inputs_changed.emit()

    def choose_files(self, paths: Sequence[str | Path]) -> None:
        """With none, the inputs are generated."""
        self.files = tuple(map(Path, paths))
        self.inputs_changed.emit()

    def tick(self, baseline: str | Device, ticked: bool) -> None:
        others = self.ticked.value - {baseline}
        self.ticked.set(others | {baseline} if ticked else others)

    def can_compare_with(self, baseline: str | Device) -> bool:
        if baseline == SOURCE:
            return bool(self.framework.value)
        if baseline == LAST:
            return self.has_last.value
        return baseline != self.device

    @property
    def baselines(self) -> list[str | Device]:
        """Those that will take turns with the build."""
        every: list[str | Device] = [SOURCE, LAST, STOCK, *self.survey.devices]
        return [each for each in every if each in self.ticked.value and self.can_compare_with(each)]
