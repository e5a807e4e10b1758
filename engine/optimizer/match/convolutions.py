"""Finds convolutions and pooling. They have their channels last, whatever layout the op has."""

import math

from passbench.engine.optimizer.graph.constants import number_in
from passbench.engine.optimizer.graph.contractions import pooling_loops, product_loops
from passbench.engine.optimizer.graph.layers import Conv, Depthwise, Pooling
from passbench.engine.optimizer.graph.lifting import Contraction
from passbench.engine.optimizer.graph.tensors import is_static
from passbench.engine.optimizer.graph.views import arranged, reshaped
from passbench.engine.optimizer.graph.windows import Window
from passbench.engine.passes.rewriting import require

_POOLS = ("arith.maximumf", "arith.maxsi", "arith.addf")


def conv_in(found: Contraction) -> Conv:
    loops = product_loops(found)
    features = [*loops.groups, *loops.features]
    window = Window.of(loops, loops.rows, [*loops.groups, *loops.depth], features)
    taps = [[], *([each.tap] for each in loops.slides)][-2:]
    weights = arranged(
        loops.weights.tensor, [loops.weights.axes(*each) for each in (*taps, loops.depth, features)]
    )
    require(is_static(*weights.shape), "Its weights have a dynamic size.")
    return Conv(ops=(found.op,), window=window, weights=weights, factors=(loops.x, loops.weights))


def depthwise_in(found: Contraction) -> Depthwise:
    conv = conv_in(found)
    channels = conv.window.image.shape[3]
    require(conv.groups == channels == conv.window.shape[3])
    taps = reshaped(conv.weights, (math.prod(conv.window.size), channels))
    return Depthwise(ops=conv.ops, window=conv.window, weights=taps, factors=conv.factors)


def pooling_in(found: Contraction) -> Pooling:
    loops = pooling_loops(found)
    require(found.combine in _POOLS)
    require(len(loops.rows) == 2 and not (loops.groups or loops.features or loops.depth))
    require(found.element in ("f32", "f16", "i8"), f"It pools in {found.element}.")
    start = number_in(found.init)
    require(start is not None, "Its windows do not all start from one number.")
    batch, channels = loops.rows
    window = Window.of(loops, [batch], [channels], [channels])
    return Pooling(
        ops=(found.op,), window=window, is_sum=found.combine == "arith.addf", start=start
    )
