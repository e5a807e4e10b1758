"""The value of one element of a tensor, as a tree."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from passbench.engine.optimizer.graph.tensors import Axes, Operand, Size, Tensor


class Expression:
    """Only an `Apply` has an `op`. Two are equal only if they are the same object."""

    element: str
    op: str = ""
    operands: tuple["Expression", ...] = ()

    def walk(self) -> list["Expression"]:
        """Each once, with the operands before their users."""
        seen: dict[Expression, None] = {}

        def visit(each: Expression) -> None:
            if each not in seen:
                for operand in each.operands:
                    visit(operand)
                seen[each] = None

        visit(self)
        return list(seen)

    def loads(self) -> list["Load"]:
        return [part for part in self.walk() if isinstance(part, Load)]

    def rows(self) -> list["Row"]:
        return [part for part in self.walk() if isinstance(part, Row)]

    def rebuilt(self, change: Callable[["Expression"], "Expression | None"]) -> "Expression":
        """`change` sees each part with its new operands, and may give another in its place."""
        new: dict[Expression, Expression] = {}
        for each in self.walk():
            part = each.with_operands(tuple(new[operand] for operand in each.operands))
            new[each] = change(part) or part
        return new[self]

    def with_operands(self, operands: tuple["Expression", ...]) -> "Expression":
        if operands == self.operands:
            return self
        assert isinstance(self, Apply | Row | Extract)
        return replace(self, operands=operands)


@dataclass(eq=False)
class Apply(Expression):
    """One of MLIR's elementwise ops. A comparison has MLIR's number for its `predicate`."""

    op: str = field()
    element: str
    operands: tuple[Expression, ...] = field()
    predicate: int | None = None


@dataclass(eq=False)
class Number(Expression):
    element: str
    value: Any


@dataclass(eq=False)
class Load(Expression):
    """An element of `tensor`, which is read along those `axes`."""

    tensor: Tensor
    axes: Axes

    def __post_init__(self) -> None:
        self.element = self.tensor.element


@dataclass(eq=False)
class Row(Expression):
    """Its one operand, reduced along an `axis` of that `size`. `kind` is `vector.reduction`'s."""

    element: str
    operands: tuple[Expression, ...] = field()
    kind: str
    axis: int
    size: Size


@dataclass(eq=False)
class Position(Expression):
    """The element's own index along an axis."""

    element: str
    axis: int


@dataclass(eq=False)
class Extract(Expression):
    """The element of `table` whose indices are the operands."""

    element: str
    operands: tuple[Expression, ...] = field()
    table: Tensor


@dataclass(eq=False)
class Argument(Expression):
    """In the body of a Linalg op: an element of its operand with that `number`."""

    element: str
    number: int


@dataclass(eq=False)
class KernelResult(Expression):
    """In an epilogue: what the kernel has computed."""

    element: str


@dataclass(eq=False)
class KernelInput(Expression):
    """In an epilogue: an operand of rows and channels.

    The result's row r takes its row r // `divisor`, modulo any `modulus`.
    """

    operand: Operand
    divisor: int = 1
    modulus: int = 0

    def __post_init__(self) -> None:
        self.element = self.operand.tensor.element


RESULTS = {element: KernelResult(element) for element in ("f32", "i32", "i8")}


@dataclass(eq=False)
class Map(Tensor):
    """An elementwise op. A reduction is one too, with a size of 1 on the axis of its Row.

    The last op of a region has the expression of that whole `region` too.
    """

    expression: Expression
    op: Any
    region: Expression | None = None


def is_number(part: Expression, value: float) -> bool:
    return isinstance(part, Number) and part.value == value


def number_last(part: Expression) -> tuple[Expression, Expression]:
    """The operands of an op that takes two in any order."""
    first, second = sorted(part.operands, key=lambda each: isinstance(each, Number))
    return first, second
