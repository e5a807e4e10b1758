"""Sequences whose elements are known one by one. IREE needs them all to have one shape."""

import onnx_ir as ir

from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.rules import Results, rule
from passbench.engine.frontends.onnx.rewrites.terms import Term, require


@rule("SequenceMap")
def unroll_map(op: Builder, sequence: Term, *others: Term, body: ir.Graph) -> Results:
    """SequenceMap becomes a copy of its body for each element."""
    elements = _elements_of(sequence)
    require(elements)
    columns = [
        [x] * len(elements) if isinstance(x.value.type, ir.TensorType) else _elements_of(x)
        for x in others
    ]
    results = [op.inline(body, arguments) for arguments in zip(elements, *columns, strict=True)]
    return [op.SequenceConstruct(*column) for column in zip(*results, strict=True)]


@rule("SequenceAt")
def pick_element(op: Builder, sequence: Term, position: Term) -> Results:
    """SequenceAt becomes the element itself."""
    return _elements_of(sequence)[position.ints[0]]


@rule("SequenceLength")
def count_elements(op: Builder, sequence: Term) -> Results:
    """The length of a sequence becomes a constant."""
    return op.constant(len(_elements_of(sequence)))


@rule("ConcatFromSequence")
def join_elements(op: Builder, sequence: Term, *, axis: int, new_axis: int = 0) -> Results:
    """ConcatFromSequence becomes Concat."""
    elements = _elements_of(sequence)
    require(elements)
    return op.stack(elements, axis) if new_axis else op.concat(elements, axis)


def _elements_of(sequence: Term) -> list[Term]:
    """Sequences are followed back through the ops that build and change them."""
    changes = []
    while sequence.kind in ("Identity", "SequenceErase", "SequenceInsert"):
        operands, _ = sequence.producer(sequence.kind)
        changes.append((sequence.kind, operands[1:]))
        sequence = operands[0]
    elements, _ = sequence.producer("SequenceConstruct", "SequenceEmpty")
    for kind, operands in reversed(changes):
        if kind == "SequenceErase":
            del elements[operands[0].ints[0] if operands else -1]
        elif kind == "SequenceInsert":
            elements.insert(operands[1].ints[0] if operands[1:] else len(elements), operands[0])
    return elements
