"""Ops on complex numbers, as ops on their real and imaginary parts.

Each rewrite ends in a `stablehlo.complex`, and the next one reads the parts from there. So complex
tensors remain only where a function or a loop takes or gives them.
"""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
from iree.compiler import ir

from passbench.engine.compiler.mlir.building import attributes_of
from passbench.engine.compiler.mlir.program import terminator_of
from passbench.engine.formulas import complex_functions as formulas
from passbench.engine.formulas.arrays import Elementwise
from passbench.engine.formulas.complex_numbers import Complex, equal
from passbench.engine.formulas.real_numbers import hypot
from passbench.engine.frontends.stablehlo.rewrites.arrays import split, xp
from passbench.engine.frontends.stablehlo.rewrites.bodies import body_of, only_step
from passbench.engine.frontends.stablehlo.rewrites.terms import (
    Term,
    complex_of,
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

    return [complex_of(*split(x).product(split(y), product)).value]


@RULES("compare", when=_takes_complex)
def compare_parts(op: Any) -> list[Any]:
    """Complex numbers are equal if both of their parts are."""
    x, y = operands_of(op)
    direction = enum_of(op, "comparison_direction")
    require(direction in ("EQ", "NE"))
    is_equal = equal(xp, split(x), split(y))
    return [(is_equal if direction == "EQ" else ~is_equal).value]


@RULES("convert", when=lambda op: _takes_complex(op) or _gives_complex(op))
def convert_parts(op: Any) -> list[Any]:
    """A conversion from or to complex numbers converts each part."""
    x = Term(op.operands[0])
    result = Term(op.result)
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
    return [hypot(xp, x.real, x.imag).value]


def _sqrt(xp: Elementwise[Term], z: Complex[Term]) -> Complex[Term]:
    """XLA's root of a negative number is above the axis, whichever sign its zero has."""
    return formulas.sqrt(xp, Complex(z.real, where(z.imag.eq(0), 0, z.imag)))


_FORMULAS: dict[str, Callable[..., Complex[Term]]] = {
    "divide": formulas.divide,
    "exponential": formulas.exp,
    "exponential_minus_one": formulas.expm1,
    "log": formulas.log,
    "log_plus_one": formulas.log1p,
    "sqrt": _sqrt,
    "rsqrt": formulas.rsqrt,
    "power": formulas.power,
    "sine": formulas.sin,
    "cosine": formulas.cos,
    "tanh": formulas.tanh,
    "tan": formulas.tan,
    "logistic": formulas.sigmoid,
    "sign": formulas.sign,
}


@RULES(*_FORMULAS, when=_gives_complex)
def function_of_parts(op: Any) -> list[Any]:
    """A function of complex numbers becomes its formula in real ones."""
    formula = _FORMULAS[op.name.removeprefix("stablehlo.")]
    return [complex_of(*formula(xp, *map(split, operands_of(op)))).value]


def _parts_of_operands(op: Any) -> list[list[Term]]:
    """The operands with their real parts, and with their imaginary parts. Indices are in both."""
    operands = operands_of(op)
    return [[x.real for x in operands], [x.imag if x.is_complex else x for x in operands]]


def _again(op: Any, operands: list[Term]) -> Term:
    """The same op on real operands, with empty regions."""
    result = Term(op.result)
    types = [tensor_type(result.shape, result.part)]
    values = [x.value for x in operands]
    new = ir.Operation.create(op.name, types, values, attributes_of(op), regions=len(op.regions))
    return Term(new.result)
