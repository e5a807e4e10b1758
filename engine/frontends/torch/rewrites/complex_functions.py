"""Functions of complex tensors, by the shared formulas in their real and imaginary parts."""

import math
from typing import Any

from passbench.engine.formulas import complex_functions as formulas
from passbench.engine.formulas.complex_numbers import Complex, where
from passbench.engine.frontends.torch.rewrites.arrays import as_tensor, xp
from passbench.engine.frontends.torch.rewrites.complex_numbers import joined, parts
from passbench.engine.frontends.torch.rewrites.loops import repeated, slice_at
from passbench.engine.frontends.torch.rewrites.powers import whole_power
from passbench.engine.frontends.torch.rewrites.rules import Value, is_complex, rewrites, torch
from passbench.engine.frontends.torch.rewrites.scans import scanned
from passbench.engine.frontends.torch.rewrites.sizes import part_of

# Each has a formula of the same name, but for sgn.
_FUNCTIONS = """
    reciprocal exp exp2 expm1 log log2 log10 log1p sqrt rsqrt sin cos tan sinh cosh tanh sigmoid
    asin acos atan asinh acosh atanh sgn
"""


@rewrites(_FUNCTIONS, is_complex, takes_operator=True)
def function_of_parts(operator: Any, z: Value) -> Value:
    """Compute a function of a complex number by its formula in real ones."""
    name = operator.overloadpacket.__name__
    formula = formulas.sign if name == "sgn" else getattr(formulas, name)
    return joined(*formula(xp, parts(z)))


@rewrites("abs", is_complex)
def magnitude(z: Value) -> Value:
    """Compute a complex number's magnitude from its parts."""
    return torch.hypot(*parts(z))


@rewrites("angle")
def angle(z: Value) -> Value:
    """Compute a number's angle from its parts."""
    if not z.is_complex():
        x = z.to(torch.promote_types(z.dtype, torch.float32))
        return torch.where(x != x, x, (x < 0).to(x.dtype) * math.pi)
    real, imaginary = parts(z)
    return torch.atan2(imaginary, real)


@rewrites("div.Tensor div.Scalar", is_complex)
def divide_complex(a: Value, b: Value) -> Value:
    """Divide complex numbers by their parts."""
    if not (isinstance(b, torch.Tensor) and b.is_complex()):
        return joined(*(part / b for part in parts(a)))
    return joined(*formulas.divide(xp, parts(a), parts(b)))


@rewrites("pow", is_complex)
def complex_power(base: Any, exponent: Any) -> Value:
    """Multiply for a whole exponent, and else go by way of the logarithm."""
    if isinstance(exponent, int | float) and exponent % 1 == 0:
        one = parts(torch.ones_like(parts(base).real))
        power = whole_power(parts(base), abs(int(exponent)), Complex.__mul__, one)
        return joined(*(formulas.reciprocal(xp, power) if exponent < 0 else power))
    if isinstance(exponent, float) and abs(exponent) == 0.5:
        return base.sqrt() if exponent > 0 else base.rsqrt()
    dtype = torch.result_type(base, exponent)
    a, b = (parts(as_tensor(each, dtype)) for each in (base, exponent))
    return joined(*formulas.power(xp, a, b))


@rewrites("linalg_vector_norm", is_complex)
def complex_norm(z: Value, *arguments: Any, dtype: Any = None) -> Value:
    """Take the norm of the magnitudes."""
    return torch.linalg.vector_norm(magnitude(z.to(dtype or z.dtype)), *arguments)


@rewrites("cumprod", is_complex)
def running_complex_product(z: Value, axis: int, *, dtype: Any) -> Value:
    """Multiply in steps that double their reach."""
    z = z.to(dtype or z.dtype)
    if not z.is_complex():
        return z.cumprod(axis)
    return joined(*scanned([*parts(z)], axis, lambda a, b: [*(Complex(*a) * Complex(*b))]))


@rewrites("prod", is_complex)
def complex_product(
    z: Value, axis: int | None = None, keeps_axis: bool = False, *, dtype: Any
) -> Value:
    """Take the last of the running products."""
    if axis is None or not z.dim():
        return complex_product(z.reshape(z.numel()), 0, dtype=dtype)
    products = running_complex_product(z, axis, dtype=dtype)
    last = part_of(products, axis, z.shape[axis] - 1, 1)
    return last if keeps_axis else last.squeeze(axis)


@rewrites("logaddexp", is_complex)
def complex_log_sum(a: Value, b: Value) -> Value:
    """Take the larger exponential out of the sum."""
    return joined(*formulas.logaddexp(xp, parts(a), parts(b)))


@rewrites("logcumsumexp _logcumsumexp", is_complex)
def running_complex_log_sum(z: Value, axis: int) -> Value:
    """Add exponentials one by one, since each angle depends on the sum before it."""
    rows = torch.atleast_1d(z).movedim(axis, -1)
    places = torch.arange(rows.shape[-1])

    def add_next(k: Value, real: Value, imaginary: Value) -> list[Value]:
        sums = Complex(real, imaginary)
        earlier = sums.map(lambda part: slice_at(part, -1, k))
        own = sums.map(lambda part: slice_at(part, -1, k + 1))
        return [*where(xp, places == k + 1, formulas.logaddexp(xp, own, earlier), sums)]

    sums = repeated(rows.shape[-1] - 1, add_next, *parts(rows))
    return joined(*sums).movedim(-1, axis).reshape(z.shape)
