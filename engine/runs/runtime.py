"""The worker of a run: IREE's runtime in this process."""

import time
from contextlib import suppress
from typing import Any

import numpy as np
from iree import runtime
from iree.runtime import dtypes, flags

from passbench.engine.errors import ModelError, first_line
from passbench.engine.jobs.control import Listener
from passbench.engine.pipeline.targets import PARAMETER_SCOPE, TARGETS
from passbench.engine.runs.arrays import Array
from passbench.engine.runs.devices import Device
from passbench.engine.runs.running import Call, Latencies

_REPORT_SECONDS = 0.05
_SOFTWARE_DEVICES = ("llvmpipe", "swiftshader")
_CPU_TITLES = {"local-task": "CPU", "local-sync": "CPU, calling thread only"}


def find_devices(emit: Listener) -> list[Device]:
    devices = []
    for target, info in TARGETS.items():
        for driver in info.drivers:
            # A driver whose system library is missing has no devices.
            with suppress(Exception):
                for found in runtime.get_driver(driver).query_available_devices():
                    name = found["name"].partition(" (")[0]
                    software = ", software" if name.lower().startswith(_SOFTWARE_DEVICES) else ""
                    title = _CPU_TITLES.get(driver, f"{info.title} ({name}{software})")
                    devices.append(Device(f"{driver}://{found['path']}", title, target))
    return devices


def run_call(emit: Listener, call: Call) -> None:
    """Emits the list of outputs, then Latencies."""
    if call.threads:
        flags.parse_flags(f"--task_topology_group_count={call.threads}")
    try:
        device = runtime.get_device(call.device)
    except Exception as error:
        raise ModelError(f"The device {call.device} is not available: {_cause(error)}") from error
    try:
        _run_on(device, call, emit)
    except (RuntimeError, ValueError, IndexError) as error:
        raise ModelError(f"The run failed: {_cause(error)}") from error


def _run_on(device: Any, call: Call, emit: Listener) -> None:
    instance = runtime.VmInstance()
    module = runtime.VmModule.mmap(instance, str(call.module))
    modules = [runtime.create_hal_module(instance, device)]
    if call.weights:
        index = runtime.ParameterIndex()
        index.load(str(call.weights), format="irpa")
        provider = index.create_provider(scope=PARAMETER_SCOPE)
        modules.append(runtime.create_io_parameters_module(instance, provider))
    context = runtime.VmContext(instance, [*modules, module])
    function = module.lookup_function(call.function)
    if function is None:
        raise ModelError(f"The compiled module does not export {call.function}.")
    arguments = runtime.VmVariantList(len(call.arguments))
    for argument in call.arguments:
        _push(arguments, argument, device)

    def invoke() -> Any:
        results = runtime.VmVariantList(1)
        context.invoke(function, arguments, results)
        return results

    results = invoke()
    emit([_to_host(results.get_variant(index), device) for index in range(len(results))])
    end = time.perf_counter() + call.seconds
    while (now := time.perf_counter()) < end:
        report, latencies = now + _REPORT_SECONDS, list[float]()
        while not latencies or now < report:
            started = time.perf_counter()
            invoke()
            now = time.perf_counter()
            latencies.append(now - started)
        emit(Latencies(tuple(latencies)))


def _push(arguments: Any, argument: Array | int | float, device: Any) -> None:
    if isinstance(argument, float):
        arguments.push_float(argument)
    elif isinstance(argument, int):
        arguments.push_int(argument)
    else:
        element_type = dtypes.map_dtype_to_hal_element_type(argument.dtype)
        if element_type is None:
            raise ModelError(f"IREE's runtime takes no arrays of {argument.dtype}.")
        # As plain bytes, since Python's buffer protocol has no word for types such as bfloat16.
        buffer = device.allocator.allocate_buffer_copy(
            runtime.MemoryType.DEVICE_LOCAL,
            runtime.BufferUsage.DEFAULT,
            device,
            argument.ravel().view(np.uint8),
        )
        arguments.push_ref(runtime.HalBufferView(buffer, argument.shape, element_type))


def _to_host(value: Any, device: Any) -> Array:
    if not isinstance(value, runtime.VmRef):
        return np.asarray(value)
    view = value.deref(runtime.HalBufferView)
    dtype = runtime.HalElementType.map_to_dtype(view.element_type)
    if view.byte_length == 0:
        return np.empty(view.shape, dtype)
    # DeviceArray.to_host() fails on Mesa's Vulkan device, over the alignment of host pointers.
    staging = device.allocator.allocate_buffer(
        memory_type=int(runtime.MemoryType.HOST_LOCAL | runtime.MemoryType.DEVICE_VISIBLE),
        allowed_usage=int(runtime.BufferUsage.TRANSFER_TARGET | runtime.BufferUsage.MAPPING_SCOPED),
        allocation_size=view.get_buffer().byte_length(),
    )
    semaphore = device.create_semaphore(0)
    copied = runtime.HalFence.create_at(semaphore, 1)
    device.queue_copy(view.get_buffer(), staging, runtime.HalFence.create_at(semaphore, 0), copied)
    copied.wait()
    data: Array = staging.map().asarray([view.byte_length], np.dtype(np.uint8))
    return np.array(data.view(dtype).reshape(view.shape))


def _cause(error: Exception) -> str:
    """The runtime's message, without the source position before it or the stack after it."""
    first = first_line(error)
    return (first.partition("; ")[2] or first).removesuffix("; ")
