"""The devices that can run a compiled module."""

from dataclasses import dataclass

from passbench.engine.errors import InputError, WrongMachine
from passbench.engine.targets.registry import TARGETS

# IREE's thread pool has no more.
MOST_THREADS = 64
# Between a device and the name of another machine that has it.
_ON = " on "


@dataclass(frozen=True)
class Device:
    """`uri` is the runtime's name for the device, as `iree-run-module --device` takes it.

    That of another machine is `placed` there, and has that machine's default of `threads`. `arch`
    is what to compile for, or empty if the target's default runs on it.
    """

    uri: str
    title: str
    target: str
    arch: str = ""
    software: bool = False
    threads: int | None = None

    @property
    def machine(self) -> str:
        return machine_of(self.uri)


@dataclass(frozen=True)
class Survey:
    """`missing` says, for each target that has no device here, why.

    The driver of a `broken` target is installed, and crashed or hung.
    """

    devices: tuple[Device, ...] = ()
    missing: tuple[tuple[str, str], ...] = ()
    broken: tuple[str, ...] = ()

    def find(self, name: str) -> Device:
        """By URI, `driver://NUMBER`, driver or target. Real hardware goes before software."""
        target = target_for_device(name)
        if reason := dict(self.missing).get(target):
            raise WrongMachine(f"The device {name} is not available: {reason}")
        driver, _, path = local_name(device_uri(name, target)).partition("://")
        own = [each for each in self.devices if each.machine == machine_of(name)]
        devices = [each for each in own if each.uri.startswith(f"{driver}://")]
        for number, device in enumerate(devices):
            if path and path in (str(number), local_name(device.uri).partition("://")[2]):
                return device
        if path or not devices:
            there = ", ".join(local_name(each.uri) for each in own if each.target == target)
            machine = "That machine" if machine_of(name) else "This machine"
            raise WrongMachine(f"The device {name} is not available. {machine} has: {there}.")
        return min(devices, key=lambda device: device.software)


def placed(name: str, machine: str) -> str:
    """The name of a device of that machine, such as `cuda://0 on ssh://server`."""
    return f"{local_name(name)}{_ON}{machine}" if machine else local_name(name)


def local_name(name: str) -> str:
    """What its own machine calls a device."""
    return name.partition(_ON)[0]


def machine_of(name: str | None) -> str:
    """Empty for a device of this computer."""
    return (name or "").partition(_ON)[2]


def target_for_device(name: str) -> str:
    """The target whose code runs on a device, given by URI, driver or target."""
    driver = local_name(name).partition("://")[0]
    for target, info in TARGETS.items():
        if driver == target or driver in info.drivers:
            return target
    drivers = ", ".join(driver for info in TARGETS.values() for driver in info.drivers)
    raise InputError(f"'{name}' is not a device. Name one of these drivers: {drivers}.")


def device_uri(name: str | None, target: str) -> str:
    if name and target_for_device(name) != target:
        raise InputError(f"The device {name} cannot run code for the target {target}.")
    uri = local_name(name or target)
    return placed(TARGETS[target].drivers[0] if uri == target else uri, machine_of(name))
