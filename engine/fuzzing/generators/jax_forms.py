"""Calls of JAX whose arguments must agree with each other, which guesses would seldom do."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from passbench.engine.fuzzing.arguments import Arguments
from passbench.engine.fuzzing.draft import Draft, Value
from passbench.engine.fuzzing.generator import Rejected
from passbench.engine.fuzzing.programs import RUNS, SizeOf, fixed, is_dynamic
from passbench.engine.model.values import precision_of

# It adds a call of the op, and takes the same arguments as Generator.draw.
Form = Callable[[Draft, str, Value], list[Value]]
FORMS: dict[str, Form] = {}

_UNARY = ("jax.numpy.abs", "jax.numpy.flip", "jax.numpy.square", "jax.numpy.tanh")
_ASSOCIATIVE = ("jax.lax.add", "jax.lax.max", "jax.lax.min", "jax.lax.mul")
_PAD_MODES = "constant edge linear_ramp maximum mean minimum reflect symmetric wrap".split()
_SCATTERS = [f"lax.scatter{kind}" for kind in ("", "_add", "_sub", "_mul", "_min", "_max")]


def _form_of(*names: str) -> Callable[[Form], Form]:
    def register(form: Form) -> Form:
        FORMS.update(dict.fromkeys((f"jax.{name}" for name in names), form))
        return form

    return register


@_form_of("numpy.where", "lax.select", "lax.select_n")
def _selection(draft: Draft, op: str, x: Value) -> list[Value]:
    guess = Arguments(draft, x)
    return draft.add(op, guess.tensor("mask"), x, guess.tensor("other"))


@_form_of("numpy.select")
def _first_that_holds(draft: Draft, op: str, x: Value) -> list[Value]:
    guess = Arguments(draft, x)
    return draft.add(op, [guess.tensor("mask") for _ in range(2)], [x, guess.tensor("other")])


@_form_of("lax.dot", "lax.dot_general", "numpy.einsum", "numpy.tensordot")
def _contraction(draft: Draft, op: str, x: Value) -> list[Value]:
    axes = _some_axes(draft, x, least=0)
    split = 0 if op.endswith("tensordot") else draft.random.randint(0, len(axes))
    batch, summed = axes[:split], axes[split:]
    own = draft.shape(draft.pick(0, 1, 1, 2))
    sizes = dict(enumerate((*x.shape, *own)))
    order = [*axes, *range(x.rank, len(sizes))]
    draft.random.shuffle(order)
    y = draft.tensor(tuple(sizes[axis] for axis in order), x.dtype, constant=draft.chance(0.4))
    pairs = [(part, [order.index(axis) for axis in part]) for part in (summed, batch)]
    if op.endswith("einsum"):
        kept = [axis for axis in sizes if axis not in summed]
        draft.random.shuffle(kept)
        left, right, result = (_letters(each) for each in (list(range(x.rank)), order, kept))
        return draft.add(op, f"{left},{right}->{result}", x, y)
    if op.endswith("tensordot"):
        return draft.add(op, x, y, pairs[0])
    return draft.add(op, x, y, dimension_numbers=tuple(pairs))


@_form_of("lax.batch_matmul")
def _batched_product(draft: Draft, op: str, x: Value) -> list[Value]:
    shape = (*x.shape[:-2], *x.shape[-1:], draft.size())
    return draft.add(op, x, draft.tensor(shape, x.dtype, constant=draft.chance(0.4)))


@_form_of("lax.ragged_dot")
def _product_by_group(draft: Draft, op: str, x: Value) -> list[Value]:
    if x.rank != 2:
        raise Rejected
    groups = draft.pick(1, 2, 3)
    counts = [draft.numbers.multinomial(rows, [1 / groups] * groups) for rows in x.shape[0]]
    shape = (fixed(groups), x.shape[1], draft.size())
    weights = draft.tensor(shape, x.dtype, constant=draft.chance(0.6))
    return draft.add(op, x, weights, draft.given([each.astype(np.int32) for each in counts]))


@_form_of("lax.conv_with_general_padding")
def _dilated_convolution(draft: Draft, op: str, x: Value) -> list[Value]:
    rank = x.rank - 2
    if not 1 <= rank <= 3:
        raise Rejected
    shape = (fixed(draft.pick(1, 2, 5)), x.shape[1], *map(fixed, _each(draft, rank, 1, 2, 3)))
    weights = draft.tensor(shape, x.dtype, constant=draft.chance(0.7))
    strides, spacings, dilations = (_each(draft, rank, 1, 1, 2) for _ in range(3))
    return draft.add(op, x, weights, strides, _padding(draft, rank), spacings, dilations)


@_form_of("lax.conv_general_dilated", "lax.conv_transpose", "lax.conv")
def _convolution(draft: Draft, op: str, x: Value) -> list[Value]:
    spatial = "HWD"[: x.rank - 2]
    if x.rank < 3 or x.rank > 5:
        raise Rejected
    is_plain = op == "jax.lax.conv"
    layouts = [f"{each}{spatial}" for each in ("NC", "OI", "NC")]
    if not is_plain:
        layouts = [draft.pick(each, "".join(draft.random.sample(each, x.rank))) for each in layouts]
    channels = x.shape[layouts[0].index("C")][0]
    groups = draft.pick(1, 1, 2, max(channels, 1)) if op.endswith("dilated") else 1
    lengths = {axis: draft.pick(1, 2, 3) for axis in spatial}
    lengths |= {"I": channels // groups, "O": groups * draft.pick(1, 2, 5)}
    shape = tuple(fixed(lengths[axis]) for axis in layouts[1])
    weights = draft.tensor(shape, x.dtype, constant=draft.chance(0.7))
    keywords: dict[str, Any] = {}
    if not is_plain:
        keywords["dimension_numbers"] = tuple(layouts)
        keywords["rhs_dilation"] = _each(draft, len(spatial), 1, 1, 2)
    if op.endswith("dilated"):
        keywords["feature_group_count"] = groups
        keywords["lhs_dilation"] = draft.pick(None, None, _each(draft, len(spatial), 1, 2, 3))
    strides = _each(draft, len(spatial), 1, 1, 2, 3)
    return draft.add(op, x, weights, strides, _padding(draft, len(spatial)), **keywords)


@_form_of("lax.reduce_window")
def _window(draft: Draft, op: str, x: Value) -> list[Value]:
    window, strides = (_each(draft, x.rank, 1, 1, 2, 3) for _ in range(2))
    dilations = [draft.pick(None, None, None, _each(draft, x.rank, 1, 1, 2)) for _ in range(2)]
    padding = _padding(draft, x.rank)
    return draft.add(op, x, *_monoid(draft, x), window, strides, padding, *dilations)


@_form_of("lax.reduce")
def _reduction(draft: Draft, op: str, x: Value) -> list[Value]:
    return draft.add(op, x, *_monoid(draft, x), _some_axes(draft, x))


@_form_of("lax.pad")
def _padding_within(draft: Draft, op: str, x: Value) -> list[Value]:
    widths = [(*_each(draft, 2, 0, 0, 1, 2, -1), draft.pick(0, 0, 1, 2)) for _ in x.shape]
    return draft.add(op, x, draft.tensor((), x.dtype, constant=draft.chance(0.5)), widths)


@_form_of("numpy.pad")
def _padding_by_mode(draft: Draft, op: str, x: Value) -> list[Value]:
    widths = [_each(draft, 2, 0, 0, 1, 2, 5) for _ in x.shape]
    return draft.add(op, x, widths, draft.pick(*_PAD_MODES))


@_form_of("lax.slice")
def _slice(draft: Draft, op: str, x: Value) -> list[Value]:
    starts = [draft.random.randint(0, min(size) // 2) for size in x.shape]
    stops = [
        draft.pick(SizeOf(x.name, axis), draft.random.randint(starts[axis], min(size)))
        for axis, size in enumerate(x.shape)
    ]
    return draft.add(op, x, starts, stops, _each(draft, x.rank, 1, 1, 2, 3))


@_form_of("lax.dynamic_slice", "lax.dynamic_update_slice")
def _moving_slice(draft: Draft, op: str, x: Value) -> list[Value]:
    starts = [draft.tensor((), "int32", constant=draft.chance(0.4)) for _ in x.shape]
    lengths = _part(draft, x)
    if op == "jax.lax.dynamic_slice":
        return draft.add(op, x, starts, lengths)
    return draft.add(op, x, draft.tensor(tuple(map(fixed, lengths)), x.dtype), starts)


@_form_of("lax.broadcast_in_dim")
def _broadcast(draft: Draft, op: str, x: Value) -> list[Value]:
    rank = x.rank + draft.pick(0, 1, 2)
    places = sorted(draft.random.sample(range(rank), x.rank))
    shape: list[Any] = list(_each(draft, rank, 1, 2, 3, 5))
    for axis, place in enumerate(places):
        if x.shape[axis] != fixed(1):
            shape[place] = SizeOf(x.name, axis)
    return draft.add(op, x, shape, places)


@_form_of("lax.gather")
def _gather(draft: Draft, op: str, x: Value) -> list[Value]:
    """Indices past an end are clamped or filled."""
    indexed = _some_axes(draft, x)
    collapsed = sorted(axis for axis in indexed if draft.chance(0.6))
    lengths = [1 if axis in collapsed else length for axis, length in enumerate(_part(draft, x))]
    batch = draft.shape(draft.pick(0, 1, 1, 2))
    count = x.rank - len(collapsed)
    offsets = sorted(draft.random.sample(range(count + len(batch)), count))
    indices = draft.tensor((*batch, fixed(len(indexed))), "int32", constant=draft.chance(0.3))
    numbers = ("jax.lax.GatherDimensionNumbers", *map(tuple, (offsets, collapsed, indexed)))
    return draft.add(
        op, x, indices, numbers, lengths, mode=draft.pick("clip", "fill"), fill_value=1
    )


@_form_of(*_SCATTERS)
def _scatter(draft: Draft, op: str, x: Value) -> list[Value]:
    """Indices past an end are dropped. Only updates that are combined may meet."""
    indexed = _some_axes(draft, x)
    extents = [min(x.shape[axis]) + 1 for axis in indexed]
    count = draft.random.randint(1, min(math.prod(extents), 9))
    may_meet = op != "jax.lax.scatter"
    places = (draft.numbers.choice(math.prod(extents), count, may_meet) for _ in range(RUNS))
    arrays = [np.stack(np.unravel_index(each, extents), -1).astype(np.int32) for each in places]
    indices = draft.given(arrays, constant=draft.chance(0.3))
    whole = draft.pick(x.shape, tuple(map(fixed, _part(draft, x))))
    shape = [size for axis, size in enumerate(whole) if axis not in indexed]
    place = draft.random.randint(0, len(shape))
    shape.insert(place, fixed(count))
    window = [axis for axis in range(len(shape)) if axis != place]
    numbers = ("jax.lax.ScatterDimensionNumbers", *map(tuple, (window, sorted(indexed), indexed)))
    return draft.add(op, x, indices, draft.tensor(tuple(shape), x.dtype), numbers, mode="drop")


@_form_of("lax.scan")
def _scan(draft: Draft, op: str, x: Value) -> list[Value]:
    body = draft.pick("body.accumulate", "body.keep_largest")
    carry = draft.tensor(x.shape[1:], x.dtype, constant=draft.chance(0.4))
    return draft.add(op, body, carry, x, reverse=draft.chance(0.3), unroll=draft.pick(1, 1, 2))


@_form_of("lax.associative_scan")
def _parallel_scan(draft: Draft, op: str, x: Value) -> list[Value]:
    axis = _some_axes(draft, x)[0]
    return draft.add(op, draft.pick(*_ASSOCIATIVE), x, reverse=draft.chance(0.3), axis=axis)


@_form_of("lax.fori_loop")
def _counted_loop(draft: Draft, op: str, x: Value) -> list[Value]:
    counts = [draft.numbers.integers(0, 4, (), np.int32) for _ in range(RUNS)]
    count = draft.pick(3, draft.given([np.asarray(each) for each in counts]))
    return draft.add(op, 0, count, "body.roll", x)


@_form_of("lax.while_loop")
def _loop(draft: Draft, op: str, x: Value) -> list[Value]:
    starts = [np.asarray(draft.numbers.integers(0, 4), np.int32) for _ in range(RUNS)]
    return draft.add(op, "body.is_early", "body.count", (draft.given(starts), x))


@_form_of("lax.cond", "lax.switch")
def _branch(draft: Draft, op: str, x: Value) -> list[Value]:
    branches = draft.random.sample(_UNARY, 3)
    if op == "jax.lax.cond":
        return draft.add(op, draft.tensor((), "bool"), *branches[:2], x)
    return draft.add(op, draft.tensor((), "int32"), branches, x)


@_form_of("lax.map", "numpy.apply_along_axis")
def _mapping(draft: Draft, op: str, x: Value) -> list[Value]:
    axis = [] if op == "jax.lax.map" else _some_axes(draft, x)[:1]
    return draft.add(op, draft.pick(*_UNARY), *axis, x)


@_form_of("lax.fft")
def _transform(draft: Draft, op: str, x: Value) -> list[Value]:
    sizes = x.shape[-draft.pick(1, 1, 2, 3) :]
    if any(map(is_dynamic, sizes)):
        raise Rejected
    return draft.add(op, x, draft.pick("FFT", "IFFT", "RFFT"), tuple(size[0] for size in sizes))


@_form_of("numpy.interp")
def _interpolation(draft: Draft, op: str, x: Value) -> list[Value]:
    places = draft.constant(np.sort(draft.numbers.uniform(-2, 3, 7)), "float32")
    return draft.add(op, x, places, draft.tensor(places.shape, "float32"))


@_form_of("numpy.searchsorted")
def _search(draft: Draft, op: str, x: Value) -> list[Value]:
    table = draft.tensor(draft.shape(1), x.dtype)
    rising = draft.given([np.sort(each) for each in table.arrays], constant=draft.chance(0.5))
    method = draft.pick("scan", "scan_unrolled", "sort", "compare_all")
    return draft.add(op, rising, x, side=draft.pick("left", "right"), method=method)


@_form_of("nn.dot_product_attention")
def _attention(draft: Draft, op: str, x: Value) -> list[Value]:
    """With integers, it cuts off weights that a rounding error may have left just below 1."""
    if x.rank not in (3, 4) or not precision_of(x.dtype):
        raise Rejected
    heads = draft.pick(x.shape[-2], fixed(1))
    shape = (*x.shape[:-3], draft.pick(x.shape[-3], draft.size()), heads, x.shape[-1])
    keys, values = (draft.tensor(shape, x.dtype) for _ in range(2))
    return draft.add(op, x, keys, values, is_causal=draft.chance(0.4), scale=draft.pick(None, 0.3))


def _monoid(draft: Draft, x: Value) -> tuple[Any, str]:
    """A neutral element, and its op. How often the element is used is not defined."""
    if x.dtype == "bool":
        return draft.pick((False, "jax.lax.bitwise_or"), (True, "jax.lax.bitwise_and"))
    dtype = x.arrays[0].dtype
    is_integer = dtype.kind in "iu"
    low, high = (np.iinfo(dtype).min, np.iinfo(dtype).max) if is_integer else (-np.inf, np.inf)
    neutral, op = draft.pick(*zip((0, low, high, 1), _ASSOCIATIVE, strict=True))
    return np.asarray(neutral, dtype), op


def _padding(draft: Draft, count: int) -> Any:
    return draft.pick("SAME", "VALID", [_each(draft, 2, 0, 0, 1, 2, -1) for _ in range(count)])


def _part(draft: Draft, x: Value) -> list[int]:
    """The lengths of a slice that fits in every run."""
    lengths = [min(size) for size in x.shape]
    return [draft.pick(each, draft.random.randint(min(each, 1), each)) for each in lengths]


def _some_axes(draft: Draft, x: Value, least: int = 1) -> list[int]:
    if x.rank < least:
        raise Rejected
    return draft.random.sample(range(x.rank), draft.random.randint(least, x.rank))


def _each(draft: Draft, count: int, *choices: int) -> tuple[int, ...]:
    return tuple(draft.pick(*choices) for _ in range(count))


def _letters(axes: list[int]) -> str:
    return "".join(chr(ord("a") + axis) for axis in axes)
