"""The devices that can run a compiled module."""

from dataclasses import dataclass

from passbench.engine.errors import InputError
from passbench.engine.jobs.control import Control
from passbench.engine.jobs.worker import call
from passbench.engine.pipeline.targets import TARGETS


@dataclass(frozen=True)
class Device:
    """`uri` is the runtime's name for the device, as `iree-run-module --device` takes it."""

    uri: str
    title: str
    target: str


def list_devices(control: Control | None = None) -> list[Device]:
    devices: list[Device] = call("runs.runtime:find_devices", control=control or Control())
    return devices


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
