"""Tells a constant with one value from weights."""

from typing import Any

from iree.compiler import ir


def is_splat(op: Any) -> bool:
    """The bindings raise on the attribute of a complex constant, so that counts as weights."""
    if op.name != "arith.constant" or not isinstance(op.result.type, ir.ShapedType):
        return False
    if isinstance(op.result.type.element_type, ir.ComplexType):
        return False
    value = op.attributes["value"]
    return isinstance(value, ir.DenseElementsAttr) and bool(value.is_splat)
