"""Lowers the operators that combine, rank or count the elements along axes. For workers."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from iree.compiler import ir

from passbench.engine.frontends.tflite.lowering.numbers import (
    Number,
    Size,
    constant,
    fold,
    index,
    maximum,
    minimum,
    product,
    unravel,
    where,
)
from passbench.engine.frontends.tflite.lowering.rules import ARITHMETIC
from passbench.engine.frontends.tflite.lowering.tensors import (
    Layer,
    LiteTensor,
    computed,
    computed_type,
    expect,
    replaced,
    widened,
)
from passbench.engine.frontends.tflite.withheld import Form
from passbench.engine.passes.rewriting import require

_COUNTS = Form("int32")
_COMBINERS: dict[str, Callable[[Number, Number], Number]] = {
    "MEAN": operator.add,
    "SUM": operator.add,
    "REDUCE_PROD": operator.mul,
    "REDUCE_MAX": maximum,
    "REDUCE_MIN": minimum,
    "REDUCE_ALL": operator.and_,
    "REDUCE_ANY": operator.or_,
}
# A dynamic axis needs kernels for any length, so each of those adds up more terms.
_STATIC_RADIX, _DYNAMIC_RADIX = 4, 64
_LONGEST = 2**31 - 1


def _extremes(form: Form) -> tuple[float, float]:
    if "float" in form.dtype:
        return -math.inf, math.inf
    require("int" in form.dtype)
    return np.iinfo(form.dtype).min, np.iinfo(form.dtype).max


@ARITHMETIC(*_COMBINERS)
def reduce_in_loops(layer: Layer) -> list[Any]:
    """A reduction loops over its axes. A MEAN of integers drops the fraction."""
    x = layer[0]
    require(not x.form.is_complex)
    axes = sorted(set(layer.axes(1, x.rank))) if x.rank else []
    counts = [x.sizes[axis] for axis in axes]
    kept = [n for n in range(x.rank) if n not in axes or layer.options.get("keepDims")]
    type = computed_type(x.form)
    if layer.name == "MEAN" and "int" in x.form.dtype:
        type = ir.IntegerType.get_signless(64)
    neutral: float = layer.name in ("REDUCE_PROD", "REDUCE_ALL")
    if layer.name in ("REDUCE_MAX", "REDUCE_MIN"):
        neutral = _extremes(x.form)[layer.name == "REDUCE_MIN"]

    def element(at: list[Number]) -> Number:
        def step(counters: list[Number], total: Number) -> list[Number]:
            places = dict(zip(kept, at, strict=True)) | dict(zip(axes, counters, strict=True))
            term = x.at([places[axis] for axis in range(x.rank)])
            return [_COMBINERS[layer.name](total, term.to(type))]

        (total,) = fold(counts, step, constant(neutral, type))
        return (
            total / index(maximum(product(counts), 1)).to(type) if layer.name == "MEAN" else total
        )

    return [layer.result([1 if axis in axes else x.sizes[axis] for axis in kept], element)]


@ARITHMETIC("ARG_MAX", "ARG_MIN")
def find_extreme(layer: Layer) -> list[Any]:
    """An ARG_MAX or an ARG_MIN loops over its axis. Of equal values, the first wins."""
    x = layer[0]
    (axis,) = layer.axes(1, x.rank)
    beats = operator.gt if layer.name == "ARG_MAX" else operator.lt
    expect(x.sizes[axis] > 0, "an empty axis has no extreme")

    def element(at: list[Number]) -> Number:
        def value_at(place: Size) -> Number:
            value: Number = x.at([*at[:axis], place, *at[axis:]])
            return value.to("i32") if x.form.dtype == "bool" else value

        def step(counters: list[Number], place: Number, best: Number) -> list[Number]:
            value = value_at(counters[0])
            is_better = beats(value, best)
            return [where(is_better, counters[0].to("i32"), place), where(is_better, value, best)]

        return fold([x.sizes[axis]], step, index(0).to("i32"), value_at(0))[0]

    return [layer.result(replaced(x.sizes, axis), element)]


@ARITHMETIC("CUMSUM")
def cumulative_sum(layer: Layer) -> list[Any]:
    """A CUMSUM becomes sums of shifted copies, each shifted further than the last."""
    x = layer[0]
    (axis,) = layer.axes(1, x.rank)
    is_reversed = bool(layer.options.get("reverse"))
    sums = _running_sums(x, axis, is_reversed)
    shift = (1 if is_reversed else -1) if layer.options.get("exclusive") else 0
    if not shift and sums.form == x.form:
        return [sums.value]
    return [layer.result(x.sizes, lambda at: sums.padded(replaced(at, axis, at[axis] + shift), 0))]


def _running_sums(x: LiteTensor, axis: int, is_reversed: bool = False) -> LiteTensor:
    size = x.sizes[axis]
    radix = _STATIC_RADIX if isinstance(size, int) else _DYNAMIC_RADIX
    stride = 1
    while stride < (size if isinstance(size, int) else _LONGEST):
        x = _strided_sums(x, axis, -stride if is_reversed else stride, radix)
        stride *= radix
    return x


def _strided_sums(x: LiteTensor, axis: int, stride: int, radix: int) -> LiteTensor:
    """Each element plus those that lie some strides before it, up to `radix` terms."""

    def element(at: list[Number]) -> Number:
        def step(counters: list[Number], total: Number) -> list[Number]:
            return [total + x.at(replaced(at, axis, at[axis] - counters[0] * stride))]

        room = at[axis] if stride > 0 else x.sizes[axis] - 1 - at[axis]
        count = minimum(room // abs(stride) + 1, radix)
        return fold([count], step, constant(0, computed_type(x.form)))[0]

    return computed(widened(x.form), x.sizes, element)


class _Selection:
    """The positions at which a vector of ones and zeros has its ones."""

    def __init__(self, flags: LiteTensor) -> None:
        self.totals = _running_sums(flags, 0)
        (self._size,) = flags.sizes
        last = computed(_COUNTS, [], lambda _: self.totals.padded([self._size - 1], 0))
        self.count = index(last.at([]))

    def position(self, number: Number) -> Number:
        """By a binary search of the running totals."""

        def halve(_: list[Number], low: Number, high: Number) -> list[Number]:
            middle = (low + high) // 2
            is_before = index(self.totals.at([middle])) <= number
            return [where(is_before, middle + 1, low), where(is_before, high, middle)]

        rounds = (self._size if isinstance(self._size, int) else _LONGEST).bit_length()
        return fold([rounds], halve, index(0), index(self._size - 1))[0]


@ARITHMETIC("WHERE")
def list_nonzero(layer: Layer) -> list[Any]:
    """A WHERE counts the elements that are not 0, and then searches for each."""
    x = layer[0]
    require(not x.form.is_complex)
    flags = computed(_COUNTS, [product(x.sizes)], lambda at: x.at(unravel(at[0], x.sizes)).to("i1"))
    chosen = _Selection(flags)

    def element(at: list[Number]) -> Any:
        places = unravel(chosen.position(at[0]), x.sizes)
        return sum(where(at[1].equals(axis), place, 0) for axis, place in enumerate(places))

    return [layer.result([chosen.count, x.rank], element)]


@ARITHMETIC("UNIQUE")
def list_distinct(layer: Layer) -> list[Any]:
    """A UNIQUE keeps each element that no earlier one equals."""
    x = layer[0]

    def first_equal(at: list[Number]) -> Number:
        def step(counters: list[Number], first: Number) -> list[Number]:
            is_equal = x.at(counters).equals(x.at(at))
            return [where(is_equal, minimum(first, counters[0]), first)]

        return fold(at, step, at[0])[0]

    firsts = computed(_COUNTS, x.sizes, first_equal)
    chosen = _Selection(computed(_COUNTS, x.sizes, lambda at: index(firsts.at(at)).equals(at[0])))
    values = layer.result([chosen.count], lambda at: x.at([chosen.position(at[0])]))
    return [values, layer.result(x.sizes, lambda at: chosen.totals.at([firsts.at(at)]) - 1, 1)]


@ARITHMETIC("TOPK_V2")
def top_k(layer: Layer) -> list[Any]:
    """A TOPK_V2 becomes IREE's own op. Of equal values, the first wins."""
    x = layer[0]
    (count,) = layer.integers(1)
    expect(count <= x.sizes[-1], "an axis has fewer elements than are to be ranked")
    sizes = layer.known_sizes([*x.sizes[:-1], count])
    form = widened(x.form)
    keys = x if form == x.form else computed(form, x.sizes, x.at)
    losers = computed(form, sizes, lambda _: _extremes(form)[0])
    nowhere = computed(_COUNTS, sizes, lambda _: _LONGEST)
    attributes = {
        "dimension": ir.IntegerAttr.get(ir.IntegerType.get_signless(64), x.rank - 1),
        "operandSegmentSizes": ir.DenseI32ArrayAttr.get([1, 0, 1, 1]),
    }
    starts = [losers.value, nowhere.value]
    types = [each.type for each in starts]
    op = ir.Operation.create(
        "iree_linalg_ext.topk", types, [keys.value, *starts], attributes, regions=1
    )
    element = computed_type(form)
    block = op.regions[0].blocks.append(element, element, arg_locs=[ir.Location.current] * 2)
    with ir.InsertionPoint(block):
        challenger, holder = map(Number, block.arguments)
        ir.Operation.create("iree_linalg_ext.yield", operands=[(challenger > holder).value])
    found = map(LiteTensor, op.results, (form, _COUNTS))
    return [
        each.value if each.form == layer.results[number] else layer.result(sizes, each.at, number)
        for number, each in enumerate(found)
    ]
