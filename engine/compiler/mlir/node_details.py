"""The attributes and the weights of a source node that is made of MLIR ops. For workers."""

import inspect
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
from iree.compiler import ir

from passbench.engine.compiler.diagnostics import StepFailed
from passbench.engine.compiler.mlir.attribute_arrays import read_resource
from passbench.engine.compiler.mlir.types import tensor_of
from passbench.engine.model.arrays import Array
from passbench.engine.model.weights import Weight, WeightReader, as_text

_MOST_ATTRIBUTES = 32
_INTERNAL = ("operandSegmentSizes", "linalg.memoized_indexing_maps")
_HOLDING = ("value", "values", "torch.onnx.value")
# These say nothing of what an operand is for.
_VAGUE = ("self_", "other", "input", "mat1", "mat2", "a")


def attributes_of(ops: Sequence[Any], kind: str) -> tuple[tuple[str, str], ...]:
    """Torch's ops take theirs as constant operands.

    If the node has become several ops, and none is of its `kind`, each name says whose it is.
    """
    own = [op for op in ops if f"{op.name}.".startswith((f"torch.{kind}.", f"{kind}."))]
    chosen = own or ops
    found = []
    for op in chosen:
        prefix = f"{op.name.removeprefix('torch.aten.')}: " if len(chosen) > 1 else ""
        found += [(prefix + name, value) for name, value in _attributes_of(op)]
    return tuple(dict.fromkeys(found))[:_MOST_ATTRIBUTES]


class ModuleWeights:
    """Each is read once."""

    def __init__(self) -> None:
        self._reader = WeightReader()
        self._known: dict[Any, Weight] = {}

    def of_node(self, ops: Sequence[Any], needed: Collection[Any]) -> tuple[Weight, ...]:
        """`needed` has its ops, and those that prepare their constants."""
        found: dict[Any, Weight] = {}
        seen = set(ops)
        pending = list(ops)
        for user in pending:
            for name, value in zip(_operand_names(user), user.operands, strict=False):
                op = _op_of(value)
                if op not in needed or op in seen:
                    continue
                seen.add(op)
                if len(op.operands):
                    pending.append(op)
                elif weight := self._weight(op):
                    is_named = name and name not in _VAGUE and weight.name == "constant"
                    found[op] = replace(weight, name=name) if is_named else weight
        return tuple(found.values())

    def _weight(self, op: Any) -> Weight | None:
        """None for a mere number, or an empty tensor."""
        held = next((op.attributes[name] for name in _HOLDING if name in op.attributes), None)
        stored = str(op.attributes["global"]).lstrip("@") if "global" in op.attributes else ""
        tensor = tensor_of("", str(op.results[0].type))
        if tensor.shape is None or tensor.scalar or (held is None and not stored):
            return None
        if op not in self._known:
            shape = [size for size in tensor.shape if isinstance(size, int)]
            read = partial(_array_of, held, tensor.dtype)
            self._known[op] = self._reader.describe(stored or "constant", tensor.dtype, shape, read)
        return self._known[op]


def _attributes_of(op: Any) -> Iterator[tuple[str, str]]:
    for name in op.attributes:
        if name not in _INTERNAL and (name, op.name) != ("name", "torch.operator"):
            yield name.removeprefix("torch.onnx."), as_text(_value_of(op.attributes[name]))
    for name, value in zip(_operand_names(op), op.operands, strict=False):
        if name and (constant := _constant_of(value)) is not None:
            yield name.rstrip("_"), as_text(constant)


def _value_of(attribute: Any) -> object:
    if isinstance(attribute, ir.BoolAttr | ir.IntegerAttr | ir.FloatAttr | ir.StringAttr):
        return attribute.value
    if isinstance(attribute, ir.ArrayAttr):
        return [_value_of(each) for each in attribute]
    if isinstance(attribute, ir.DenseI64ArrayAttr | ir.DenseI32ArrayAttr):
        return list(attribute)
    if isinstance(attribute, ir.DenseElementsAttr) and len(attribute) > _MOST_ATTRIBUTES:
        return attribute.type
    return attribute


def _constant_of(value: Any) -> object:
    """A number, a string or a list of Torch's. None for anything else."""
    op = _op_of(value)
    if op is None:
        return None
    if op.name == "torch.prim.ListConstruct":
        items = [_constant_of(each) for each in op.operands]
        return None if None in items else items
    is_constant = op.name.startswith("torch.constant.") and "value" in op.attributes
    return _value_of(op.attributes["value"]) if is_constant else None


def _op_of(value: Any) -> Any:
    return None if isinstance(value.owner, ir.Block) else value.owner.operation


def _operand_names(op: Any) -> list[str]:
    """Empty where they are not known."""
    known = _torch_operands().get(op.name, []) if op.name.startswith("torch.aten.") else []
    count = len(op.operands)
    return known[-count:] if 0 < count <= len(known) else [""] * count


@cache
def _torch_operands() -> dict[str, list[str]]:
    """IREE's bindings lack Torch's ops. torch-mlir's take their results first, and then these."""
    from torch_mlir.dialects import torch

    found = {}
    for kind in vars(torch).values():
        if hasattr(kind, "OPERATION_NAME") and inspect.isfunction(kind.__init__):
            code = kind.__init__.__code__
            found[kind.OPERATION_NAME] = list(code.co_varnames[1 : code.co_argcount])
    return found


def _array_of(attribute: Any, dtype: str) -> Array | None:
    """None for a weight that is kept apart or left out, and for a type that NumPy lacks."""
    try:
        if isinstance(attribute, ir.DenseElementsAttr):
            return np.array(memoryview(attribute))
        if re.match(r"dense_resource<(?!__elided__)", str(attribute)):
            with ir.Location.unknown(attribute.context):
                return read_resource(attribute, np.dtype(dtype))
    except (StepFailed, BufferError, IndexError, TypeError, ValueError):
        return None
    return None
