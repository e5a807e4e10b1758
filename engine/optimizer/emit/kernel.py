"""What every microkernel has, on any target."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from passbench.engine.optimizer.emit.code import Buffer, Code, Index, Shape
from passbench.engine.optimizer.emit.epilogue import Epilogue, Result, words_for

Tiles = dict[str, tuple[int, ...]]
Grid = tuple[Index, Index, Index]


@dataclass(frozen=True, kw_only=True)
class Kernel(ABC):
    """Its own fields say what it computes. It gets its shapes and its epilogue when it is called.

    A dynamic size is a value of the code that is being written. Tile sizes never change a result.
    """

    takes_epilogue: ClassVar[bool] = False
    # Whether scaling a channel of its first operand scales that channel of its result.
    is_linear: ClassVar[bool] = False

    operands: Sequence[Shape] = ()
    result: Shape = ()
    epilogue: Epilogue = (Result(),)

    def name(self) -> str:
        return "_".join((self.title(), *words_for(self.epilogue)))

    @abstractmethod
    def title(self) -> str:
        """The op and its shapes, fit to be part of a symbol."""

    def work(self) -> list[Index]:
        """The factors of its floating-point operations. There are none if it only moves data."""
        return []

    def width(self) -> int:
        """The multiply-adds in one of its instructions."""
        return 1

    def default_tiles(self) -> Tiles:
        return {}

    @abstractmethod
    def grid(self, tiles: Tiles) -> Grid:
        """The number of workgroups along each axis."""

    @abstractmethod
    def write(
        self, code: Code, inputs: Sequence[Buffer], output: Buffer, at: Grid, tiles: Tiles
    ) -> None:
        """Write what the workgroup `at` does."""


def shape_name(sizes: Sequence[Index]) -> str:
    """As IREE names its own kernels, with D for a dynamic size."""
    return "x".join(str(size) if isinstance(size, int) else "D" for size in sizes)


def assumed(size: object, typical: int = 128) -> int:
    """A dynamic size, as the choice of tile sizes and candidates takes it."""
    return size if isinstance(size, int) else typical
