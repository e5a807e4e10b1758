"""Runs Linalg on tensors as plain loops, with upstream MLIR's passes and none of IREE's.

That tells whether a front end has gone wrong before IREE's own phases begin. For workers.
"""

import ctypes
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch_mlir import execution_engine, ir, passmanager, runtime
from torch_mlir.dialects import torch

from passbench.engine.compiler.mlir.types import tensor_of
from passbench.engine.errors import ModelError
from passbench.engine.jobs.control import Listener

_TORCH_OP = re.compile(r"= \"?torch\.(prim\.\w+|vtensor\.literal|\w+)")
# Where only these are left, the pass that lowers them can be to blame for nothing.
_CONSTANTS = {"constant", "vtensor.literal", "prim.ListConstruct"}
_LOWER_CONSTANTS = "builtin.module(func.func(convert-torch-to-arith))"
_TO_BUILTIN_TYPES = (
    "builtin.module(inline,torch-func-backend-type-conversion,"
    "func.func(canonicalize,torch-finalizing-backend-type-conversion))"
)
_TO_LLVM = (
    "builtin.module(convert-elementwise-to-linalg,one-shot-bufferize{bufferize-function-boundaries "
    "function-boundary-type-conversion=identity-layout-map},convert-bufferization-to-memref,"
    "func.func(refback-munge-memref-copy,convert-linalg-to-loops,llvm-request-c-wrappers),"
    "expand-strided-metadata,"
    "lower-affine,convert-scf-to-cf,func.func(arith-expand),convert-math-to-llvm,"
    "convert-math-to-libm,convert-to-llvm,reconcile-unrealized-casts)"
)


def run(emit: Listener, file: Path, entry: str, arrays: list[NDArray[Any]]) -> list[NDArray[Any]]:
    """Raises ModelError for IR with anything but upstream's dialects and Torch's types."""
    # IREE's library must stay out of this process: torch-mlir's inliner would call into it.
    context = ir.Context()
    torch.register_dialect(context)
    to_builtin_types = passmanager.PassManager.parse(_TO_BUILTIN_TYPES, context)
    # The torch_c dialect is loaded only by the passes that depend on it.
    to_builtin_types.run(ir.Module.parse("", context).operation)
    try:
        module = ir.Module.parse(text := file.read_text("utf-8"), context)
        if _CONSTANTS.issuperset(_TORCH_OP.findall(text)):
            passmanager.PassManager.parse(_LOWER_CONSTANTS, context).run(module.operation)
        to_builtin_types.run(module.operation)
        function = next(op for op in module.body if op.attributes["sym_name"].value == entry)
        types = function.attributes["function_type"].value.results
        tensors = [tensor_of("", str(type)) for type in types]
        passmanager.PassManager.parse(_TO_LLVM, context).run(module.operation)
    except ir.MLIRError as error:
        raise ModelError(f"This IR is not plain Linalg: {error}") from error
    descriptors = [
        runtime.get_ranked_memref_descriptor(np.empty([1] * len(each.shape or ()), each.dtype))
        for each in tensors
    ]
    fields = [(f"result{n}", type(each)) for n, each in enumerate(descriptors)]
    results = type("Results", (ctypes.Structure,), {"_fields_": fields})()
    # Bufferization may write to an argument.
    copies = [np.array(array, order="C") for array in arrays]
    arguments = (results, *map(runtime.get_ranked_memref_descriptor, copies))
    engine = execution_engine.ExecutionEngine(module)
    engine.invoke(entry, *(ctypes.pointer(ctypes.pointer(each)) for each in arguments))
    pointers = (ctypes.pointer(getattr(results, name)) for name, _ in fields)
    return [np.array(runtime.ranked_memref_to_numpy(each)) for each in pointers]
