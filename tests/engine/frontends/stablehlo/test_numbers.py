"""Sums of 16-bit floats, edge values, odd convolutions and empty tensors give JAX's results."""

import functools
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from passbench.engine import Recipe, build, check, open_model
from tests.models.batched_suite import judged, mismatch
from tests.models.jax_functions import Case, write
from tests.reference import floats


class Accumulating(Case):
    """JAX computes the expected result in f32, as XLA's own sum over a window stalls."""

    @functools.cached_property
    def expected(self):
        results = jax.jit(self.flat)(*(x.astype(np.float32) for x in self.arguments))
        return [np.asarray(each).astype(self.arguments[0].dtype) for each in results]

    def mismatch(self, outputs):
        return mismatch(outputs, self.expected, 2 * float(jnp.finfo(outputs[0].dtype).eps))


def not_right(cases):
    return [each for each in judged(cases, write) if each[1] != "right"]


def dynamic(cases):
    return [replace(case, is_dynamic=True) for case in cases]


def convolution(padding=(0, 0), spacing=1, stride=1, groups=1, dilation=1):
    def convolve(x, w):
        rank = x.ndim - 2
        window = ([stride] * rank, [padding] * rank, [spacing] * rank, [dilation] * rank)
        return lax.conv_general_dilated(x, w, *window, feature_group_count=groups)

    return convolve


def pool(x):
    zero = np.zeros((), x.dtype)
    return lax.reduce_window(x, zero, lax.add, (1, 90, 90, 1), (1, 50, 50, 1), "SAME")


def sums(dtype):
    random = np.random.default_rng(0)

    def case(name, function, *shapes, low=0, high=1):
        arrays = tuple(random.uniform(low, high, shape).astype(dtype) for shape in shapes)
        return Accumulating(name, function, arrays)

    def product(x):
        return lax.reduce(x, np.ones((), x.dtype), lax.mul, (1,))

    return [
        case("cumsum", lambda x: x.cumsum(-1), (2, 8192)),
        case("pool", pool, (2, 96, 96, 2)),
        case("depthwise", convolution(groups=2), (2, 2, 8200), (2, 1, 8192)),
        case("bias gradient", lambda x: jax.grad(lambda b: ((x + b) * x).sum())(x[0]), (8192, 2)),
        case("cumsum backwards", lambda x: lax.cumsum(x, 0, reverse=True), (1000, 2)),
        case("cumprod", lambda x: x.cumprod(-1), (2, 512), low=0.992, high=1.012),
        case("product", product, (2, 512), low=0.992, high=1.012),
        case("mean", lambda x: x.mean(-1), (2, 4096), high=40),
        case("matmul", jnp.matmul, (3, 8192), (8192, 5)),
        case("convolution", convolution((1, 1)), (2, 1024, 4, 4), (2, 1024, 3, 3)),
        case("vdot", jnp.vdot, (8192,), (8192,)),
        case("cumlogsumexp", lambda x: lax.cumlogsumexp(x, 1), (2, 1024)),
    ]


BASES = np.float32([-2, -2, -3, 2, 0, -0.0, -1, -np.inf, -np.inf, -0.0, 0.5, -0.5, np.nan, -8])
POWERS = np.float32([2, 3, -1, 0.5, 0, -1, np.inf, 3, 0.5, 3, np.inf, -np.inf, 0, 1 / 3])
PIXELS = np.float32([0, 1.7, 127, 128, 200, 255, 300, -3, np.nan])
IMAGE, EMPTY = floats(2, 4, 6, 5), floats(2, 0, 4)
WINDOW = (1, 1, 3, 2), (1, 1, 2, 1)
ANY_BATCH = [
    Case("to uint8", lambda x: x.astype(jnp.uint8), (PIXELS,)),
    Case("from uint8", lambda x: x / 255, (np.uint8([3, 128, 255]),)),
    Case("depthwise", convolution((2, 2), 2, groups=4), (IMAGE, floats(8, 1, 3, 2))),
    Case("cropped", convolution((-4, -2), 3), (IMAGE, floats(5, 4, 3, 2))),
    Case("grouped", convolution((-1, 4), 3, 2, 2, 2), (floats(2, 4, 8), floats(6, 2, 3))),
    Case("pool", lambda x: lax.reduce_window(x, -np.inf, lax.max, *WINDOW, "SAME"), (IMAGE,)),
    Case("empty depth", jnp.matmul, (floats(3, 0), floats(0, 2))),
    Case("empty result", lambda x, w: jnp.tanh(x @ w), (EMPTY, floats(4, 3))),
    Case(
        "scans",
        lambda x: (x.cumsum(0), lax.cummax(x, 0, reverse=True), lax.cummin(x, 1)),
        (np.int32(floats(5, 3) * 4),),
    ),
]


def test_sums_of_bf16_and_edges_of_powers():
    assert not_right([*sums(jnp.bfloat16)[:4], Case("power", jnp.power, (BASES, POWERS))]) == []


def test_complex_constants_beside_large_weights():
    few, many = (np.complex64(floats(rows, 4) + 1j * floats(rows, 4, seed=2)) for rows in (1, 300))
    weights = floats(4, 300)

    def products(x):
        return x * few, x * many, x * np.complex64(2 - 3j), x @ weights

    assert not_right([Case("complex", products, (floats(4),))]) == []


def test_the_sign_of_a_zero_picks_the_side_of_a_cut():
    def on_the_axis(z):
        return jnp.angle(z), jnp.log(z[:2]), jnp.sqrt(z), lax.rsqrt(z[:2]), z**0.3

    z = np.complex64([complex(x, y) for x in (-4, -0.0, 0.0, 2) for y in (0.0, -0.0)])
    assert not_right([Case("axis", on_the_axis, (z,))]) == []


def test_with_a_dynamic_batch():
    assert not_right(dynamic(ANY_BATCH)) == []


@pytest.mark.claims
def test_every_kind_of_sum():
    cases = [*sums(np.float16), *sums(jnp.bfloat16)[4:], *dynamic(sums(jnp.bfloat16)[:6])]
    gradient = jax.grad(lambda x, w: convolution((1, 1), groups=4)(x, w).sum(), (0, 1))
    halves = tuple(np.float16(abs(x)) for x in (IMAGE, floats(4, 1, 3, 3)))
    assert not_right([*cases, Accumulating("depthwise gradient", gradient, halves)]) == []


@pytest.mark.claims
def test_the_check_tells_a_stalled_sum_from_a_right_one(tmp_path):
    path, _ = write(sums(jnp.bfloat16)[:2], tmp_path)
    right = check(build(open_model(path), Recipe()))
    assert right.matches and right.cases[-1].extreme, str(right)
    assert str(check(build(open_model(path), Recipe(stock=True)))).startswith("Differs from XLA")
