"""A machine that is reached through an agent."""

from collections.abc import Collection
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import cast

from passbench.engine.errors import WrongMachine
from passbench.engine.jobs import worker
from passbench.engine.jobs.control import Control, Listener
from passbench.engine.machines.machine import LoadedModule, ModuleCall, Timer
from passbench.engine.machines.needs import Misfit, Needs
from passbench.engine.machines.outcomes import Outcome
from passbench.engine.machines.readings import Profile, Turn, WarmUp
from passbench.engine.machines.remote import emulator
from passbench.engine.machines.remote.link import Link
from passbench.engine.machines.remote.sending import path_there
from passbench.engine.machines.remote.ssh import SshHost
from passbench.engine.machines.surveys import survey_by
from passbench.engine.model.arrays import Array
from passbench.engine.storage import toolchains
from passbench.engine.targets.devices import Device, Survey, placed
from passbench.engine.targets.registry import HOST, TARGETS


@dataclass(frozen=True)
class RemoteMachine:
    host: SshHost | emulator.Emulator

    def survey(self, control: Control | None = None, targets: Collection[str] = TARGETS) -> Survey:
        control = control or Control()
        # The first visit takes longer than a driver may.
        worker.call(self._visit, control=control)
        if self.host.is_emulated:
            cpu = Device(f"{HOST.drivers[0]}://", HOST.title, HOST.name, emulator.ARCHITECTURE)
            others = (name for name in targets if name != HOST.name)
            found = Survey((cpu,), tuple((name, "The emulator has only a CPU.") for name in others))
        else:
            found = survey_by(self._list_devices, targets, control)
        return replace(found, devices=tuple(map(self._named_from_here, found.devices)))

    def refuse_to_time(self) -> None:
        if self.host.is_emulated:
            raise WrongMachine("The emulator gives no times. It only runs and checks a build.")

    def misfit(self, emit: Listener, needs: Needs) -> Misfit | None:
        if self.host.is_emulated:
            return None
        link = self.host.connect(emit)
        module = self._path_there(emit, link, needs.module, "the module")
        asked = (module, needs.hal_version, needs.imports, needs.codes)
        misfit: Misfit | None = link.ask("agent", "misfit", *asked)
        return misfit and replace(misfit, reason=f"On {self.host.title}: {misfit.reason}")

    def load(self, emit: Listener, call: ModuleCall) -> LoadedModule:
        link = self.host.connect(emit)
        link.ask("agent", "load", self._fields_there(emit, link, call))
        return _FarModule(self, link, call.device)

    def timer(self, emit: Listener, call: ModuleCall) -> Timer:
        self.refuse_to_time()
        link = self.host.connect(emit)
        link.ask("agent", "time", self._fields_there(emit, link, call))
        return _FarTimer(link)

    def profile(self, call: ModuleCall, calls: int, flushes: bool, control: Control) -> Profile:
        self.refuse_to_time()
        with toolchains.using(call.compiler):
            return worker.call(self._profile, call, calls, flushes, control=control)

    def _visit(self, emit: Listener) -> None:
        link = self.host.connect(emit)
        if not self.host.is_emulated:
            # An answer shows that the runtime loads there.
            link.ask("files", "find", "nothing")
        link.close()

    def _list_devices(self, emit: Listener, targets: list[str]) -> Survey:
        return cast(Survey, self.host.connect(emit).ask("agent", "survey", targets))

    def _profile(self, emit: Listener, call: ModuleCall, calls: int, flushes: bool) -> Profile:
        link = self.host.connect(emit)
        there = self._fields_there(emit, link, call)
        return cast(Profile, link.ask("agent", "profile", there, calls, flushes))

    def _named_from_here(self, device: Device) -> Device:
        is_cpu = device.target == HOST.name
        where = f"of {self.host.title}"
        title = (
            device.title.replace(HOST.title, f"{HOST.title} {where}")
            if is_cpu
            else f"{device.title} {where}"
        )
        return replace(device, uri=placed(device.uri, self.host.name), title=title)

    def _fields_there(self, emit: Listener, link: Link, call: ModuleCall) -> dict[str, object]:
        names = {each.name for each in fields(call)} - {"machine", "compiler"}
        return {name: getattr(call, name) for name in names} | {
            "module": self._path_there(emit, link, call.module, "the module"),
            "weights": call.weights and self._path_there(emit, link, call.weights, "the weights"),
        }

    def _path_there(self, emit: Listener, link: Link, path: Path, what: str) -> str:
        return str(path) if self.host.shares_files else path_there(emit, link, path, what)


class _FarModule:
    def __init__(self, machine: RemoteMachine, link: Link, device: str) -> None:
        self.device = device
        self._machine = machine
        self._link = link

    @property
    def outcome(self) -> Outcome:
        return cast(Outcome, self._link.ask("agent", "outcome"))

    @property
    def seconds_on_the_way(self) -> float:
        return self._link.seconds_on_the_way

    def choose(self, function: str) -> None:
        self._link.ask("held", "choose", function)

    def call(self, function: str, *arguments: Array | int | float) -> list[Array]:
        return cast(list[Array], self._link.ask("held", "call", function, *arguments))

    def invoke(self) -> None:
        self._link.ask("held", "invoke")

    def time_call(self) -> float:
        self._machine.refuse_to_time()
        return float(self._link.ask("held", "time_call"))

    def outputs(self) -> list[Array]:
        return cast(list[Array], self._link.ask("held", "outputs"))

    def transfer(self) -> bool:
        return bool(self._link.ask("held", "transfer"))


class _FarTimer:
    def __init__(self, link: Link) -> None:
        self._link = link

    def warm_up(self) -> WarmUp:
        return cast(WarmUp, self._link.ask("held", "warm_up", freezes=True))

    def take_turn(self, seconds: float) -> Turn:
        return cast(Turn, self._link.ask("held", "take_turn", seconds, freezes=True))
