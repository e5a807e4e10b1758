"""Runs a model's untouched file on the CPU, in its own framework. For workers."""

import mmap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from passbench.engine.errors import ModelError
from passbench.engine.jobs.child import task_named
from passbench.engine.jobs.control import Listener
from passbench.engine.model.model import Source
from passbench.engine.runs.arrays import Array
from passbench.engine.runs.sources import SourceCall

_BYTE_PRODUCTS = "MatMulInteger QLinearMatMul QLinearConv QGemm QAttention DynamicQuantizeMatMul"


def outputs_of(emit: Listener, loader: str, call: SourceCall) -> list[Array]:
    model = task_named(loader)(emit, call)
    model.invoke()
    return list(model.outputs())


class _OnHost:
    device = ""

    def transfer(self) -> bool:
        return False


def onnx_session(call: SourceCall, providers: list[Any]) -> Any:
    import onnxruntime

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
    model: str | bytes = call.source.path
    if call.source.format != "onnx":
        from passbench.engine.steps.onnx_reader import read_onnx

        model = read_onnx(call.source).with_weights().SerializeToString()
    return onnxruntime.InferenceSession(model, options, providers)


def _may_have(source: Source, ops: Sequence[str]) -> bool:
    """Whether an ONNX file names one of these ops. It is far quicker than parsing."""
    with (
        Path(source.path).open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
    ):
        return any(data.find(op.encode()) >= 0 for op in ops)


def _check_windows(call: SourceCall) -> None:
    from passbench.engine.steps.onnx_pooling import oversized_pool
    from passbench.engine.steps.onnx_reader import read_onnx

    shapes = {name: array.shape for name, array in call.arguments}
    if node := oversized_pool(read_onnx(call.source).model, shapes):
        raise ModelError(f"The inputs are too small for the window of '{node}'.")


class OnnxRuntime(_OnHost):
    def __init__(self, emit: Listener, call: SourceCall) -> None:
        if call.exact and _may_have(call.source, ("MaxPool", "AveragePool", "LpPool")):
            _check_windows(call)
        self._session = onnx_session(call, ["CPUExecutionProvider"])
        self._inputs = dict(call.arguments)

    def invoke(self) -> None:
        self._results = self._session.run(None, self._inputs)

    def outputs(self) -> list[Array]:
        # A sequence or a map is no array, and becomes one of a single object.
        return [
            np.asarray(x if isinstance(x, np.ndarray | np.generic) else None) for x in self._results
        ]


class OnnxReference(OnnxRuntime):
    """Slow, but it has every op of the newest opset."""

    def __init__(self, emit: Listener, call: SourceCall) -> None:
        from onnx.reference import ReferenceEvaluator

        from passbench.engine.steps.onnx_reader import read_onnx

        self._session = ReferenceEvaluator(read_onnx(call.source).with_weights())
        self._inputs = dict(call.arguments)


class PyTorch(_OnHost):
    """Eagerly, op by op."""

    def __init__(self, emit: Listener, call: SourceCall) -> None:
        import torch
        from torch.export.graph_signature import InputKind

        from passbench.engine.steps.torch_loading import load_program, saved_name

        torch.set_num_threads(call.threads)
        torch.set_grad_enabled(False)
        program = load_program(Path(call.source.path), call.source.trusted)
        given, held = dict(call.arguments), {**program.state_dict, **program.constants}
        signature, nodes = program.graph_signature, program.graph.find_nodes(op="placeholder")
        self._arguments, self._names = [], call.outputs
        self._by_name: dict[str, Any] = {}
        for spec, node in zip(signature.input_specs, nodes, strict=True):
            own, declared = spec.kind is InputKind.USER_INPUT, node.meta.get("val")
            name = node.name if own else saved_name(program, spec.target)
            array = given.get(name)
            if array is None:
                self._arguments.append(declared if own else held[spec.target])
            elif isinstance(declared, torch.Tensor):
                data = torch.from_numpy(array.flatten().view(np.uint8))
                self._arguments.append(data.view(declared.dtype).reshape(array.shape))
            else:
                self._arguments.append(array.item())
            self._by_name[name] = self._arguments[-1]
        if call.exact:
            _check_sizes(program, nodes, self._arguments)
        self._specs = signature.output_specs
        self._program, self._module = program, program.graph_module

    def invoke(self) -> None:
        self._results = self._module(*self._arguments)

    def outputs(self) -> list[Array]:
        """A program writes a buffer in place, or returns its new value if it is functional."""
        from torch.export.graph_signature import OutputKind

        from passbench.engine.steps.torch_loading import saved_name

        own, written = [], dict(self._by_name)
        for spec, value in zip(self._specs, self._results, strict=True):
            if spec.kind is not OutputKind.USER_OUTPUT:
                written[saved_name(self._program, spec.target)] = value
            elif value is not None:
                own.append(value)
        values = [*own, *(written[name] for name in self._names[len(own) :])]
        return [_from_torch(value) for value in values]


def _check_sizes(program: Any, nodes: list[Any], arguments: list[Any]) -> None:
    """The graph runs at any size, but the compiler may count on the range that was exported."""
    ranges = {str(symbol): bounds for symbol, bounds in program.range_constraints.items()}
    for node, argument in zip(nodes, arguments, strict=True):
        declared = getattr(node.meta.get("val"), "shape", ())
        for symbol, size in zip(declared, getattr(argument, "shape", ()), strict=False):
            bounds = ranges.get(str(symbol))
            # PyTorch writes 2 for a dimension with no lower bound.
            if bounds and (size > bounds.upper or (bounds.lower > 2 and size < bounds.lower)):
                raise ModelError(f"{node.name} was not exported for a size of {size}.")


def _from_torch(value: Any) -> Array:
    narrow = str(getattr(value, "dtype", "")).startswith(("torch.bfloat", "torch.float8"))
    value = value.cpu() if hasattr(value, "cpu") else value
    return np.asarray(value.float() if narrow else value)


class LiteRT(_OnHost):
    def __init__(self, emit: Listener, call: SourceCall) -> None:
        from ai_edge_litert.interpreter import Interpreter, OpResolverType

        # The reference kernels round as the specification says; the optimized ones need not.
        kernels = OpResolverType.BUILTIN_REF if call.exact else OpResolverType.AUTO
        self._interpreter = interpreter = Interpreter(
            call.source.path, num_threads=call.threads, experimental_op_resolver_type=kernels
        )
        places = [each["index"] for each in interpreter.get_input_details()]
        self._inputs = list(zip(places, (array for _, array in call.arguments), strict=True))
        for place, array in self._inputs:
            interpreter.resize_tensor_input(place, array.shape)
        interpreter.allocate_tensors()

    def invoke(self) -> None:
        for place, array in self._inputs:
            self._interpreter.set_tensor(place, array)
        self._interpreter.invoke()

    def outputs(self) -> list[Array]:
        details = self._interpreter.get_output_details()
        return [self._interpreter.get_tensor(each["index"]) for each in details]
