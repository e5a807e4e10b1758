"""The candidates for depthwise convolutions and pooling."""

from passbench.engine.optimizer.emit.images import Border, Reduction
from passbench.engine.optimizer.gpu.gpu import Gpu, result_in
from passbench.engine.optimizer.gpu.kernels.windows import WindowsInStrips
from passbench.engine.optimizer.gpu.views import laid
from passbench.engine.optimizer.graph.constants import is_constant, whole_array_of
from passbench.engine.optimizer.graph.layers import Depthwise, Pooling
from passbench.engine.optimizer.graph.tensors import Operand, Tensor
from passbench.engine.optimizer.schedule.calls import Weights, call_for
from passbench.engine.optimizer.schedule.windows import require_narrow, sliding_of, unpadded
from passbench.engine.optimizer.weights.packing import Unpacked


def in_strips(layer: Depthwise | Pooling, gpu: Gpu) -> Tensor:
    require_narrow(layer.window)
    image, border = unpadded(layer.window.image)
    views = [laid(image)]
    operands: list[Operand | Weights] = [views[0].operand]
    if isinstance(layer, Depthwise):
        views.append(laid(layer.weights))
        is_known = is_constant(layer.weights)
        known = Weights(whole_array_of(layer.weights), Unpacked()) if is_known else None
        operands.append(known or views[1].operand)
    kernel = WindowsInStrips(
        limits=gpu.limits,
        layouts=tuple(each.layout for each in views),
        reduction=_reduction_of(layer),
        window=sliding_of(layer.window),
        border=border or Border(),
        start=layer.start if isinstance(layer, Pooling) else 0,
    )
    epilogue = result_in(layer.result_element)
    return call_for(layer, kernel, layer.window.shape, *operands, epilogue=epilogue)


def _reduction_of(layer: Depthwise | Pooling) -> Reduction:
    if isinstance(layer, Depthwise):
        return Reduction.WEIGHTED_SUM
    return Reduction.SUM if layer.is_sum else Reduction.MAXIMUM
