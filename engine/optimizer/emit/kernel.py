"""What every microkernel has, on any target."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from passbench.engine.optimizer.emit.code import Buffer, Code, Index, Shape, Value
from passbench.engine.optimizer.emit.epilogue import Epilogue, Result, words_for
from passbench.engine.optimizer.emit.types import Memory

Tiles = dict[str, tuple[int, ...]]
Grid = tuple[Index, Index, Index]


@dataclass(frozen=True, kw_only=True)
class Kernel(ABC):
    """Its own fields say what it computes. It gets its shapes and its epilogue when it is called.

    A dynamic size is a value of the code that is being written.
    """

    takes_epilogue: ClassVar[bool] = False
    # Whether scaling a channel of its first operand scales that channel of its result.
    is_linear: ClassVar[bool] = False
    # Those of its function.
    attributes: ClassVar[tuple[str, ...]] = ()

    operands: Sequence[Shape] = ()
    result: Shape = ()
    epilogue: Epilogue = (Result(),)
    # The epilogues of its other results, which are the last of its operands.
    siblings: tuple[Epilogue, ...] = ()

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

    def takes_siblings(self) -> bool:
        """Whether one call can compute several layers that differ only in weights and epilogues."""
        return False

    def default_tiles(self) -> Tiles:
        return {}

    def misfit(self, tiles: Tiles) -> str:
        """Why it cannot be written with those, if it cannot."""
        return ""

    def threads(self, tiles: Tiles) -> int:
        """Those of a workgroup. A CPU's has none of its own."""
        return 0

    def memory(self, tensor: int, element: str, length: int | None) -> Memory:
        """The type in which it takes that tensor. The result comes after the operands."""
        return Memory(element, length)

    def binding_offset(self, code: Code) -> Value:
        """Where each tensor starts in its buffer, before IREE has placed them: a 0."""
        return code.index(0)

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


def typical(shape: Sequence[object], *, has_batch: bool = False) -> tuple[int, ...]:
    """With a number for each dynamic size. A batch has one item.

    Unless the first axis is known to be the batch, that is each dynamic one but the last.
    """
    dynamic = [axis for axis, size in enumerate(shape) if not isinstance(size, int)]
    batch = [0] if has_batch else dynamic[:-1]
    return tuple(
        assumed(size, 1) if axis in batch else assumed(size) for axis, size in enumerate(shape)
    )
