"""Keeps a SPIR-V kernel from loading vectors of a type that its GPU lacks.

IREE emulates single elements rightly. It reads a vector of 8-bit or 16-bit elements as if each were
a word, and fails on some vectors of 64-bit integers.
"""

import re
from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.mlir.program import all_ops, as_mlir
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.pipeline.steps import Step
from passbench.engine.targets.narrow_storage import missing_widths

_TRANSLATION = "translation_info"
_IN_VECTORS = "spirv_pipeline<BaseVectorize>"
_BY_ELEMENT = "spirv_pipeline<BaseDistribute>"
_HAS_I64 = re.compile(r"\bcompute = +[\w|]*\bint64\b")
_WIDTH = re.compile(r"tensor<(?:[\d?]+x)*[a-z]+(\d+)")


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    mlir = as_mlir(program)
    for variant in [op for op in all_ops(mlir.module) if op.name == "hal.executable.variant"]:
        functions = (op for op in all_ops(variant) if _TRANSLATION in op.attributes)
        for function in functions if has_emulated_types(variant) else ():
            text = str(function.attributes[_TRANSLATION])
            if _IN_VECTORS in text:
                mlir.for_change()
                singly = text.replace(_IN_VECTORS, _BY_ELEMENT)
                function.attributes[_TRANSLATION] = ir.Attribute.parse(singly, function.context)
    return program


def has_emulated_types(variant: Any) -> bool:
    description = str(variant.attributes["target"])
    ops = all_ops(variant)
    types = (type for op in ops for type in op.results.types)
    if not _HAS_I64.search(description) and any(map(_is_of_i64, types)):
        return True
    missing = missing_widths(description)
    bindings = (op for op in ops if op.name == "hal.interface.binding.subspan")
    widths = (_WIDTH.search(str(binding.result.type)) for binding in bindings)
    return any(width and max(int(width[1]), 8) in missing for width in widths)


def _is_of_i64(type: Any) -> bool:
    element = type.element_type if isinstance(type, ir.ShapedType) else type
    return isinstance(element, ir.IntegerType) and element.width == 64
