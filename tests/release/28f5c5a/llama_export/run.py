"""Runs the model in this folder on its sample inputs, or on the .npy files that are given.

It needs only iree-base-runtime, in the version that manifest.json names. If the folder has
the reference's outputs for the samples, it compares with those, and exits with 1 if they differ.
"""

import json
import math
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from iree import runtime
from iree.runtime import flags
from iree.runtime.dtypes import map_dtype_to_hal_element_type

folder = Path(__file__).parent
manifest = json.loads((folder / "manifest.json").read_text("utf-8"))


def load_as(file: Path, dtype: np.dtype) -> np.ndarray:
    array: np.ndarray = np.load(file)
    if array.dtype.kind == "V":
        # NumPy saves bfloat16 and 8-bit floats as raw bytes.
        return array.view(dtype)
    converted = array.astype(dtype)
    if converted.dtype.kind in "iub":
        fits = np.array_equal(converted, array)
    else:
        fits = np.array_equal(np.isinf(converted), np.isinf(array))
    if not fits:
        sys.exit(f"{file} holds values that do not fit in {converted.dtype}.")
    return converted


def to_device(array: np.ndarray, device: Any) -> Any:
    """As plain bytes, since Python's buffer protocol has no word for types such as bfloat16."""
    place, usage = runtime.MemoryType.DEVICE_LOCAL, runtime.BufferUsage.DEFAULT
    data = array.ravel().view(np.uint8)
    buffer = device.allocator.allocate_buffer_copy(place, usage, device, data)
    view = runtime.HalBufferView(buffer, array.shape, map_dtype_to_hal_element_type(array.dtype))
    return runtime.DeviceArray(device, view)


def to_host(result: Any, device: Any) -> np.ndarray:
    """IREE's own copy fails on Vulkan, over the alignment of host pointers."""
    if not isinstance(result, runtime.DeviceArray):
        return np.asarray(result)
    source, memory = result._buffer_view.get_buffer(), runtime.MemoryType
    if not source.byte_length():
        return np.empty(result.shape, result.dtype)
    usage = int(runtime.BufferUsage.TRANSFER_TARGET) | int(runtime.BufferUsage.MAPPING_SCOPED)
    kind = int(memory.HOST_LOCAL) | int(memory.HOST_CACHED) | int(memory.DEVICE_VISIBLE)
    copy = device.allocator.allocate_buffer(kind, usage, source.byte_length())
    semaphore = device.create_semaphore(0)
    before, after = (runtime.HalFence.create_at(semaphore, value) for value in (0, 1))
    device.queue_copy(source, copy, before, after)
    after.wait()
    data: np.ndarray = copy.map().asarray([source.byte_length()], np.dtype(np.uint8))
    return np.array(data.view(result.dtype)[: math.prod(result.shape)].reshape(result.shape))


def difference(actual: np.ndarray, limits: dict[str, Any]) -> str:
    """Empty if the output matches. A few elements may be outliers, where rounding decides."""
    number = limits["output"]
    expected = load_as(folder / f"expected{number}.npy", np.dtype(limits["dtype"]))
    if actual.shape != expected.shape:
        return f"its shape should be {list(expected.shape)}"
    ours, theirs = actual.astype(np.complex128), expected.astype(np.complex128)
    with np.errstate(all="ignore"):
        same = (actual == expected) | (np.isnan(ours) & np.isnan(theirs))
        # A float cannot tell large integers apart.
        least = 1 if actual.dtype.kind in "iu" else 0
        errors = np.where(same, 0, np.maximum(np.nan_to_num(abs(ours - theirs), nan=np.inf), least))
    wrong = errors[errors > np.load(folder / f"allowed{number}.npy")]
    if wrong.size <= limits["outliers"] and wrong.max(initial=0) <= limits["outlier_error"]:
        return ""
    return f"{wrong.size} of {errors.size} elements differ, by up to {wrong.max():.3g}"


def wake_without_preempting() -> None:
    """A caller that takes a worker's core as a call ends then spins, waiting for that worker."""
    if sys.platform == "linux" and os.sched_getscheduler(0) == os.SCHED_OTHER:
        with suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


def load_module() -> tuple[Any, Any]:
    """The module, and its device."""
    if manifest["stack_bytes"]:
        flags.parse_flags(f"--task_worker_stack_size={manifest['stack_bytes']}")
    config = runtime.Config(manifest["driver"])
    if manifest["driver"] == "local-task":
        wake_without_preempting()
    modules = list(config.default_vm_modules)
    if manifest["weights"]:
        index = runtime.ParameterIndex()
        index.load(str(folder / manifest["weights"]))
        provider = index.create_provider(scope="model")
        modules.append(runtime.create_io_parameters_module(config.vm_instance, provider))
    modules.append(runtime.VmModule.mmap(config.vm_instance, str(folder / "model.vmfb")))
    config.default_vm_modules = ()
    return runtime.load_vm_modules(*modules, config=config)[-1], config.device


def main() -> None:
    module, device = load_module()
    function = module[manifest["function"]]
    samples = [folder / f"input{number}.npy" for number in range(len(manifest["inputs"]))]
    files = [Path(name) for name in sys.argv[1:]] or samples
    # A flag may have demoted or promoted the types that the module takes.
    names = (declared["dtype"] for declared in manifest["inputs"])
    dtypes = (np.dtype(manifest["converted_types"].get(name, name)) for name in names)
    arrays = (load_as(file, dtype) for file, dtype in zip(files, dtypes, strict=True))
    inputs = zip(manifest["inputs"], arrays, strict=True)
    results = function(
        *(x.item() if declared["scalar"] else to_device(x, device) for declared, x in inputs)
    )
    outputs = [to_host(x, device) for x in (results if isinstance(results, tuple) else [results])]
    for number, array in enumerate(outputs):
        print(f"output {number}: {array.dtype}{list(array.shape)}, starting {array.ravel()[:4]}")
    if manifest["expected"] and files == samples:
        reference = manifest["expected"]["reference"]
        for limits in manifest["expected"]["outputs"]:
            if why := difference(outputs[limits["output"]], limits):
                sys.exit(f"Output {limits['output']} differs from {reference}: {why}.")
        print(f"Matches {reference}.")


if __name__ == "__main__":
    main()
