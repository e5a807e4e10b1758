"""The worker that asks IREE's runtime for its devices."""

import re
import sys
from collections.abc import Sequence

from iree import runtime

from passbench.engine.jobs.control import Listener
from passbench.engine.jobs.iree_tools import cause_of, run_tool, runtime_program
from passbench.engine.targets.devices import Device, Survey
from passbench.engine.targets.registry import TARGETS, architectures_in
from passbench.engine.targets.target import Target

_SOFTWARE = re.compile("llvmpipe|lavapipe|swiftshader", re.IGNORECASE)


def list_devices(emit: Listener, targets: Sequence[str]) -> Survey:
    devices = []
    missing = []
    for target in targets:
        info = TARGETS[target]
        try:
            found = [device for driver in info.drivers for device in _devices(driver, info)]
            reason = f"The {info.title} driver is installed, and finds no device."
        except (RuntimeError, ValueError) as error:
            found = []
            reason = f"{cause_of(error).rstrip(': ')}."
            if info.drivers[0] not in runtime.query_available_drivers():
                reason = f"IREE's runtime for {sys.platform} has no {info.title} driver."
        devices += found
        if not found:
            missing.append((target, reason))
    return Survey(tuple(devices), tuple(missing))


def _devices(driver: str, target: Target) -> list[Device]:
    found = runtime.get_driver(driver).query_available_devices()
    architectures = _architectures(driver) if found and target.arch_in_report else {}
    devices = []
    for each in found:
        name = each["name"].partition(" (")[0]
        uri = f"{driver}://{each['path']}"
        software = bool(_SOFTWARE.search(name))
        details = f"{name}, software" if software else name
        title = dict(target.device_titles).get(driver, f"{target.title} ({details})")
        devices.append(Device(uri, title, target.name, architectures.get(uri, ""), software))
    return devices


def _architectures(driver: str) -> dict[str, str]:
    """The bindings do not give a GPU's architecture."""
    done = run_tool(runtime_program("iree-run-module"), f"--dump_devices={driver}")
    return architectures_in(done.stdout)
