"""Tells the axes of a product or a convolution apart, in whatever order an op has them."""

from dataclasses import dataclass

from passbench.engine.optimizer.graph.constants import is_constant, number_in
from passbench.engine.optimizer.graph.expressions import (
    Argument,
    Expression,
    Number,
)
from passbench.engine.optimizer.graph.lifting import Contraction, Indexing
from passbench.engine.optimizer.graph.tensors import Tensor, is_one, is_static
from passbench.engine.optimizer.graph.views import beneath
from passbench.engine.passes.rewriting import Declined, require, required


@dataclass(frozen=True)
class Factor:
    """A tensor, less its zero point. Bytes may be `unsigned`."""

    tensor: Tensor
    indexing: Indexing
    zero: int = 0
    unsigned: bool = False

    @property
    def loops(self) -> list[int]:
        """Those that it varies along, or that have one round."""
        varying = beneath(self.tensor)[1]
        pairs = enumerate(zip(self.indexing, self.tensor.shape, strict=True))
        return [loop for n, (axis, size) in pairs if n in varying or is_one(size) for loop in axis]

    def axes(self, *loops: int) -> list[int]:
        return [next(n for n, axis in enumerate(self.indexing) if loop in axis) for loop in loops]


@dataclass(frozen=True)
class Slide:
    """One axis of a window: the loop over its places, and that over its taps."""

    place: int
    tap: int
    stride: int
    dilation: int


@dataclass(frozen=True)
class Loops:
    """By their roles. Both factors and the result share the `groups`, and `depth` is summed."""

    x: Factor
    weights: Factor
    result: Factor
    rows: list[int]
    groups: list[int]
    features: list[int]
    depth: list[int]
    slides: list[Slide]


def product_loops(found: Contraction) -> Loops:
    require(found.combine in ("arith.addf", "arith.addi"))
    require(found.term.op in ("arith.mulf", "arith.muli"))
    x, weights = (_factor(each, found) for each in found.term.operands)
    elements = (x.tensor.element, weights.tensor.element, found.element)
    reason = "It multiplies {} by {} into {}. Microkernels take f32 and f16, or i8 into i32."
    is_known = {*elements} <= {"f32", "f16"} or elements == ("i8", "i8", "i32")
    require(is_known, reason.format(*elements))
    slides = any(len(axis) > 1 for axis in x.indexing)
    # IREE computes a product of constants once, when it compiles.
    require(not (is_constant(x.tensor) and is_constant(weights.tensor)))
    if is_constant(x.tensor) and not slides:
        x, weights = weights, x
    return _loops(x, weights, found)


def pooling_loops(found: Contraction) -> Loops:
    """Its second operand gives only the window's size."""
    require(len(found.inputs) == 2 and required(found.term, Argument).number == 0)
    x, window = map(Factor, found.inputs, found.indexings)
    return _loops(x, window, found)


def _factor(part: Expression, found: Contraction) -> Factor:
    zero = 0
    if part.op == "arith.subi":
        part, point = part.operands
        point = point.operands[0] if point.op == "arith.extsi" else point
        if isinstance(point, Number):
            zero = point.value
        else:
            zero = number_in(found.inputs[required(point, Argument).number])
        require(zero is not None, "Its zero point is not one constant.")
    unsigned = part.op == "arith.extui"
    part = part.operands[0] if unsigned or part.op in ("arith.extsi", "arith.extf") else part
    number = required(part, Argument).number
    return Factor(found.inputs[number], found.indexings[number], zero, unsigned)


def _loops(x: Factor, weights: Factor, found: Contraction) -> Loops:
    result = Factor(Tensor(found.shape, found.element), found.indexings[-1])
    sizes = (size for each in (x, weights, result) for size in each.tensor.shape)
    require(0 not in [size for size in sizes if is_static(size)])
    kept = result.loops
    slides = []
    for factor in (x, weights, result):
        named = [loop for axis in factor.indexing for loop in axis]
        pairs = zip(factor.indexing, factor.tensor.shape, strict=True)
        require(len(named) == len(set(named)) and all(axis or is_one(size) for axis, size in pairs))
    for axis in (*x.indexing, *weights.indexing):
        if len(axis) == 2 and axis in x.indexing:
            place, tap = sorted(axis, key=lambda loop: loop not in kept)
            require(
                place in kept
                and tap not in kept
                and tap in weights.loops
                and place not in weights.loops
            )
            slides.append(Slide(place, tap, axis[place], axis[tap]))
        elif list(axis.values()) not in ([], [1]):
            raise Declined
    sliding = {loop for each in slides for loop in (each.place, each.tap)}
    ours, theirs = ({*each.loops} - sliding for each in (x, weights))
    depth = [loop for loop in x.loops if loop in ours and loop not in kept]
    summed = (
        {loop for each in (x, weights) for axis in each.indexing for loop in axis}
        - {*kept}
        - sliding
    )
    # Neither factor has a sum of its own.
    require({*depth} == summed and summed <= theirs)
    # The result is not broadcast.
    require({*kept} <= ours | theirs | sliding)
    return Loops(
        x,
        weights,
        result,
        rows=[loop for loop in kept if loop in ours - theirs],
        groups=[loop for loop in kept if loop in ours & theirs],
        features=[loop for loop in kept if loop in theirs - ours],
        depth=depth,
        slides=slides,
    )
