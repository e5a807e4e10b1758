"""Calls of JAX that need more than arrays of one shape, each as a function and its arguments."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax, nn

from tests.reference import floats

V, M, T = floats(6), floats(5, 4, seed=2), floats(2, 5, 4, seed=3)
SQUARE, IMAGE, FILTERS = floats(4, 4, seed=4), floats(2, 4, 7, 6, seed=5), floats(6, 4, 3, 2)
INSIDE, OUTSIDE = np.int32([3, 0, 2, 0]), np.int32([1, -2, 9, -30])
COLUMNS = np.int32([[0, 3], [-1, 7], [2, 2], [1, -9], [3, 0]])
WINDOW, STRIDES = (1, 1, 3, 2), (1, 1, 2, 2)


def _positive_definite(a):
    return a @ a.mT.conj() + jnp.eye(a.shape[-2], dtype=a.dtype)


def _eigh(function):
    """A vector's sign is free, so the vectors are judged by what they rebuild."""

    def rebuilt(a):
        first, second = function(a)
        values, vectors = (first, second) if first.ndim < second.ndim else (second, first)
        return values, (vectors * values[..., None, :].astype(a.dtype)) @ vectors.mT.conj()

    return rebuilt


def _svd(function):
    def rebuilt(a):
        u, s, vh = function(a)
        k = s.shape[-1]
        product = (u[..., :k] * s[..., None, :].astype(a.dtype)) @ vh[..., :k, :]
        return s, product, u.mT.conj() @ u, vh @ vh.mT.conj()

    return rebuilt


def _max_pool(x):
    return lax.reduce_window(x, -jnp.inf, lax.max, WINDOW, STRIDES, "SAME")


def _rnn(weights, xs):
    return lax.scan(lambda h, x: (jnp.tanh(weights @ h + x),) * 2, xs[0], xs, reverse=True)


def _resize(method):
    return lambda x: jax.image.resize(x, (2 * x.shape[0], 3), method)


def _draws(seeds):
    key = jax.random.key(seeds[0])
    return jax.random.normal(key, (5,)), jax.random.randint(key, (3,), 0, 100)


CALLS = {
    **{f"image.resize {method}": (_resize(method), M) for method in ("nearest", "linear", "cubic")},
    "jnp.argpartition": (lambda x: jnp.argpartition(x, 2), V),
    "jnp.array_split": (lambda x: jnp.array_split(x, 3), M),
    "jnp.astype integer": (lambda x: (x * 1e10).astype(jnp.int32), V),
    "jnp.astype unsigned": (lambda x: (x * 200).astype(jnp.uint8), V),
    "jnp.astype bfloat16": (lambda x: x.astype(jnp.bfloat16).astype(jnp.float32), V),
    "jnp.at get": (lambda x, i: x[i], M, OUTSIDE),
    "jnp.at get pairs": (lambda x, i: x[:, i, i[::-1]], T, OUTSIDE),
    "jnp.at get fill": (lambda x, i: x.at[i].get(mode="fill"), M, OUTSIDE),
    "jnp.at set": (lambda x, i: x.at[i].set(x[:4] * 2), M, OUTSIDE),
    "jnp.at set column": (lambda x, i: x.at[:, i[2]].set(7), M, OUTSIDE),
    "jnp.at set strided": (lambda x: x.at[::2, 1:3].set(7), M),
    "jnp.at add": (lambda x, i: x.at[:, i].add(x), T[0], INSIDE),
    "jnp.at add outside": (lambda x, i: x.at[:, i, 1:].add(2), T, OUTSIDE),
    "jnp.at add clip": (lambda x, i: x.at[i].add(1, mode="clip"), V, OUTSIDE),
    "jnp.at multiply": (lambda x, i: x.at[i].multiply(x[:4]), V, INSIDE),
    "jnp.at max": (lambda x, i: x.at[i, i].max(1), M, OUTSIDE),
    "jnp.at mapped": (jax.vmap(lambda x, i: x.at[i].add(1)), M, COLUMNS),
    "jnp.bincount": (lambda i: jnp.bincount(i, length=5), OUTSIDE),
    "jnp.broadcast_to": (lambda x: jnp.broadcast_to(x, (3, 5, 4)), M),
    "jnp.choose": (lambda i, x: jnp.choose(i, x, mode="clip"), OUTSIDE, M),
    "jnp.clip": (lambda x: jnp.clip(x, -0.5, 0.3), M),
    "jnp.compress": (lambda x: jnp.compress(x > 0, x, size=4), V),
    "jnp.delete": (lambda x: jnp.delete(x, 2, 1), M),
    "jnp.einsum": (lambda x, y: jnp.einsum("bij,ik->kbj", x, y), T, M),
    "jnp.einsum diagonal": (lambda x: jnp.einsum("ii->i", x), SQUARE),
    "jnp.insert": (lambda x, i: jnp.insert(x, i, 5), V, INSIDE),
    "jnp.linspace": (lambda x: jnp.linspace(x, 2 * x, 5), V),
    "jnp.moveaxis": (lambda x: jnp.moveaxis(x, 0, 2), T),
    "jnp.nonzero": (lambda x: jnp.nonzero(x > 0, size=8), M),
    "jnp.pad constant": (lambda x: jnp.pad(x, 2), M),
    "jnp.pad reflect": (lambda x: jnp.pad(x, 2, "reflect"), M),
    "jnp.pad wrap": (lambda x: jnp.pad(x, 2, "wrap"), M),
    "jnp.packbits": (lambda x: jnp.packbits(x > 0), M),
    "jnp.partition": (lambda x: jnp.partition(x, 2), V),
    "jnp.put_along_axis": (lambda x, i: jnp.put_along_axis(x, i, 7, 1, False), M, COLUMNS),
    "jnp.power whole": (lambda x: jnp.power(x.round(), x[0].round()), M),
    "jnp.quantile": (lambda x: jnp.quantile(x, 0.3, axis=0), M),
    "jnp.repeat": (lambda x, i: jnp.repeat(x, i, total_repeat_length=5), V[:4], INSIDE),
    "jnp.reshape": (lambda x: x.reshape(4, -1), T),
    "jnp.roll": (lambda x, i: jnp.roll(x, i[1], 0), M, OUTSIDE),
    "jnp.searchsorted": (lambda x, y: jnp.searchsorted(jnp.sort(x), y), V, M),
    "jnp.select": (lambda x: jnp.select([x > 1, x < 0], [x, -x]), M),
    "jnp.take": (lambda x, i: jnp.take(x, i, 1), M, OUTSIDE),
    "jnp.take_along_axis": (lambda x, i: jnp.take_along_axis(x, i, 1), M, COLUMNS),
    "jnp.tile": (lambda x: jnp.tile(x, (2, 3)), M),
    "jnp.unique": (lambda i: jnp.unique(i, size=4, return_counts=True), INSIDE),
    "jnp.where": (lambda x: jnp.where(x > 0, x, 2 * x), M),
    "jnp.fft.fft long": (lambda x: jnp.fft.fft(x, 1200), M),
    "jnp.fft.fft prime": (lambda x: jnp.fft.ifft(x, 521), M),
    "jnp.fft.fftn": (jnp.fft.fftn, T),
    "jnp.fft.irfft long": (lambda x: jnp.fft.irfft(x, 1026), M),
    "jnp.fft.irfft odd": (lambda x: jnp.fft.irfft(x, 7), M),
    "jnp.fft.irfft even": (jnp.fft.irfft, M),
    "jnp.fft.rfft 400": (lambda x: jnp.fft.rfft(x, 400), M),
    "jnp.fft.rfft 8": (lambda x: jnp.fft.rfft(x, 8), T),
    "jnp.linalg.cholesky": (lambda a: jnp.linalg.cholesky(_positive_definite(a)), T),
    "jnp.linalg.cholesky indefinite": (jnp.linalg.cholesky, SQUARE),
    "jnp.linalg.eigh": (_eigh(jnp.linalg.eigh), SQUARE),
    "jnp.linalg.matrix_power": (lambda a: jnp.linalg.matrix_power(a, -2), SQUARE),
    "jnp.linalg.qr tall": (jnp.linalg.qr, T),
    "jnp.linalg.qr complete": (lambda a: jnp.linalg.qr(a, "complete"), M),
    "jnp.linalg.solve": (jnp.linalg.solve, floats(2, 4, 4), SQUARE),
    "jnp.linalg.svd": (_svd(jnp.linalg.svd), T),
    "lax.approx_max_k": (lambda x: lax.approx_max_k(x, 2), M),
    "lax.argmax": (lambda x: lax.argmax(x, 1, jnp.int32), M),
    "lax.associative_scan": (lambda x: lax.associative_scan(jnp.add, x), M),
    "lax.bitcast_convert_type": (lambda x: lax.bitcast_convert_type(x, jnp.uint8), M),
    "lax.cond": (lambda x: lax.cond(x.sum() > 0, jnp.exp, jnp.negative, x), M),
    "lax.conv": (lambda x, w: lax.conv(x, w, (2, 1), "SAME"), IMAGE, FILTERS),
    "lax.conv_general_dilated dilated": (
        lambda x, w: lax.conv_general_dilated(x, w, (1, 2), ((1, -1), (0, 2)), (2, 1), (1, 2)),
        IMAGE,
        FILTERS,
    ),
    "lax.conv_general_dilated grouped": (
        lambda x, w: lax.conv_general_dilated(x, w, (1, 1), "SAME", feature_group_count=2),
        IMAGE,
        FILTERS[:, :2],
    ),
    "lax.conv_transpose": (lambda x, w: lax.conv_transpose(x, w, (2,), "SAME"), T, floats(3, 4, 2)),
    "lax.cummax": (lambda x: lax.cummax(x, 1, reverse=True), T),
    "lax.dynamic_slice": (lambda x, i: lax.dynamic_slice(x, (i[2], i[3]), (2, 3)), M, OUTSIDE),
    "lax.dynamic_slice mapped": (
        jax.vmap(lambda x, i: lax.dynamic_slice(x, (i[1],), (2,))),
        M,
        COLUMNS,
    ),
    "lax.dynamic_update_slice": (
        lambda x, i: lax.dynamic_update_slice(x, x[:2, :2] * 2, (i[2], i[3])),
        M,
        OUTSIDE,
    ),
    "lax.fori_loop": (
        lambda x, i: lax.fori_loop(0, i[0], lambda n, y: y.at[n].add(x[n + 1]), x),
        V,
        INSIDE,
    ),
    "lax.integer_pow": (lambda x: lax.integer_pow(x, 5), M),
    "lax.map": (lambda x: lax.map(lambda row: row * row.sum(), x), T),
    "lax.pad": (lambda x: lax.pad(x, x[0, 0], ((-1, 2, 1), (0, -1, 0))), M),
    "lax.reduce_precision": (lambda x: lax.reduce_precision(x, 5, 4), M),
    "lax.reduce_window max": (_max_pool, IMAGE),
    "lax.reduce_window gradient": (jax.grad(lambda x: (_max_pool(x) ** 2).sum()), IMAGE),
    "lax.reduce_window dilated": (
        lambda x: lax.reduce_window(x, 0.0, lax.add, (2, 2), (1, 1), "VALID", (2, 1), (1, 2)),
        M,
    ),
    "lax.rng_bit_generator": (lambda i: lax.rng_bit_generator(i.astype(jnp.uint32), (6,)), INSIDE),
    "lax.scan": (_rnn, SQUARE, M),
    "lax.select_n": (lambda i, x: lax.select_n(i, *x), INSIDE, SQUARE),
    "lax.slice": (lambda x: lax.slice(x, (1, 0), (5, 4), (2, 3)), M),
    "lax.switch": (lambda i, x: lax.switch(i[2], [jnp.sin, jnp.cos, jnp.exp], x), OUTSIDE, V),
    "lax.top_k": (lambda x: lax.top_k(x, 3), T),
    "lax.while_loop": (
        lambda x: lax.while_loop(lambda y: abs(y).sum() < 99, lambda y: y * 2, x),
        V,
    ),
    "lax.linalg.cholesky": (lambda a: lax.linalg.cholesky(_positive_definite(a)), M),
    "lax.linalg.eigh": (_eigh(lax.linalg.eigh), floats(2, 3, 3)),
    "lax.linalg.lu wide": (lax.linalg.lu, M.T.copy()),
    "lax.linalg.svd": (_svd(lambda a: lax.linalg.svd(a, full_matrices=False)), M.T.copy()),
    "lax.linalg.triangular_solve right": (
        lambda a, b: lax.linalg.triangular_solve(a, b, transpose_a=True, conjugate_a=True),
        SQUARE,
        M,
    ),
    "lax.linalg.tridiagonal_solve": (lambda a: lax.linalg.tridiagonal_solve(*a[:3], a.T), M),
    "nn.dot_product_attention": (
        lambda x: nn.dot_product_attention(x, x, x, is_causal=True),
        IMAGE,
    ),
    "nn.one_hot": (lambda i: nn.one_hot(i, 4), OUTSIDE),
    "random.key": (_draws, INSIDE),
}
