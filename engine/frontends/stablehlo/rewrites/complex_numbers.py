"""Ops on complex numbers, as ops on their real and imaginary parts.

Each rewrite ends in a `stablehlo.complex`, and the next one reads the parts from there. So complex
tensors remain only where a function or a loop takes or gives them.
"""

import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np
from iree.compiler import ir

from passbench.engine.compiler.mlir.building import attributes_of
from passbench.engine.compiler.mlir.program import terminator_of
from passbench.engine.frontends.stablehlo.rewrites.bodies import body_of, only_step
from passbench.engine.frontends.stablehlo.rewrites.terms import (
    Term,
    complex_of,
    elementwise,
    enum_of,
    fill_region,
    made,
    operands_of,
    tensor_type,
    where,
)
from passbench.engine.passes.rewriting import Rules, require

RULES = Rules("stablehlo.")

_DTYPES = {"f32": np.float32, "f64": np.float64}
_LINEAR = """add subtract negate select reshape dynamic_reshape transpose broadcast broadcast_in_dim
dynamic_broadcast_in_dim slice dynamic_slice real_dynamic_slice dynamic_update_slice concatenate pad
dynamic_pad reverse gather dynamic_gather""".split()


def _gives_complex(op: Any) -> bool:
    return any(is_complex(result) for result in op.results)


def _takes_complex(op: Any) -> bool:
    return is_complex(op.operands[0])


def is_complex(value: Any) -> bool:
    return isinstance(getattr(value.type, "element_type", None), ir.ComplexType)


@RULES("constant", when=_gives_complex)
def constant_of_each_part(op: Any) -> list[Any]:
    """A complex constant becomes two real ones. IREE cannot evaluate what is computed from it."""
    result = Term(op.result)
    # The bindings raise on such an attribute, so its numbers come from the text.
    listed = re.search(r"dense<(.+?)>", op.get_asm(use_local_scope=True))
    require(listed and result.part in _DTYPES)
    pairs = _numbers_in(listed[1] if listed else "", result.part).reshape(-1, 2)
    parts = []
    for numbers in pairs.T:
        shape = op.result.type.shape if numbers.size > 1 else ()
        value = ir.DenseElementsAttr.get(numbers.reshape(shape).copy())
        parts.append(made("constant", shape, result.part, value=value).broadcast(result.sizes()))
    return [complex_of(*parts).value]


def _numbers_in(text: str, part: str) -> Any:
    """A long attribute is printed as its bytes."""
    if text.startswith('"0x'):
        return np.frombuffer(bytes.fromhex(text[3:-1]), _DTYPES[part])
    numbers = re.findall(r"[-+.\w]+", text)
    return np.array(
        ir.Attribute.parse(f"dense<[{','.join(numbers)}]> : tensor<{len(numbers)}x{part}>")
    )


@RULES(*_LINEAR, when=_gives_complex)
def move_or_add_each_part(op: Any) -> list[Any]:
    """An op that only moves or adds complex numbers is applied to each part."""
    return [complex_of(*(_again(op, parts) for parts in _parts_of_operands(op))).value]


@RULES("reduce", "reduce_window", "scatter", when=_gives_complex)
def accumulate_each_part(op: Any) -> list[Any]:
    """A sum or a scatter of complex numbers is applied to each part."""
    body = body_of(op)
    adds = only_step(body) == "add"
    replaces = len(body.operations) == 1 and terminator_of(body).operands[0] == body.arguments[1]
    require(len(op.results) == 1 and (adds or replaces))
    results = [_again(op, parts) for parts in _parts_of_operands(op)]
    for each in results:
        scalars = [tensor_type((), each.element)] * 2
        fill_region(each.producer.regions[0], scalars, lambda x, y: [x + y if adds else y])
    return [complex_of(*results).value]


@RULES("multiply", "dot", "dot_general", "convolution", "dynamic_conv", when=_gives_complex)
def multiply_parts(op: Any) -> list[Any]:
    """A product of complex numbers or matrices becomes four real ones."""
    x, y, *padding = operands_of(op)

    def product(a: Term, b: Term) -> Term:
        return _again(op, [a, b, *padding])

    real = product(x.real, y.real) - product(x.imag, y.imag)
    return [complex_of(real, product(x.real, y.imag) + product(x.imag, y.real)).value]


@RULES("compare", when=_takes_complex)
def compare_parts(op: Any) -> list[Any]:
    """Complex numbers are equal if both of their parts are."""
    x, y = operands_of(op)
    direction = enum_of(op, "comparison_direction")
    require(direction in ("EQ", "NE"))
    equal = x.real.eq(y.real) & x.imag.eq(y.imag)
    return [(equal if direction == "EQ" else ~equal).value]


@RULES("convert", when=lambda op: _takes_complex(op) or _gives_complex(op))
def convert_parts(op: Any) -> list[Any]:
    """A conversion from or to complex numbers converts each part."""
    x, result = Term(op.operands[0]), Term(op.result)
    if not result.is_complex:
        return [x.real.to(result.element).value]
    return [complex_of(x.real.to(result.part), x.imag.to(result.part)).value]


@RULES("iota", "dynamic_iota", when=_gives_complex)
def real_iota(op: Any) -> list[Any]:
    """An iota has no imaginary part."""
    real = _again(op, operands_of(op))
    return [complex_of(real, real.filled(0)).value]


@RULES("real", "imag", when=_takes_complex)
def read_part(op: Any) -> list[Any]:
    """A part of a complex number is read from where the number was put together."""
    x = Term(op.operands[0])
    require(x.producer is not None and x.producer.name == "stablehlo.complex")
    return [(x.real if op.name == "stablehlo.real" else x.imag).value]


@RULES("abs", when=_takes_complex)
def magnitude(op: Any) -> list[Any]:
    """The magnitude of a complex number, computed so that it does not overflow."""
    x = Term(op.operands[0])
    return [_hypot(x.real, x.imag).value]


def _hypot(x: Term, y: Term) -> Term:
    large, small = (elementwise(name, abs(x), abs(y)) for name in ("maximum", "minimum"))
    ratio = where(large.eq(small), 1, small / large)
    return large * elementwise("sqrt", 1 + ratio * ratio)


def _divide(a: Term, b: Term, c: Term, d: Term) -> tuple[Term, Term]:
    scale = elementwise("maximum", abs(c), abs(d))
    is_zero, x, y = scale.eq(0), c / scale, d / scale
    divisor = c * x + d * y
    real, imaginary = (a * x + b * y) / divisor, (b * x - a * y) / divisor
    return where(is_zero, a / scale, real), where(is_zero, b / scale, imaginary)


def _exp(x: Term, y: Term) -> tuple[Term, Term]:
    size = elementwise("exponential", x)
    return size * _cos(y), where(y.eq(0), y, size * _sin(y))


def _expm1(x: Term, y: Term) -> tuple[Term, Term]:
    half = _sin(y * 0.5)
    return elementwise("exponential_minus_one", x) * _cos(y) - 2 * half * half, _exp(x, y)[1]


def _log(x: Term, y: Term) -> tuple[Term, Term]:
    return elementwise("log", _hypot(x, y)), _angle(x, y)


def _log1p(x: Term, y: Term) -> tuple[Term, Term]:
    real, angle = _log(x + 1, y)
    near_zero = 0.5 * elementwise("log_plus_one", x * (x + 2) + y * y)
    return where(_hypot(x, y) < 0.5, near_zero, real), angle


def _sqrt(x: Term, y: Term) -> tuple[Term, Term]:
    large = elementwise("sqrt", abs(x) * 0.5 + _hypot(x, y) * 0.5)
    small = where(large.eq(0), 0, abs(y) / (2 * large))
    imaginary = where(x < 0, large, small)
    return where(x < 0, small, large), where(y < 0, -imaginary, imaginary)


def _rsqrt(x: Term, y: Term) -> tuple[Term, Term]:
    return _divide(x.filled(1), x.filled(0), *_sqrt(x, y))


def _power(a: Term, b: Term, c: Term, d: Term) -> tuple[Term, Term]:
    size, angle = _log(a, b)
    real, imaginary = _exp(c * size - d * angle, c * angle + d * size)
    is_one, is_zero = c.eq(0) & d.eq(0), a.eq(0) & b.eq(0) & (c > 0)
    return where(is_one, 1, where(is_zero, 0, real)), where(is_one | is_zero, 0, imaginary)


def _sine(x: Term, y: Term) -> tuple[Term, Term]:
    return _sin(x) * _cosh(y), _cos(x) * _sinh(y)


def _cosine(x: Term, y: Term) -> tuple[Term, Term]:
    return _cos(x) * _cosh(y), -_sin(x) * _sinh(y)


def _tanh(x: Term, y: Term) -> tuple[Term, Term]:
    real, imaginary = elementwise("tanh", x), _sin(y) / _cos(y)
    return _divide(real, imaginary, x.filled(1), real * imaginary)


def _tan(x: Term, y: Term) -> tuple[Term, Term]:
    imaginary, real = _tanh(y, x)
    return real, imaginary


def _logistic(x: Term, y: Term) -> tuple[Term, Term]:
    real, imaginary = _exp(-x, -y)
    return _divide(x.filled(1), x.filled(0), real + 1, imaginary)


def _sign(x: Term, y: Term) -> tuple[Term, Term]:
    size = _hypot(x, y)
    return where(size.eq(0), 0, x / size), where(size.eq(0), 0, y / size)


# From the real and imaginary part of each operand, those of the result.
_FORMULAS: dict[str, Callable[..., tuple[Term, Term]]] = {
    "divide": _divide,
    "exponential": _exp,
    "exponential_minus_one": _expm1,
    "log": _log,
    "log_plus_one": _log1p,
    "sqrt": _sqrt,
    "rsqrt": _rsqrt,
    "power": _power,
    "sine": _sine,
    "cosine": _cosine,
    "tanh": _tanh,
    "tan": _tan,
    "logistic": _logistic,
    "sign": _sign,
}


@RULES(*_FORMULAS, when=_gives_complex)
def function_of_parts(op: Any) -> list[Any]:
    """A function of complex numbers becomes its formula in real ones."""
    parts = [part for x in operands_of(op) for part in (x.real, x.imag)]
    return [complex_of(*_FORMULAS[op.name.removeprefix("stablehlo.")](*parts)).value]


def _parts_of_operands(op: Any) -> list[list[Term]]:
    """The operands with their real parts, and with their imaginary parts. Indices are in both."""
    operands = operands_of(op)
    return [[x.real for x in operands], [x.imag if x.is_complex else x for x in operands]]


def _again(op: Any, operands: list[Term]) -> Term:
    """The same op on real operands, with empty regions."""
    result = Term(op.result)
    types, values = [tensor_type(result.shape, result.part)], [x.value for x in operands]
    new = ir.Operation.create(op.name, types, values, attributes_of(op), regions=len(op.regions))
    return Term(new.result)


def _angle(x: Term, y: Term) -> Term:
    return where(y.eq(0), where(x < 0, x.filled(math.pi), y), elementwise("atan2", y, x))


def _sin(x: Term) -> Term:
    return made("sine", x.shape, x.element, x)


def _cos(x: Term) -> Term:
    return made("cosine", x.shape, x.element, x)


def _sinh(x: Term) -> Term:
    return (elementwise("exponential_minus_one", x) - elementwise("exponential_minus_one", -x)) / 2


def _cosh(x: Term) -> Term:
    return (elementwise("exponential", x) + elementwise("exponential", -x)) / 2
