"""How a product reads its two factors, a quad at a time.

A fetch only starts the loads. Whatever needs their values is left to a later step, so that the
thread can compute meanwhile.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from passbench.engine.optimizer.emit.code import Index, Shape, Value, static
from passbench.engine.optimizer.emit.images import Border, Sliding
from passbench.engine.optimizer.emit.types import QUAD
from passbench.engine.optimizer.gpu.kernels.layouts import Spot, Strided, fetched
from passbench.engine.optimizer.gpu.kernels.memory import GpuBuffer, as_floats
from passbench.engine.optimizer.gpu.kernels.threads import all_of, digits_of
from passbench.engine.optimizer.weights.storage import STORAGE

# Gives a row's quad from a step of depth on, with zeros from any second number on.
RowReader = Callable[[Value, "Index | None"], Value]


def is_before(step: Value, end: "Index | None") -> Value | None:
    return None if end is None else step.below(end)


def row_of_matrix(x: Strided, group: Index, row: Index, exists: Value | None) -> RowReader:
    """`x` is [group, rows..., depth]."""
    start = x.start(group) + x.step_of_row(row, first=1)

    def read(first: Value, end: "Index | None") -> Value:
        def spot_of(step: Index) -> Spot:
            return start + x.step(-1, step), all_of(exists, is_before(first.code.index(step), end))

        return x.gathered(first, spot_of)

    return read


@dataclass(frozen=True)
class Windows:
    """A convolution's input as a matrix that is never written: a row is one window.

    The channels of the `images` lie side by side. Each of the `groups` has its own.
    """

    images: Sequence[Strided]
    window: Sliding
    border: Border | None
    result: Shape
    groups: int

    def row(self, group: Index, row: Index, exists: Value | None) -> RowReader:
        batch, line, column = digits_of(row, *self.result[1:3])
        border = self.border or Border()
        top = line * self.window.strides[0] - border.top
        left = column * self.window.strides[1] - border.left
        counts = [static(image.size(3)) // self.groups for image in self.images]
        corners = [
            image.start(batch, top, left, group * count)
            for image, count in zip(self.images, counts, strict=True)
        ]

        def spot_in(number: int, step: Value, end: "Index | None") -> Spot:
            image = self.images[number]
            down, across, channel = digits_of(step, self.window.size[1], sum(counts))
            down = down * self.window.dilations[0] if self.window.size[0] > 1 else 0
            across = across * self.window.dilations[1]
            channel = channel - sum(counts[:number])
            index = step.code.index
            wanted = [exists, is_before(step, end)]
            if self.border:
                wanted.append(index(top + down).below(image.size(1)))
                wanted.append(index(left + across).below(image.size(2)))
            if len(counts) > 1:
                wanted.append(index(channel).below(counts[number]))
            offset = image.step(1, down) + image.step(2, across) + image.step(3, channel)
            return corners[number] + offset, all_of(*wanted)

        def read(first: Value, end: "Index | None") -> Value:
            code = first.code
            quad = self.images[0].gathered(first, lambda step: spot_in(0, code.index(step), end))
            for number, image in enumerate(self.images[1:], 1):
                quad = fetched(image.buffer, spot_in(number, first, end), quad)
            return quad

        return read


@dataclass(frozen=True)
class PackedWeights:
    """The `words` are [groups, quads of features, lines, 4], in f32 or as the `storage` says.

    A line holds as many steps of depth as fit 32 bits. `scales` are packed as weights in bf16 are,
    with one for each `run` of steps.
    """

    words: GpuBuffer
    scales: GpuBuffer | None
    storage: str
    run: int

    @property
    def steps(self) -> int:
        return steps_in_line(self.storage)

    def fetch(self, quad: Index, line: Value, is_wanted: Value | None) -> list[Value]:
        """`quad` counts through all groups."""
        raw = [fetched(self.words, (quad * self.words.shape[2] + line, is_wanted))]
        if self.scales:
            pair = line // (2 * self.run // self.steps)
            raw.append(fetched(self.scales, (quad * self.scales.shape[2] + pair, is_wanted)))
        return raw

    def unpacked(self, raw: Sequence[Value]) -> list[Value]:
        """The quad of each step, without its scale."""
        if not self.storage:
            return [raw[0]]
        return [_widened(raw[0], self.storage, step) for step in range(self.steps)]

    def scale(self, raw: Sequence[Value], line: Value) -> Value | None:
        if not self.scales:
            return None
        is_first = (line // (self.run // self.steps) % 2).below(1)
        return is_first.select(_widened(raw[1], "bf16", 0), _widened(raw[1], "bf16", 1))


def steps_in_line(storage: str) -> int:
    return STORAGE[storage].steps if storage else 1


def _widened(words: Value, storage: str, step: int) -> Value:
    if storage == "f16":
        bits = words.apply("arith.shrui", 16 * step).convert("arith.trunci", "i16")
        return as_floats(bits.convert("arith.bitcast", "f16"))
    if storage == "bf16":
        high = words.apply("arith.andi", -0x10000) if step else words.apply("arith.shli", 16)
        return high.convert("arith.bitcast", "f32")
    width = 8 * QUAD // STORAGE[storage].steps
    highest = words.apply("arith.shli", 32 - width * (step + 1))
    return highest.apply("arith.shrsi", 32 - width).convert("arith.sitofp", "f32")
