"""The operands and results of a withheld operator, read and written by element. For workers.

An element has its true value, in a type that needs no sign: narrow and unsigned integers are
widened, and so are 16-bit floats. The tensors stay as the converter has them.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from iree.compiler import ir
from iree.compiler.dialects import arith, tensor

from passbench.engine.compiler.mlir.by_index import sizes_of, tensor_by_index
from passbench.engine.formulas.complex_numbers import Complex
from passbench.engine.frontends.tflite.lowering.numbers import (
    Number,
    Size,
    as_complex,
    clamp,
    constant,
    equal,
    index,
    maximum,
    minimum,
    product,
    where,
)
from passbench.engine.frontends.tflite.withheld import Form, Withheld
from passbench.engine.passes import tosa_ops
from passbench.engine.passes.assert_sizes import assert_that
from passbench.engine.passes.rewriting import require

# By dtype, the type that holds an element in a tensor, and the one that it is computed in.
_TYPES = {
    "bool": ("i1", "i1"),
    **dict.fromkeys(("int8", "uint8"), ("i8", "i32")),
    **dict.fromkeys(("int16", "uint16"), ("i16", "i32")),
    "int32": ("i32", "i32"),
    "uint32": ("i32", "i64"),
    "int64": ("i64", "i64"),
    "float16": ("f16", "f32"),
    "bfloat16": ("bf16", "f32"),
    **dict.fromkeys(("float32", "complex64"), ("f32", "f32")),
    "float64": ("f64", "f64"),
}
_SHIFT = 128


class LiteTensor:
    """`sizes` are the file's, without the axis that holds the two parts of a complex number."""

    def __init__(self, value: Any, form: Form) -> None:
        require(isinstance(value.type, ir.RankedTensorType))
        require(value.type.element_type == stored_type(form))
        self.value = value
        self.form = form
        self.rank: int = value.type.rank - form.is_complex
        sizes = sizes_of(value)[: self.rank]
        self.sizes: list[Size] = [n if isinstance(n, int) else Number(n) for n in sizes]

    def at(self, places: Sequence[Size]) -> Any:
        if self.form.is_complex:
            return Complex(self._stored_at([*places, 0]), self._stored_at([*places, 1]))
        stored = self._stored_at(places)
        wide = computed_type(self.form)
        if self.form.is_shifted:
            return stored.to(wide) + _SHIFT
        if self.form.dtype.startswith("uint"):
            return Number(arith.extui(wide, stored.value))
        return stored.to(wide)

    def _stored_at(self, places: Sequence[Size]) -> Number:
        return Number(tensor.extract(self.value, [index(each).value for each in places]))

    def nearest(self, places: Sequence[Size]) -> Any:
        """The element at that place, or at the edge if the place is outside."""
        return self.at([clamp(at, 0, n - 1) for at, n in zip(places, self.sizes, strict=True)])

    def padded(self, places: Sequence[Size], outside: Any) -> Any:
        is_inside = index(0).equals(0)
        for at, size in zip(map(index, places), self.sizes, strict=True):
            is_inside = is_inside & (at >= 0) & (at < size)
        return where(is_inside, self.nearest(places), outside)

    def broadcast_at(self, places: Sequence[Size]) -> Any:
        """`places` are in a tensor that this one broadcasts to."""
        own = zip(places[len(places) - self.rank :], self.sizes, strict=True)
        return self.at([_broadcast_place(at, size) for at, size in own])

    def reshaped(self, sizes: Sequence[Size]) -> "LiteTensor":
        expect(equal(product(sizes), product(self.sizes)), "a reshape changes the count")
        whole = [*sizes, *self._pair]
        shape = static_sizes(whole)
        is_plain = all(size >= 0 for size in (*shape, *self.value.type.shape))
        if is_plain:
            return LiteTensor(tosa_ops.reshape(self.value, shape), self.form)
        listed = ir.RankedTensorType.get([len(whole)], ir.IndexType.get())
        given = tensor.from_elements(listed, [index(size).value for size in whole])
        type = tosa_ops.like(self.value, shape)
        return LiteTensor(tensor.reshape(type, self.value, given), self.form)

    def part(self, starts: Sequence[Size], sizes: Sequence[Size]) -> "LiteTensor":
        for start, size, whole in zip(starts, sizes, self.sizes, strict=True):
            margin = minimum(minimum(start, size), whole - start - size)
            expect(margin >= 0, "a slice reaches outside its tensor")
        starts = [*starts, *(0 for _ in self._pair)]
        sizes = [*sizes, *self._pair]
        type = tosa_ops.like(self.value, static_sizes(sizes))
        dynamic = ([n.value for n in each if isinstance(n, Number)] for each in (starts, sizes))
        static = static_sizes(starts), static_sizes(sizes), [1] * len(sizes)
        return LiteTensor(tensor.extract_slice(type, self.value, *dynamic, [], *static), self.form)

    @property
    def _pair(self) -> list[int]:
        return [2] if self.form.is_complex else []


class Layer:
    """A withheld operator. Its operands are by their positions in the file."""

    def __init__(self, op: Any) -> None:
        self._withheld = Withheld.of(op)
        self._types = [result.type for result in op.results]
        self.name = self._withheld.name
        self.options = self._withheld.options
        self.results = self._withheld.results

    def __getitem__(self, position: int) -> LiteTensor:
        require(position in self)
        return LiteTensor(self._withheld.operands[position], self._withheld.forms[position])

    def __contains__(self, position: int) -> bool:
        return position in self._withheld.operands

    def get(self, position: int) -> LiteTensor | None:
        if position not in self:
            return None
        return self[position]

    def operands(self) -> list[LiteTensor]:
        return [self[position] for position in self._withheld.operands]

    def is_constant(self, position: int) -> bool:
        return getattr(self[position].value.owner, "name", "") == "tosa.const"

    def constants(self, position: int) -> list[int]:
        return [int(each) for each in tosa_ops.array_of(self[position].value).ravel()]

    def integers(self, position: int) -> list[Any]:
        """Those of a small operand, as sizes. They are read at run time unless it is constant."""
        operand = self[position]
        if self.is_constant(position):
            return self.constants(position)
        places = np.ndindex(*tosa_ops.static_shape(operand.value))
        return [index(operand.at(place)) for place in places]

    def axes(self, position: int, rank: int) -> list[int]:
        return [axis_of(axis, rank) for axis in self.constants(position)]

    def known_sizes(self, sizes: Sequence[Size], number: int = 0) -> list[Size]:
        """Those of that result, with the static ones that the file has for it."""
        declared = getattr(self._types[number], "shape", [])
        if len(declared) != len(sizes) + self.results[number].is_complex:
            return list(sizes)
        known = list(sizes)
        for axis, (size, fixed) in enumerate(zip(sizes, declared, strict=False)):
            if fixed >= 0:
                expect(equal(size, fixed), "a result has another size than the model declares")
                known[axis] = fixed
        return known

    def result(
        self, sizes: Sequence[Size], element: Callable[[list[Any]], Any], number: int = 0
    ) -> Any:
        return computed(self.results[number], self.known_sizes(sizes, number), element).value


def computed(form: Form, sizes: Sequence[Size], element: Callable[[list[Any]], Any]) -> LiteTensor:
    """A tensor, from a function of each element's indices. That may give a plain number."""
    stored = stored_type(form)

    def to_store(indices: list[Any]) -> Any:
        places = list(map(Number, indices))
        found = element(places[: len(sizes)])
        if form.is_complex:
            found = as_complex(found)
            found = where(places[-1].equals(0), found.real, found.imag)
        elif not isinstance(found, Number):
            found = constant(found, computed_type(form))
        return (found - _SHIFT if form.is_shifted else found).to(stored).value

    whole = [size if isinstance(size, int) else size.value for size in sizes]
    return LiteTensor(tensor_by_index([*whole, *[2] * form.is_complex], stored, to_store), form)


def widened(form: Form) -> Form:
    """That of a tensor that holds such elements as they are computed."""
    dtypes = {"i1": "bool", "i32": "int32", "i64": "int64", "f32": "float32", "f64": "float64"}
    if form.is_complex:
        return form
    return replace(form, dtype=dtypes[str(computed_type(form))], is_shifted=False)


def stored_type(form: Form) -> Any:
    require(form.dtype in _TYPES)
    return ir.Type.parse(_TYPES[form.dtype][0])


def computed_type(form: Form) -> Any:
    require(form.dtype in _TYPES)
    return ir.Type.parse(_TYPES[form.dtype][1])


def broadcast_sizes(*shapes: Sequence[Size]) -> list[Size]:
    rank = max(map(len, shapes))
    common: list[Size] = []
    for axis in range(-rank, 0):
        sizes = [shape[axis] for shape in shapes if len(shape) >= -axis]
        stretched = [size for size in sizes if isinstance(size, Number) or size != 1]
        size = next((each for each in stretched if isinstance(each, int)), None)
        if size is None:
            size = 1
            for each in stretched:
                size = where(equal(size, 1), each, size)
        if len(stretched) > 1:
            for each in stretched:
                fits = where(equal(each, 1), size, each)
                expect(equal(fits, size), "two operands do not broadcast")
        common.append(size)
    return common


def _broadcast_place(at: Size, size: Size) -> Size:
    if isinstance(size, int):
        return 0 if size == 1 else at
    place: Size = minimum(at, maximum(size - 1, 0))
    return place


def static_sizes(sizes: Sequence[Size]) -> list[int]:
    dynamic = ir.ShapedType.get_dynamic_size()
    return [size if isinstance(size, int) else dynamic for size in sizes]


def axis_of(axis: int, rank: int) -> int:
    require(-rank <= axis < rank)
    return axis % rank


def expect(condition: Any, otherwise: str) -> None:
    """The rule declines if a static condition is false. A dynamic one fails the run."""
    if isinstance(condition, Number):
        assert_that(condition.value, otherwise)
    else:
        require(condition)


def replaced(items: Sequence[Any], axis: int, *new: Any) -> list[Any]:
    """With any number of new items in the place of one."""
    return [*items[:axis], *new, *items[axis + 1 :]]
