"""Does on a far machine what a worker does here. Each public method answers one kind of request."""

import time
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from passbench.engine.errors import MachineError, PassbenchError
from passbench.engine.machines import frames, wire
from passbench.engine.machines.local import cpu_name, fit, profiler, survey
from passbench.engine.machines.local.machine import LocalMachine
from passbench.engine.machines.local.received_files import ReceivedFiles
from passbench.engine.machines.machine import ModuleCall
from passbench.engine.machines.needs import Code, Import, Misfit, Needs
from passbench.engine.machines.readings import Profile
from passbench.engine.targets.devices import Survey
from passbench.engine.targets.registry import TARGETS

_HERE = LocalMachine()


def _unheard(event: object) -> None:
    pass


class Agent:
    """A request names a method of the agent, of its `files`, or of the module that is `held`."""

    def __init__(self, folder: Path, scratch: Path) -> None:
        self._scratch = scratch
        self._parts: dict[str, object] = {
            "agent": self,
            "files": ReceivedFiles(folder / "files", scratch),
        }

    def serve(self, requests: IO[bytes], answers: IO[bytes]) -> None:
        """An answer has the value, or the kind and the text of an error, and the seconds taken."""
        while True:
            part, method, arguments = wire.decoded(frames.read_frame(requests)[1])
            started = time.perf_counter()
            value = error = None
            try:
                value = getattr(self._parts[part], method)(*arguments)
            except PassbenchError as failure:
                error = type(failure).__name__, str(failure)
            except OSError as failure:
                error = MachineError.__name__, f"{failure.strerror or failure}."
            seconds = time.perf_counter() - started
            frames.write_frame(answers, frames.ANSWERS, wire.encoded((value, error, seconds)))

    def survey(self, targets: list[str]) -> Survey:
        found = survey.list_devices(_unheard, targets)
        threads = _HERE.default_threads()
        cpu = cpu_name.architecture()
        devices = (
            replace(each, threads=threads, arch=cpu if TARGETS[each.target].is_cpu else each.arch)
            for each in found.devices
        )
        return replace(found, devices=tuple(devices))

    def misfit(
        self, module: str, hal: int, imports: tuple[Import, ...], codes: tuple[Code, ...]
    ) -> Misfit | None:
        return fit.misfit(Needs(Path(module), hal, imports, codes))

    def load(self, fields: dict[str, Any]) -> None:
        self._parts["held"] = _HERE.load(_unheard, _call_of(fields))

    def time(self, fields: dict[str, Any]) -> None:
        self._parts["held"] = _HERE.timer(_unheard, _call_of(fields))

    def outcome(self) -> object:
        return getattr(self._parts["held"], "outcome")  # noqa: B009

    def profile(self, fields: dict[str, Any], calls: int, flushes: bool) -> Profile:
        return profiler.record(_unheard, _call_of(fields), calls, flushes, self._scratch)


def _call_of(fields: dict[str, Any]) -> ModuleCall:
    files: dict[str, Any] = {
        key: fields[key] and Path(fields[key]) for key in ("module", "weights")
    }
    return ModuleCall(machine=_HERE, compiler="", **(fields | files))
