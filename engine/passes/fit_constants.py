"""Prepares the constants for IREE's passes that demote or promote types."""

from typing import Any

import numpy as np
from iree.compiler import ir

from passbench.engine.compiler.diagnostics import StepFailed
from passbench.engine.compiler.guests import is_resource
from passbench.engine.compiler.mlir.program import all_ops, as_mlir
from passbench.engine.compiler.mlir.types import tensor_of
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.pipeline.steps import Step
from passbench.engine.pipeline.type_flags import CONVERSIONS

_WIDE, _NARROW = np.iinfo(np.int64), np.iinfo(np.int32)


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    """Make the constants fit for the conversions in the options, or fail on one that is not."""
    touched = {dtype for name, _ in step.options for dtype in CONVERSIONS[name]}
    for op in all_ops(as_mlir(program).for_change()):
        key = "initial_value" if op.name == "util.global" else "value"
        if key not in op.attributes:
            continue
        value = op.attributes[key]
        dtype = tensor_of("", str(value.type)).dtype
        if dtype not in touched:
            continue
        if is_resource(value):
            value = _out_of_resource(value, compiler)
        elif not isinstance(value, ir.DenseElementsAttr) and "parameter.named" in str(value):
            raise StepFailed(
                f"Weights that are kept apart cannot be converted from {dtype}. "
                "Embed the weights, or leave out the flag."
            )
        integers = isinstance(value, ir.IntegerAttr | ir.DenseIntElementsAttr)
        if integers and str(getattr(value.type, "element_type", value.type)) in ("i64", "si64"):
            value = _fitted(value)
        op.attributes[key] = value
    return program


def _out_of_resource(weights: Any, compiler: Compiler) -> Any:
    """The bindings give a resource's data only as text, which starts with 4 bytes of alignment."""
    carrier = compiler.parse(b"module {}", "-")
    carrier.attributes["a.weights"] = weights
    blob = bytes.fromhex(carrier.get_asm().rpartition('"0x')[2].partition('"')[0])
    data = np.frombuffer(blob, np.uint8, offset=4)
    return ir.DenseElementsAttr.get(data, type=weights.type, context=weights.context)


def _fitted(constant: Any) -> Any:
    """The ends of i64 stand for "no limit", as in a slice or a maximum, and become those of i32."""
    is_scalar = isinstance(constant, ir.IntegerAttr)
    values = np.array(constant.value if is_scalar else constant)
    outside = values[(values < _NARROW.min) | (values > _NARROW.max)]
    if not outside.size:
        return constant
    if (too_large := outside[(outside > -_WIDE.max) & (outside < _WIDE.max)]).size:
        raise StepFailed(
            f"The model has the constant {too_large[0]}, which does not fit in 32 bits. "
            "Leave out the flag that demotes i64 to i32."
        )
    values = values.clip(_NARROW.min, _NARROW.max)
    if is_scalar:
        return ir.IntegerAttr.get(constant.type, int(values))
    return ir.DenseElementsAttr.get(np.array(values), type=constant.type, context=constant.context)
