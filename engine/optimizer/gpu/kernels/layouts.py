"""How a kernel reads a view where it lies, so that no transposition or slice is a copy."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from passbench.engine.optimizer.emit.code import Index, Shape, Value, product
from passbench.engine.optimizer.emit.types import QUAD
from passbench.engine.optimizer.gpu.kernels.memory import GpuBuffer
from passbench.engine.optimizer.gpu.kernels.threads import all_of, digits_of, within

# An item's number in a buffer, and whether it is to be read.
Spot = tuple[Index, Value | None]


@dataclass(frozen=True)
class Extent:
    """A number, times the dynamic sizes of those `axes` of the operand."""

    factor: int
    axes: tuple[int, ...] = ()

    def times(self, other: "Extent") -> "Extent":
        return Extent(self.factor * other.factor, tuple(sorted((*self.axes, *other.axes))))

    def of(self, shape: Shape, unit: int = 1) -> Index:
        return product([self.factor // unit, *(shape[axis] for axis in self.axes)])


@dataclass(frozen=True)
class Layout:
    """The view has those `sizes` and `strides`, and starts at the sum of the `offsets`.

    With 4 `lanes`, its last axis is read by quads.
    """

    sizes: tuple[Extent, ...]
    strides: tuple[Extent, ...]
    offsets: tuple[Extent, ...] = ()
    lanes: int = 1

    def shape_in(self, operand: Shape) -> Shape:
        return tuple(size.of(operand) for size in self.sizes)


@dataclass(frozen=True)
class Strided:
    """A view of a buffer. Its places count the buffer's items."""

    buffer: GpuBuffer
    layout: Layout

    @property
    def shape(self) -> Shape:
        return self.layout.shape_in(self.buffer.shape)

    def size(self, axis: int) -> Index:
        return self.layout.sizes[axis].of(self.buffer.shape)

    def start(self, *indices: Index) -> Index:
        """The place of those first indices."""
        place = sum(map(self._in_items, self.layout.offsets))
        return place + sum(self.step(axis, index) for axis, index in enumerate(indices))

    def step(self, axis: int, index: Index) -> Index:
        """How far that index lies from 0."""
        stride = self.layout.strides[axis]
        if index == 0 or not stride.factor:
            return 0
        is_last = axis in (-1, len(self.layout.strides) - 1)
        if is_last and self.layout.lanes > 1:
            return index // self.layout.lanes
        return index * self._in_items(stride)

    def step_of_row(self, row: Index, first: int) -> Index:
        """For one index that counts through all axes from the `first` on, but for the last."""
        sizes = self.layout.sizes[first:-1]
        strides = self.layout.strides[first:-1]
        runs: list[tuple[Extent, Extent]] = []
        for size, stride in zip(sizes, strides, strict=True):
            if runs and runs[-1][1] == stride.times(size):
                runs[-1] = (runs[-1][0].times(size), stride)
            elif size != Extent(1):
                runs.append((size, stride))
        digits = digits_of(row, *(size.of(self.buffer.shape) for size, _ in runs[1:]))
        return sum(n * self._in_items(each) for n, (_, each) in zip(digits, runs, strict=False))

    def quad(self, start: Index, first: Index, is_wanted: Value | None, fill: float = 0) -> Value:
        """From `first` on in the line at `start`. What is beyond that line's end is `fill`."""

        def spot_of(index: Index) -> Spot:
            is_in_line = None
            if self.layout.lanes == 1:
                is_in_line = within(self.buffer.memory.code.index(index), self.size(-1), QUAD)
            return start + self.step(-1, index), all_of(is_wanted, is_in_line)

        return self.gathered(first, spot_of, fill)

    def gathered(self, first: Index, spot_of: Callable[[Index], Spot], fill: float = 0) -> Value:
        """A quad in its stored type, from the spots of four numbers from `first` on."""
        if self.layout.lanes > 1:
            return fetched(self.buffer, spot_of(first), fill)
        items = [fetched(self.buffer, spot_of(first + n), fill) for n in range(QUAD)]
        return self.buffer.memory.code.vector(items)

    def _in_items(self, extent: Extent) -> Index:
        return extent.of(self.buffer.shape, self.layout.lanes)


def fetched(buffer: GpuBuffer, spot: Spot, fill: float | Value = 0) -> Value:
    """Nothing waits for it until it is used, since no instruction chooses between the two."""
    place, is_wanted = spot
    if is_wanted is None:
        return buffer.item(place)
    code = buffer.memory.code
    otherwise = fill if isinstance(fill, Value) else code.constant(fill, buffer.item_type)
    return code.either(is_wanted, lambda: buffer.item(place), otherwise)


def views_of(tensors: Sequence[GpuBuffer], layouts: Sequence[Layout]) -> list[Strided]:
    """Of the first tensors."""
    return [Strided(buffer, layout) for buffer, layout in zip(tensors, layouts, strict=False)]
