"""Finds the GPU of a build as the source frameworks know it."""

from dataclasses import dataclass

from passbench.engine.targets.devices import Device, Survey
from passbench.engine.targets.registry import TARGETS
from passbench.engine.targets.target import GpuApi


@dataclass(frozen=True)
class Gpu:
    """`number` counts the devices of its API. `uri` is IREE's name for it."""

    api: GpuApi
    number: int
    uri: str


def gpu_for(device: Device, survey: Survey) -> Gpu | None:
    """The same GPU as a framework knows it. CUDA knows a Vulkan device by the same identifier."""
    has_own_api = TARGETS[device.target].gpu_api is not None
    for target in TARGETS.values():
        for number, each in enumerate(d for d in survey.devices if d.target == target.name):
            is_same = each == device if has_own_api else _uuid(each) == _uuid(device)
            if target.gpu_api and is_same:
                return Gpu(target.gpu_api, number, each.uri)
    return None


def _uuid(device: Device) -> str:
    return device.uri.partition("://")[2].replace("-", "").lower()
