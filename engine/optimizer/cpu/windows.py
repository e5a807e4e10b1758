"""The candidates for depthwise convolutions and pooling, and what all windows share."""

from passbench.engine.optimizer.cpu.cpu import Cpu
from passbench.engine.optimizer.cpu.kernels.images import Border, Sliding
from passbench.engine.optimizer.cpu.kernels.windows import Reduction, WindowKernel
from passbench.engine.optimizer.graph.constants import is_constant, whole_array_of
from passbench.engine.optimizer.graph.expressions import RESULTS, Expression
from passbench.engine.optimizer.graph.layers import Depthwise, Pooling
from passbench.engine.optimizer.graph.tensors import Operand, Tensor
from passbench.engine.optimizer.graph.views import operand, pulled
from passbench.engine.optimizer.graph.windows import Window, padding_of
from passbench.engine.optimizer.match.quantized import as_bytes
from passbench.engine.optimizer.schedule.calls import Weights, call_for
from passbench.engine.optimizer.weights.packing import Unpacked
from passbench.engine.passes.rewriting import require

# Each tap along a window's line is written out.
_WIDEST_WINDOW = 31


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


def sliding_of(window: Window) -> Sliding:
    return Sliding(window.size, window.strides, window.dilations)


def unpadded(image: Tensor) -> tuple[Tensor, Border | None]:
    """For a kernel that pads as it reads."""
    padding = padding_of(image)
    if not padding or max(padding.strides) > 1:
        return image, None
    return pulled(padding.source), Border(padding.low[1], padding.low[2], padding.fill)


def _image_and_kernel(
    window: Window, reduction: Reduction, start: float, cpu: Cpu
) -> tuple[Tensor, WindowKernel]:
    require(window.size[1] <= _WIDEST_WINDOW, f"Its window is wider than {_WIDEST_WINDOW}.")
    image, border = unpadded(window.image)
    kernel = WindowKernel(
        vectors=cpu.vectors_for(window.shape[3]),
        reduction=reduction,
        window=sliding_of(window),
        border=border or Border(),
        start=start,
    )
    return image, kernel
