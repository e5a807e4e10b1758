"""Lowers the operators that compute each element from those at the same place. For workers."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from ai_edge_litert.schema_py_generated import ActivationFunctionType as Activation
from iree.compiler import ir

from passbench.engine.compiler.mlir.building import made
from passbench.engine.formulas.complex_numbers import Complex
from passbench.engine.formulas.real_numbers import hypot, mended_atan2
from passbench.engine.frontends.tflite.lowering.numbers import (
    Number,
    as_complex,
    clamp,
    constant,
    fold,
    index,
    maximum,
    minimum,
    where,
    xp,
)
from passbench.engine.frontends.tflite.lowering.rules import ARITHMETIC
from passbench.engine.frontends.tflite.lowering.tensors import (
    Layer,
    LiteTensor,
    broadcast_sizes,
    computed,
    computed_type,
    stored_type,
)
from passbench.engine.frontends.tflite.withheld import Form
from passbench.engine.passes import tosa_ops
from passbench.engine.passes.rewriting import require

_ACTIVATIONS: dict[int, Callable[[Any], Any]] = {
    Activation.NONE: lambda x: x,
    Activation.RELU: lambda x: maximum(x, 0),
    Activation.RELU_N1_TO_1: lambda x: clamp(x, -1, 1),
    Activation.RELU6: lambda x: clamp(x, 0, 6),
}
_EXPONENT_BITS = 31


def activated(layer: Layer, x: Any) -> Any:
    activation = layer.options.get("fusedActivationFunction", Activation.NONE)
    require(activation in _ACTIVATIONS)
    return x if isinstance(x, Complex) else _ACTIVATIONS[activation](x)


def _floor_mod(x: Number, y: Number) -> Any:
    rest = x % y
    return where(rest.differs(0) & (rest < 0).differs(y < 0), rest + y, rest)


def _floor_div(x: Number, y: Number) -> Any:
    return (x / y).math("floor") if x.is_float else (x - _floor_mod(x, y)) / y


def _integer_power(base: Number, exponent: Number) -> Number:
    require(not base.is_float)

    def step(_: list[Number], power: Number, square: Number, bits: Number) -> list[Number]:
        return [where((bits & 1).equals(1), power * square, power), square * square, bits // 2]

    return fold([_EXPONENT_BITS], step, base.like(1), base, exponent)[0]


def _sign(x: Number) -> Any:
    return where(x > 0, x.like(1), where(x < 0, x.like(-1), 0))


def _shifted_right(x: Number, count: Number) -> Number:
    return x.combined(clamp(count, 0, x.value.type.width - 1), "shrsi")


_OF_REALS: dict[str, Callable[..., Any]] = {
    "ABS": abs,
    "ATAN2": lambda y, x: mended_atan2(xp, y, x, y.math("atan2", x)),
    "BITWISE_XOR": operator.xor,
    "DIV": operator.truediv,
    "EQUAL": Number.equals,
    "FLOOR_DIV": _floor_div,
    "FLOOR_MOD": _floor_mod,
    "GREATER": operator.gt,
    "GREATER_EQUAL": operator.ge,
    "LESS": operator.lt,
    "LESS_EQUAL": operator.le,
    "LOGICAL_AND": operator.and_,
    "LOGICAL_NOT": operator.invert,
    "LOGICAL_OR": operator.or_,
    "MAXIMUM": maximum,
    "MINIMUM": minimum,
    "NEG": operator.neg,
    "NOT_EQUAL": Number.differs,
    "POW": _integer_power,
    "PRELU": lambda x, slope: where(x >= 0, x, x * slope),
    "RIGHT_SHIFT": _shifted_right,
    "SIGN": _sign,
    "SQUARE": lambda x: x * x,
    "SQUARED_DIFFERENCE": lambda x, y: (x - y) * (x - y),
}
_OF_ANY_NUMBERS: dict[str, Callable[..., Any]] = {
    "ADD": operator.add,
    "ADD_N": lambda *terms: functools.reduce(operator.add, terms),
    "MUL": operator.mul,
    "SUB": operator.sub,
}


def _mapped(layer: Layer, formula: Callable[..., Any]) -> list[Any]:
    operands = layer.operands()
    sizes = broadcast_sizes(*(each.sizes for each in operands))
    return [layer.result(sizes, lambda at: formula(*(x.broadcast_at(at) for x in operands)))]


@ARITHMETIC(*_OF_REALS, *_OF_ANY_NUMBERS)
def formula_by_element(layer: Layer) -> list[Any]:
    """An elementwise operator becomes its formula, as LiteRT computes it."""
    is_complex = layer[0].form.is_complex
    formulas = _OF_ANY_NUMBERS if is_complex else _OF_REALS | _OF_ANY_NUMBERS
    require(layer.name in formulas)
    dtype = layer.results[0].dtype

    def formula(*numbers: Any) -> Any:
        exact = formulas[layer.name](*numbers)
        # LiteRT adds these in 32 bits, and then stops at the type's ends.
        if dtype == "int16" and layer.name in ("ADD", "SUB", "MUL"):
            exact = clamp(exact, np.iinfo(dtype).min, np.iinfo(dtype).max)
        return activated(layer, exact)

    return _mapped(layer, formula)


@ARITHMETIC("REAL", "IMAG", "COMPLEX_ABS")
def part_of_complex(layer: Layer) -> list[Any]:
    """A REAL, an IMAG or a COMPLEX_ABS reads the pairs of floats that hold complex numbers."""
    require(layer[0].form.is_complex)
    parts = {
        "REAL": lambda z: z.real,
        "IMAG": lambda z: z.imag,
        "COMPLEX_ABS": lambda z: hypot(xp, *z),
    }
    return _mapped(layer, parts[layer.name])


@ARITHMETIC("CAST")
def convert(layer: Layer) -> list[Any]:
    """A CAST to integers drops a fraction, where TOSA's rounds. Both stop at the type's ends."""
    (form,) = layer.results

    def converted(x: Any) -> Any:
        if form.is_complex:
            return as_complex(x)
        real = x.real if isinstance(x, Complex) else x
        if real.is_float and "int" in form.dtype:
            return _saturated(real, form)
        return real.to(computed_type(form))

    return _mapped(layer, converted)


def _saturated(x: Number, form: Form) -> Any:
    """The largest integer may be no float."""
    limits = np.iinfo(form.dtype)
    is_too_large = x >= limits.max
    inside = where(is_too_large, 0, maximum(x, limits.min))
    return where(is_too_large, limits.max, inside.to(computed_type(form)))


@ARITHMETIC("QUANTIZE", "DEQUANTIZE")
def rescale(layer: Layer) -> list[Any]:
    """A QUANTIZE or a DEQUANTIZE goes by way of the real value. A half rounds away from 0."""
    x = layer[0]
    (form,) = layer.results
    old_scale = _scales_of(x.form)
    new_scale = _scales_of(form)

    def element(at: list[Number]) -> Any:
        real = x.at(at)
        if x.form.scales:
            real = (real - x.form.zero).to("f32") * old_scale(at)
        if not form.scales:
            return real
        return _saturated((real / new_scale(at)).math("round") + form.zero, form)

    return [layer.result(x.sizes, element)]


def _scales_of(form: Form) -> Callable[[list[Number]], Any]:
    if len(form.scales) < 2:
        return lambda _: form.scales[0]
    require(len(set(form.zeros)) < 2)
    scales = LiteTensor(tosa_ops.constant(np.array(form.scales, np.float32)), Form("float32"))
    return lambda at: scales.at([at[form.axis]])


@ARITHMETIC("FAKE_QUANT")
def round_to_steps(layer: Layer) -> list[Any]:
    """A FAKE_QUANT rounds to the steps of a range, which is moved so that 0 is one of them."""
    require(not layer.options["narrowRange"])
    low, high = (np.float32(layer.options[name]) for name in ("min", "max"))
    last = 2 ** layer.options["numBits"] - 1
    scale = (high - low) / last
    zero = np.clip(np.floor(0.5 - low / scale), 0, last)

    def rounded(x: Number) -> Any:
        steps = minimum((maximum(x + zero * scale, 0) * (1 / scale)).math("round"), last)
        # A compiler may fuse a product with a sum, and so miss 0 by a rounding error.
        return where(steps.equals(zero), 0, (steps - zero) * scale)

    return _mapped(layer, rounded)


@ARITHMETIC("BUCKETIZE")
def count_boundaries(layer: Layer) -> list[Any]:
    """A BUCKETIZE counts the boundaries that a value has reached."""
    boundaries = layer.options["boundaries"] or ()

    def bucket(x: Number) -> Any:
        real = x if x.is_float else x.to("f32")
        return sum((real >= boundary).to("i32") for boundary in boundaries)

    return _mapped(layer, bucket)


@ARITHMETIC("RANGE")
def count_up(layer: Layer) -> list[Any]:
    """A RANGE works out its length at run time."""
    operands = layer.operands()

    def scalars() -> list[Number]:
        return [each.at([0] * each.rank) for each in operands]

    def length(_: list[Number]) -> Any:
        start, limit, delta = scalars()
        if start.is_float:
            steps = ((limit - start) / delta).math("ceil")
        else:
            steps = -_floor_div(start - limit, where(delta.equals(0), 1, delta))
        return where(delta.equals(0), 0, maximum(steps, 0))

    def element(at: list[Number]) -> Any:
        start, _, delta = scalars()
        return start + at[0].to(start.value.type) * delta

    return [layer.result([index(computed(Form("int32"), [], length).at([]))], element)]


@ARITHMETIC("BITCAST")
def reinterpret(layer: Layer) -> list[Any]:
    """A BITCAST splits an element along a new last axis, or joins that axis, low bits first."""
    x = layer[0]
    (form,) = layer.results
    old, new = (8 * np.dtype(each.dtype).itemsize for each in (x.form, form))
    wide = ir.IntegerType.get_signless(max(old, new, 32))

    def element(at: list[Number]) -> Any:
        if old > new:
            bits = _bits_of(x.at(at[:-1]), x.form, wide).combined(at[-1].to(wide) * new, "shrui")
        elif old == new:
            bits = _bits_of(x.at(at), x.form, wide)
        else:
            parts = (_bits_of(x.at([*at, n]), x.form, wide) for n in range(new // old))
            shifted = (part.combined(n * old, "shli") for n, part in enumerate(parts))
            bits = functools.reduce(operator.or_, shifted)
        return _from_bits(bits, form)

    if old < new:
        require(x.rank > 0 and x.value.type.shape[x.rank - 1] == new // old)
        return [layer.result(x.sizes[:-1], element)]
    return [layer.result([*x.sizes, old // new] if old > new else x.sizes, element)]


def _bits_of(x: Any, form: Form, wide: Any) -> Number:
    """With zeros above them."""
    if isinstance(x, Complex):
        real, imag = (_bits_of(part, Form("float32"), wide) for part in (x.real, x.imag))
        return real | imag.combined(32, "shli")
    stored = x.to(stored_type(form))
    bits = stored.value
    if stored.is_float:
        bits = made("arith.bitcast", ir.IntegerType.get_signless(bits.type.width), bits)
    return Number(bits if bits.type == wide else made("arith.extui", wide, bits))


def _from_bits(bits: Number, form: Form) -> Any:
    if form.is_complex:
        halves = (bits, bits.combined(32, "shrui"))
        return Complex(*(_from_bits(half, Form("float32")) for half in halves))
    stored = stored_type(form)
    if isinstance(stored, ir.FloatType):
        return Number(made("arith.bitcast", stored, bits.to(f"i{stored.width}").value))
    return bits & constant(255, bits.value.type) if form.dtype == "bool" else bits
