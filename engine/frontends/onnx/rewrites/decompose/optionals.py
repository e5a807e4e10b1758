"""Ops on an optional value that is known to be there, as each input of a compiled model is."""

import onnx_ir as ir

from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.rules import Results, rule
from passbench.engine.frontends.onnx.rewrites.terms import Term, require


@rule("OptionalGetElement")
def get_element(op: Builder, x: Term) -> Results:
    """A tensor is its own element."""
    require(isinstance(x.value.type, ir.TensorType))
    return x


@rule("OptionalHasElement")
def has_element(op: Builder, x: Term | None = None) -> Results:
    """A tensor has an element, and an operand that is left out has none."""
    require(x is None or isinstance(x.value.type, ir.TensorType))
    return op.constant(x is not None, bool)
