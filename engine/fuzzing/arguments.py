"""Guesses an op's arguments from their names, which the frameworks choose much alike.

A guess need not be right. The framework refuses a wrong one, and the op is drawn again.
"""

import math
import re
from collections.abc import Callable

import numpy as np

from passbench.engine.fuzzing import tensors
from passbench.engine.fuzzing.draft import Draft, Value, values_like
from passbench.engine.fuzzing.programs import Shape, fixed, is_dynamic
from passbench.engine.model.arrays import Array
from passbench.engine.model.values import precision_of

_AXIS = r"(?!batch)\w*(ax[ei]s|dims?|dimensions?)\d?|source|destination"
_INDICES = r"\w*(ind(ex|ices)|ids|positions?)\w*"
_WEIGHTS = r"w|r|\w*(weights?|filters?|kernel|rhs)\w*"
_BY_CHANNEL = r"b|c|\w*(bias|scale|mean|slope|gamma|beta|zero_point)\w*"


def is_named(name: str, pattern: str) -> bool:
    """Names in CamelCase count as their snake_case."""
    return bool(re.fullmatch(pattern, re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()))


class Arguments:
    """Those of one call, whose first tensor is `x`. Later guesses agree with earlier ones."""

    def __init__(self, draft: Draft, x: Value) -> None:
        self._draft, self._x = draft, x
        self._pick = draft.pick
        # The least length of each axis, which an index or a window must fit.
        self._lengths = [min(size) for size in x.shape]
        self._spatial = max(x.rank - 2, 1)
        self._axis = draft.random.randrange(max(x.rank, 1))
        self._axes = draft.random.sample(
            range(x.rank), draft.random.randint(min(1, x.rank), x.rank)
        )
        channels = self._lengths[1] if x.rank > 1 else 1
        self._groups = self._pick(1, self._pick(*_divisors(channels)))
        self._window = [self._pick(1, 2, 3, 3, 4) for _ in range(self._spatial)]
        self._channels = self._pick(slice(1), slice(1, 2), slice(-1, None), slice(-2, None))
        self._has_given_axis = False
        self._last = x

    def integer(self, name: str) -> int:
        if is_named(name, _AXIS):
            return self._next_axis()
        if is_named(name, r"\w*groups?(_count)?"):
            return self._groups
        if is_named(name, "reduction"):
            return self._pick(0, 1, 2)
        if is_named(name, r"k|n|start|end|length|index|\w*_(size|len)"):
            length = self._lengths[self._axis] if self._lengths else 1
            return self._draft.random.randint(min(1, length), length)
        if is_named(name, r"block_?size|\w*(factor|stride|dilation|filter|step|multiplier)\w*"):
            return self._pick(1, 2, 2, 3)
        return self._pick(0, 0, 1, 1, 2, 3, -1, -2, 5)

    def integers(self, name: str, count: int | None = None) -> list[int]:
        """`count` is how many the op's signature asks for, if it does."""
        random, rank = self._draft.random, self._x.rank
        if is_named(name, r"perm\w*") or (is_named(name, "dims|axes") and self._draft.chance(0.3)):
            return random.sample(range(rank), rank)
        if is_named(name, _AXIS):
            return [self._signed(axis) for axis in self._axes[:count]]
        if is_named(name, r"kernel\w*|window\w*(size|dimensions|shape)"):
            return self._window if count in (None, self._spatial) else [self._window[0]] * count
        if is_named(name, r"\w*(stride|dilation)s?"):
            return [self._pick(1, 1, 2, 3) for _ in range(count or self._spatial)]
        if is_named(name, r"\w*pad(s|dings?)?"):
            count = count or self._pick(self._spatial, 2 * self._spatial, 2 * rank)
            return [self._pick(0, 0, 1, 1, 2, 3, -1) for _ in range(count)]
        if is_named(name, r"normalized_shape"):
            return self._lengths[-self._pick(1, 1, 2) :]
        if is_named(name, r"\w*splits?\w*") and self._lengths:
            first = random.randint(0, self._lengths[self._axis])
            return [first, self._lengths[self._axis] - first]
        if is_named(name, r"\w*(shape|sizes?)") and count is None and self._draft.chance(0.7):
            return self._another_shape()
        if is_named(name, r"starts?\w*|begin|ends?|limit\w*|steps|shifts?"):
            count = self._pick(len(self._axes), rank)
            return [self._pick(0, 1, 1, 2, 3, -1, -2, 100) for _ in range(count)]
        count = count or self._pick(1, rank, self._spatial)
        return [self._pick(1, 2, 2, 3, 5, 9) for _ in range(count)]

    def real(self, name: str) -> float:
        if is_named(name, r"eps\w*"):
            return self._pick(1e-5, 1e-3)
        if is_named(name, r"p|ord|exponent"):
            return self._pick(1.0, 2.0, 3.0, 0.5)
        return self._pick(0.5, 2.0, 1.5, 0.1, -1.25, 3.0, 1.0)

    def dtype(self) -> str:
        return self._pick(*self._draft.generator.dtypes)

    def tensor(self, name: str, dtype: str | None = None) -> Value:
        """Without a `dtype`, it has the one that its name suggests, or else that of `x`."""
        if is_named(name, r"\w*(mask|cond\w*|pred)"):
            return self._flowing_or_new(self._broadcast_shape(), dtype or "bool")
        if is_named(name, "target|labels?") and self._x.rank > 1 and self._draft.chance(0.5):
            return self._classes(dtype or "int64")
        if is_named(name, r"\w*(var|variance|_scale)"):
            shapes = tensors.by_run(self._channel_shape())
            positive = [self._draft.numbers.uniform(0.1, 2, each) for each in shapes]
            arrays = [np.asarray(each, dtype or self._x.dtype) for each in positive]
            return self._draft.given(arrays, constant=True)
        if is_named(name, _INDICES):
            self._last = self._indices(dtype or "int64")
        elif is_named(name, r"updates?|src|source|values") and self._last is not self._x:
            self._last = self._draft.tensor(self._updates_shape(), dtype or self._x.dtype)
        elif is_named(name, _WEIGHTS):
            self._last = self._weights(self._weights_shape(), dtype or self._x.dtype)
        elif is_named(name, _BY_CHANNEL) and self._draft.chance(0.9):
            return self._draft.tensor(self._channel_shape(), dtype or self._x.dtype, constant=True)
        else:
            return self._flowing_or_new(self._partner_shape(), dtype or self._x.dtype)
        return self._last

    def neighbours(self) -> list[Value]:
        """`x`, and tensors that could be joined to it along an axis."""
        parts = [self._x]
        for _ in range(self._pick(1, 1, 2)):
            shape = list(self._x.shape)
            if shape and self._draft.chance(0.6):
                shape[self._axis] = self._draft.size()
            parts.append(self._flowing_or_new(tuple(shape), self._x.dtype))
        self._draft.random.shuffle(parts)
        return parts

    def _next_axis(self) -> int:
        """The first is the one that the other arguments are made for."""
        axis = self._draft.random.randrange(max(self._x.rank, 1))
        axis = axis if self._has_given_axis else self._axis
        self._has_given_axis = True
        return self._signed(axis)

    def _signed(self, axis: int) -> int:
        return axis - self._x.rank if self._draft.chance(0.3) else axis

    def _another_shape(self) -> list[int]:
        """One that `x` may be reshaped, broadcast or resized to."""
        static = [size[0] for size in self._x.shape if not is_dynamic(size)]
        first = self._pick(*_divisors(math.prod(static)))
        reshaped = [first, *self._draft.random.sample((-1, 1), self._pick(1, 2))]
        self._draft.random.shuffle(reshaped)
        broadcast = [2, *(3 if length == 1 else length for length in self._lengths)]
        resized = [*self._lengths[:2], *(self._pick(3, 8, 13) for _ in self._lengths[2:])]
        return self._pick(reshaped, reshaped, broadcast, resized, resized[2:])

    def _flowing_or_new(self, shape: Shape, dtype: str) -> Value:
        flowing = values_like(self._draft.flowing, shape, dtype)
        if flowing and self._draft.chance(0.5):
            return self._pick(*flowing)
        return self._draft.tensor(shape, dtype, constant=self._draft.chance(0.4))

    def _broadcast_shape(self) -> Shape:
        shape = self._x.shape[self._pick(0, 0, self._axis) :]
        return tuple(fixed(1) if self._draft.chance(0.2) else size for size in shape)

    def _partner_shape(self) -> Shape:
        shape, draft = self._x.shape, self._draft
        multiplied = (*self._pick((), shape[:-2]), *shape[-1:], draft.size())
        others = (shape, shape, self._broadcast_shape(), multiplied, shape[-1:], ())
        return self._pick(*others, draft.shape(self._pick(1, 2)))

    def _channel_shape(self) -> Shape:
        """Most of one call's are along the same axes."""
        if self._draft.chance(0.15):
            return ()
        return self._last.shape[self._channels]

    def _weights_shape(self) -> Shape:
        shape, groups = self._x.shape, self._groups
        channels = self._lengths[1] if self._x.rank > 1 else 1
        features = groups * self._pick(1, 2, 5, 17)
        window = tuple(map(fixed, self._window))
        convolved = (fixed(features), fixed(channels // groups), *window)
        transposed = (fixed(channels), fixed(features // groups), *window)
        dense = (fixed(features), *shape[-1:])
        return self._pick(convolved, convolved, transposed, dense, self._channel_shape())

    def _weights(self, shape: Shape, dtype: str) -> Value:
        """Of a size that keeps a layer's result near that of its input."""
        if not precision_of(dtype) or any(map(is_dynamic, shape)):
            return self._draft.tensor(shape, dtype, constant=True)
        lengths = tensors.by_run(shape)[0]
        depth = max(math.prod(lengths[1:]), 1)
        return self._draft.constant(
            self._draft.numbers.standard_normal(lengths) / depth**0.5, dtype
        )

    def _indices(self, dtype: str) -> Value:
        """No two are the same along the axis, since a scatter would then be undefined."""
        shape, axis, numbers = self._x.shape, self._axis, self._draft.numbers
        length = self._lengths[axis] if shape else 1
        count = self._draft.random.randint(min(1, length), length)
        shift = length if self._draft.chance(0.2) else 0

        def chosen() -> Array:
            return numbers.permutation(length)[:count] - shift * numbers.integers(0, 2, count)

        def along_axis(lengths: tuple[int, ...]) -> Array:
            others = (*lengths[:axis], *lengths[axis + 1 :])
            rows = np.array([chosen() for _ in range(math.prod(others))])
            return np.moveaxis(rows.reshape(*others, count), -1, axis)

        forms: list[Callable[[tuple[int, ...]], Array]] = [lambda lengths: chosen()]
        if shape and length:
            forms += [along_axis, lambda lengths: chosen()[:, None]]
        form = self._pick(*forms)
        arrays = [np.asarray(form(lengths), dtype) for lengths in tensors.by_run(shape)]
        return self._draft.given(arrays, constant=self._draft.chance(0.3))

    def _classes(self, dtype: str) -> Value:
        """One for each place of scores whose second axis is the classes."""
        shapes = tensors.by_run((self._x.shape[0], *self._x.shape[2:]))
        count, numbers = max(self._lengths[1], 1), self._draft.numbers
        return self._draft.given(
            [numbers.integers(0, count, each).astype(dtype) for each in shapes]
        )

    def _updates_shape(self) -> Shape:
        """For the indices that came last."""
        shape, indices, axis = self._x.shape, self._last.shape, self._axis
        by_slice = (*shape[:axis], *indices[:1], *shape[axis + 1 :])
        return self._pick(indices, by_slice, (*indices[:1], *shape[1:]))


def _divisors(number: int) -> list[int]:
    return [each for each in range(1, min(number, 64) + 1) if number % each == 0] or [1]
