"""Works out the strides at which a view lies in the tensor beneath it."""

import math
from dataclasses import dataclass, replace

from passbench.engine.optimizer.emit.types import QUAD
from passbench.engine.optimizer.gpu.kernels.layouts import Extent, Layout
from passbench.engine.optimizer.graph.constants import is_constant
from passbench.engine.optimizer.graph.tensors import (
    Operand,
    Reshape,
    Slice,
    Tensor,
    View,
    is_one,
    is_static,
    same,
)
from passbench.engine.optimizer.graph.views import groups_between, pulled

_ONE = Extent(1)
_NOWHERE = Extent(0)


@dataclass(frozen=True)
class Laid:
    """A kernel takes the `operand`, and finds a view in it by the `layout`."""

    operand: Operand
    layout: Layout


def laid(tensor: Tensor) -> Laid:
    found = _laid(pulled(tensor))
    return replace(found, layout=replace(found.layout, lanes=_lanes_for(found)))


def _laid(tensor: Tensor) -> Laid:
    # A constant is rearranged when the module is built.
    if isinstance(tensor, View | Slice | Reshape) and not is_constant(tensor):
        below = _laid(tensor.source)
        if layout := _through(tensor, below.layout):
            return Laid(below.operand, layout)
    return Laid(Operand(tensor, tensor.shape), _plain(tensor))


def _plain(tensor: Tensor) -> Layout:
    sizes = [Extent(n) if is_static(n) else Extent(1, (a,)) for a, n in enumerate(tensor.shape)]
    return Layout(tuple(sizes), _strides_of(sizes, _ONE))


def _strides_of(sizes: list[Extent], last: Extent) -> tuple[Extent, ...]:
    strides = []
    for size in reversed(sizes):
        strides.append(last)
        last = last.times(size)
    return tuple(reversed(strides))


def _through(tensor: View | Slice | Reshape, below: Layout) -> Layout | None:
    """None if that needs a dynamic size that the tensor beneath does not have."""
    if isinstance(tensor, View):
        return _viewed(tensor, below)
    return _sliced(tensor, below) if isinstance(tensor, Slice) else _split(tensor, below)


def _viewed(view: View, below: Layout) -> Layout | None:
    sizes = []
    strides = []
    for axis, size in enumerate(view.shape):
        own = view.axes.index(axis) if axis in view.axes else None
        if own is None and not is_static(size):
            return None
        sizes.append(Extent(size) if own is None or is_static(size) else below.sizes[own])
        strides.append(_NOWHERE if own is None else below.strides[own])
    return Layout(tuple(sizes), tuple(strides), below.offsets)


def _sliced(part: Slice, below: Layout) -> Layout | None:
    sizes = []
    for size, whole, extent in zip(part.shape, part.source.shape, below.sizes, strict=True):
        if not (is_static(size) or same(size, whole)):
            return None
        sizes.append(Extent(size) if is_static(size) else extent)
    starts = zip(part.offsets, below.strides, strict=True)
    offsets = (stride.times(Extent(offset)) for offset, stride in starts if offset)
    return Layout(tuple(sizes), below.strides, (*below.offsets, *offsets))


def _split(reshape: Reshape, below: Layout) -> Layout | None:
    """Each group of axes must be one run of evenly spaced elements."""
    old_shape = reshape.source.shape
    sizes = [_ONE] * reshape.rank
    strides = [_NOWHERE] * reshape.rank
    groups = groups_between(old_shape, reshape.shape)
    for before, after in groups:
        old = [axis for axis in before if not is_one(old_shape[axis])]
        new = [axis for axis in after if not is_one(reshape.shape[axis])]
        if not (old and new):
            if old or new:
                return None
            continue
        old_sizes = [below.sizes[axis] for axis in old]
        last = below.strides[old[-1]]
        new_sizes = _shared_out(old_sizes, [reshape.shape[axis] for axis in new])
        if not new_sizes or _strides_of(old_sizes, last) != tuple(below.strides[a] for a in old):
            return None
        for axis, size, stride in zip(new, new_sizes, _strides_of(new_sizes, last), strict=True):
            sizes[axis] = size
            strides[axis] = stride
    return Layout(tuple(sizes), tuple(strides), below.offsets) if groups else None


def _shared_out(old: list[Extent], new: list[object]) -> list[Extent] | None:
    """The new sizes. One dynamic size follows from the others."""
    whole = _ONE
    for size in old:
        whole = whole.times(size)
    known = [size for size in new if isinstance(size, int)]
    if len(new) - len(known) != bool(whole.axes) or whole.factor % math.prod(known):
        return None
    rest = Extent(whole.factor // math.prod(known), whole.axes)
    return [Extent(size) if isinstance(size, int) else rest for size in new]


def _lanes_for(found: Laid) -> int:
    layout = found.layout
    if not layout.sizes or layout.strides[-1] != _ONE or layout.sizes[-1].axes:
        return 1
    pairs = zip(layout.sizes[:-1], layout.strides[:-1], strict=True)
    strides = (stride for size, stride in pairs if size != _ONE)
    numbers = [each.factor for each in (layout.sizes[-1], *strides, *layout.offsets)]
    numbers.append(math.prod(filter(is_static, found.operand.shape)))
    return 1 if any(number % QUAD for number in numbers) else QUAD
