"""The candidates for depthwise convolutions and pooling."""

from passbench.engine.optimizer.cpu.cpu import Cpu
from passbench.engine.optimizer.cpu.kernels.windows import WindowKernel
from passbench.engine.optimizer.emit.images import Border, Reduction
from passbench.engine.optimizer.graph.constants import is_constant, whole_array_of
from passbench.engine.optimizer.graph.expressions import RESULTS, Expression
from passbench.engine.optimizer.graph.layers import Depthwise, Pooling
from passbench.engine.optimizer.graph.tensors import Operand, Tensor
from passbench.engine.optimizer.graph.views import operand
from passbench.engine.optimizer.graph.windows import Window
from passbench.engine.optimizer.match.quantized import as_bytes
from passbench.engine.optimizer.schedule.calls import Weights, call_for
from passbench.engine.optimizer.schedule.windows import require_narrow, sliding_of, unpadded
from passbench.engine.optimizer.weights.packing import Unpacked
from passbench.engine.passes.rewriting import require


def depthwise(layer: Depthwise, cpu: Cpu) -> Tensor:
    image, kernel = _image_and_kernel(layer.window, Reduction.WEIGHTED_SUM, 0, cpu)
    weights: Operand | Weights
    epilogue: Expression = RESULTS["f32"]
    if image.element == "i8":
        require(not layer.factors[0].unsigned, "Its bytes are unsigned.")
        product = as_bytes(image, layer.weights, layer.factors)
        weights = Weights(product.weights, Unpacked())
        epilogue = product.corrected(product.x.zero)
    elif is_constant(layer.weights):
        weights = Weights(whole_array_of(layer.weights), Unpacked())
    else:
        weights = operand(layer.weights)
    return call_for(layer, kernel, layer.window.shape, operand(image), weights, epilogue=epilogue)


def pooling(layer: Pooling, cpu: Cpu) -> Tensor:
    reduction = Reduction.SUM if layer.is_sum else Reduction.MAXIMUM
    image, kernel = _image_and_kernel(layer.window, reduction, layer.start, cpu)
    result = RESULTS[image.element]
    return call_for(layer, kernel, layer.window.shape, operand(image), epilogue=result)


def _image_and_kernel(
    window: Window, reduction: Reduction, start: float, cpu: Cpu
) -> tuple[Tensor, WindowKernel]:
    require_narrow(window)
    image, border = unpadded(window.image)
    kernel = WindowKernel(
        vectors=cpu.vectors_for(window.shape[3]),
        reduction=reduction,
        window=sliding_of(window),
        border=border or Border(),
        start=start,
    )
    return image, kernel
