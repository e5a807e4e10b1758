"""The devices that can run a compiled module."""

from dataclasses import dataclass

from passbench.engine.errors import InputError, WrongMachine
from passbench.engine.targets.registry import TARGETS

# IREE's thread pool has no more.
MOST_THREADS = 64


@dataclass(frozen=True)
class Device:
    """`uri` is the runtime's name for the device, as `iree-run-module --device` takes it.

    `arch` is what to compile for, or empty if the target's default runs on it.
    """

    uri: str
    title: str
    target: str
    arch: str = ""
    software: bool = False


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
        driver, _, path = device_uri(name, target).partition("://")
        devices = [each for each in self.devices if each.uri.startswith(f"{driver}://")]
        for number, device in enumerate(devices):
            if path and path in (str(number), device.uri.partition("://")[2]):
                return device
        if path or not devices:
            there = ", ".join(each.uri for each in self.devices if each.target == target)
            raise WrongMachine(f"The device {name} is not available. This machine has: {there}.")
        return min(devices, key=lambda device: device.software)


def target_for_device(name: str) -> str:
    """The target whose code runs on a device, given by URI, driver or target."""
    driver = name.partition("://")[0]
    for target, info in TARGETS.items():
        if driver == target or driver in info.drivers:
            return target
    drivers = ", ".join(driver for info in TARGETS.values() for driver in info.drivers)
    raise InputError(f"'{name}' is not a device. Name one of these drivers: {drivers}.")


def device_uri(name: str | None, target: str) -> str:
    if name and target_for_device(name) != target:
        raise InputError(f"The device {name} cannot run code for the target {target}.")
    return TARGETS[target].drivers[0] if name in (None, "", target) else str(name)
