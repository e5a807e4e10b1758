"""Runs IR of the Torch dialect in PyTorch, op by op. For workers.

The dialect's ops are PyTorch's operators, so this tells whether a pass has kept the meaning without
lowering anything.
"""

import re
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch_mlir import ir
from torch_mlir.dialects import torch as torch_dialect

from passbench.engine.compiler.mlir.types import tensor_of
from passbench.engine.compiler.torch_private import argument_names, positional_count
from passbench.engine.errors import ModelError, first_line
from passbench.engine.frontends.torch.operators import only_computes
from passbench.engine.jobs.control import Listener
from passbench.engine.model.arrays import Array

# The bindings cannot read a resource. In text, its data follows four bytes of alignment.
_RESOURCE = re.compile(r'^ +"?([^\s"]+)"?: "0x[0-9A-F]{8}([0-9A-F]*)"', re.MULTILINE)
_RESOURCE_NAME = re.compile(r'dense_resource<"?([^">]+)')
_OPERATOR = re.compile(r"torch\.(aten|prims)\.(\w+)(?:\.(\w+))?")
_ONLY_DECLARING = ("torch.symbolic_int", "torch.bind_symbolic_shape", "torch.runtime.assert")
_PASSING_ON = ("torch.tensor_static_info_cast", "torch.derefine", "torch.prim.unchecked_cast")


def run(emit: Listener, file: Path, entry: str, arrays: list[Array]) -> list[Array]:
    """Raises ModelError for IR with an op that PyTorch lacks or refuses."""
    text, context = file.read_text("utf-8"), ir.Context()
    torch_dialect.register_dialect(context)
    try:
        module = ir.Module.parse(text, context)
        function = next(op for op in module.body if op.attributes["sym_name"].value == entry)
        block, interpreter = function.regions[0].blocks[0], _Interpreter(text)
        for argument, array in zip(block.arguments, arrays, strict=True):
            is_tensor = "tensor" in str(argument.type)
            interpreter.values[argument] = _tensor_of(array) if is_tensor else array.item()
        return [_array_of(result) for result in interpreter.run_block(block)]
    except Exception as error:  # Each operator has its own ways to refuse.
        raise ModelError(f"PyTorch cannot run this IR: {first_line(error)}") from error


def _tensor_of(array: Array) -> Any:
    """PyTorch exchanges no bf16 with NumPy."""
    if array.dtype.name == "bfloat16":
        return torch.tensor(array.astype(np.float32)).bfloat16()
    return torch.tensor(array)


def _array_of(result: Any) -> Array:
    is_bf16 = getattr(result, "dtype", None) == torch.bfloat16
    return np.asarray(result.float() if is_bf16 else result)


class _Interpreter:
    def __init__(self, text: str) -> None:
        self.values: dict[Any, Any] = {}
        self._resources = dict(_RESOURCE.findall(text.partition("{-#")[2]))

    def run_block(self, block: Any) -> list[Any]:
        *body, end = (view.operation for view in block)
        for op in body:
            if op.name not in _ONLY_DECLARING:
                results = self._results_of(op, [self.values[x] for x in op.operands])
                for value, result in zip(op.results, results, strict=True):
                    self.values[value] = _as_declared(result, value.type)
        return [self.values[x] for x in end.operands]

    def _results_of(self, op: Any, operands: list[Any]) -> list[Any]:
        match op.name:
            case name if name in _PASSING_ON:
                return operands
            case "torch.constant.none":
                return [None]
            case name if name.startswith("torch.constant."):
                return [op.attributes["value"].value]
            case "torch.vtensor.literal":
                return [self._literal(op)]
            case "torch.prim.ListConstruct":
                return [operands]
            case "torch.prim.ListUnpack":
                return list(operands[0])
            case "torch.prim.NumToTensor.Scalar":
                return [torch.tensor(operands[0], dtype=_dtype_of(op.result.type))]
            case "torch.prim.If":
                return self.run_block(op.regions[0 if operands[0] else 1].blocks[0])
            case "torch.shape.calculate" | "torch.dtype.calculate":
                return self.run_block(op.regions[0].blocks[0])
        name = op.attributes["name"].value if op.name == "torch.operator" else op.name
        result = _call(name, operands)
        return [result] if len(op.results) == 1 else list(result or ())

    def _literal(self, op: Any) -> Any:
        data, dtype = op.attributes["value"], _dtype_of(op.result.type)
        shape = list(data.type.shape)
        if not isinstance(data, ir.DenseElementsAttr):
            (name,) = _RESOURCE_NAME.findall(str(data))
            raw = bytearray.fromhex(self._resources[name])
            return torch.frombuffer(raw, dtype=dtype).reshape(shape)
        if data.is_splat:
            return torch.full(shape, data.get_splat_value().value, dtype=dtype)
        return torch.tensor(np.array(data), dtype=dtype)


def _call(name: str, operands: list[Any]) -> Any:
    if not (found := _OPERATOR.fullmatch(name)):
        raise ModelError(f"{name} is no operator of PyTorch.")
    library, packet, overload = found.groups(default="default")
    if not only_computes(f"torch.ops.{library}.{packet}.{overload}"):
        raise ModelError(f"{name} does more than compute.")
    operator = getattr(getattr(getattr(torch.ops, library), packet), overload)
    count = positional_count(operator)
    keywords = dict(zip(argument_names(operator)[count:], operands[count:], strict=True))
    return operator(*operands[:count], **keywords)


def _as_declared(result: Any, type: Any) -> Any:
    """In the dialect, a result's type decides what it is, and a tensor has no strides."""
    if not isinstance(result, torch.Tensor):
        return result
    return result.to(_dtype_of(type) or result.dtype).contiguous()


def _dtype_of(type: Any) -> Any:
    dtype = getattr(torch, tensor_of("", str(type)).dtype, None)
    return dtype if isinstance(dtype, torch.dtype) else None
