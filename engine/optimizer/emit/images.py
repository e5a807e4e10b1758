"""How a kernel reads an image with its channels last."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass

from passbench.engine.optimizer.emit.code import Index, Shape


class Reduction(enum.Enum):
    """Of a window's pixels. Each value starts the kernel's name."""

    WEIGHTED_SUM = "depthwise"
    SUM = "sum_pool"
    MAXIMUM = "max_pool"


@dataclass(frozen=True)
class Sliding:
    """A window. Each pair is for the height, and then the width."""

    size: tuple[int, ...]
    strides: tuple[int, ...]
    dilations: tuple[int, ...]


@dataclass(frozen=True)
class Border:
    """The padding that a kernel adds as it reads. A pixel outside the image counts as `fill`."""

    top: int = 0
    left: int = 0
    fill: float = 0


@dataclass(frozen=True)
class Source:
    """Some of an operand's channels, or all. A kernel's input is its sources, side by side."""

    operand: int = 0
    first: int = 0
    count: int | None = None

    def count_in(self, operands: Sequence[Shape]) -> Index:
        return operands[self.operand][-1] if self.count is None else self.count


WHOLE_IMAGE = (Source(),)
