"""What the Performance tab's controls ask for, as plain values that a job can take along."""

from dataclasses import dataclass
from pathlib import Path

from passbench.engine.jobs.control import Control
from passbench.engine.measuring.contenders import Workload
from passbench.engine.model.arrays import Array, load_arrays
from passbench.engine.targets.devices import Device, survey_devices
from passbench.engine.trace.results import Trace
from passbench.ui.panels.run.run_setup import RunSetup


@dataclass(frozen=True)
class RunRequest:
    chosen: Device | None
    files: tuple[Path, ...]
    entry: str | None
    threads: int

    @staticmethod
    def of(setup: RunSetup) -> "RunRequest":
        entry = setup.entry.currentText() or None
        return RunRequest(setup.chosen_device(), setup.input_files, entry, setup.threads.value())

    @property
    def uri(self) -> str | None:
        return self.chosen.uri if self.chosen else None

    def device(self, target: str, control: Control) -> Device:
        """Raises ModelError, with the reason, if the target has none."""
        fits = self.chosen and self.chosen.target == target
        return self.chosen if self.chosen and fits else survey_devices(control).find(target)

    def inputs(self) -> dict[str, Array] | None:
        return load_arrays(self.files) if self.files else None

    def workload(self, trace: Trace, control: Control) -> Workload:
        return Workload.of(trace, self.inputs(), control.emit, self.entry, self.threads)
