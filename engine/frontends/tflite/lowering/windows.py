"""Lowers the operators that compute each element from a window of others. For workers."""

import math
from typing import Any

from ai_edge_litert.schema_py_generated import Padding
from iree.compiler import ir

from passbench.engine.formulas.complex_numbers import Complex
from passbench.engine.frontends.tflite.lowering.elementwise import activated
from passbench.engine.frontends.tflite.lowering.numbers import (
    Number,
    Size,
    as_complex,
    constant,
    fold,
    maximum,
    minimum,
    where,
)
from passbench.engine.frontends.tflite.lowering.rules import ARITHMETIC
from passbench.engine.frontends.tflite.lowering.tensors import (
    Layer,
    LiteTensor,
    computed,
    replaced,
)
from passbench.engine.passes.rewriting import require


def _zero() -> Number:
    return constant(0, ir.F32Type.get())


def _floats(layer: Layer, position: int) -> LiteTensor:
    require(layer[position].form.dtype == "float32")
    return layer[position]


@ARITHMETIC("LOCAL_RESPONSE_NORMALIZATION")
def response_normalization(layer: Layer) -> list[Any]:
    """A LOCAL_RESPONSE_NORMALIZATION becomes its formula."""
    x = _floats(layer, 0)
    radius, bias, alpha, beta = (layer.options[n] for n in ("radius", "bias", "alpha", "beta"))

    def element(at: list[Number]) -> Any:
        first = maximum(at[-1] - radius, 0)
        stop = minimum(at[-1] + (radius + 1), x.sizes[-1])

        def step(counters: list[Number], total: Number) -> list[Number]:
            neighbour = x.at([*at[:-1], first + counters[0]])
            return [total + neighbour * neighbour]

        (squares,) = fold([stop - first], step, _zero())
        return x.at(at) * _power(squares * alpha + bias, -beta)

    return [layer.result(x.sizes, element)]


def _power(base: Number, exponent: float) -> Any:
    """IREE goes through the logarithm, which a negative base lacks."""
    if not exponent:
        return base.like(1)
    size = abs(base).math("powf", base.like(exponent))
    sign = (-1) ** int(exponent) if exponent == int(exponent) else math.nan
    return where(base < 0, size * sign, size)


@ARITHMETIC("TRANSPOSE_CONV", "CONV_3D_TRANSPOSE")
def transposed_convolution(layer: Layer) -> list[Any]:
    """A transposed convolution looks up the pixels that reach each element."""
    weights = _floats(layer, 1)
    x = _floats(layer, 2)
    bias = _floats(layer, 3) if 3 in layer else None
    is_flat = layer.name == "TRANSPOSE_CONV"
    axes = "HW" if is_flat else "DHW"
    window = weights.sizes[1:3] if is_flat else weights.sizes[:3]
    strides = [layer.options[f"stride{axis}"] for axis in axes]
    dilations = [layer.options.get(f"dilation{axis}Factor", 1) for axis in axes]
    sizes = [x.sizes[0], *layer.known_sizes(layer.integers(0))[1:]]
    is_same = layer.options["padding"] == Padding.SAME
    reaches = [(size - 1) * step + 1 for size, step in zip(window, dilations, strict=True)]
    pads = [
        _padding_before(*each) if is_same else 0
        for each in zip(sizes[1:-1], reaches, strides, strict=True)
    ]

    def element(at: list[Number]) -> Any:
        def step(counters: list[Number], total: Number) -> list[Number]:
            *taps, channel = counters
            pixel = []
            for axis, tap in enumerate(taps):
                moved = at[1 + axis] + pads[axis] - tap * dilations[axis]
                pixel.append(where((moved % strides[axis]).equals(0), moved // strides[axis], -1))
            place = [at[-1], *taps, channel] if is_flat else [*taps, at[-1], channel]
            return [total + x.padded([at[0], *pixel, channel], 0) * weights.at(place)]

        (total,) = fold([*window, x.sizes[-1]], step, _zero())
        return activated(layer, total + bias.at(at[-1:]) if bias else total)

    return [layer.result(sizes, element)]


def _padding_before(size: Size, reach: Size, stride: int) -> Size:
    """That of a convolution with SAME padding."""
    count = (size + (stride - 1)) // stride
    half: Size = maximum((count - 1) * stride + reach - size, 0) // 2
    return half


@ARITHMETIC("RFFT2D")
def fourier_sums(layer: Layer) -> list[Any]:
    """An RFFT2D becomes sums along the rows, and then along the columns."""
    x = _floats(layer, 0)
    height, width = layer.constants(1)
    require(x.rank > 1 and min(height, width) > 0)
    for axis, length, count in ((x.rank - 1, width, width // 2 + 1), (x.rank - 2, height, height)):
        x = _transformed(layer, x, axis, length, count)
    return [x.value]


def _transformed(layer: Layer, x: LiteTensor, axis: int, length: int, count: int) -> LiteTensor:
    """The first `count` frequencies of an axis, which is cut or padded to that length."""

    def element(at: list[Number]) -> Complex[Number]:
        def step(counters: list[Number], real: Number, imag: Number) -> list[Number]:
            angle = (at[axis] * counters[0] % length).to("f32") * (-2 * math.pi / length)
            sample = as_complex(x.at(replaced(at, axis, counters[0])))
            total = Complex(real, imag) + sample * Complex(angle.math("cos"), angle.math("sin"))
            return [total.real, total.imag]

        return Complex(*fold([minimum(x.sizes[axis], length)], step, _zero(), _zero()))

    return computed(layer.results[0], replaced(x.sizes, axis, count), element)
