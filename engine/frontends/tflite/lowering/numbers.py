"""Scalars with Python's operators, which make `arith` and `math` ops. For workers."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from iree.compiler import ir
from iree.compiler.dialects import arith, scf

from passbench.engine.compiler.mlir.building import made
from passbench.engine.formulas import complex_numbers
from passbench.engine.formulas.arrays import Elementwise, Function
from passbench.engine.formulas.complex_numbers import Complex

# A size or an index. It is a plain number if it is static.
Size: TypeAlias = "Number | int"
Scalar: TypeAlias = "Number | float"

_PREDICATES = {
    "eq": (arith.CmpIPredicate.eq, arith.CmpFPredicate.OEQ),
    "ne": (arith.CmpIPredicate.ne, arith.CmpFPredicate.UNE),
    "lt": (arith.CmpIPredicate.slt, arith.CmpFPredicate.OLT),
    "le": (arith.CmpIPredicate.sle, arith.CmpFPredicate.OLE),
}


class Number:
    """A float, a signed integer, an index or a boolean. As in C, `//` and `%` round towards 0."""

    def __init__(self, value: Any) -> None:
        self.value = value
        self.is_float = isinstance(value.type, ir.FloatType)

    def like(self, other: Scalar) -> "Number":
        """A plain number takes the type of this one."""
        return other if isinstance(other, Number) else constant(other, self.value.type)

    def combined(self, other: Scalar, of_integers: str, of_floats: str = "") -> "Number":
        name = of_floats if self.is_float else of_integers
        return Number(made(f"arith.{name}", self.value.type, self.value, self.like(other).value))

    def math(self, name: str, *others: "Number") -> "Number":
        return Number(made(f"math.{name}", self.value.type, self.value, *(x.value for x in others)))

    def __add__(self, other: Scalar) -> "Number":
        return self.combined(other, "addi", "addf")

    def __radd__(self, other: Scalar) -> "Number":
        return self + other

    def __sub__(self, other: Scalar) -> "Number":
        return self.combined(other, "subi", "subf")

    def __rsub__(self, other: Scalar) -> "Number":
        return self.like(other) - self

    def __neg__(self) -> "Number":
        return Number(arith.negf(self.value)) if self.is_float else 0 - self

    def __mul__(self, other: Scalar) -> "Number":
        return self.combined(other, "muli", "mulf")

    def __rmul__(self, other: Scalar) -> "Number":
        return self * other

    def __truediv__(self, other: Scalar) -> "Number":
        return self.combined(other, "divsi", "divf")

    def __rtruediv__(self, other: Scalar) -> "Number":
        return self.like(other) / self

    def __floordiv__(self, other: Scalar) -> "Number":
        return self / other

    def __rfloordiv__(self, other: Scalar) -> "Number":
        return self.like(other) / self

    def __mod__(self, other: Scalar) -> "Number":
        return self.combined(other, "remsi", "remf")

    def __and__(self, other: Scalar) -> "Number":
        return self.combined(other, "andi")

    def __or__(self, other: Scalar) -> "Number":
        return self.combined(other, "ori")

    def __xor__(self, other: Scalar) -> "Number":
        return self.combined(other, "xori")

    def __invert__(self) -> "Number":
        """Of a boolean."""
        return self.equals(0)

    def __abs__(self) -> "Number":
        return self.math("absf") if self.is_float else maximum(self, -self)

    def __lt__(self, other: Scalar) -> "Number":
        return self._compared("lt", other)

    def __le__(self, other: Scalar) -> "Number":
        return self._compared("le", other)

    def __gt__(self, other: Scalar) -> "Number":
        return self.like(other) < self

    def __ge__(self, other: Scalar) -> "Number":
        return self.like(other) <= self

    def equals(self, other: Scalar) -> "Number":
        return self._compared("eq", other)

    def differs(self, other: Scalar) -> "Number":
        return self._compared("ne", other)

    def _compared(self, name: str, other: Scalar) -> "Number":
        of_integers, of_floats = _PREDICATES[name]
        if self.is_float:
            return Number(arith.cmpf(of_floats, self.value, self.like(other).value))
        return Number(arith.cmpi(of_integers, self.value, self.like(other).value))

    def to(self, element: Any) -> "Number":
        """As C converts. `element` is a type of MLIR, or its name."""
        old = self.value.type
        new = ir.Type.parse(element) if isinstance(element, str) else element
        if old == new:
            return self
        if str(new) == "i1":
            return self.differs(0)
        if "index" in (str(old), str(new)):
            if self.is_float or isinstance(new, ir.FloatType) or str(old) == "i1":
                return self.to("i32").to(new)
            return Number(arith.index_cast(new, self.value))
        return Number(made(f"arith.{_conversion(old, new)}", new, self.value))


def _conversion(old: Any, new: Any) -> str:
    is_wider = new.width > old.width
    if isinstance(old, ir.FloatType):
        return ("extf" if is_wider else "truncf") if isinstance(new, ir.FloatType) else "fptosi"
    if isinstance(new, ir.FloatType):
        return "uitofp" if old.width == 1 else "sitofp"
    if old.width == 1:
        return "extui"
    return "extsi" if is_wider else "trunci"


def as_complex(x: "Scalar | Complex[Number]") -> Complex[Number]:
    """Of f32, which is TFLite's only complex type."""
    if isinstance(x, Complex):
        return x
    zero = constant(0, ir.F32Type.get())
    return Complex(zero.like(x).to("f32"), zero)


def constant(number: float, type: Any) -> Number:
    plain = float(number) if isinstance(type, ir.FloatType) else int(number)
    return Number(arith.constant(type, plain))


def index(size: Size) -> Number:
    return size.to("index") if isinstance(size, Number) else constant(size, ir.IndexType.get())


def where(condition: Any, x: Any, y: Any) -> Any:
    """Two plain numbers are indices, unless the condition is plain too."""
    if not isinstance(condition, Number):
        return x if condition else y
    if isinstance(x, Complex) or isinstance(y, Complex):
        return complex_numbers.where(xp, condition, as_complex(x), as_complex(y))
    typed = next((each for each in (x, y) if isinstance(each, Number)), None) or index(0)
    return Number(arith.select(condition.value, typed.like(x).value, typed.like(y).value))


def minimum(x: Any, y: Any) -> Any:
    if isinstance(x, Number):
        return x.combined(y, "minsi", "minimumf")
    return minimum(y, x) if isinstance(y, Number) else min(x, y)


def maximum(x: Any, y: Any) -> Any:
    if isinstance(x, Number):
        return x.combined(y, "maxsi", "maximumf")
    return maximum(y, x) if isinstance(y, Number) else max(x, y)


def clamp(x: Any, low: Any, high: Any) -> Any:
    return maximum(minimum(x, high), low)


def equal(x: Size, y: Size) -> Any:
    if isinstance(x, Number):
        return x.equals(y)
    return y.equals(x) if isinstance(y, Number) else x == y


class _Numbers(Elementwise[Number]):
    """Scalars as the arrays of the shared formulas."""

    equal = staticmethod(Number.equals)
    where = staticmethod(where)

    def math(self, name: Function, *operands: Number) -> Number:
        first, *others = operands
        extreme = {"maximum": maximum, "minimum": minimum}.get(name)
        return extreme(*operands) if extreme else first.math(name, *others)


xp = _Numbers()


def product(sizes: Sequence[Size]) -> Size:
    total: Size = 1
    for size in sizes:
        total = total * size
    return total


def unravel(position: Size, sizes: Sequence[Size]) -> list[Any]:
    """The indices of an element of a tensor, from its position in row-major order."""
    places = []
    rest = index(position)
    for size in reversed(sizes[1:]):
        places.append(rest % size)
        rest = rest // size
    return [rest, *reversed(places)] if sizes else []


def fold(
    counts: Sequence[Size],
    step: Callable[..., Sequence[Number]],
    *state: Number,
) -> list[Number]:
    """Nested loops, in which `step(counters, *state)` gives the next state."""
    if not counts:
        return list(step([], *state))
    bounds = (index(each).value for each in (0, counts[0], 1))
    loop = scf.ForOp(*bounds, [each.value for each in state])
    with ir.InsertionPoint(loop.body):
        counter = Number(loop.induction_variable)
        carried = map(Number, loop.inner_iter_args)
        after = fold(counts[1:], lambda inner, *rest: step([counter, *inner], *rest), *carried)
        scf.YieldOp([each.value for each in after])
    return list(map(Number, loop.results))
