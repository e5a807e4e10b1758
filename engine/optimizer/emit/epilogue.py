"""The elementwise ops that a kernel applies to its result before it stores it.

An epilogue is a list of lines such as `Add y in2`. An operand is the kernel's result `y`, one of
its inputs `inN`, the result `tN` of an earlier line, or a number, as in `0.5` or `7:i32`. A line
can also be any of MLIR's elementwise ops, as `name|type` or `name|type|predicate`.

An input is rows of channels, and has one of either where it is the same for all. With `inN/49%7`,
the result's row r takes its row r / 49 % 7.
"""

import operator
import re
from collections.abc import Callable, Sequence

from passbench.engine.optimizer.emit.code import Buffer, Code, Index, Value, vector_of

_INPUT = re.compile(r"in(\d+)(?:/(\d+))?(?:%(\d+))?")
# A minimax fit of erf(x) / x as a ratio of polynomials in x squared. In f32 it is off by 4e-7.
_ERF_LIMIT = 3.92
_ERF_NUMERATOR = (
    2.05008463e-6,
    2.84883705e-4,
    3.76564965e-3,
    0.0527488235,
    0.190407196,
    1.12837915,
)
_ERF_DENOMINATOR = (3.80917394e-5, 1.16254392e-3, 0.0149692814, 0.114109417, 0.502076724, 1.0)


def _clip(x: Value, low: Value | float, high: Value | float) -> Value:
    return x.at_least(low).at_most(high)


def _erf(x: Value) -> Value:
    x = _clip(x, -_ERF_LIMIT, _ERF_LIMIT)
    square = x * x
    numerator = polynomial(_ERF_NUMERATOR, square)
    denominator = polynomial(_ERF_DENOMINATOR, square)
    return _clip(x * numerator / denominator, -1, 1)


def polynomial(coefficients: Sequence[float], x: Value) -> Value:
    """By Horner's rule. The coefficient of the highest power comes first."""
    total = x.like(coefficients[0])
    for coefficient in coefficients[1:]:
        total = total.fma(x, coefficient)
    return total


OPS: dict[str, Callable[..., Value]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "Div": operator.truediv,
    "Max": Value.maximum,
    "Min": Value.minimum,
    "AtLeast": Value.at_least,
    "AtMost": Value.at_most,
    "Cast": lambda x: x.convert("arith.sitofp", "f32"),
    "Clip": _clip,
    "Erf": _erf,
    "Gelu": lambda x: x * 0.5 * (_erf(x * 0.5**0.5) + 1),
    "HardSigmoid": lambda x, alpha, beta: _clip(x.fma(alpha, beta), 0, 1),
    "HardSwish": lambda x: x * _clip(x.fma(1 / 6, 0.5), 0, 1),
    "LeakyRelu": lambda x, alpha: x.at_most(0).fma(alpha, x.at_least(0)),
    "Relu": lambda x: x.at_least(0),
    "Sigmoid": lambda x: 1 / ((0 - x).apply("math.exp") + 1),
    "Tanh": lambda x: x.apply("math.tanh"),
}


class Evaluation:
    """The lines' values for the vector at the position `at` of a result with `features` channels.

    Only those that are asked for are written. `known` has `y`, or any other value to start from.
    """

    def __init__(
        self,
        lines: Sequence[str],
        inputs: Sequence[Buffer],
        known: dict[str, Value],
        place: tuple[Index, Index, Index],
        lanes: int,
    ) -> None:
        self._lines, self._inputs, self._known, self._lanes = lines, inputs, dict(known), lanes
        self._at, self._channel, self._features = place
        self._code = inputs[0].memory.code

    def of(self, word: str) -> Value:
        if word not in self._known:
            self._known[word] = self._compute(word)
        return self._known[word]

    def _compute(self, word: str) -> Value:
        if word.startswith("t"):
            kind, *words = self._lines[int(word[1:])].split()
            operands = [self.of(each) for each in words]
            return OPS[kind](*operands) if kind in OPS else _spelled_out(self._code, kind, operands)
        if found := _INPUT.fullmatch(word):
            return self._read(self._inputs[int(found[1])], found[2], found[3])
        number, _, element = word.partition(":")
        scalar = self._code.constant(int(number) if element else float(number), element or "f32")
        return scalar.broadcast(self._lanes)

    def _read(self, buffer: Buffer, divisor: str | None, modulus: str | None) -> Value:
        *rows, channels = buffer.shape or (1,)
        if all(size == 1 for size in rows):
            row: Index = 0
        elif channels != 1 and not (divisor or modulus):
            return buffer.load(self._at, self._lanes)
        else:
            row = (self._at - self._channel) // self._features // int(divisor or 1)
            row = row % int(modulus) if modulus else row
        if channels == 1:
            return buffer.item(row).broadcast(self._lanes)
        return buffer.load(row * channels + self._channel, self._lanes)


def apply_epilogue(
    lines: Sequence[str], y: Value, inputs: Sequence[Buffer], place: tuple[Index, Index, Index]
) -> Value:
    """`place` is the vector's position in the result, its first channel, and all the channels."""
    last = f"t{len(lines) - 1}" if lines else "y"
    return Evaluation(lines, inputs, {"y": y}, place, y.width).of(last)


def _spelled_out(code: Code, kind: str, operands: list[Value]) -> Value:
    name, element, *predicate = kind.split("|")
    type = vector_of(element, operands[0].width)
    properties = f" <{{predicate = {predicate[0]}}}>" if predicate else ""
    signature = f"({', '.join(each.type for each in operands)}) -> {type}"
    return code.op(f'"{name}"({", ".join(map(str, operands))}){properties} : {signature}', type)
