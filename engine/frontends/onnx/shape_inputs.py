"""Finds the inputs of an ONNX model that decide a shape or an axis which IREE must know."""

import math
from collections.abc import Sequence

import onnx

from passbench.engine.frontends.onnx.conventions import REDUCTIONS
from passbench.engine.frontends.onnx.program import nodes_in
from passbench.engine.model.model import TensorSpec

# By op, the operands that must be constants. Those of Reshape, Expand, Range and the like need not.
_OPERANDS: dict[str, dict[int, str]] = {
    **{kind: {1: "axes"} for kind in REDUCTIONS},
    **{kind: {1: "axis"} for kind in ("CumSum", "CumProd", "LogCumSumExp")},
    **{kind: {1: "axes"} for kind in ("Squeeze", "Unsqueeze")},
    "Slice": {3: "axes", 4: "steps"},
    "Pad": {3: "axes"},
    "AffineGrid": {1: "size"},
    "Col2Im": {1: "image shape", 2: "block shape"},
    "DFT": {1: "length", 2: "axis"},
    "MelWeightMatrix": {0: "number of bins", 1: "length"},
    "STFT": {3: "frame length"},
    # The width of its filter depends on them.
    "Resize with antialiasing": {2: "scales", 3: "sizes"},
}
# An operand is followed back through these. What is behind any other op is data.
_ARITHMETIC = frozenset(
    "Add Cast Concat Div Gather Identity Mul Neg Reshape Slice Squeeze Sub Unsqueeze".split()
)
_MOST_ELEMENTS = 16


def shape_inputs_of(model: onnx.ModelProto, inputs: Sequence[TensorSpec]) -> dict[str, str]:
    """By input, what it decides, as in "the axes of ReduceSum 'total'"."""
    short = {tensor.name for tensor in inputs if _is_short(tensor)}
    if not short:
        return {}
    producers = {name: node for node in nodes_in(model) for name in node.output}
    found: dict[str, str] = {}
    seen = set()
    for node in nodes_in(model):
        smooths = any(each.name == "antialias" and each.i for each in node.attribute)
        kind = f"{node.op_type} with antialiasing" if smooths else node.op_type
        for index, role in _OPERANDS.get(kind, {}).items():
            pending = list(node.input[index : index + 1])
            while pending:
                if (name := pending.pop()) in seen:
                    continue
                seen.add(name)
                if name in short:
                    found[name] = f"the {role} of {node.op_type} '{node.name or node.output[0]}'"
                elif name in producers and producers[name].op_type in _ARITHMETIC:
                    pending += producers[name].input
    return found


def _is_short(tensor: TensorSpec) -> bool:
    if tensor.shape is None or len(tensor.shape) > 1:
        return False
    return math.prod(size for size in tensor.shape if isinstance(size, int)) <= _MOST_ELEMENTS
