"""The worker of a run: IREE's runtime in this process."""

import re
import time
from dataclasses import replace
from typing import Any

import numpy as np
from iree import runtime
from iree.runtime import dtypes, flags

from passbench.engine.errors import ModelError, WrongMachine
from passbench.engine.jobs.control import Listener
from passbench.engine.jobs.iree_tools import cause_of
from passbench.engine.machines.local.check_module import CheckModule
from passbench.engine.machines.local.scheduling import wake_without_preempting
from passbench.engine.machines.machine import ModuleCall
from passbench.engine.machines.outcomes import Outcome
from passbench.engine.model.arrays import Array
from passbench.engine.targets.registry import HOST, is_on_cpu, misfit_in

_FAILURES = (RuntimeError, ValueError, IndexError)
# Without HOST_CACHED, CUDA, HIP and Metal make it write-combined, which the CPU reads very slowly.
_STAGING_MEMORY = (
    int(runtime.MemoryType.HOST_LOCAL)
    | int(runtime.MemoryType.HOST_CACHED)
    | int(runtime.MemoryType.DEVICE_VISIBLE)
)


class CompiledModel:
    """A LoadedModule, with its arguments on the device."""

    seconds_on_the_way = 0.0

    def __init__(self, emit: Listener, call: ModuleCall) -> None:
        self.device = call.device
        self._call = call
        self._checks = CheckModule(self._elements_or_bytes)
        if call.threads:
            flags.parse_flags(f"--task_topology_group_count={call.threads}")
        if call.stack:
            flags.parse_flags(f"--task_worker_stack_size={call.stack}")
        try:
            self._device = runtime.get_device(call.device)
        except Exception as error:
            cause = cause_of(error)
            raise WrongMachine(f"The device {call.device} is not available: {cause}") from error
        # The device, unless its memory is the host's.
        self._other_memory = None if is_on_cpu(call.device) else self._device
        if call.device.partition("://")[0] == HOST.pooled_driver:
            # IREE's workers have started, so they do not inherit it.
            wake_without_preempting()
        try:
            self._load()
            self._send_arguments()
        except _FAILURES as error:
            raise _failed(error) from error

    def choose(self, function: str) -> None:
        self._function = self._module.lookup_function(function)
        self._checks.begin(function)
        if self._function is None:
            raise ModelError(f"The compiled module does not export {function}.")

    def call(self, function: str, *arguments: Array | int | float) -> list[Array]:
        self._call = replace(self._call, function=function, arguments=arguments)
        self.choose(function)
        self._send_arguments()
        self.invoke()
        return self.outputs()

    def invoke(self) -> None:
        """An exported function waits for the device before it returns."""
        self._results = runtime.VmVariantList(1)
        try:
            self._context.invoke(self._function, self._arguments, self._results)
        except _FAILURES as error:
            raise _failed(error) from error
        if self._checks.is_on:
            self._checks.end()

    def time_call(self) -> float:
        started = time.perf_counter()
        self.invoke()
        return time.perf_counter() - started

    @property
    def outcome(self) -> Outcome:
        return self._checks.outcome

    def outputs(self) -> list[Array]:
        results = self._results
        return [self._on_host(results.get_variant(index)) for index in range(len(results))]

    def transfer(self) -> bool:
        self._send_arguments()
        self.outputs()
        return True

    def _on_host(self, value: Any) -> Array:
        return _to_host(value, self._other_memory)

    def _elements_or_bytes(self, tensor: Any) -> Array:
        """NumPy has no type for elements of less than a byte."""
        try:
            return self._on_host(tensor)
        except ModelError:
            view = tensor.deref(runtime.HalBufferView)
            return np.array(_bytes_of(view, self._other_memory))

    def _load(self) -> None:
        call = self._call
        instance = runtime.VmInstance()
        module = runtime.VmModule.mmap(instance, str(call.module))
        modules = [runtime.create_hal_module(instance, self._device), self._checks.create()]
        if call.weights:
            index = runtime.ParameterIndex()
            index.load(str(call.weights), format="irpa")
            provider = index.create_provider(scope=call.scope)
            modules.append(runtime.create_io_parameters_module(instance, provider))
        self._context = runtime.VmContext(instance, [*modules, module])
        self._module = module
        self.choose(call.function)

    def _send_arguments(self) -> None:
        self._arguments = runtime.VmVariantList(len(self._call.arguments))
        for argument in self._call.arguments:
            _push(self._arguments, argument, self._device)


def _failed(error: Exception) -> ModelError:
    cause = cause_of(error)
    other = "the module was compiled for another kind of CPU or GPU"
    if "HAL device" in cause:
        # The rest of IREE's message is the device's attribute, with all its features.
        named = re.search(r'\b(?:cpu|arch) = "([^"]+)"', cause)
        which = f", {named[1]}" if named else ""
        return WrongMachine(f"The run failed: {other}{which}.")
    if misfit := misfit_in(cause):
        return WrongMachine(f"The run failed: {misfit}.")
    if "ELF" in cause:
        return WrongMachine(f"The run failed: {other}. IREE says: {cause}")
    if "signature mismatch" in cause or "version mismatch" in cause:
        return WrongMachine(f"The module is from another release of IREE, which says: {cause}")
    return ModelError(f"The run failed: {cause}")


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
    """With no `device`, it is in the host's memory already."""
    if not isinstance(value, runtime.VmRef):
        return np.asarray(value)
    view = value.deref(runtime.HalBufferView)
    try:
        dtype = runtime.HalElementType.map_to_dtype(view.element_type)
    except ValueError:
        raise ModelError("IREE's runtime cannot return an output of this element type.") from None
    if view.byte_length == 0:
        return np.empty(view.shape, dtype)
    return np.array(_bytes_of(view, device).view(dtype).reshape(view.shape))


def _bytes_of(view: Any, device: Any) -> Array:
    readable = _staged(view, device) if device else view
    data: Array = readable.map().asarray([view.byte_length], np.dtype(np.uint8))
    return data


def _staged(view: Any, device: Any) -> Any:
    """DeviceArray.to_host() fails on Mesa's Vulkan device, over the alignment of host pointers."""
    staging = device.allocator.allocate_buffer(
        memory_type=_STAGING_MEMORY,
        allowed_usage=int(runtime.BufferUsage.TRANSFER_TARGET | runtime.BufferUsage.MAPPING_SCOPED),
        allocation_size=view.get_buffer().byte_length(),
    )
    semaphore = device.create_semaphore(0)
    copied = runtime.HalFence.create_at(semaphore, 1)
    device.queue_copy(view.get_buffer(), staging, runtime.HalFence.create_at(semaphore, 0), copied)
    copied.wait()
    return staging
