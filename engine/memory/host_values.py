"""What is known of a value of a module's host code. None stands for one that is unknown."""

from dataclasses import dataclass, replace

from passbench.engine.memory.ledger import Block, Slice


@dataclass(frozen=True)
class Shaped:
    """A tensor that the caller passes."""

    shape: tuple[int, ...]


@dataclass(frozen=True)
class Resource:
    """It is one of the `slices`. There are several after a branch that depends on the data."""

    slices: tuple[Slice, ...]
    size: int | None

    @staticmethod
    def whole(size: int | None, block: Block) -> "Resource":
        return Resource((Slice(size, block),), size)

    def at(self, offset: "Value") -> tuple[Slice, ...]:
        if isinstance(offset, Offset):
            return (offset.slice_in(self.slices[0].block),)
        return self.slices


class Offset:
    """Somewhere in the slice that `stream.resource.pack` has made for a buffer of this size."""

    def __init__(self, size: int | None) -> None:
        self._size = size
        self._slice: Slice | None = None

    def slice_in(self, block: Block) -> Slice:
        self._slice = self._slice or Slice(self._size, block)
        return self._slice


Value = int | float | Shaped | Resource | Offset | None


def size_from(value: Value) -> int | None:
    return value if isinstance(value, int) and value >= 0 else None


def slices_in(*values: Value) -> list[Slice]:
    return [each for value in values if isinstance(value, Resource) for each in value.slices]


def either(first: Value, second: Value) -> Value:
    if isinstance(first, Resource) and isinstance(second, Resource):
        slices = tuple(dict.fromkeys((*first.slices, *second.slices)))
        return Resource(slices, first.size if first.size == second.size else None)
    return first if first == second else None


def in_any_round(before: Value, after: Value) -> Value:
    """What stays true of a value that a loop carries, however often it goes round."""
    if isinstance(before, Resource) and isinstance(after, Resource):
        return after if before.size == after.size else replace(after, size=None)
    return either(before, after)
