"""Runs modules with IREE's runtime, in the workers of this computer."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import psutil

from passbench.engine.jobs import worker
from passbench.engine.jobs.control import Control, Listener
from passbench.engine.machines import timer
from passbench.engine.machines.local.in_worker import fit, profiler, runtime, survey
from passbench.engine.machines.machine import LoadedModule, ModuleCall, Timer
from passbench.engine.machines.needs import Misfit, Needs
from passbench.engine.machines.readings import Profile
from passbench.engine.machines.surveys import survey_by
from passbench.engine.storage import toolchains
from passbench.engine.storage.leftovers import scratch_folder
from passbench.engine.targets.devices import MOST_THREADS, Survey
from passbench.engine.targets.registry import TARGETS


@dataclass(frozen=True)
class LocalMachine:
    def survey(self, control: Control | None = None, targets: Collection[str] = TARGETS) -> Survey:
        return survey_by(survey.list_devices, targets, control or Control())

    def refuse_to_time(self) -> None:
        pass

    def default_threads(self) -> int:
        """One for each core that a run may use."""
        cores = psutil.cpu_count(logical=False) or 1
        allowed = getattr(psutil.Process(), "cpu_affinity", lambda: range(cores))()
        return min(cores, len(allowed), MOST_THREADS)

    def misfit(self, emit: Listener, needs: Needs) -> Misfit | None:
        return fit.misfit(needs)

    def load(self, emit: Listener, call: ModuleCall) -> LoadedModule:
        return runtime.CompiledModel(emit, call)

    def timer(self, emit: Listener, call: ModuleCall) -> Timer:
        return timer.ProcessTimer(runtime.CompiledModel, call, emit)

    def profile(self, call: ModuleCall, calls: int, flushes: bool, control: Control) -> Profile:
        with scratch_folder() as folder, toolchains.using(call.compiler):
            return worker.call(profiler.record, call, calls, flushes, Path(folder), control=control)
