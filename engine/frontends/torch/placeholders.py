"""Turns into IREE's ops those that the import leaves for held weights and cached attention."""

from pathlib import Path
from typing import Any

import numpy as np
from iree.compiler import ir

from passbench.engine.compiler.mlir.building import made
from passbench.engine.compiler.mlir.program import all_ops
from passbench.engine.compiler.mlir.torch_tensors import (
    as_builtin,
    builtin_type_of,
    replace_results,
)
from passbench.engine.compiler.parameters import (
    declare_global,
    load_of_global,
    name_archive,
    parameter_named,
)
from passbench.engine.frontends.torch.own_operators import CACHED_ATTENTION, HELD_WEIGHTS
from passbench.engine.passes.cached_attention import CachedAttention, declare_callee
from passbench.engine.storage.archives import extents_in


def refer_to_weights(module: Any, archive: Path) -> None:
    declared = set()
    for op in _named(module, HELD_WEIGHTS):
        key, type = op.attributes["key"].value, _builtin_type(op)
        with op.context, op.location, ir.InsertionPoint(op):
            if key not in declared:
                declare_global(module, key, type, initial_value=parameter_named(key, type))
                declared.add(key)
            _replace(op, "torch_c.from_builtin_tensor", load_of_global(key, type))
    name_archive(module, archive)


def embed_weights(module: Any, archive: Path) -> None:
    extents, mapped, attributes = extents_in(archive), np.memmap(archive, np.uint8, "r"), {}
    for op in _named(module, HELD_WEIGHTS):
        with op.context, op.location, ir.InsertionPoint(op):
            if (key := op.attributes["key"].value) not in attributes:
                offset, length = extents[key]
                attributes[key] = ir.DenseResourceElementsAttr.get_from_buffer(
                    mapped[offset : offset + length], key, _builtin_type(op), alignment=8
                )
            _replace(op, "torch.vtensor.literal", value=attributes[key])


def call_attention(module: Any) -> None:
    declared: dict[str, str] = {}
    for op in _named(module, f"torch.{CACHED_ATTENTION.replace('::', '.')}"):
        *tensors, position = list(op.operands)[:4]
        numbers = (each.owner.attributes["value"].value for each in list(op.operands)[4:])
        layer, scale, window, softcap = numbers
        attention = CachedAttention(layer, scale, window, softcap, "vtensor" in str(position.type))
        with op.context, op.location, ir.InsertionPoint(op):
            operands = [*map(as_builtin, [*tensors, position] if attention.decodes else tensors)]
            callee = declare_callee(module, operands, declared)
            replace_results(op, attention.call(operands, callee))


def _named(module: Any, name: str) -> list[Any]:
    operators = (op for op in all_ops(module) if op.name == "torch.operator")
    return [op for op in operators if op.attributes["name"].value == name]


def _builtin_type(op: Any) -> Any:
    with op.context:
        return builtin_type_of(op.result)


def _replace(op: Any, name: str, *operands: Any, **attributes: Any) -> None:
    op.result.replace_all_uses_with(made(name, op.result.type, *operands, **attributes))
    op.erase()
