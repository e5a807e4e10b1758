"""Rearranges tensors on paper. Views that undo each other cancel, and so cost no copy."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from passbench.engine.optimizer.graph.tensors import (
    Axes,
    Computed,
    Join,
    Operand,
    Pad,
    Reshape,
    Shape,
    Size,
    Slice,
    Tensor,
    View,
    is_one,
    is_static,
    product,
    same,
)

# For a reshape: the axes before it and after it that hold the same elements.
Groups = list[tuple[list[int], list[int]]]
T = TypeVar("T")


def identity(tensor: Tensor) -> Axes:
    return tuple(None if is_one(size) else axis for axis, size in enumerate(tensor.shape))


def long_axes(shape: Shape) -> list[int]:
    return [axis for axis, size in enumerate(shape) if not is_one(size)]


def fills(axes: Sequence[int | None], shape: Shape) -> bool:
    """Whether a tensor that runs along those axes is not broadcast."""
    return all(axis in axes for axis in long_axes(shape))


def composed(inner: Axes, outer: Axes) -> Axes:
    return tuple(None if axis is None else outer[axis] for axis in inner)


def beneath(tensor: Tensor) -> tuple[Tensor, Axes]:
    """What it is a view of, and how."""
    return (tensor.source, tensor.axes) if isinstance(tensor, View) else (tensor, identity(tensor))


def base_of(tensor: Tensor) -> Tensor:
    """What is beneath all its views and reshapes."""
    while isinstance(tensor, View | Reshape):
        tensor = tensor.source
    return tensor


def axis_beneath(tensor: Tensor, axis: int) -> int | None:
    """The axis of its base that this one runs along, or is a part of."""
    if isinstance(tensor, View):
        is_read = axis in tensor.axes
        return axis_beneath(tensor.source, tensor.axes.index(axis)) if is_read else None
    if not isinstance(tensor, Reshape):
        return axis
    groups = groups_between(tensor.source.shape, tensor.shape)
    old = [n for before, after in groups if axis in after for n in before]
    old = [n for n in old if not is_one(tensor.source.shape[n])]
    return axis_beneath(tensor.source, old[0]) if len(old) == 1 else None


def viewed(tensor: Tensor, shape: Shape, axes: Axes) -> Tensor:
    """An axis may be left out only if it has size 1, or is broadcast."""
    source, inner = beneath(tensor)
    axes = composed(inner, axes)
    if len(shape) == source.rank and axes == identity(source) and fills(axes, shape):
        return source
    key = ("view", shape, axes)
    return shared(source, key, lambda: View(shape, source.element, source, axes))


def permuted(tensor: Tensor, order: Sequence[int]) -> Tensor:
    axes = tuple(order.index(axis) if axis in order else None for axis in range(tensor.rank))
    return viewed(tensor, tuple(tensor.shape[axis] for axis in order), axes)


def keeps_order(tensor: Tensor) -> bool:
    """Whether it is a view with its source's elements in their order."""
    if not isinstance(tensor, View):
        return isinstance(tensor, Reshape)
    axes = [axis for axis in tensor.axes if axis is not None]
    return axes == sorted(axes) and fills(tensor.axes, tensor.shape)


def stored(tensor: Tensor) -> Tensor:
    """The first tensor that has the same elements in the same order."""
    while isinstance(tensor, View | Reshape) and keeps_order(tensor):
        tensor = tensor.source
    return tensor


def reshaped(tensor: Tensor, shape: Shape, groups: Groups | None = None) -> Tensor:
    groups = groups or groups_between(tensor.shape, shape)
    groups = [
        ([a for a in old if not is_one(tensor.shape[a])], [a for a in new if not is_one(shape[a])])
        for old, new in groups
    ]
    if groups and all(len(old) == len(new) <= 1 for old, new in groups):
        moves = {old[0]: new[0] for old, new in groups if old}
        return viewed(tensor, shape, tuple(map(moves.get, range(tensor.rank))))
    is_turned = groups and not keeps_order(tensor)
    if is_turned and isinstance(tensor, View) and (below := _reshaped_below(tensor, shape, groups)):
        return below
    if isinstance(tensor, Reshape) and _splits_again(tensor, shape, groups):
        return tensor.source
    source = stored(tensor)
    is_merge = source is tensor and groups and all(len(new) <= 1 for _, new in groups)
    merges = [old for old, _ in groups if old] if is_merge else None
    if (axes := _axes_if_alike(source.shape, shape)) is not None:
        return viewed(source, shape, axes)
    return shared(
        source, ("reshape", shape), lambda: Reshape(shape, source.element, source, merges)
    )


def arranged(tensor: Tensor, groups: Sequence[Sequence[int]]) -> Tensor:
    """Each group of its axes becomes one axis. An empty one gives a size of 1."""
    ordered = permuted(tensor, [axis for group in groups for axis in group])
    shape = tuple(product(tuple(tensor.shape[axis] for axis in group)) for group in groups)
    return reshaped(ordered, shape, [(old, [n]) for n, old in enumerate(_numbered(groups))])


def restored(tensor: Tensor, groups: Sequence[Sequence[int]], shape: Shape) -> Tensor:
    """The tensor of `shape` that `arranged` would turn into this one."""
    order = tuple(axis for group in groups for axis in group)
    splits = [([n], new) for n, new in enumerate(_numbered(groups))]
    return viewed(reshaped(tensor, tuple(shape[axis] for axis in order), splits), shape, order)


def pulled(tensor: Tensor) -> Tensor:
    """A transposition of a padding, a slice or a concatenation moves to its inputs, to cancel."""
    if not isinstance(tensor, View) or not fills(tensor.axes, tensor.shape):
        return tensor
    return shared(tensor, "pulled", lambda: _pulled(tensor))


def operand(tensor: Tensor) -> Operand:
    return Operand(pulled(tensor), tensor.shape)


def stored_order(tensor: Tensor) -> list[int] | None:
    """Its axes as a layer has written them, if it comes from one. Those of size 1 are left out."""
    source, axes = beneath(tensor)
    if isinstance(stored(source), Computed):
        return [axis for axis in axes if axis is not None]
    inputs = source.parts if isinstance(source, Join) else ()
    for each in (source.source,) if isinstance(source, Pad | Slice) else inputs:
        if (order := stored_order(each)) is not None:
            return [axis for inner in order if (axis := axes[inner]) is not None]
    return None


def rewrapped(tensor: Tensor, change: Callable[[Tensor], Tensor | None]) -> Tensor | None:
    """The same views of what `change` gives for the tensor beneath them all."""
    if not isinstance(tensor, View | Reshape):
        return change(tensor)
    if (source := rewrapped(tensor.source, change)) is None:
        return None
    if isinstance(tensor, View):
        return viewed(source, tensor.shape, tensor.axes)
    return reshaped(source, tensor.shape)


def _pulled(view: View) -> Tensor:
    source, axes = view.source, view.axes
    if not isinstance(source, Pad | Slice | Join):
        return view

    def moved(numbers: Sequence[T], otherwise: T) -> tuple[T, ...]:
        by_axis = dict(zip(axes, numbers, strict=True))
        return tuple(by_axis.get(axis, otherwise) for axis in range(view.rank))

    parts = source.parts if isinstance(source, Join) else (source.source,)
    if any(a is None and not is_one(n) for p in parts for a, n in zip(axes, p.shape, strict=True)):
        return view
    new = tuple(pulled(viewed(part, moved(part.shape, 1), axes)) for part in parts)
    fresh = replace(source, shape=view.shape, value=None, derived={})
    if isinstance(fresh, Join):
        axis = axes[fresh.axis]
        return view if axis is None else replace(fresh, parts=new, axis=axis)
    if isinstance(fresh, Slice):
        return replace(fresh, source=new[0], offsets=moved(fresh.offsets, 0))
    low, high, strides = moved(fresh.low, 0), moved(fresh.high, 0), moved(fresh.strides, 1)
    return replace(fresh, source=new[0], low=low, high=high, strides=strides)


def _reshaped_below(view: View, shape: Shape, groups: Groups) -> Tensor | None:
    """The source is reshaped in its place, if each group's axes are neighbours there too."""
    inner = [axis for axis in view.axes if axis is not None]
    placed = []
    for old, new in groups:
        if found := [inner.index(axis) for axis in old if axis in inner]:
            if found != list(range(found[0], found[0] + len(old))):
                return None
            placed.append((found, new))
    placed.sort()
    numbers = [n for n, axis in enumerate(view.axes) if axis is not None]
    axes = tuple(axis for _, new in placed for axis in new)
    news = _numbered([new for _, new in placed])
    below = [([numbers[n] for n in old], new) for (old, _), new in zip(placed, news, strict=True)]
    return viewed(reshaped(view.source, tuple(shape[axis] for axis in axes), below), shape, axes)


def _splits_again(merged: Reshape, shape: Shape, groups: Groups) -> bool:
    """Within each merged axis, one dynamic size follows from the others."""
    before = merged.source.shape
    if merged.merges != [new for _, new in groups if new] or len(before) != len(shape):
        return False
    parts = (
        [tuple(each[axis] for axis in group) for each in (before, shape)]
        for group in merged.merges or ()
    )
    return all(_axes_if_alike(*each) is not None for each in parts)


def _axes_if_alike(old: Shape, new: Shape) -> Axes | None:
    """With as many elements in all, one dynamic size follows from the others."""
    first = long_axes(old)
    second = long_axes(new)
    if len(first) != len(second):
        return None
    moves = dict(zip(first, second, strict=True))
    unequal = [(old[a], new[b]) for a, b in moves.items() if not same(old[a], new[b])]
    if len(unequal) > 1 or any(is_static(size) for pair in unequal for size in pair):
        return None
    return tuple(map(moves.get, range(len(old))))


def groups_between(old: Shape, new: Shape) -> Groups:
    if 0 in [size for size in old if is_static(size)]:
        return []
    if not is_static(*old, *new):
        return _groups_with_dynamic_sizes(old, new)
    ends = [list(itertools.accumulate(each, int.__mul__)) for each in (old, new)]
    cuts = sorted({*ends[0]} & {*ends[1]})
    return [
        (
            [n for n, end in enumerate(ends[0]) if low < end <= high],
            [n for n, end in enumerate(ends[1]) if low < end <= high],
        )
        for low, high in itertools.pairwise([0, *cuts])
    ]


def _groups_with_dynamic_sizes(old: Shape, new: Shape) -> Groups:
    """Equal parts come off both ends. What is left between them is one group."""
    before = long_axes(old)
    after = long_axes(new)
    ends: tuple[Groups, Groups] = [], []
    for step, found in zip((1, -1), ends, strict=True):
        while counts := _equal_starts(
            [old[n] for n in before[::step]], [new[n] for n in after[::step]]
        ):
            found.append((sorted(before[::step][: counts[0]]), sorted(after[::step][: counts[1]])))
            before = [n for n in before if n not in found[-1][0]]
            after = [n for n in after if n not in found[-1][1]]
    return [*ends[0], *([(before, after)] if before or after else []), *reversed(ends[1])]


def _equal_starts(old: list[Size], new: list[Size]) -> tuple[int, int] | None:
    """The fewest first sizes of each that are known to have the same product."""
    if old and new and same(old[0], new[0]):
        return 1, 1
    first, second = (
        list(itertools.accumulate(itertools.takewhile(is_static, each), int.__mul__))
        for each in (old, new)
    )
    shared = min({*first} & {*second}, default=None)
    return None if shared is None else (first.index(shared) + 1, second.index(shared) + 1)


def _numbered(groups: Sequence[Sequence[int]]) -> list[list[int]]:
    counter = itertools.count()
    return [[next(counter) for _ in group] for group in groups]


def shared(source: Tensor, key: object, make: Callable[[], T]) -> T:
    """What is made from `source` under that key is made once."""
    if key not in source.derived:
        source.derived[key] = make()
    made: T = source.derived[key]
    return made
