"""Runs a model's untouched file on a GPU, in its own framework. For workers.

As for a compiled model, a call starts with the inputs on the device and ends when it has finished.
"""

from typing import Any

from passbench.engine.errors import WrongMachine
from passbench.engine.jobs.control import Listener
from passbench.engine.runs.arrays import Array
from passbench.engine.runs.frameworks import PyTorch, onnx_session
from passbench.engine.runs.sources import SourceCall


class OnnxRuntimeOnGpu:
    def __init__(self, emit: Listener, call: SourceCall) -> None:
        import onnxruntime

        assert call.gpu
        gpu, self.device, self._inputs = call.gpu, call.gpu.uri, call.arguments
        provider = gpu.api.onnx_provider
        if provider not in onnxruntime.get_available_providers():
            raise WrongMachine(f"The installed onnxruntime is not built for {gpu.api.title}.")
        # It finds CUDA's libraries in NVIDIA's wheels only if it is told to.
        onnxruntime.preload_dlls()
        self._session = onnx_session(call, [(provider, {"device_id": gpu.number})])
        # Without its libraries a provider is dropped, with no more than a warning.
        if provider not in self._session.get_providers():
            raise WrongMachine(f"{provider} did not load. It may lack a library.")
        self._binding = self._session.io_binding()
        self._send_inputs()
        for output in self._session.get_outputs():
            self._binding.bind_output(output.name, gpu.api.device_type, gpu.number)

    def invoke(self) -> None:
        self._session.run_with_iobinding(self._binding)
        self._binding.synchronize_outputs()

    def outputs(self) -> list[Array]:
        return list(self._binding.copy_outputs_to_cpu())

    def transfer(self) -> bool:
        self._send_inputs()
        self.outputs()
        return True

    def _send_inputs(self) -> None:
        """Binding an array copies it to the device that reads it."""
        for name, array in self._inputs:
            self._binding.bind_cpu_input(name, array)
        self._binding.synchronize_inputs()


class PyTorchOnGpu(PyTorch):
    def __init__(self, emit: Listener, call: SourceCall) -> None:
        import torch
        from torch.export.passes import move_to_device_pass

        assert call.gpu
        gpu, self.device = call.gpu, call.gpu.uri
        self._place = torch.device(gpu.api.device_type, gpu.number)
        self._backend = torch.get_device_module(self._place)
        # ROCm's build calls its devices "cuda" too.
        same_maker = bool(torch.version.hip) == (gpu.api.title == "ROCm")
        if not (same_maker and self._backend.is_available()):
            raise WrongMachine(f"The installed torch cannot use {gpu.api.title}.")
        if gpu.number:
            self._backend.set_device(self._place)
        super().__init__(emit, call)
        self._module = move_to_device_pass(self._program, self._place).graph_module
        names = dict(call.arguments)
        self._given = [value for name, value in self._by_name.items() if name in names]
        self._arguments = [self._sent(value) for value in self._arguments]
        self._by_name = dict(zip(self._by_name, self._arguments, strict=True))

    def invoke(self) -> None:
        super().invoke()
        self._backend.synchronize()

    def transfer(self) -> bool:
        for value in self._given:
            self._sent(value)
        self.outputs()
        return True

    def _sent(self, value: Any) -> Any:
        return value.to(self._place) if hasattr(value, "to") else value
