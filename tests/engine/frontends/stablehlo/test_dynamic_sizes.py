"""Ops that IREE lowers only at static sizes give JAX's results at dynamic ones."""

import jax.numpy as jnp
import numpy as np
from jax import lax

from tests.models.batched_suite import judged
from tests.models.jax_functions import Case, write
from tests.reference import floats

X = floats(5, 3, 4)
BYTES = np.uint8(abs(X) * 90)


def over_rows(x, w):
    """Its first axis is the height of an image."""
    layouts = ("HWNC", "HWIO", "NCHW")
    return lax.conv_general_dilated(x, w, (2, 1), [(2, 1), (1, 0)], dimension_numbers=layouts)


def running_sums(x):
    return lax.scan(lambda total, row: (total + row, total), x[:, 0], x.swapaxes(0, 1))


CASES = {
    "dense": (jnp.matmul, X, floats(4, 7)),
    "two sums": (lambda x, w: jnp.einsum("bij,jki->kb", x, w), X, floats(4, 2, 3)),
    "sum over the batch": (lambda x: jnp.tensordot(x, x, ([0, 2], [0, 2])), X),
    "convolution": (over_rows, floats(7, 5, 2, 3), floats(3, 2, 3, 4)),
    "scan": (running_sums, X),
    "update": (lambda x, at: lax.dynamic_update_slice(x, x[:, :1], at), BYTES, np.int32([1, 9, 0])),
    "take": (lambda x, at: jnp.take(x, at, 1, mode="clip"), X, np.int32([[2, 7], [0, 1]])),
    "take along": (lambda x: jnp.take_along_axis(x, x.argsort(1)[:, :2], 1), X),
    "cut": (lambda x: lax.pad(x, np.uint8(200), [(2, -1, 1), (-1, 0, 0), (0, 1, 0)]), BYTES),
}


def test_products_convolutions_and_slices():
    cases = [Case(name, call, tuple(given), True) for name, (call, *given) in CASES.items()]
    assert [each for each in judged(cases, write) if each[1] != "right"] == []
