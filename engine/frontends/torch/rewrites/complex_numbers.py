"""Arithmetic on complex tensors, as arithmetic on their real and imaginary parts.

Each rule splits its operands and joins its result. `cleanup.py` cancels a join and the next split.
"""

from typing import Any

from passbench.engine.formulas.complex_numbers import Complex, equal, where
from passbench.engine.frontends.torch.rewrites.arrays import xp
from passbench.engine.frontends.torch.rewrites.rules import Value, aten, is_complex, rewrites, torch

# These treat the real and the imaginary parts alike, and apart.
_LINEAR = """
    alias as_strided cat clone constant_pad_nd copy cumsum detach diagonal expand flip gather index
    index_put index_select lift_fresh_copy mean neg permute repeat reshape roll select
    select_scatter slice slice_scatter split_with_sizes squeeze sum t transpose tril triu unfold
    unsqueeze view.default _unsafe_view broadcast_to flatten unflatten diagonal_scatter put
    masked_scatter masked_select scatter.src scatter.value scatter_add embedding trace stack narrow
"""
_CREATORS = "empty empty_like empty_strided full full_like new_zeros ones scalar_tensor zeros eye"


def parts(z: Value) -> Complex[Value]:
    """Of a tensor or a number, real or complex."""
    if not isinstance(z, torch.Tensor):
        return Complex(z, 0.0)
    return Complex(*xp.parts(z)) if z.is_complex() else Complex(z, torch.zeros_like(z))


def joined(real: Value, imaginary: Value) -> Value:
    dtype = torch.promote_types(torch.result_type(real, imaginary), torch.float32)
    pair = torch.broadcast_tensors(real.to(dtype), imaginary.to(dtype))
    return torch.view_as_complex(torch.stack(pair, -1))


def _as_data(tensors: Any) -> list[Value]:
    """Integers among them would be taken for indices."""
    return [x if x.is_complex() or x.is_floating_point() else x.float() for x in tensors]


@rewrites(_LINEAR, is_complex, takes_operator=True)
def on_both_parts(operator: Any, *arguments: Any, **keywords: Any) -> Value:
    """Apply the op to the real and to the imaginary parts."""
    if (dtype := keywords.get("dtype")) is not None:
        arguments = (convert_complex(arguments[0], dtype=dtype), *arguments[1:])
        if not dtype.is_complex:
            return operator(*arguments, **keywords)
        keywords["dtype"] = dtype.to_real()

    def part(value: Any, index: int) -> Any:
        if isinstance(value, list):
            return [part(each, index) for each in value]
        is_data = isinstance(value, torch.Tensor) and (
            value.is_complex() or value.is_floating_point()
        )
        return list(parts(value))[index] if is_data else value

    if operator.overloadpacket in (aten.cat, aten.stack):
        arguments = (_as_data(arguments[0]), *arguments[1:])
    elif operator.overloadpacket in (aten.copy, aten.select_scatter, aten.slice_scatter):
        arguments = (*_as_data(arguments[:2]), *arguments[2:])

    real, imaginary = ([part(each, index) for each in arguments] for index in (0, 1))
    if operator in (aten.constant_pad_nd.default, aten.scatter.value):
        imaginary[-1] = 0
    results = operator(*real, **keywords), operator(*imaginary, **keywords)
    return [*map(joined, *results)] if isinstance(results[0], list) else joined(*results)


@rewrites(_CREATORS, is_complex, takes_operator=True)
def create_real(operator: Any, *arguments: Any, **keywords: Any) -> Value:
    """Make the real part, and give it an imaginary part of zeros."""
    if (dtype := keywords.get("dtype")) is not None:
        keywords["dtype"] = dtype.to_real()
    given = (parts(x).real if isinstance(x, torch.Tensor) else x for x in arguments)
    made = operator(*given, **keywords)
    return made if dtype and not dtype.is_complex else joined(*parts(made))


@rewrites("_to_copy", is_complex)
def convert_complex(z: Value, *, dtype: Any = None, **placement: Any) -> Value:
    """Convert the two parts."""
    dtype = dtype or z.dtype
    real, imaginary = parts(z)
    if dtype == torch.bool:
        return (real != 0) | (imaginary != 0)
    if not dtype.is_complex:
        return real.to(dtype)
    return joined(real.to(dtype.to_real()), imaginary.to(dtype.to_real()))


@rewrites("to.dtype prims.convert_element_type", is_complex)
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


@rewrites("real", is_complex)
def real_part(z: Value) -> Value:
    """Take the real part."""
    return parts(z).real


@rewrites("imag", is_complex)
def imaginary_part(z: Value) -> Value:
    """Take the imaginary part."""
    return parts(z).imag


@rewrites("_conj _conj_physical conj_physical", is_complex)
def conjugate(z: Value) -> Value:
    """Negate the imaginary part."""
    return joined(*parts(z).conj())


@rewrites("_neg_view")
def negate(x: Value) -> Value:
    """Negate at once, where PyTorch only sets a flag."""
    return -x


@rewrites("add", is_complex)
def add_complex(a: Value, b: Value, scale: Any = 1, *, alpha: Any = 1) -> Value:
    """Add part by part."""
    return joined(*(parts(a) + parts(b).scaled(scale * alpha)))


@rewrites("sub", is_complex)
def subtract_complex(a: Value, b: Value, scale: Any = 1, *, alpha: Any = 1) -> Value:
    """Subtract part by part."""
    return add_complex(a, b, -scale * alpha)


@rewrites("mul", is_complex)
def multiply_complex(a: Value, b: Value) -> Value:
    """Multiply complex numbers by their parts."""
    for z, factor in ((a, b), (b, a)):
        if not (isinstance(factor, torch.Tensor) and factor.is_complex()):
            return joined(*parts(z).scaled(factor))
    return joined(*(parts(a) * parts(b)))


@rewrites("mm bmm matmul mv dot", is_complex)
def complex_matmul(a: Value, b: Value) -> Value:
    """Multiply complex matrices by four real products."""
    return joined(*parts(a).product(parts(b), torch.matmul))


@rewrites("where.self", is_complex)
def choose_complex(condition: Value, a: Value, b: Value) -> Value:
    """Choose part by part."""
    return joined(*where(xp, condition, parts(a), parts(b)))


@rewrites("eq ne", is_complex, takes_operator=True)
def compare_complex(operator: Any, a: Value, b: Value) -> Value:
    """Compare part by part."""
    is_equal = equal(xp, parts(a), parts(b))
    return is_equal if operator.overloadpacket is aten.eq else ~is_equal


@rewrites("isnan isinf isfinite", is_complex, takes_operator=True)
def classify_complex(operator: Any, z: Value) -> Value:
    """Look at both parts."""
    real, imaginary = map(operator, parts(z))
    return real & imaginary if operator is aten.isfinite.default else real | imaginary


@rewrites("logical_and logical_or logical_xor logical_not", is_complex, takes_operator=True)
def compare_before_logic(operator: Any, *operands: Value) -> Value:
    """Compare with zero first."""
    return operator(*(each != 0 for each in operands))


@rewrites("var prims.var", is_complex, takes_operator=True)
def complex_variance(operator: Any, z: Value, *arguments: Any, **keywords: Any) -> Value:
    """Add the variances of the two parts."""
    return sum(operator(part, *arguments, **keywords) for part in parts(z))


@rewrites("view.dtype", is_complex)
def reinterpret_complex(x: Value, dtype: Any) -> Value:
    """Reinterpret the pairs of parts."""
    if x.dtype == dtype:
        return x.clone()
    flat = torch.atleast_2d(torch.view_as_real(x)).flatten(-2) if x.is_complex() else x
    viewed = torch.atleast_1d(flat).view(dtype.to_real())
    if dtype.is_complex:
        viewed = torch.view_as_complex(viewed.unflatten(-1, (viewed.shape[-1] // 2, 2)))
    return viewed if x.dim() else viewed[0]
