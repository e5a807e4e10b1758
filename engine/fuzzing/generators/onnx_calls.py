"""Guesses at the call of an ONNX op whose operands must agree in ways that no schema states."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from passbench.engine.fuzzing import tensors
from passbench.engine.fuzzing.draft import Draft, Value
from passbench.engine.fuzzing.generator import Rejected
from passbench.engine.fuzzing.programs import Shape, Size, fixed, is_dynamic

MICROSOFT = "com.microsoft"
Length = Size | int


@dataclass(frozen=True)
class NodeCall:
    """An operand or an attribute that is None is left out."""

    operands: Sequence[Value | None]
    attributes: dict[str, Any] = field(default_factory=dict)
    results: int = 1


class Guess:
    """The makings of one call on `x`. Tensors have the type of `x`, unless another is given."""

    def __init__(self, draft: Draft, op: str, x: Value) -> None:
        self.draft = draft
        self.op = op
        self.x = x
        self.pick = draft.pick
        self.chance = draft.chance

    def fitted(self, *lengths: Length | None, multiple: dict[int, int] | None = None) -> Value:
        """Makes `x` one of these lengths, of which None is any. An earlier op's must fit as it is.

        `multiple` has, by axis, a factor of its static length.
        """
        shape = list(
            self.x.shape if self.x.rank == len(lengths) else self.draft.shape(len(lengths))
        )
        for axis, length in enumerate(lengths):
            if length is not None:
                shape[axis] = _size(length)
        for axis, factor in (multiple or {}).items():
            if is_dynamic(shape[axis]) or not shape[axis][0] or shape[axis][0] % factor:
                shape[axis] = fixed(factor * self.pick(1, 2, 3, 5, 8))
        if tuple(shape) != self.x.shape:
            if any(each is self.x for each in self.draft.flowing):
                raise Rejected
            self.x = self.tensor(*shape)
        return self.x

    def ranked(self, *ranks: int, multiple: dict[int, int] | None = None) -> Value:
        rank = self.x.rank if self.x.rank in ranks else self.pick(*ranks)
        return self.fitted(*[None] * rank, multiple=multiple)

    def length(self, axis: int) -> int:
        """Of an axis of `x` that weights depend on."""
        if not self.x.rank or is_dynamic(self.x.shape[axis]):
            raise Rejected
        return self.x.shape[axis][0]

    def axis(self) -> int:
        if not self.x.rank:
            raise Rejected
        return self.draft.random.randrange(-self.x.rank, self.x.rank)

    def maybe(self, value: Any, probability: float = 0.5) -> Any:
        return value if self.chance(probability) else None

    def some(self, **choices: Sequence[Any]) -> dict[str, Any]:
        """About half of these attributes, each with one of its values."""
        return {name: self.pick(*values) for name, values in choices.items() if self.chance(0.45)}

    def tensor(self, *lengths: Length, dtype: str | None = None) -> Value:
        return self.draft.tensor(_shape(lengths), dtype or self.x.dtype)

    def normal(
        self, *lengths: Length, scale: float = 1, dtype: str | None = None, constant: bool = False
    ) -> Value:
        def values(shape: tuple[int, ...]) -> Any:
            return self.draft.numbers.standard_normal(shape) * scale

        return self._filled(lengths, values, dtype or self.x.dtype, constant)

    def weights(self, *lengths: Length, depth: int = 1, dtype: str | None = None) -> Value:
        """For sums of `depth` products. Most are constants."""
        scale = 1 / math.sqrt(max(depth, 1))
        return self.normal(*lengths, scale=scale, dtype=dtype, constant=self.chance(0.85))

    def uniform(
        self,
        low: float,
        high: float,
        *lengths: Length,
        dtype: str | None = None,
        constant: bool = False,
    ) -> Value:
        def values(shape: tuple[int, ...]) -> Any:
            return self.draft.numbers.uniform(low, high, shape)

        return self._filled(lengths, values, dtype or self.x.dtype, constant)

    def integers(
        self, low: int, end: Length, *lengths: Length, dtype: str = "int64", constant: bool = False
    ) -> Value:
        """From `low` up to before `end`, which may differ from run to run."""
        ends = iter(_size(end))

        def values(shape: tuple[int, ...]) -> Any:
            return self.draft.numbers.integers(low, max(next(ends), low + 1), shape)

        return self._filled(lengths, values, dtype, constant and not is_dynamic(_size(end)))

    def by_run(self, values: Sequence[Any], dtype: str = "int64") -> Value:
        return self.draft.given([np.asarray(each, dtype) for each in values])

    def listed(self, values: Any, dtype: str = "int64") -> Value:
        return self.draft.constant(values, dtype)

    def _filled(
        self,
        lengths: Sequence[Length],
        values: Callable[[tuple[int, ...]], Any],
        dtype: str,
        constant: bool,
    ) -> Value:
        shapes = tensors.by_run(_shape(lengths))
        if any(math.prod(shape) > _MOST_ELEMENTS for shape in shapes):
            raise Rejected
        arrays = [np.asarray(values(shape), dtype) for shape in shapes]
        return self.draft.given(arrays, constant=constant)


_MOST_ELEMENTS = 100_000
Form = Callable[[Guess], NodeCall]
FORMS: dict[str, Form] = {}


def form(*ops: str) -> Callable[[Form], Form]:
    """The function guesses the calls of these ops."""

    def register(function: Form) -> Form:
        FORMS.update(dict.fromkeys(ops, function))
        return function

    return register


def contrib(*names: str) -> list[str]:
    return [f"{MICROSOFT}.{name}" for name in names]


def total(*lengths: Length) -> Size:
    return tuple(map(sum, zip(*map(_size, lengths), strict=True)))


def _size(length: Length) -> Size:
    return length if isinstance(length, tuple) else fixed(length)


def _shape(lengths: Sequence[Length]) -> Shape:
    return tuple(map(_size, lengths))
