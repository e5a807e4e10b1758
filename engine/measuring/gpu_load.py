"""A GPU's load and memory, where NVIDIA's management library knows the device."""

import uuid
from collections.abc import Callable

import pynvml

from passbench.engine.measuring.samples import GpuLoad


def gpu_reader(device: str) -> Callable[[], GpuLoad | str]:
    """What reads the load of the device with this URI, or else says why there is none."""
    driver, _, path = device.partition("://")
    if driver not in ("cuda", "vulkan"):
        other = driver in ("hip", "metal")
        return lambda: "only NVIDIA's GPUs report it" if other else "the run is on the CPU"
    try:
        pynvml.nvmlInit()
        # Vulkan spells the same identifier without its hyphens.
        handle = pynvml.nvmlDeviceGetHandleByUUID(f"GPU-{uuid.UUID(path.removeprefix('GPU-'))}")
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
