"""Lowers the products of matrices whose batches the converter cannot broadcast. For workers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from passbench.engine.compiler.mlir.building import made
from passbench.engine.frontends.tflite.lowering.numbers import Number, Size, equal, product, unravel
from passbench.engine.frontends.tflite.lowering.rules import ARITHMETIC
from passbench.engine.frontends.tflite.lowering.tensors import (
    Layer,
    LiteTensor,
    broadcast_sizes,
    computed,
    expect,
    static_sizes,
)
from passbench.engine.passes import tosa_ops
from passbench.engine.passes.rewriting import require


@ARITHMETIC("BATCH_MATMUL")
def multiply_equal_batches(layer: Layer) -> list[Any]:
    """A BATCH_MATMUL becomes TOSA's, of operands that are repeated to one batch."""
    x, y = layer.operands()
    require(x.form.dtype == y.form.dtype == "float32" and min(x.rank, y.rank) > 1)
    batch = broadcast_sizes(x.sizes[:-2], y.sizes[:-2])
    left = _stacked(x, batch, layer.options.get("adjX", False))
    right = _stacked(y, batch, layer.options.get("adjY", False))
    expect(equal(left.sizes[2], right.sizes[1]), "the factors of a product differ in depth")
    matrix = [left.sizes[1], right.sizes[2]]
    type = tosa_ops.like(x.value, static_sizes([product(batch), *matrix]))
    zero = tosa_ops.constant(np.zeros(1, np.float32))
    stack = LiteTensor(made("tosa.matmul", type, left.value, right.value, zero, zero), x.form)
    return [stack.reshaped([*batch, *matrix]).value]


def _stacked(x: LiteTensor, batch: Sequence[Size], is_transposed: bool) -> LiteTensor:
    order = -1 if is_transposed else 1

    def element(at: list[Number]) -> Any:
        return x.broadcast_at([*unravel(at[0], batch), *at[1:][::order]])

    return computed(x.form, [product(batch), *x.sizes[-2:][::order]], element)
