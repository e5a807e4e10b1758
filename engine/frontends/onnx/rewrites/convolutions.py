"""Conv-opt: convolutions as matrix products, with their channels first or last."""

import functools
import math
from typing import Any

from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.rules import Results, rule
from passbench.engine.frontends.onnx.rewrites.terms import Term, require
from passbench.engine.frontends.onnx.rewrites.windows import MOST_TAPS, Window


@rule("Conv")
def pointwise_to_matmul(
    op: Builder, x: Term, weights: Term, bias: Term | None = None, **attributes: Any
) -> Results:
    """A convolution with a kernel of one element is a matrix product."""
    require(math.prod(weights.static_shape[2:]) == 1)
    return _as_product(op, x, weights, bias, **attributes)


@rule("Conv")
def im2col(
    op: Builder, x: Term, weights: Term, bias: Term | None = None, **attributes: Any
) -> Results:
    """A convolution becomes a matrix product with a copy of its windows."""
    require(math.prod(weights.static_shape[2:]) > 1)
    return _as_product(op, x, weights, bias, **attributes)


@rule("Conv")
def channels_last_conv(
    op: Builder, x: Term, weights: Term, bias: Term | None = None, group: int = 1, **others: Any
) -> Results:
    """A convolution becomes a matrix product, or a sum if it is depthwise, with channels last."""
    window, (features, depth, *_) = _window(x, weights, others), weights.static_shape
    require(group == 1 or (depth == 1 and features == group))
    padded, size = window.padded(x.move_axis(1, -1), channels_last=True), math.prod(window.kernel)
    matrix = weights.transpose([*range(2, x.rank), 1, 0]).reshape([-1, features])
    if group == 1:
        static = size > 1 and padded.is_static
        rows = window.gathered(padded) if static else op.concat(window.taps(padded, True), -1)
        positions = rows.extents[: x.rank - 1]
        y = (rows.reshape([-1, size * depth]) @ matrix).reshape([*positions, features])
    else:
        taps = enumerate(window.taps(padded, channels_last=True))
        y = functools.reduce(op.Add, [tap * op.Gather(matrix, n) for n, tap in taps])
    return (y + bias if bias else y).move_axis(-1, 1)


@rule("MaxPool")
def channels_last_pool(
    op: Builder, x: Term, *, kernel_shape: list[int], storage_order: int = 0, **others: Any
) -> Results:
    """Pooling between two convolutions keeps their layout."""
    require(x.kind == "Transpose" and x.is_float and len(op.node.outputs) == 1)
    require(math.prod(kernel_shape) <= MOST_TAPS)
    window = Window.of(x, kernel_shape, **others)
    padded = window.padded(x.move_axis(1, -1), -math.inf, channels_last=True)
    return op.Max(*window.taps(padded, channels_last=True)).move_axis(-1, 1)


@rule("GlobalAveragePool")
def channels_last_mean(op: Builder, x: Term) -> Results:
    """Global pooling becomes a reduction, which the transpose before it can sink past."""
    require(x.kind == "Transpose")
    return x.reduce("Mean", range(2, x.rank), keep=True)


def _window(x: Term, weights: Term, attributes: dict[str, Any]) -> Window:
    require(math.prod(weights.static_shape[2:]) <= MOST_TAPS)
    return Window.of_conv(x, weights, **attributes)


def _as_product(
    op: Builder, x: Term, weights: Term, bias: Term | None, group: int = 1, **attributes: Any
) -> Term:
    require(group == 1)
    window, (features, depth, *_) = _window(x, weights, attributes), weights.static_shape
    columns = op.concat(window.taps(window.padded(x)), 1)
    batch, _, *positions = columns.extents
    matrix = weights.move_axis(1, -1).reshape([features, -1])
    y = matrix @ columns.reshape([batch, depth * math.prod(window.kernel), -1])
    y = y.reshape([batch, features, *positions])
    return y + bias.along(1, x.rank) if bias else y
