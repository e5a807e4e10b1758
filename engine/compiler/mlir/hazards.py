"""Finds what in a module is not known to be harmless: it might reach past its tensors."""

import re
from collections.abc import Iterator
from typing import Any

from passbench.engine.compiler.mlir.marks import place_of
from passbench.engine.compiler.mlir.program import all_ops
from passbench.engine.model.model import Hazard
from passbench.engine.pipeline import harmless_ir
from passbench.engine.pipeline.hazards import order_to_the_compiler

_FUNCTIONS = ("func.func", "util.func", "ml_program.func", "ml_program.subgraph", "vhlo.func_v1")
_CUSTOM_CALL = re.compile(r"(?:stablehlo|vhlo)\.custom_call(?:_v\d+)?")
_LONGEST_NAME = 80


def hazard_in(module: Any) -> Hazard | None:
    # Unlike an op's own syntax, the generic form spells out each attribute and type.
    text = module.get_asm(
        print_generic_op_form=True,
        large_elements_limit=1,
        large_resource_limit=0,
        assume_verified=True,
    )
    if order := order_to_the_compiler(text):
        return Hazard(order, steers_compiler=True)
    found = [*_unlisted_ops(module)]
    # The one that says most: nearly any IR with native code has an executable round it.
    found.sort(key=lambda each: not each.startswith("the op llvm."))
    what = found[0] if found else harmless_ir.unlisted_attribute_or_type(text)
    return Hazard(what) if what else None


def _unlisted_ops(module: Any) -> Iterator[str]:
    for op in all_ops(module):
        if what := _hazard_of(op):
            file, line = place_of(op.location)
            yield f"{what} at line {line}" if line and file.lower().endswith(".mlir") else what


def _hazard_of(op: Any) -> str:
    if not harmless_ir.is_harmless_op(op.name):
        return f"the op {op.name[:_LONGEST_NAME]}"
    if op.name in _FUNCTIONS and not len(op.regions[0].blocks):
        return f"the external function {_quoted_in(op, 'sym_name')[:_LONGEST_NAME]}"
    if _CUSTOM_CALL.fullmatch(op.name):
        target = _quoted_in(op, "call_target_name")
        if not harmless_ir.is_harmless_call(target):
            return f"the custom call {target[:_LONGEST_NAME]}"
    for name in op.attributes:
        if _is_of_a_dialect(name, op) and not harmless_ir.is_harmless_attribute_name(name):
            return f"the attribute {name[:_LONGEST_NAME]}"
    return ""


def _is_of_a_dialect(name: str, op: Any) -> bool:
    """No pass looks at the others, such as `tf.entry_function`, for more than a name or a hint."""
    prefix, dot, _ = name.partition(".")
    if not dot:
        return False
    try:
        op.context.get_dialect_descriptor(prefix)
    except ValueError:
        return False
    return True


def _quoted_in(op: Any, attribute: str) -> str:
    """VHLO has a string of its own. An op that IREE does not know may lack the attribute."""
    printed = str(op.attributes[attribute]) if attribute in op.attributes else ""
    return printed.partition('"')[2].rpartition('"')[0]
