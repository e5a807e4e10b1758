"""A layer's window and padding, as the kernels of any target take them."""

from passbench.engine.optimizer.emit.images import Border, Sliding
from passbench.engine.optimizer.graph.tensors import Tensor
from passbench.engine.optimizer.graph.views import pulled
from passbench.engine.optimizer.graph.windows import Window, padding_of
from passbench.engine.passes.rewriting import require

# A depthwise layer's or a pooling's taps along a line are each written out.
_WIDEST_WINDOW = 31


def sliding_of(window: Window) -> Sliding:
    return Sliding(window.size, window.strides, window.dilations)


def unpadded(image: Tensor) -> tuple[Tensor, Border | None]:
    """For a kernel that pads as it reads."""
    padding = padding_of(image)
    if not padding or max(padding.strides) > 1:
        return image, None
    return pulled(padding.source), Border(padding.low[1], padding.low[2], padding.fill)


def require_narrow(window: Window) -> None:
    require(window.size[1] <= _WIDEST_WINDOW, f"Its window is wider than {_WIDEST_WINDOW}.")
