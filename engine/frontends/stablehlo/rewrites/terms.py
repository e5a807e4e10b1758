"""Values with NumPy's arithmetic and broadcasting, which make StableHLO ops where they are used."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from iree.compiler import ir

from passbench.engine.passes.rewriting import require

# None stands for a dynamic size.
Shape = Sequence[int | None]
# A dynamic size is a scalar of i32 here.
Size: TypeAlias = "int | Term"
Operand: TypeAlias = "Term | float"

HALVES = ("f16", "bf16")


def tensor_type(shape: Shape, element: str) -> Any:
    sizes = "".join("?x" if size is None else f"{size}x" for size in shape)
    return ir.Type.parse(f"tensor<{sizes}{element}>")


def integer(value: int) -> Any:
    return ir.IntegerAttr.get(ir.IntegerType.get_signless(64), value)


def integers(values: Sequence[int]) -> Any:
    return ir.DenseI64ArrayAttr.get(list(values))


def made(name: str, shape: Shape, element: str, *operands: "Term", **attributes: Any) -> "Term":
    values = [each.value for each in operands]
    type = tensor_type(shape, element)
    return Term(ir.Operation.create(f"stablehlo.{name}", [type], values, attributes).result)


def _operator(name: str, reflected: bool = False) -> Callable[["Term", Operand], "Term"]:
    def apply(x: "Term", y: Operand) -> "Term":
        return elementwise(name, y, x) if reflected else elementwise(name, x, y)

    return apply


def _comparison(direction: str) -> Callable[["Term", Operand], "Term"]:
    def apply(x: "Term", y: Operand) -> "Term":
        a, b = alike(x, y)
        attribute = ir.Attribute.parse(f"#stablehlo<comparison_direction {direction}>")
        return made("compare", a.shape, "i1", a, b, comparison_direction=attribute)

    return apply


class Term:
    def __init__(self, value: Any) -> None:
        require(isinstance(value.type, ir.RankedTensorType))
        self.value = value
        self.shape: tuple[int | None, ...] = tuple(n if n >= 0 else None for n in value.type.shape)
        self.rank = len(self.shape)
        self.element = str(value.type.element_type)
        self.is_complex = self.element.startswith("complex")
        self.is_float = isinstance(value.type.element_type, ir.FloatType)
        self.is_unsigned = self.element.startswith("ui")
        # In bits. It is 0 for complex and quantized numbers.
        self.width: int = getattr(value.type.element_type, "width", 0)
        # The type of its real part.
        self.part = self.element.removeprefix("complex<").removesuffix(">")

    __add__, __radd__ = _operator("add"), _operator("add", True)
    __sub__, __rsub__ = _operator("subtract"), _operator("subtract", True)
    __mul__, __rmul__ = _operator("multiply"), _operator("multiply", True)
    __truediv__, __rtruediv__ = _operator("divide"), _operator("divide", True)
    __mod__, __and__, __or__ = _operator("remainder"), _operator("and"), _operator("or")
    __lt__, __le__ = _comparison("LT"), _comparison("LE")
    __gt__, __ge__ = _comparison("GT"), _comparison("GE")
    eq, ne = _comparison("EQ"), _comparison("NE")

    def __neg__(self) -> "Term":
        return elementwise("negate", self)

    def __invert__(self) -> "Term":
        return elementwise("not", self)

    def __abs__(self) -> "Term":
        return made("abs", self.shape, self.part, self)

    @property
    def producer(self) -> Any:
        """None for an argument."""
        return self.value.owner.operation if isinstance(self.value, ir.OpResult) else None

    @property
    def real(self) -> "Term":
        return self._part("real", 0) if self.is_complex else self

    @property
    def imag(self) -> "Term":
        return self._part("imag", 1) if self.is_complex else self.filled(0)

    def _part(self, name: str, operand: int) -> "Term":
        if self.producer is not None and self.producer.name == "stablehlo.complex":
            return Term(self.producer.operands[operand])
        return made(name, self.shape, self.part, self)

    def conj(self) -> "Term":
        return complex_of(self.real, -self.imag) if self.is_complex else self

    @property
    def parts(self) -> list["Term"]:
        """The real tensors that it is made of: one or two."""
        return [self.real, self.imag] if self.is_complex else [self]

    @staticmethod
    def of_parts(parts: Sequence["Term"]) -> "Term":
        return complex_of(*parts) if len(parts) == 2 else parts[0]

    def to(self, element: str) -> "Term":
        if element == self.element:
            return self
        # IREE fails on a conversion to an unsigned type of what the host has computed.
        if element.startswith("ui") and self.element.startswith("i"):
            return self.to(element.removeprefix("u")).bitcast(element)
        return made("convert", self.shape, element, self)

    def bitcast(self, element: str) -> "Term":
        """To a type of the same width."""
        if element == self.element:
            return self
        return made("bitcast_convert", self.shape, element, self)

    @property
    def signed(self) -> "Term":
        """With the same bits. Only StableHLO's own ops take unsigned integers."""
        return self.to(self.element.removeprefix("u"))

    @property
    def as_indices(self) -> "Term":
        """In a signed type that holds both each of them and every size."""
        return self.to("i64" if self.element in ("ui32", "i64", "ui64") else "i32")

    def filled(self, number: float) -> "Term":
        return scalar(number, self.element).broadcast(self.sizes())

    def static_size(self, axis: int) -> int:
        """Declines the rewrite if the size is dynamic."""
        size = self.shape[axis]
        require(size is not None)
        return size or 0

    def size(self, axis: int) -> Size:
        if (size := self.shape[axis]) is not None:
            return size
        along = integer(axis % self.rank)
        return made("get_dimension_size", (), "i32", self.signed, dimension=along)

    def sizes(self) -> list[Size]:
        return [self.size(axis) for axis in range(self.rank)]

    def broadcast(self, sizes: Sequence[Size], axes: Sequence[int] | None = None) -> "Term":
        """Its own axes become `axes`, which are the last ones by default."""
        shape, rank = static_part(sizes), len(sizes)
        if axes is None and shape == self.shape:
            return self
        mapped = integers(range(rank - self.rank, rank) if axes is None else axes)
        if None not in shape:
            return made("broadcast_in_dim", shape, self.element, self, broadcast_dimensions=mapped)
        return made(
            "dynamic_broadcast_in_dim",
            shape,
            self.element,
            self,
            vector_of(sizes),
            broadcast_dimensions=mapped,
            known_nonexpanding_dimensions=integers([a for a, n in enumerate(self.shape) if n != 1]),
        )

    def reshape(self, sizes: Sequence[Size]) -> "Term":
        shape = static_part(sizes)
        if shape == self.shape and shape.count(None) < 2:
            return self
        if None in shape:
            return made("dynamic_reshape", shape, self.element, self, vector_of(sizes))
        return made("reshape", shape, self.element, self)

    def transpose(self, order: Sequence[int]) -> "Term":
        if list(order) == sorted(order):
            return self
        shape = [self.shape[axis] for axis in order]
        return made("transpose", shape, self.element, self, permutation=integers(order))

    @property
    def transposed(self) -> "Term":
        """With its last two axes swapped."""
        return self.transpose([*range(self.rank - 2), self.rank - 1, self.rank - 2])

    def reverse(self, axes: Sequence[int]) -> "Term":
        """IREE cannot reverse unsigned integers, so their bits are reversed as signed ones."""
        x = self.signed
        return made("reverse", x.shape, x.element, x, dimensions=integers(axes)).to(self.element)

    def slice(self, axis: int, start: Size, count: Size) -> "Term":
        starts: list[Size] = [0] * self.rank
        starts[axis] = start
        limits = self.sizes()
        sizes = list(limits)
        limits[axis] = count + start
        sizes[axis] = count
        shape = static_part(sizes)
        strides = [1] * self.rank
        if None in (*self.shape, *static_part(limits)):
            bounds = (vector_of(each) for each in (starts, limits, strides))
            return made("real_dynamic_slice", shape, self.element, self, *bounds)
        return made(
            "slice",
            shape,
            self.element,
            self,
            start_indices=integers([size or 0 for size in static_part(starts)]),
            limit_indices=integers([size or 0 for size in static_part(limits)]),
            strides=integers(strides),
        )

    def extended(self, axis: int, count: int) -> "Term":
        """With that many zeros after the end of an axis."""
        sizes = self.sizes()
        sizes[axis] = count
        return concatenate([self, scalar(0, self.element).broadcast(sizes)], axis)

    def reduce(self, name: str, start: float, axis: int) -> "Term":
        """The axis stays, with the size 1."""
        axis %= self.rank
        sizes = self.sizes()
        type = tensor_type(self.shape[:axis] + self.shape[axis + 1 :], self.element)
        operands = [self.value, scalar(start, self.element).value]
        attributes = {"dimensions": integers([axis])}
        op = ir.Operation.create("stablehlo.reduce", [type], operands, attributes, regions=1)
        scalars = [tensor_type((), self.element)] * 2
        fill_region(op.regions[0], scalars, lambda x, y: [elementwise(name, x, y)])
        return Term(op.result).reshape([*sizes[:axis], 1, *sizes[axis + 1 :]])

    def sum(self, axis: int) -> "Term":
        return self.reduce("add", 0, axis)


def static_part(sizes: Sequence[Size]) -> tuple[int | None, ...]:
    return tuple(size if isinstance(size, int) else None for size in sizes)


def as_term(size: Size) -> Term:
    return scalar(size, "i32") if isinstance(size, int) else size


def vector_of(sizes: Sequence[Size]) -> Term:
    return concatenate([as_term(size).reshape([1]) for size in sizes], 0)


def scalar(number: float, element: str) -> Term:
    if element.startswith("complex"):
        part = element.removeprefix("complex<").removesuffix(">")
        return complex_of(scalar(number, part), scalar(0, part))
    type = tensor_type((), element)
    if isinstance(type.element_type, ir.IntegerType):
        value = ir.Attribute.parse(f"dense<{int(number)}> : {type}")
    else:
        value = ir.DenseElementsAttr.get_splat(type, ir.FloatAttr.get(type.element_type, number))
    return made("constant", (), element, value=value)


def table(array: Any, element: str) -> Term:
    """A constant of f32 or f64."""
    data = np.ascontiguousarray(array, {"f32": np.float32, "f64": np.float64}[element])
    return made("constant", data.shape, element, value=ir.DenseElementsAttr.get(data))


def iota(sizes: Sequence[Size], axis: int, element: str = "i32") -> Term:
    shape, along = static_part(sizes), integer(axis % len(sizes))
    if None in shape:
        return made("dynamic_iota", shape, element, vector_of(sizes), iota_dimension=along)
    return made("iota", shape, element, iota_dimension=along)


def concatenate(parts: Sequence[Term], axis: int) -> Term:
    shape, sizes = list(parts[0].shape), [part.shape[axis] for part in parts]
    shape[axis] = None if None in sizes else sum(size or 0 for size in sizes)
    along = integer(axis % len(shape))
    return made("concatenate", shape, parts[0].element, *parts, dimension=along)


def broadcast_together(terms: Sequence[Term]) -> list[Term]:
    """A dynamic size is taken not to be a 1 that stretches."""
    if len({term.shape for term in terms}) == 1:
        return list(terms)
    sizes = []
    for axis in range(-max(term.rank for term in terms), 0):
        longer = [term for term in terms if term.rank >= -axis and term.shape[axis] != 1]
        sizes.append(longer[0].size(axis) if longer else 1)
    return [term.broadcast(sizes) for term in terms]


def alike(*operands: Operand) -> list[Term]:
    """Of one shape and one type. Numbers take the terms' type, and reals become complex."""
    terms = [each for each in operands if isinstance(each, Term)]
    element = next((each for each in terms if each.is_complex), terms[0]).element
    return broadcast_together(
        [each.to(element) if isinstance(each, Term) else scalar(each, element) for each in operands]
    )


def elementwise(name: str, *operands: Operand) -> Term:
    terms = alike(*operands)
    return made(name, terms[0].shape, terms[0].element, *terms)


def where(condition: Term, x: Operand, y: Operand) -> Term:
    terms = broadcast_together([condition, *alike(x, y)])
    return made("select", terms[1].shape, terms[1].element, *terms)


def complex_of(real: Term, imaginary: Term) -> Term:
    return made("complex", real.shape, f"complex<{real.element}>", real, imaginary)


def contract(x: Term, axis: int, y: Term, batch_rank: int = 0) -> Term:
    """Sums over that axis of `x` and the rows of the matrices `y`, whose columns come last."""
    axis, batch = axis % x.rank, list(range(batch_rank))
    numbers = f"lhs_contracting_dimensions = [{axis}], rhs_contracting_dimensions = [{batch_rank}]"
    if batch:
        numbers = f"lhs_batching_dimensions = {batch}, rhs_batching_dimensions = {batch}, {numbers}"
    shape = (*x.shape[:axis], *x.shape[axis + 1 :], y.shape[-1])
    attribute = ir.Attribute.parse(f"#stablehlo.dot<{numbers}>")
    return made("dot_general", shape, x.element, x, y, dot_dimension_numbers=attribute)


def fill_region(region: Any, types: Sequence[Any], body: Callable[..., Sequence[Term]]) -> None:
    block = region.blocks.append(*types, arg_locs=[ir.Location.current] * len(types))
    with ir.InsertionPoint(block):
        results = body(*map(Term, block.arguments))
        ir.Operation.create("stablehlo.return", operands=[each.value for each in results])


def repeat(count: Size, body: Callable[..., Sequence[Term]], *state: Term) -> list[Term]:
    """A loop in which `body(counter, *state)` gives the next state."""
    values = [each.value for each in (scalar(0, "i32"), *state)]
    types = [value.type for value in values]
    op = ir.Operation.create("stablehlo.while", types, values, regions=2)
    fill_region(op.regions[0], types, lambda counter, *_: [counter < count])
    fill_region(op.regions[1], types, lambda counter, *rest: [counter + 1, *body(counter, *rest)])
    return [Term(result) for result in list(op.results)[1:]]


def operands_of(op: Any) -> list[Term]:
    return [Term(value) for value in op.operands]


def dimension_numbers(attribute: Any) -> dict[str, list[int]]:
    """IREE's bindings have only the attribute's text, which leaves out zeros and empty lists."""
    fields = re.findall(r"(\w+) = (\[.*?\]|\d+)", str(attribute))
    numbers = {name: [int(n) for n in re.findall(r"\d+", text)] for name, text in fields}
    return defaultdict(list, numbers)


def enum_of(op: Any, name: str) -> str:
    """Such as RFFT, for `#stablehlo<fft_type RFFT>`."""
    return str(op.attributes[name]).split()[-1].removesuffix(">")


def replace_uses(value: Any, replacement: Callable[[Any], Any]) -> None:
    """With what is made of it at the insertion point."""
    uses = [(use.owner, use.operand_number) for use in value.uses]
    new = replacement(value)
    for user, number in uses:
        user.operands[number] = new
