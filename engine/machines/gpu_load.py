"""A GPU's load and memory, where NVIDIA's management library knows the device."""

import time
import uuid
from collections.abc import Callable

import pynvml

from passbench.engine.machines.readings import GpuLoad
from passbench.engine.targets.registry import target_of_uri

# NVML averages the load over the last 1/6 s to 1 s, depending on the GPU.
NVML_WINDOW_SECONDS = 1.0
_SECONDS_BETWEEN_READINGS = 5.0


class LoadMeter:
    """A turn is shorter than NVML's window, which would mix in rests and other contenders.

    So every few seconds a turn goes on, untimed, until it fills the window. The turns in between
    repeat that reading.
    """

    def __init__(self, read: Callable[[], GpuLoad | str]) -> None:
        self._read = read
        self._latest = read()
        self._due = 0.0

    def reading(self, invoke: Callable[[], None], busy_since: float) -> GpuLoad | str:
        """`invoke` calls the model. `busy_since` is the turn's start, by `time.perf_counter`."""
        if isinstance(self._latest, GpuLoad) and time.perf_counter() >= self._due:
            while time.perf_counter() - busy_since < NVML_WINDOW_SECONDS:
                invoke()
            self._latest = self._read()
            self._due = time.perf_counter() + _SECONDS_BETWEEN_READINGS
        return self._latest


def gpu_reader(device: str) -> Callable[[], GpuLoad | str]:
    """What reads the load of the device with this URI, or else says why there is none."""
    target = target_of_uri(device)
    if target is None or target.is_cpu:
        return lambda: "the run is on the CPU"
    if not target.has_nvml:
        return lambda: "only NVIDIA's GPUs report it"
    try:
        pynvml.nvmlInit()
        # Vulkan spells the same identifier without its hyphens.
        identifier = uuid.UUID(device.partition("://")[2].removeprefix("GPU-"))
        handle = pynvml.nvmlDeviceGetHandleByUUID(f"GPU-{identifier}")
    except (pynvml.NVMLError, ValueError) as error:
        reason = _reason(error)
        return lambda: reason

    def read() -> GpuLoad | str:
        try:
            rates = pynvml.nvmlDeviceGetUtilizationRates(handle)
            return GpuLoad(rates.gpu, pynvml.nvmlDeviceGetMemoryInfo(handle).used)
        except pynvml.NVMLError as error:
            return _reason(error)

    return read


def _reason(error: Exception) -> str:
    if getattr(error, "value", None) == pynvml.NVML_ERROR_LIBRARY_NOT_FOUND:
        return "NVIDIA's NVML is not installed"
    return f"NVML does not report on this device ({error})"
