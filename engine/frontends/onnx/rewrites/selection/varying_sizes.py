"""Finds the dynamic sizes that really are chosen at run time.

IREE broadcasts a size only if it knows it to be 1, and it finds some that ONNX's inference misses.
A microkernel hides its shapes from that search, so it may have none of those.
"""

import onnx_ir as ir

from passbench.engine.frontends.onnx.rewrites.broadcasting import STRETCHES
from passbench.engine.frontends.onnx.rewrites.canonicalize.layout import BROADCASTING
from passbench.engine.frontends.onnx.rewrites.elements import elements_of
from passbench.engine.frontends.onnx.rewrites.values import Size, shape_of


def varying_sizes(graph: ir.Graph) -> set[Size]:
    """The dimensions of the inputs, and the sizes that are sure to follow from them."""
    found: set[Size] = {size for x in graph.inputs for size in _shape(x) if isinstance(size, str)}
    for node in graph:
        result = _shape(node.outputs[0])
        unknown = {size for size in result if isinstance(size, str)} - found
        if not unknown:
            continue
        if node.op_type in (*BROADCASTING, "MatMul"):
            for operand in node.inputs:
                pairs = list(zip(_shape(operand)[::-1], result[::-1], strict=False))
                batch = pairs[2:] if node.op_type == "MatMul" else pairs
                found |= unknown & {new for old, new in batch if old in found}
        elif len(unknown) == 1 and _follows(node, found):
            found |= unknown
    return found


def _follows(node: ir.Node, varying: set[Size]) -> bool:
    """Whether the one unknown size of the result comes from a varying one."""
    if STRETCHES in node.metadata_props:
        return all(isinstance(size, int) or size in varying for size in _shape(node.inputs[0]))
    if node.op_type == "Slice":
        return any(end in varying for x in node.inputs[2:3] for end in elements_of(x) or ())
    if node.op_type not in ("Reshape", "Flatten"):
        return False
    before, after = (_shape(value) for value in (node.inputs[0], node.outputs[0]))
    return sum(size in varying for size in before) > sum(size in varying for size in after)


def _shape(value: ir.Value | None) -> tuple[Size, ...]:
    return (value and shape_of(value)) or ()
