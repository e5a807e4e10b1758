"""The kinds of layer. Each is a value with its inputs, and says nothing of how it is computed."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

from passbench.engine.optimizer.graph.constants import is_constant
from passbench.engine.optimizer.graph.contractions import Factor
from passbench.engine.optimizer.graph.expressions import Expression, Load, Map, Row
from passbench.engine.optimizer.graph.lifting import Contraction
from passbench.engine.optimizer.graph.tensors import Computed, Pad, Shape, Tensor
from passbench.engine.optimizer.graph.views import composed, permuted, reshaped, restored, viewed
from passbench.engine.optimizer.graph.windows import Window, padding_of
from passbench.engine.passes.cached_attention import CachedAttention

HEADS_LAST = (0, 2, 1, 3)


@dataclass(frozen=True, kw_only=True)
class Layer:
    """It stands for the `ops`. The window shows the first line of each kind's docstring."""

    kind: ClassVar[str]
    # Whether the first axis of each of its tensors, weights apart, is the batch.
    has_batch: ClassVar[bool] = False

    ops: tuple[Any, ...]

    @property
    def element(self) -> str:
        """The narrowest type among the tensors that it multiplies or pools."""
        return "f32"

    @property
    def result_element(self) -> str:
        return str(self.ops[-1].results[0].type.element_type)

    @property
    def switches(self) -> tuple[str, ...]:
        """The options of the step, any of which leaves it to IREE if it is off."""
        return ()

    def as_result(self, tensor: Tensor) -> Tensor:
        """From the layout in which a kernel writes it, to that of its last op."""
        return tensor


@dataclass(frozen=True, kw_only=True)
class Matmul(Layer):
    """A matrix product keeps a tile of sums in registers. Constant weights are packed for it.

    `x` is [group, rows..., depth], and the `weights` are [group, depth, features]. The `parts` are
    the op's axes for the group, each axis of rows, and the features.
    """

    kind = "matmul"

    x: Tensor
    weights: Tensor
    factors: tuple[Factor, Factor]
    shape: Shape
    has_groups: bool
    contraction: Contraction
    parts: list[list[int]]

    @property
    def switches(self) -> tuple[str, ...]:
        return ("products",)

    @property
    def element(self) -> str:
        return _narrowest(self.x, self.weights)

    @property
    def depth(self) -> Shape:
        """The sizes of the axes that it sums over."""
        return self.x.shape[-1:]

    def as_result(self, tensor: Tensor) -> Tensor:
        by_group = reshaped(tensor, (*self.x.shape[:-1], self.shape[-1]))
        return restored(by_group, self.parts, self.contraction.shape)


@dataclass(frozen=True, kw_only=True)
class _Windowed(Layer):
    has_batch = True

    window: Window

    @property
    def switches(self) -> tuple[str, ...]:
        return ("convolutions",)

    @property
    def element(self) -> str:
        return self.window.image.element

    def as_result(self, tensor: Tensor) -> Tensor:
        return self.window.as_result(tensor)


@dataclass(frozen=True, kw_only=True)
class Conv(_Windowed):
    """A convolution is a product that reads each window where it lies, with no im2col copy.

    The `weights` are [height, width, a group's channels, features].
    """

    kind = "conv"

    weights: Tensor
    factors: tuple[Factor, Factor]

    @property
    def element(self) -> str:
        return _narrowest(self.window.image, self.weights)

    @property
    def depth(self) -> Shape:
        return self.weights.shape[:3]

    @property
    def has_phases(self) -> bool:
        """Whether a transposed one could be a plain one, for each phase of its result."""
        is_plain = self.groups == 1 and self.window.strides == self.window.dilations == (1, 1)
        return is_plain and self.element == "f32" and is_constant(self.weights)

    @property
    def groups(self) -> int:
        return int(self.window.image.shape[3] // self.weights.shape[2])

    @property
    def spread_image(self) -> Pad | None:
        """That of a transposed convolution, which has zeros between its pixels."""
        padding = padding_of(self.window.image)
        return padding if padding and max(padding.strides) > 1 else None

    @property
    def switches(self) -> tuple[str, ...]:
        holds = {"groups": self.groups > 1, "transposed": self.spread_image}
        return (*super().switches, *(name for name in holds if holds[name]))


@dataclass(frozen=True, kw_only=True)
class Depthwise(_Windowed):
    """A depthwise convolution works on a vector of channels at a time.

    The `weights` are [taps, channels].
    """

    kind = "depthwise"

    weights: Tensor
    factors: tuple[Factor, Factor]

    @property
    def element(self) -> str:
        return _narrowest(self.window.image, self.weights)


@dataclass(frozen=True, kw_only=True)
class Pooling(_Windowed):
    """Pooling keeps the channels last too, and pads as it reads.

    It takes the sum or else the maximum of `start` and a window's pixels.
    """

    kind = "pooling"

    is_sum: bool
    start: float

    @property
    def switches(self) -> tuple[str, ...]:
        return (*super().switches, *(("averages",) if self.is_sum else ()))


@dataclass(frozen=True, kw_only=True)
class _Attending(Layer):
    """Its tensors are [batch, position, head, feature]."""

    has_batch = True

    queries: Tensor
    keys: Tensor
    values: Tensor

    @property
    def switches(self) -> tuple[str, ...]:
        return ("attention",)

    @property
    def element(self) -> str:
        return _narrowest(self.queries, self.keys, self.values)


@dataclass(frozen=True, kw_only=True)
class Attention(_Attending):
    """Scores, mask, softmax and the weighted sum become one kernel.

    The `mask` is [batch, head, query, key], with a size of 1 where it is broadcast. If it
    `masks_halves`, the masked scores are rounded to f16. If it `is_safe`, a query that sees no key
    gives zeros. The last op has so many `groups`, the shape `result`, and its axes for groups,
    queries and features in `parts`.
    """

    kind = "attention"

    scale: float
    softcap: float
    mask: Tensor | None
    masks_halves: bool
    is_causal: bool
    is_safe: bool
    groups: Any
    parts: list[list[int]]
    result: Shape

    def as_result(self, tensor: Tensor) -> Tensor:
        shape = (self.groups, tensor.shape[1], tensor.shape[3])
        merges = [([0, 1], [0]), ([2], [1]), ([3], [2])]
        merged = reshaped(permuted(tensor, HEADS_LAST), shape, merges)
        return restored(merged, self.parts, self.result)


@dataclass(frozen=True, kw_only=True)
class AttentionWithCache(_Attending):
    """A prompt's attention is one kernel. A new token's updates the cache in place.

    Only a new token has a `position`.
    """

    kind = "cached-attention"

    position: Tensor | None
    facts: CachedAttention


@dataclass(frozen=True, kw_only=True)
class _Reordered(Layer):
    """Its last op has the shape `result`, whose axes it writes in that `order`."""

    result: Shape
    order: tuple[int, ...]

    @property
    def shape(self) -> Shape:
        return tuple(self.result[axis] for axis in self.order)

    @property
    def switches(self) -> tuple[str, ...]:
        return ("rows",)

    def as_result(self, tensor: Tensor) -> Tensor:
        return viewed(tensor, self.result, self.order)


@dataclass(frozen=True, kw_only=True)
class Rotary(_Reordered):
    """A rotary embedding reads both halves of a head where they lie.

    `x` is [batch, position, head, feature]. The two tables have no axis for heads.
    """

    kind = "rotary"

    x: Tensor
    cosines: Tensor
    sines: Tensor


@dataclass(frozen=True, kw_only=True)
class Elementwise(_Reordered):
    """Elementwise ops between layers keep the layout that the layers have.

    The `expression` is in the axes of the last op. The `epilogue` is the same for a kernel.
    """

    kind = "elementwise"

    expression: Expression
    epilogue: Expression


class Rowwise(Elementwise):
    """LayerNorm, RMSNorm, Softmax and their like make their passes while a row is in the cache."""

    kind = "row"


def _narrowest(*tensors: Tensor) -> str:
    return next((each.element for each in tensors if each.element != "f32"), "f32")


def expression_beneath(tensor: Tensor) -> Expression | None:
    """That of its region, in its own axes, if it is the result of elementwise ops."""
    if isinstance(tensor, Map):
        return tensor.region
    layer = tensor.layer if isinstance(tensor, Computed) else None
    if not isinstance(layer, Elementwise):
        return None
    places = {axis: place for place, axis in enumerate(layer.order)}
    axes = tuple(map(places.get, range(len(layer.result))))

    def moved(part: Expression) -> Expression | None:
        if isinstance(part, Row):
            return replace(part, axis=places[part.axis])
        return Load(part.tensor, composed(part.axes, axes)) if isinstance(part, Load) else None

    return layer.expression.rebuilt(moved)
