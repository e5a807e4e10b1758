"""The candidates for layers with no weights to pack."""

import math

from passbench.engine.optimizer.cpu.cpu import Cpu
from passbench.engine.optimizer.cpu.kernels.rotary import RotaryKernel
from passbench.engine.optimizer.cpu.kernels.rows import RowsKernel
from passbench.engine.optimizer.graph.layers import Elementwise, Rotary
from passbench.engine.optimizer.graph.tensors import Tensor
from passbench.engine.optimizer.graph.views import operand
from passbench.engine.optimizer.schedule.calls import call_for


def by_rows(layer: Elementwise, cpu: Cpu) -> Tensor:
    kernel = RowsKernel(vectors=cpu.vectors_for(layer.shape[-1]))
    return call_for(layer, kernel, layer.shape, epilogue=layer.epilogue)


def rotary(layer: Rotary, cpu: Cpu) -> Tensor:
    half = layer.x.shape[3] // 2
    kernel = RotaryKernel(vectors=cpu.vectors_for(math.gcd(half, cpu.lanes)))
    operands = map(operand, (layer.x, layer.cosines, layer.sines))
    return call_for(layer, kernel, layer.x.shape, *operands)
