"""The nodes that stand for microkernels, and their packed weights."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx_ir as ir

from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.shapes import merge_into
from passbench.engine.frontends.onnx.rewrites.terms import Term, require
from passbench.engine.frontends.onnx.rewrites.values import Array, Size
from passbench.engine.microkernels.names import MICROKERNELS


def lanes_of(op: Builder) -> int:
    return int(op.graph.settings["lanes"])


def kernel(
    op: Builder,
    kind: str,
    operands: Sequence[Term],
    shape: Sequence[Size],
    type: ir.DataType = ir.DataType.FLOAT,
    **attributes: Any,
) -> Term:
    """A dynamic size of the result must be that of the first operand on the same axis."""
    # Executables are declared once for the module, and a body may be a function of its own.
    require(op.node.graph is op.graph.model.graph and 0 not in shape)
    sizes = (size for x in operands for size in x.shape)
    require(all(isinstance(size, int) or size in op.graph.varying for size in sizes))
    given = ir.convenience.convert_attributes({"lanes": lanes_of(op), **attributes})
    node = ir.Node(MICROKERNELS, kind, [x.value for x in operands], given, name="")
    merge_into(node.outputs[0], ir.TensorType(type), tuple(shape))
    return op.add(node)[0]


def agree(a: Size, b: Size) -> bool:
    """Whether two sizes that broadcast are equal. A dynamic one has been stretched already."""
    return a == b if isinstance(a, int) and isinstance(b, int) else 1 not in (a, b)


def packed(weights: Term, form: object, matrices: Callable[[], Array]) -> Term:
    """Matrices [groups, depth, features] as a Matmul reads them.

    Layers that share `weights` in the same `form` share the result.
    """
    op, known = weights.op, weights.value.meta.setdefault("packed", {})
    if form not in known:
        array = _panels(matrices(), lanes_of(op))
        known[form] = op.constant(array, array.dtype, f"{weights.value.name}_packed").value
    return Term(op, known[form])


def _panels(matrices: Array, lanes: int) -> Array:
    groups, depth, features = matrices.shape
    require(features >= lanes and depth > 0)
    pair = 2 if matrices.dtype == np.int8 else 1
    # Vectors side by side, the best first. A product of pairs needs a register more.
    if lanes > 8:
        counts = [4, 3, 2, 1]
    elif pair == 1:
        counts = [2, 3, 1]
    else:
        counts = [2, 1]
    widths = [count * lanes for count in counts if count * lanes <= features]

    def cost(width: int) -> float:
        """The columns that are computed. Panels of a single vector count as slower."""
        columns: int = math.ceil(features / width) * width
        return 1.5 * columns if width == lanes else columns

    width = min(widths, key=cost)
    starts = [min(start, features - width) for start in range(0, features, width)]
    panels = np.stack([matrices[..., start : start + width] for start in starts], 1)
    pairs = panels.reshape(groups, len(starts), depth // pair, pair, width).swapaxes(-1, -2)
    return pairs.reshape(groups, len(starts), depth // pair, pair * width)
