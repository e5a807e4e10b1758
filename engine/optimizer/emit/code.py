"""Writes the body of an MLIR function, with Python's operators for the arithmetic."""

import functools
import itertools
import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from passbench.engine.optimizer.emit.types import Memory, Type, Vector, element_of, is_float

# A size or position: known now, or computed in the kernel.
Index: TypeAlias = "int | Value"
Shape: TypeAlias = tuple[Index, ...]


@dataclass(frozen=True, eq=False)
class Value:
    """An SSA value. A plain number beside it takes its type."""

    code: "Code"
    name: str
    type: Type

    def __str__(self) -> str:
        return self.name

    @property
    def element(self) -> str:
        return element_of(self.type)

    @property
    def width(self) -> int:
        assert isinstance(self.type, Vector)
        return self.type.width

    def like(self, other: "Value | float") -> "Value":
        return other if isinstance(other, Value) else self.code.constant(other, self.type)

    def apply(self, op: str, *others: "Value | float") -> "Value":
        """An op whose operands and result all have this value's type."""
        operands = ", ".join(str(self.like(each)) for each in (self, *others))
        return self.code.op(f"{op} {operands} : {self.type}", self.type)

    def convert(self, op: str, element: str) -> "Value":
        type = Vector(element, self.width) if isinstance(self.type, Vector) else element
        return self.code.op(f"{op} {self} : {self.type} to {type}", type)

    def reinterpret(self, element: str, width: int) -> "Value":
        type = Vector(element, width)
        return self.code.op(f"vector.bitcast {self} : {self.type} to {type}", type)

    def broadcast(self, width: int) -> "Value":
        type = Vector(self.element, width)
        return self.code.op(f"vector.broadcast {self} : {self.type} to {type}", type)

    def lane(self, number: int) -> "Value":
        text = f"vector.extract {self}[{number}] : {self.element} from {self.type}"
        return self.code.op(text, self.element)

    def shuffle(self, order: Sequence[int], other: "Value | None" = None) -> "Value":
        text = f"vector.shuffle {self}, {other or self} {list(order)} : {self.type}, {self.type}"
        return self.code.op(text, Vector(self.element, len(order)))

    def reduce(self, kind: str) -> "Value":
        """Over its lanes."""
        fast = " fastmath<reassoc>" if kind == "add" and is_float(self.type) else ""
        text = f"vector.reduction <{kind}>, {self}{fast} : {self.type} into {self.element}"
        return self.code.op(text, self.element)

    def below(self, limit: "Value | float") -> "Value":
        """For indices, which compare without a sign: a negative one is below nothing."""
        return self.code.op(f"arith.cmpi ult, {self}, {self.like(limit)} : {self.type}", "i1")

    def select(self, then: "Value", otherwise: "Value | float") -> "Value":
        types = then.type if self.type == "i1" else f"{self.type}, {then.type}"
        text = f"arith.select {self}, {then}, {then.like(otherwise)} : {types}"
        return self.code.op(text, then.type)

    def at_least(self, bound: "Value | float") -> "Value":
        """One instruction, unlike `maximum`. A NaN here stays, and one in `bound` is ignored."""
        return self._bounded("olt", self.like(bound))

    def at_most(self, bound: "Value | float") -> "Value":
        return self._bounded("ogt", self.like(bound))

    def _bounded(self, predicate: str, bound: "Value") -> "Value":
        beyond = self.code.op(f"arith.cmpf {predicate}, {self}, {bound} : {self.type}", "i1")
        flags = Vector("i1", self.width) if isinstance(self.type, Vector) else "i1"
        return Value(self.code, beyond.name, flags).select(bound, self)

    def fma(self, factor: "Value | float", addend: "Value | float") -> "Value":
        return self.apply("vector.fma", factor, addend)

    def maximum(self, other: "Value | float") -> "Value":
        return self._arith("maximumf", "maxsi", other)

    def minimum(self, other: "Value | float") -> "Value":
        return self._arith("minimumf", "minsi", other)

    def _arith(self, on_floats: str, on_integers: str, other: "Value | float") -> "Value":
        return self.apply(f"arith.{on_floats if is_float(self.type) else on_integers}", other)

    def __add__(self, other: "Value | float") -> "Value":
        return self if other == 0 else self._arith("addf", "addi", other)

    def __sub__(self, other: "Value | float") -> "Value":
        return self if other == 0 else self._arith("subf", "subi", other)

    def __mul__(self, other: "Value | float") -> "Value":
        return self if other == 1 else self._arith("mulf", "muli", other)

    def __truediv__(self, other: "Value | float") -> "Value":
        return self if other == 1 else self._arith("divf", "divui", other)

    def __mod__(self, other: "Value | float") -> "Value":
        return self.apply("arith.remui", other)

    def __and__(self, other: "Value") -> "Value":
        return self.apply("arith.andi", other)

    def __rsub__(self, other: float) -> "Value":
        return self.like(other) - self

    def __rtruediv__(self, other: float) -> "Value":
        return self.like(other) / self

    def __rmod__(self, other: float) -> "Value":
        return self.like(other) % self

    __radd__ = __add__
    __rfloordiv__ = __rtruediv__
    __rmul__ = __mul__
    __floordiv__ = __truediv__


def bits_of(number: float, element: str) -> str:
    """A float's literal in hexadecimal, which also spells infinities."""
    if element == "f16":
        return f"0x{np.float16(number).view(np.uint16):04X}"
    return f"0x{np.float32(number).view(np.uint32):08X}"


def ceil_div(size: Index, block: int) -> Index:
    """How many blocks cover `size`."""
    return (size + (block - 1)) // block


def product(sizes: Sequence[Index]) -> Index:
    return functools.reduce(operator.mul, sizes, 1)


def static(size: Index) -> int:
    assert isinstance(size, int)
    return size


def minimum_of(a: Index, b: Index) -> Index:
    if isinstance(a, Value):
        return a.minimum(b)
    return b.minimum(a) if isinstance(b, Value) else min(a, b)


class Code:
    def __init__(self, depth: int = 0) -> None:
        self.lines: list[str] = []
        self._depth = depth
        self._numbers = itertools.count()

    def line(self, text: str) -> None:
        self.lines.append("  " * self._depth + text)

    def fresh(self, type: Type) -> Value:
        return Value(self, f"%v{next(self._numbers)}", type)

    def op(self, text: str, type: Type) -> Value:
        result = self.fresh(type)
        self.line(f"{result} = {text}")
        return result

    def constant(self, number: float, type: Type) -> Value:
        if is_float(type):
            text = bits_of(number, element_of(type))
        else:
            text = str(abs(int(number)) if type == "i1" else int(number))
        literal = f"dense<{text}>" if isinstance(type, Vector) else text
        return self.op(f"arith.constant {literal} : {type}", type)

    def index(self, index: Index) -> Value:
        return index if isinstance(index, Value) else self.constant(index, "index")

    def vector(self, items: Sequence[Value]) -> Value:
        type = Vector(items[0].element, len(items))
        return self.op(f"vector.from_elements {', '.join(map(str, items))} : {type}", type)

    @contextmanager
    def nested(self, head: str) -> Iterator[None]:
        self.line(f"{head} {{")
        self._depth += 1
        yield
        self._depth -= 1
        self.line("}")

    def branch(self, condition: Value) -> Iterator[bool]:
        """Python's `for` writes both sides: first the one where `condition` holds."""
        for side, head in ((True, f"scf.if {condition}"), (False, "else")):
            with self.nested(head):
                yield side

    @contextmanager
    def when(self, condition: Value | None) -> Iterator[None]:
        """None is a condition that always holds."""
        with self.nested(f"scf.if {condition}") if condition else nullcontext():
            yield

    def either(self, condition: Value, then: Callable[[], Value], otherwise: Value) -> Value:
        """Unlike `select`, it runs the code of `then` only where the condition holds."""
        result = self.fresh(otherwise.type)
        with self.nested(f"{result} = scf.if {condition} -> {result.type}"):
            self.line(f"scf.yield {then()} : {result.type}")
        with self.nested("else"):
            self.line(f"scf.yield {otherwise} : {result.type}")
        return result

    def loop(self, start: Index, stop: Index, step: int = 1) -> Iterator[Value]:
        """Python's `for` runs the body once, which writes the body of the kernel's loop."""
        counter = self.fresh("index")
        with self.nested(self._range(counter, start, stop, step)):
            yield counter

    def block(self, number: Index, size: int, total: Index) -> Iterator[Value]:
        """A loop over one of the blocks that cover `total`. The last may be short."""
        first = number * size
        return self.loop(first, minimum_of(first + size, total))

    def fold(
        self,
        stop: Index,
        initial: Sequence[Value],
        body: Callable[[Value, list[Value]], Sequence[Value]],
        step: int = 1,
        start: Index = 0,
    ) -> list[Value]:
        """A loop that carries values from one round to the next."""
        counter = self.fresh("index")
        carried = [self.fresh(value.type) for value in initial]
        results = [self.fresh(value.type) for value in initial]
        types = ", ".join(str(value.type) for value in initial)
        pairs = ", ".join(f"{a} = {b}" for a, b in zip(carried, initial, strict=True))
        head = f"{self._range(counter, start, stop, step)} iter_args({pairs}) -> ({types})"
        with self.nested(f"{', '.join(map(str, results))} = {head}"):
            self.line(f"scf.yield {', '.join(map(str, body(counter, carried)))} : {types}")
        return results

    def _range(self, counter: Value, start: Index, stop: Index, step: int) -> str:
        first, last, stride = map(self.index, (start, stop, step))
        return f"scf.for {counter} = {first} to {last} step {stride}"


@dataclass(frozen=True)
class Buffer:
    """A tensor's elements in one row."""

    memory: Value
    shape: Shape

    @staticmethod
    def on_stack(code: Code, size: int, element: str = "f32") -> "Buffer":
        type = Memory(element, size)
        return Buffer(code.op(f"memref.alloca() alignment = 64 : {type}", type), (size,))

    def item(self, at: Index) -> Value:
        text = f"memref.load {self._place(at)} : {self.memory.type}"
        return self.memory.code.op(text, self.memory.element)

    def load(self, at: Index, width: int) -> Value:
        type = Vector(self.memory.element, width)
        text = f"vector.load {self._place(at)} : {self.memory.type}, {type}"
        return self.memory.code.op(text, type)

    def prefetch(self, at: Index, level: int = 2) -> None:
        """Into the cache of that level. A place past the end does no harm."""
        hint = f"read, locality<{4 - level}>, data"
        self.memory.code.line(f"memref.prefetch {self._place(at)}, {hint} : {self.memory.type}")

    def unsized(self) -> Value:
        """Its memory, in a type that `select` can mix with another buffer's."""
        type = Memory(self.memory.element, None)
        return self.memory.code.op(
            f"memref.cast {self.memory} : {self.memory.type} to {type}", type
        )

    def store(self, at: Index, value: Value) -> None:
        place = f"{value}, {self._place(at)} : {self.memory.type}"
        is_vector = isinstance(value.type, Vector)
        text = f"vector.store {place}, {value.type}" if is_vector else f"memref.store {place}"
        self.memory.code.line(text)

    def _place(self, at: Index) -> str:
        return f"{self.memory}[{self.memory.code.index(at)}]"
