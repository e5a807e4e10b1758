"""Each kind of op gives JAX's results in each kind of type, at static and dynamic sizes."""

import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from tests.models.batched_suite import judged
from tests.models.jax_functions import Case, write
from tests.reference import floats

X = floats(5, 4, 6)
OF_TYPE = {
    "f": X,
    "i": np.int32(X * 2),
    "u": np.uint8(abs(X) * 1000 % 256),
    "b": X > 0.5,
    "c": np.complex64(X + 1j * floats(5, 4, 6, seed=2)),
}


def pool(*arguments):
    def pooled(x):
        step = {"b": lax.bitwise_or, "u": lax.max}.get(x.dtype.kind, lax.add)
        return lax.reduce_window(x, np.zeros((), x.dtype), step, *arguments)

    return pooled


def convolution(layout, strides, padding, groups=1, **keywords):
    def convolve(x):
        weights = OF_TYPE[x.dtype.kind][:4, :3, : 6 // groups]
        numbers = {"dimension_numbers": (layout, "OHI", layout), "feature_group_count": groups}
        return lax.conv_general_dilated(x, weights, strides, padding, **numbers, **keywords)

    return convolve


def pad_by_size(x):
    widths = [(x.shape[0], 3 - x.shape[0], 1), (0, 0, 2), (1, -1, 0)]
    return lax.pad(x, np.ones((), x.dtype), widths)


def widening_product(x):
    return lax.dot(x[:, 0], x[0].T, preferred_element_type=np.int32)


# A function, and the letters of the types in which it is tried.
WINDOWS = {
    "padded pool": (pool((3, 2, 1), (2, 1, 2), "SAME"), "fubc"),
    "spaced pool": (pool((2, 2, 1), (2, 1, 2), [(2, -1), (0, 1), (0, 0)], (2, 1, 1)), "ub"),
    "one short window": (pool((1, 3, 2), (1, 2, 2), "VALID"), "fi"),
    "global pool": (lambda x: pool((x.shape[0], 2, 1), (1, 1, 1), "VALID")(x), "f"),
    "cumsum": (lambda x: lax.cumsum(x, 0), "uc"),
    "cumprod": (lambda x: lax.cumprod(x, 0, reverse=True), "c"),
    "cummax": (lambda x: lax.cummax(x, 1), "uc"),
    "cumlogsumexp": (lambda x: (lax.cumlogsumexp(x, 0), lax.cumlogsumexp(x, 2, True)), "f"),
    "padded convolution": (convolution("HNC", (2,), "SAME"), "fb"),
    # JAX cannot export one of complex numbers whose padding depends on a size.
    "complex convolution": (convolution("HNC", (2,), [(1, 1)]), "c"),
    "grouped convolution": (convolution("NHC", (1,), [(1, -1)], 2, lhs_dilation=(2,)), "ub"),
    "long kernel": (lambda x: lax.conv(x.T, x.T[:2, :, 1:], (1,), "VALID"), "f"),
}
PRODUCTS = {
    "matmul": (lambda x: x @ x.swapaxes(1, 2), "ub"),
    "depth of 1": (lambda x: x[:, :, :1] @ x[:, :1], "fu"),
    "row by column": (lambda x: x[:, 0, :1].T @ x[:, 1, :1], "f"),
    "empty FFT": (lambda x: (jnp.fft.fft(x[..., :0]), jnp.fft.rfft(x[:, :0])), "f"),
    "FFT": (lambda x: jnp.fft.fft2(x, axes=(1, 2)), "bc"),
    "widening": (widening_product, "ub"),
    "converted": (lambda x: x[:, 0].astype(np.float32) @ X[0].T, "ub"),
}
MOVES = {
    "pad": (pad_by_size, "fuc"),
    "reversed rows": (lambda x: x[::-1], "fu"),
    "every other row": (lambda x: x[::2].ravel(), "f"),
    "top k": (lambda x: lax.top_k(x.T, x.shape[0] - 1), "fu"),
    "argsort with ties": (lambda x: (x.argsort(0), x.argsort(2, descending=True)), "ib"),
    "to bytes": (lambda x: lax.bitcast_convert_type(x, np.uint8), "f"),
    "from bytes": (lambda x: lax.bitcast_convert_type(x[..., :4], np.int32), "u"),
    "rounded": (lambda x: lax.reduce_precision(x, 5, 3), "f"),
    "size": (lambda x: x * jnp.asarray(x.shape[0]).astype(x.dtype), "u"),
    "with itself": (lambda x: (x - x, x < x, jnp.isnan(x)), "iu"),
    "barrier": (lambda x: lax.optimization_barrier(x + x) * x, "fu"),
    "reversed along no axis": (lambda x: lax.rev(x, ()), "uc"),
    "loop": (lambda x: lax.fori_loop(0, 3, lambda _, y: y + jnp.flip(y, 1), x), "uc"),
    "cube root": (lambda x: jnp.cbrt(jnp.where(x > 1, x * np.inf, x)), "f"),
}


def not_right(table, is_dynamic):
    cases = [
        Case(f"{name} {letter}", function, (OF_TYPE[letter],), is_dynamic, least=3)
        for name, (function, letters) in table.items()
        for letter in letters
    ]
    return [each for each in judged(cases, write) if each[1] != "right"]


def test_products_at_static_sizes():
    assert not_right(PRODUCTS, is_dynamic=False) == []


@pytest.mark.claims
def test_windows_and_moves_at_static_sizes():
    assert not_right(WINDOWS | MOVES, is_dynamic=False) == []


@pytest.mark.claims
@pytest.mark.parametrize("table", [WINDOWS, PRODUCTS, MOVES], ids=["windows", "products", "moves"])
def test_at_dynamic_sizes(table):
    assert not_right(table, is_dynamic=True) == []
