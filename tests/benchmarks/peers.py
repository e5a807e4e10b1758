"""The runtimes that the benchmark of latency races, each with its default settings but in f32."""

import importlib.util
import os
import sys

import numpy as np

from passbench.engine.frontends.framework import OnHost, SourceCall
from passbench.engine.measuring.contenders import Contender


class Peer(OnHost):
    def __init__(self, emit, call):
        self._run = self.load(call.source, [array for _, array in call.arguments], call.threads)

    def invoke(self):
        self._outputs = self._run()

    def outputs(self):
        return [np.asarray(each) for each in self._outputs]


class OpenVino(Peer):
    def load(self, path, arrays, threads):
        # Its import reports to Intel, unless this package is missing.
        sys.modules["openvino_telemetry"] = None
        import openvino

        settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32"}
        request = openvino.Core().compile_model(str(path), "CPU", settings).create_infer_request()
        return lambda: request.infer(arrays, share_inputs=True, share_outputs=True).to_tuple()


class CompiledPyTorch(Peer):
    def load(self, path, arrays, threads):
        # Without this, Inductor neither folds nor packs the weights.
        os.environ["TORCHINDUCTOR_FREEZING"] = "1"
        import torch

        torch.set_num_threads(threads)
        torch.set_grad_enabled(False)
        compiled, inputs = (
            torch.compile(torch.export.load(path).module()),
            [*map(torch.tensor, arrays)],
        )
        return lambda: [compiled(*inputs)]


class Xla(Peer):
    def load(self, path, arrays, threads):
        """It takes a thread for each core."""
        import jax
        from jax.extend import backend

        client, device = backend.get_backend("cpu"), jax.devices("cpu")[0]
        executable = client.compile_and_load(path.read_text(), [device])
        inputs = [jax.device_put(each, device) for each in arrays]
        return lambda: jax.block_until_ready(executable.execute(inputs))


def other_runtimes(files, arrays, threads, compiled_pytorch=True):
    """Those besides each file's own framework."""
    graph = files.get("onnx") or files.get("tflite")
    peers = (
        ("OpenVINO", OpenVino, importlib.util.find_spec("openvino") and graph),
        ("Compiled PyTorch", CompiledPyTorch, compiled_pytorch and files.get("pt2")),
        ("XLA", Xla, files.get("jax")),
    )
    arguments = tuple(enumerate(arrays))
    return [
        Contender.of_source(
            title, loader, SourceCall(path, arguments, threads, False), optional=True
        )
        for title, loader, path in peers
        if path
    ]
