"""The machines, and the devices on them."""

from collections.abc import Sequence

from passbench.engine.errors import InputError
from passbench.engine.jobs import worker
from passbench.engine.jobs.control import Control
from passbench.engine.machines.local.machine import LocalMachine
from passbench.engine.machines.machine import Machine
from passbench.engine.machines.remote import emulator
from passbench.engine.machines.remote.machine import RemoteMachine
from passbench.engine.machines.remote.ssh import SshHost
from passbench.engine.targets.devices import Device, machine_of, placed, target_for_device
from passbench.engine.targets.registry import HOST

LOCAL = LocalMachine()
EMULATOR = emulator.EMULATOR


def machine_named(name: str) -> Machine:
    """An empty name is this computer's. Nothing is contacted."""
    if not name:
        return LOCAL
    return RemoteMachine(emulator.Emulator() if name == EMULATOR else SshHost.parse(name))


def plain_name(name: str) -> str:
    """As the names of that machine's devices have it."""
    return name if name in ("", EMULATOR) else SshHost.parse(name).name


def find_device(name: str, control: Control | None = None) -> Device:
    """Raises WrongMachine, with the reason, if it is not there."""
    machine = machine_named(machine_of(name))
    return machine.survey(control, [target_for_device(name)]).find(name)


def device_to_check_on(device: str | None, flags: Sequence[str]) -> str | None:
    """The emulator, for a module with these flags that only it can run here."""
    if machine_of(device) or not emulator.is_needed_and_there(flags):
        return device
    return placed(device or HOST.name, EMULATOR)


def remove_folder_from(name: str, control: Control) -> str:
    """Deletes all that Passbench has put on a machine. Gives the path that it had."""
    if name in ("", EMULATOR):
        raise InputError("Only a machine that is reached over SSH has a folder to remove.")
    return worker.call(SshHost.parse(name).remove_folder, control=control)
