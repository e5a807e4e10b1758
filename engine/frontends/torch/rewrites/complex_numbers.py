"""Arithmetic on complex tensors, as arithmetic on their real and imaginary parts.

Each rule splits its operands and joins its result. `cleanup.py` cancels a join and the next split.
"""

import math
from typing import Any

from passbench.engine.frontends.torch.rewrites.calls import Call
from passbench.engine.frontends.torch.rewrites.rules import Value, rewrites, torch

Parts = tuple[Value, Value]

# These treat the real and the imaginary parts alike, and apart.
_LINEAR = """
    alias as_strided cat clone constant_pad_nd copy cumsum detach diagonal expand flip gather index
    index_put index_select lift_fresh_copy mean neg permute repeat reshape roll select
    select_scatter slice slice_scatter split_with_sizes squeeze sum t transpose tril triu unfold
    unsqueeze view.default _unsafe_view
"""
_CREATORS = "empty empty_like empty_strided full full_like new_zeros ones scalar_tensor zeros"


def _is_complex(call: Call) -> bool:
    return call.is_complex


def parts(z: Value) -> Parts:
    """Of a tensor or a number, real or complex."""
    if not isinstance(z, torch.Tensor):
        return z, 0.0
    if not z.is_complex():
        return z, torch.zeros_like(z)
    pairs = torch.view_as_real(z)
    return pairs[..., 0], pairs[..., 1]


def joined(real: Value, imaginary: Value) -> Value:
    dtype = torch.promote_types(real.dtype, imaginary.dtype)
    pair = torch.broadcast_tensors(real.to(dtype), imaginary.to(dtype))
    return torch.view_as_complex(torch.stack(pair, -1))


def times(a: Parts, b: Parts) -> Parts:
    return a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]


def _inverse(z: Parts) -> Parts:
    square = z[0] * z[0] + z[1] * z[1]
    return z[0] / square, -z[1] / square


def _magnitude(z: Parts) -> Value:
    return (z[0] * z[0] + z[1] * z[1]).sqrt()


def _exp(z: Parts) -> Parts:
    return z[0].exp() * z[1].cos(), z[0].exp() * z[1].sin()


def _log(z: Parts) -> Parts:
    return _magnitude(z).log(), torch.atan2(z[1], z[0])


@rewrites(_LINEAR, _is_complex, takes_operator=True)
def on_both_parts(operator: Any, *arguments: Any, **keywords: Any) -> Value:
    """Apply the op to the real and to the imaginary parts."""
    if keywords.get("dtype") is not None:
        keywords["dtype"] = keywords["dtype"].to_real()

    def part(value: Any, index: int) -> Any:
        if isinstance(value, list):
            return [part(each, index) for each in value]
        is_data = isinstance(value, torch.Tensor) and (
            value.is_complex() or value.is_floating_point()
        )
        return parts(value)[index] if is_data else value

    real, imaginary = ([part(each, index) for each in arguments] for index in (0, 1))
    if operator is torch.ops.aten.constant_pad_nd.default:
        imaginary[2] = 0
    results = operator(*real, **keywords), operator(*imaginary, **keywords)
    return [*map(joined, *results)] if isinstance(results[0], list) else joined(*results)


@rewrites(_CREATORS, _is_complex, takes_operator=True)
def create_real(operator: Any, *arguments: Any, **keywords: Any) -> Value:
    """Make the real part, and give it an imaginary part of zeros."""
    if keywords.get("dtype") is not None:
        keywords["dtype"] = keywords["dtype"].to_real()
    given = (parts(x)[0] if isinstance(x, torch.Tensor) else x for x in arguments)
    return joined(*parts(operator(*given, **keywords)))


@rewrites("_to_copy", _is_complex)
def convert_complex(z: Value, *, dtype: Any = None, **placement: Any) -> Value:
    """Convert the two parts."""
    dtype, (real, imaginary) = dtype or z.dtype, parts(z)
    if dtype == torch.bool:
        return (real != 0) | (imaginary != 0)
    if not dtype.is_complex:
        return real.to(dtype)
    return joined(real.to(dtype.to_real()), imaginary.to(dtype.to_real()))


@rewrites("to.dtype prims.convert_element_type", _is_complex)
def convert_complex_to(z: Value, dtype: Any, *options: Any) -> Value:
    """Convert the two parts."""
    return convert_complex(z, dtype=dtype)


@rewrites("complex")
def join_parts(real: Value, imaginary: Value) -> Value:
    """Stack the two parts."""
    return joined(real, imaginary)


@rewrites("polar")
def from_polar(magnitude: Value, angle: Value) -> Value:
    """Compute the two parts from a magnitude and an angle."""
    return joined(magnitude * angle.cos(), magnitude * angle.sin())


@rewrites("real", _is_complex)
def real_part(z: Value) -> Value:
    """Take the real part."""
    return parts(z)[0]


@rewrites("imag", _is_complex)
def imaginary_part(z: Value) -> Value:
    """Take the imaginary part."""
    return parts(z)[1]


@rewrites("_conj _conj_physical conj_physical", _is_complex)
def conjugate(z: Value) -> Value:
    """Negate the imaginary part."""
    real, imaginary = parts(z)
    return joined(real, -imaginary)


@rewrites("_neg_view")
def negate(x: Value) -> Value:
    """Negate at once, where PyTorch only sets a flag."""
    return -x


@rewrites("abs", _is_complex)
def magnitude(z: Value) -> Value:
    """Compute a complex number's magnitude from its parts."""
    return _magnitude(parts(z))


@rewrites("angle")
def angle(z: Value) -> Value:
    """Compute a number's angle from its parts."""
    if not z.is_complex():
        return torch.where(z != z, z, torch.where(z < 0, math.pi, 0.0))
    return _log(parts(z))[1]


@rewrites("add", _is_complex)
def add_complex(a: Value, b: Value, scale: Any = 1, *, alpha: Any = 1) -> Value:
    """Add part by part."""
    return joined(*(x + y * scale * alpha for x, y in zip(parts(a), parts(b), strict=True)))


@rewrites("sub", _is_complex)
def subtract_complex(a: Value, b: Value, scale: Any = 1, *, alpha: Any = 1) -> Value:
    """Subtract part by part."""
    return add_complex(a, b, -scale * alpha)


@rewrites("mul", _is_complex)
def multiply_complex(a: Value, b: Value) -> Value:
    """Multiply complex numbers by their parts."""
    for z, factor in ((a, b), (b, a)):
        if not (isinstance(factor, torch.Tensor) and factor.is_complex()):
            return joined(*(part * factor for part in parts(z)))
    return joined(*times(parts(a), parts(b)))


@rewrites("div.Tensor div.Scalar", _is_complex)
def divide_complex(a: Value, b: Value) -> Value:
    """Divide complex numbers by their parts."""
    if not (isinstance(b, torch.Tensor) and b.is_complex()):
        return joined(*(part / b for part in parts(a)))
    return joined(*times(parts(a), _inverse(parts(b))))


@rewrites("reciprocal", _is_complex)
def invert_complex(z: Value) -> Value:
    """Invert a complex number by its parts."""
    return joined(*_inverse(parts(z)))


@rewrites("exp", _is_complex)
def complex_exp(z: Value) -> Value:
    """Compute a complex exponential by Euler's formula."""
    return joined(*_exp(parts(z)))


@rewrites("log", _is_complex)
def complex_log(z: Value) -> Value:
    """Compute a complex logarithm from the magnitude and the angle."""
    return joined(*_log(parts(z)))


@rewrites("pow.Tensor_Scalar", _is_complex)
def complex_power(z: Value, exponent: Any) -> Value:
    """Raise the magnitude to the power, and multiply the angle by it."""
    return from_polar(magnitude(z) ** exponent, angle(z) * exponent)


@rewrites("sqrt", _is_complex)
def complex_root(z: Value) -> Value:
    """Take the root of the magnitude, and halve the angle."""
    return complex_power(z, 0.5)


@rewrites("mm bmm matmul", _is_complex)
def complex_matmul(a: Value, b: Value) -> Value:
    """Multiply complex matrices by four real products."""
    (p, q), (r, s) = parts(a), parts(b)
    return joined(p @ r - q @ s, p @ s + q @ r)


@rewrites("where.self", _is_complex)
def choose_complex(condition: Value, a: Value, b: Value) -> Value:
    """Choose part by part."""
    return joined(*(torch.where(condition, x, y) for x, y in zip(parts(a), parts(b), strict=True)))


@rewrites("linalg_vector_norm", _is_complex)
def complex_norm(z: Value, *arguments: Any, dtype: Any = None) -> Value:
    """Take the norm of the magnitudes."""
    return torch.linalg.vector_norm(magnitude(z), *arguments)
