"""Runs an untouched ONNX file in ONNX Runtime, or in ONNX's own evaluator. For workers.

On a GPU, as for a compiled model, a call starts with the inputs on the device and ends when that
has finished.
"""

import mmap
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from passbench.engine.errors import ModelError, WrongMachine
from passbench.engine.frontends.framework import OnHost, SourceCall, count_at_limit

# These load ONNX's own library, which most runs can do without.
from passbench.engine.frontends.onnx.in_worker import accuracy, pooling, reader
from passbench.engine.jobs.control import Listener
from passbench.engine.model.arrays import Array
from passbench.engine.model.model import Source
from passbench.engine.model.values import HALF_FLOATS

_BYTE_PRODUCTS = "MatMulInteger QLinearMatMul QLinearConv QGemm QAttention DynamicQuantizeMatMul"
_SUMS = """
    AveragePool Conv ConvTranspose CumSum Einsum Gemm GlobalAveragePool GlobalLpPool
    InstanceNormalization LayerNormalization LogSoftmax LpNormalization LpPool MatMul
    RMSNormalization Softmax
""".split()
_WEIGHTS_FOLDER = "session.model_external_initializers_file_folder_path"


def _session(call: SourceCall, providers: list[Any], model: bytes | None = None) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = call.threads, 3
    # Otherwise a product of uint8 and int8 saturates on CPUs that lack VNNI.
    options.add_session_config_entry("session.x64quantprecision", str(int(call.exact)))
    if call.exact:
        levels = onnxruntime.GraphOptimizationLevel
        # That setting is a pass of the optimizer, at its second level.
        needed = _may_have(call.source, _BYTE_PRODUCTS.split())
        options.graph_optimization_level = (
            levels.ORT_ENABLE_EXTENDED if needed else levels.ORT_DISABLE_ALL
        )
    if model is None and call.source.format != "onnx":
        model = reader.read_onnx(call.source).with_weights().SerializeToString()
    if call.exact and _may_have(call.source, ["accuracy_level"]):
        path = Path(call.source.path)
        model = accuracy.at_full_accuracy(model or path.read_bytes())
        options.add_session_config_entry(_WEIGHTS_FOLDER, str(path.parent))
    return onnxruntime.InferenceSession(model or call.source.path, options, providers)


def _may_have(source: Source, ops: Sequence[str]) -> bool:
    """Whether an ONNX file names one of these ops. It is far quicker than parsing."""
    with (
        Path(source.path).open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
    ):
        return any(data.find(op.encode()) >= 0 for op in ops)


def _check_windows(call: SourceCall) -> None:
    shapes = {name: array.shape for name, array in call.arguments}
    if node := pooling.oversized_pool(reader.read_onnx(call.source).model, shapes):
        raise ModelError(f"The inputs are too small for the window of '{node}'.")


def _check_ranks(call: SourceCall, results: Sequence[Array]) -> None:
    """An If may give a tensor of any rank, but the model is meant for the one that it declares."""
    declared = reader.read_onnx(call.source).model.graph.output
    for output, result in zip(declared, results, strict=True):
        if len(output.type.tensor_type.shape.dim) not in (0, result.ndim):
            raise ModelError(f"These inputs give '{output.name}' another rank than it declares.")


class OnnxRuntime(OnHost):
    def __init__(self, emit: Listener, call: SourceCall) -> None:
        if call.exact and _may_have(call.source, ("MaxPool", "AveragePool", "LpPool")):
            _check_windows(call)
        self._session = _session(call, ["CPUExecutionProvider"])
        self._call = call
        self._inputs = dict(call.arguments)

    def invoke(self) -> None:
        self._results = self._session.run(None, self._inputs)

    def outputs(self) -> list[Array]:
        outputs = [_as_array(result) for result in self._results]
        if self._call.exact and _may_have(self._call.source, ["then_branch"]):
            _check_ranks(self._call, outputs)
        return outputs

    def overflows(self) -> int | None:
        """On a CPU it passes f32 from one op of f16 to the next, unless that value is an output."""
        model = reader.read_onnx(self._call.source).with_weights()
        exposed = {"", *(output.name for output in model.graph.output)}
        for name in (name for node in model.graph.node for name in node.output):
            if name not in exposed:
                model.graph.output.add(name=name)
        session = _session(self._call, ["CPUExecutionProvider"], model.SerializeToString())
        return count_at_limit(map(_as_array, session.run(None, self._inputs)))


def _as_array(result: object) -> Array:
    """A ZipMap's maps become rows. Any other sequence becomes an array of a single object."""
    if isinstance(result, list) and result and isinstance(result[0], dict):
        return np.array([[row[label] for label in sorted(row)] for row in result], np.float32)
    return np.asarray(result if isinstance(result, np.ndarray | np.generic) else None)


class OnnxReference(OnnxRuntime):
    """Slow, but it has every op of the newest opset."""

    def __init__(self, emit: Listener, call: SourceCall) -> None:
        from onnx.reference import ReferenceEvaluator

        self._session = ReferenceEvaluator(reader.read_onnx(call.source).with_weights())
        for node in self._session.rt_nodes_:
            if node.op_type in _SUMS or node.op_type.startswith("Reduce"):
                node.run = partial(_run_in_f32, node.run)
        self._call = call
        self._inputs = dict(call.arguments)

    def overflows(self) -> int | None:
        return None


def _run_in_f32(run: Callable[..., Any], *operands: Any, **options: Any) -> tuple[Any, ...]:
    """NumPy keeps a sum of 16-bit floats in their type, where ONNX Runtime takes f32."""
    narrow = operands[0].dtype
    if narrow.name not in HALF_FLOATS:
        return tuple(run(*operands, **options))
    wide = (x.astype(np.float32) if x is not None and x.dtype == narrow else x for x in operands)
    first, *others = run(*wide, **options)
    return first.astype(narrow), *others


class OnnxRuntimeOnGpu:
    def __init__(self, emit: Listener, call: SourceCall) -> None:
        assert call.gpu
        gpu, self.device, self._inputs = call.gpu, call.gpu.uri, call.arguments
        provider = gpu.api.onnx_provider
        if provider not in onnxruntime.get_available_providers():
            raise WrongMachine(f"The installed onnxruntime is not built for {gpu.api.title}.")
        # It finds CUDA's libraries in NVIDIA's wheels only if it is told to.
        onnxruntime.preload_dlls()
        self._session = _session(call, [(provider, {"device_id": gpu.number})])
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
