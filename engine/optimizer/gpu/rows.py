"""The candidates for layers with no weights to pack."""

from passbench.engine.optimizer.gpu.gpu import Gpu
from passbench.engine.optimizer.gpu.kernels.rotary import TurnedHalves
from passbench.engine.optimizer.gpu.kernels.rows import TeamsOnRows
from passbench.engine.optimizer.graph.layers import Elementwise, Rotary
from passbench.engine.optimizer.graph.tensors import Tensor
from passbench.engine.optimizer.graph.views import operand
from passbench.engine.optimizer.schedule.calls import call_for


def by_rows(layer: Elementwise, gpu: Gpu) -> Tensor:
    return call_for(layer, TeamsOnRows(limits=gpu.limits), layer.shape, epilogue=layer.epilogue)


def rotary(layer: Rotary, gpu: Gpu) -> Tensor:
    operands = map(operand, (layer.x, layer.cosines, layer.sines))
    return call_for(layer, TurnedHalves(limits=gpu.limits), layer.x.shape, *operands)
