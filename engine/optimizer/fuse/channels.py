"""Finds where an image's channels lie, so that a concatenation, a split or a shuffle is no copy."""

import itertools
import math

import numpy as np

from passbench.engine.model.arrays import Array
from passbench.engine.optimizer.emit.images import WHOLE_IMAGE, Source
from passbench.engine.optimizer.graph.constants import along
from passbench.engine.optimizer.graph.tensors import (
    Join,
    Operand,
    Reshape,
    Slice,
    Tensor,
    View,
    is_static,
    same,
)
from passbench.engine.optimizer.graph.views import operand, permuted, pulled

_MOST_SOURCES = 4
_LAYOUTS = ((0, 1, 2, 3), (0, 2, 3, 1))


class Channels:
    """Those of an image with its channels last, as a kernel's `sources`.

    `order` has the image's channel for each one that the kernel reads, so its weights follow suit.
    """

    def __init__(self, image: Tensor, multiple: int = 1, least: int = 1) -> None:
        """A source has a `multiple` of channels, and at `least` so many, or there is a copy."""
        found = _channels_of(image)
        images = list(dict.fromkeys(each for each, _ in found))
        keys = [(images.index(each), channel) for each, channel in found]
        order = sorted(range(len(keys)), key=keys.__getitem__)
        # Channels that lie side by side are equally far from their places.
        steps = ((keys[n][0], keys[n][1] - place) for place, n in enumerate(order))
        runs = []
        done = 0
        for (number, shift), run in itertools.groupby(steps):
            count = len(list(run))
            runs.append((number, shift + done, count))
            done += count
        if len(runs) > _MOST_SOURCES or any(n % multiple or n < least for _, _, n in runs):
            images = [image]
            runs = [(0, 0, len(keys))]
            order.sort()
        self.order = tuple(order)
        self.operands: list[Operand] = [operand(each) for each in images]
        self._runs = runs

    def parts(self) -> list[Tensor]:
        """Its sources, as tensors."""
        parts: list[Tensor] = []
        for number, first, count in self._runs:
            image = self.operands[number].tensor
            part = Slice((*image.shape[:3], count), image.element, image, (0, 0, 0, first))
            parts.append(image if count == image.shape[3] else part)
        return parts

    def sources(self, others: int) -> tuple[Source, ...]:
        """The kernel has so many `others` among its operands, after the first image."""
        if self._runs == [(0, 0, self.operands[0].shape[-1])]:
            return WHOLE_IMAGE
        return tuple(Source(n + others if n else 0, first, count) for n, first, count in self._runs)


def _channels_of(image: Tensor) -> list[tuple[Tensor, int]]:
    image, count = pulled(image), image.shape[-1]
    if (
        isinstance(image, Join)
        and image.axis == 3
        and all(is_static(p.shape[3]) for p in image.parts)
    ):
        return [channel for part in image.parts for channel in _channels_of(part)]
    if isinstance(image, Slice) and _takes_only_channels(image):
        return _channels_of(image.source)[image.offsets[3] :][:count]
    if shuffle := _shuffled(image):
        channels = _channels_of(shuffle[0])
        return [channels[n] for n in shuffle[1]]
    return [(image, channel) for channel in range(count)]


def _shuffled(image: Tensor) -> tuple[Tensor, list[int]] | None:
    """The image whose channels this one has in another order, and that order."""
    chain: list[View | Reshape] = []
    while isinstance(source := chain[-1].source if chain else image, View | Reshape):
        chain.append(source)
    if not any(isinstance(each, Reshape) for each in chain) or source.rank != 4:
        return None
    if not all(is_static(*each.shape) for each in (*chain, source)):
        return None
    start: Array = np.arange(math.prod(source.shape), dtype=np.int32).reshape(source.shape)
    places = start
    for each in reversed(chain):
        is_view = isinstance(each, View)
        places = along(places, each.axes, each.rank) if isinstance(each, View) else places
        places = np.broadcast_to(places, each.shape) if is_view else places.reshape(each.shape)
    for layout in _LAYOUTS:
        if (plain := start.transpose(layout)).shape == places.shape:
            order = np.searchsorted(plain[0, 0, 0], places[0, 0, 0]).clip(max=plain.shape[3] - 1)
            if np.array_equal(plain[..., order], places):
                return permuted(source, layout), order.tolist()
    return None


def _takes_only_channels(part: Slice) -> bool:
    whole = part.source.shape
    return is_static(whole[3]) and all(map(same, part.shape[:3], whole[:3]))
