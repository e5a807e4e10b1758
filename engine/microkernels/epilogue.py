"""The elementwise ops that a kernel applies to its result before it stores it.

An epilogue is a list of lines such as `Add y in2`. An operand is a number, the kernel's result `y`,
one of the kernel's inputs `inN`, or the result `tN` of an earlier line.
"""

import operator
from collections.abc import Callable, Sequence

from passbench.engine.microkernels.code import Buffer, Index, Value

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
    numerator = _polynomial(_ERF_NUMERATOR, square)
    denominator = _polynomial(_ERF_DENOMINATOR, square)
    return _clip(x * numerator / denominator, -1, 1)


def _polynomial(coefficients: Sequence[float], x: Value) -> Value:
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


def apply_epilogue(
    lines: Sequence[str], y: Value, inputs: Sequence[Buffer], at: Index, channel: Index
) -> Value:
    """Apply the lines to the vector that goes to the position `at` of the result.

    An input is one number, one for each channel, or has the result's shape.
    """
    values = {"y": y}

    def operand(word: str) -> Value:
        if word in values:
            return values[word]
        if word.startswith("in") and word[2:].isdecimal():
            buffer = inputs[int(word[2:])]
            if all(size == 1 for size in buffer.shape):
                return buffer.item(0).broadcast(y.width)
            by_channel = all(size == 1 for size in buffer.shape[:-1])
            return buffer.load(channel if by_channel else at, y.width)
        return y.code.constant(float(word), "f32").broadcast(y.width)

    for number, line in enumerate(lines):
        kind, *words = line.split()
        values[f"t{number}"] = y = OPS[kind](*map(operand, words))
    return y
