"""The image, the window and the result of a convolution or a pooling, with the channels last."""

from dataclasses import dataclass, replace

from passbench.engine.optimizer.graph.contractions import Loops
from passbench.engine.optimizer.graph.tensors import Pad, Shape, Tensor, is_static, product, same
from passbench.engine.optimizer.graph.views import arranged, pulled, restored
from passbench.engine.passes.rewriting import require


@dataclass(frozen=True)
class Window:
    """`image` has any padding still. One that slides along one axis has a height of 1."""

    image: Tensor
    size: tuple[int, ...]
    strides: tuple[int, ...]
    dilations: tuple[int, ...]
    shape: Shape
    _parts: list[list[int]]
    _result: Shape

    @staticmethod
    def of(loops: Loops, batch: list[int], channels: list[int], features: list[int]) -> "Window":
        """The three are the loops that make up the image's and the result's other axes."""
        require(loops.slides)
        require(len(loops.slides) <= 2, "Its window slides along more than two axes.")
        places = [[], *([each.place] for each in loops.slides)][-2:]
        size = [
            loops.weights.tensor.shape[loops.weights.axes(each.tap)[0]] for each in loops.slides
        ]
        image = arranged(
            loops.x.tensor, [loops.x.axes(*each) for each in (batch, *places, channels)]
        )
        parts = [loops.result.axes(*each) for each in (batch, *places, features)]
        result = loops.result.tensor.shape
        shape = tuple(product(tuple(result[axis] for axis in part)) for part in parts)
        require(is_static(*size), "Its window has a dynamic size.")
        require(is_static(image.shape[3], shape[3]), "Its number of channels is dynamic.")
        strides = (1, *(each.stride for each in loops.slides))[-2:]
        dilations = (1, *(each.dilation for each in loops.slides))[-2:]
        return Window(pulled(image), (1, *size)[-2:], strides, dilations, shape, parts, result)

    def is_pointwise_on(self, image: Tensor) -> bool:
        """Whether each pixel of that image gives one of the result, and no other."""
        keeps_pixels = all(map(same, image.shape[:3], self.shape[:3]))
        return self.size == self.strides == (1, 1) and keeps_pixels

    def as_result(self, tensor: Tensor) -> Tensor:
        """In the op's own layout."""
        return restored(tensor, self._parts, self._result)

    def with_image(self, image: Tensor) -> "Window":
        return replace(self, image=pulled(image))


def padding_of(image: Tensor) -> Pad | None:
    """If the image is padded in height and width only."""
    if not isinstance(image, Pad):
        return None
    others = (image.low[0], image.low[3], image.high[0], image.high[3])
    return image if not any(others) and image.strides[0] == image.strides[3] == 1 else None
