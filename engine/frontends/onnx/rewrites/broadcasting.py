"""Stretches each dynamic axis that may be 1 where another operand's is longer.

IREE broadcasts only an axis that is 1 in the operand's type. Sizes that clash still clash after
this pass, and `passes/assert_sizes.py` has the module refuse them.
"""

from collections.abc import Sequence

import onnx_ir as ir

from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.graph import Graph
from passbench.engine.frontends.onnx.rewrites.rules import ANY, Results, Sweep, rule
from passbench.engine.frontends.onnx.rewrites.sizes import ELEMENTWISE, MATMULS, ONE, Sizes
from passbench.engine.frontends.onnx.rewrites.terms import Extent, Term, require
from passbench.engine.frontends.onnx.rewrites.values import kind_of, nodes_in, shape_of

# Marks the Gather that stretches an axis.
STRETCHES = "passbench.stretches"
# By op, the operands that broadcast to the shape of the result, and cannot widen it.
_ONE_WAY = {"PRelu": (1,), "Gemm": (2,), "LayerNormalization": (1, 2)}

# An operand's number, and its axis as counted from the end.
_Axis = tuple[int, int]


def stretch_axes(graph: Graph, for_tosa: bool) -> None:
    nodes = list(nodes_in(graph.model.graph))
    if all(_is_static(value) for node in nodes for value in (*node.inputs, *node.outputs)):
        return
    sizes = Sizes(graph.model.graph)
    chosen = {
        node: _axes_to_stretch(node, sizes)
        for node in nodes
        if not for_tosa or kind_of(node) in (*MATMULS, "Expand")
    }

    def stretch_dynamic_axis(op: Builder, *operands: Term, **attributes: object) -> Results:
        """A dynamic axis is repeated if it turns out to be 1, and another operand's does not."""
        require(chosen.get(op.node))
        if for_tosa:
            return _stretched_by_tosa(op, *operands)
        stretched = list(operands)
        for number, axis in chosen[op.node]:
            others = _other_extents(op, operands, number, axis)
            stretched[number] = _stretched(stretched[number], axis, others)
        return op.same(*stretched)

    Sweep([rule(ANY)(stretch_dynamic_axis)]).run(graph)


def _is_static(value: ir.Value | None) -> bool:
    return value is None or all(isinstance(size, int) for size in shape_of(value) or ())


def _axes_to_stretch(node: ir.Node, sizes: Sizes) -> list[_Axis]:
    kind, shapes = kind_of(node), [sizes.of(value) for value in node.inputs]
    candidates: Sequence[int] = range(len(shapes))
    matrix_axes = 0
    if kind == "Expand":
        return _axes_of_expand(node, sizes)
    if kind in MATMULS:
        shapes, candidates, matrix_axes = shapes[:2], (0, 1), 2
    elif kind in _ONE_WAY:
        candidates = [number for number in _ONE_WAY[kind] if number < len(shapes)]
        shapes.append(sizes.of(node.outputs[0]))
    elif kind not in ELEMENTWISE:
        return []
    found = []
    for number in candidates:
        value = node.inputs[number]
        declared = (value and shape_of(value)) or ()
        for axis in range(-len(declared), -matrix_axes):
            rivals = shapes[-1:] if kind in _ONE_WAY else shapes
            others = [shape[axis] for shape in rivals if len(shape) >= -axis]
            dynamic = not isinstance(declared[axis], int)
            if dynamic and sizes.may_stretch(shapes[number][axis], others):
                found.append((number, axis))
    return found


def _axes_of_expand(node: ir.Node, sizes: Sizes) -> list[_Axis]:
    """IREE ignores the wanted size of each axis that is not a static 1, even if the two clash."""
    x, targets = node.inputs[0], sizes.targets(node)
    declared, own = (x and shape_of(x)) or (), sizes.of(x)
    return [
        (0, axis)
        for axis in range(-min(len(own), len(targets)), 0)
        if declared[axis] != 1 and targets[axis] not in (ONE, own[axis])
    ]


def _other_extents(op: Builder, operands: Sequence[Term], number: int, axis: int) -> list[Extent]:
    kind, first = op.node.op_type, operands[0]
    if kind == "Expand":
        return [op.Gather(operands[1], [operands[1].length(0) + axis]).folded()]
    if kind == "Gemm":
        transposed = op.node.attributes.get_int("transA" if axis == -2 else "transB", 0)
        return [_extent(operands[2 + axis], -3 - axis if transposed else axis)]
    if kind in _ONE_WAY:
        return [_extent(first, axis)]
    rivals = operands[:2] if kind in MATMULS else operands
    return [_extent(x, axis) for at, x in enumerate(rivals) if at != number and x.rank >= -axis]


def _extent(x: Term, axis: int) -> Extent:
    """Read where the size first appears, since a second user would keep `x` from being fused."""
    size, value = x.shape[axis], x.value
    while isinstance(size, str) and (node := value.producer()):
        earlier = [each for each in node.inputs if each and size in (shape_of(each) or ())]
        if not earlier:
            break
        value = earlier[0]
        axis = (shape_of(value) or ()).index(size)
    return Term(x.op, value).extent(axis)


def _stretched(x: Term, axis: int, others: Sequence[Extent]) -> Term:
    op = x.op
    own = op.term(_extent(x, axis))
    rivals = [op.term(other) for other in others]
    at = op.count(_first_longer([own, *rivals]))
    if op.node.op_type == "Expand":
        # An Expand has no second tensor for the size to clash with, so this stands for one.
        at = op.Min(at, op.count(_first_longer([*rivals, own])))
    y = op.Gather(x, op.Min(at, own - 1), axis=x.rank + axis)
    op.nodes[-1].metadata_props[STRETCHES] = "true"
    return y


def _first_longer(sizes: Sequence[Term]) -> Term:
    """The first size that is not 1, if there is one."""
    first, *rest = sizes
    return first.equals(1).where(_first_longer(rest), first).folded() if rest else first


def _stretched_by_tosa(op: Builder, a: Term, b: Term, *others: Term) -> Results:
    """TOSA has no Gather for dynamic sizes, but its product with ones broadcasts."""
    if op.node.op_type == "Expand":
        ones = op.Expand(a.like(1), b)
        return a & ones if a.dtype == bool else a * ones
    return op.same(a * _ones_for_batch(b, a), b * _ones_for_batch(a, b), *others)


def _ones_for_batch(matrices: Term, like: Term) -> Term:
    any_number = matrices.reduce("Max", [-2, -1], keep=True)
    return (any_number < any_number).where(0, like.like(1))
