"""Undoes the shuffling by which PyTorch's exporter turns its order of pads into ONNX's."""

import math

import numpy as np

from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.evaluation import evaluate
from passbench.engine.frontends.onnx.rewrites.rules import Results, rule
from passbench.engine.frontends.onnx.rewrites.terms import Declined, Extent, Term, require
from passbench.engine.frontends.onnx.rewrites.values import Array

_MOVES = ("Concat", "Gather", "Reshape", "Slice", "Transpose")
_MOST_ELEMENTS = 32


@rule("Pad")
def assemble_pads(
    op: Builder, x: Term, pads: Term, *others: Term | None, mode: str = ""
) -> Results:
    """Pads that are computed and then shuffled are put together directly."""
    require(pads.kind == "Reshape" and pads.length(0) <= _MOST_ELEMENTS)
    elements: list[Extent] = []
    picked = [elements[index] for index in _origins(pads, elements)]
    return op.same(x, op.vector(picked), *others)


def _origins(x: Term, elements: list[Extent]) -> Array:
    """For each element of `x`, its index in `elements`, to which new ones are added."""
    node, count = x.value.producer(), math.prod(x.static_shape)
    require(count <= _MOST_ELEMENTS)
    if node and x.kind in _MOVES and x.rank:
        operands = x.producer(*_MOVES)[0]
        data = operands if x.kind == "Concat" else operands[:1]
        if all(each.is_constant for each in operands[len(data) :]):
            arrays = {each.value.name: each.array for each in operands[len(data) :]}
            arrays |= {each.value.name: _origins(each, elements) for each in data}
            if not (moved := evaluate(node, arrays, x.op.graph.opset)):
                raise Declined
            return moved[0]
    if x.is_constant:
        elements += x.ints
    else:
        flat = x if x.rank == 1 else x.reshape([-1])
        elements += [flat] if count == 1 else [x.op.Gather(flat, [n]) for n in range(count)]
    return np.arange(len(elements) - count, len(elements)).reshape(x.static_shape)
