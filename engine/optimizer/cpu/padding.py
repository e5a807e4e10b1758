"""The padded copy of a tensor with few channels."""

import math

from passbench.engine.optimizer.cpu.kernels.padding import PaddingKernel
from passbench.engine.optimizer.graph.expressions import KernelResult
from passbench.engine.optimizer.graph.tensors import Pad, is_static
from passbench.engine.optimizer.graph.views import beneath, operand
from passbench.engine.optimizer.schedule.calls import KernelCall

# The kernel writes out each channel.
_MOST_CHANNELS_PADDED = 32


def padding_call(pad: Pad) -> KernelCall | None:
    is_plain = is_static(*pad.shape) and pad.rank > 1 and max(pad.strides) == 1
    if not is_plain or pad.shape[-1] > _MOST_CHANNELS_PADDED:
        return None
    source, axes = beneath(pad.source)
    steps = {axis: math.prod(source.shape[n + 1 :]) for n, axis in enumerate(axes)}
    kernel = PaddingKernel(
        low=pad.low,
        sizes=pad.source.shape,
        strides=tuple(steps.get(axis, 0) for axis in range(pad.rank)),
        fill=pad.fill,
    )
    return KernelCall(
        pad.shape,
        pad.element,
        ops=(),
        layer=None,
        kernel=kernel,
        operands=(operand(source),),
        epilogue=KernelResult(pad.element),
    )
