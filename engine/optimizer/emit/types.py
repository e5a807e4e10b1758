"""The types of a kernel's values. A scalar's is its name in MLIR."""

from dataclasses import dataclass
from typing import TypeAlias

# The elements of the widest load that every GPU has. Its kernels call them a quad.
QUAD = 4
_FLOATS = ("f32", "f16")
_INTEGERS = ("index", "i1", "i8", "i16", "i32", "i64")


@dataclass(frozen=True)
class Vector:
    element: str
    width: int

    def __str__(self) -> str:
        return f"vector<{self.width}x{self.element}>"


@dataclass(frozen=True)
class Memory:
    """Items in one row. A `length` of None is dynamic. With several `lanes`, an item is a vector.

    `attribute` is its layout or its address space, if it has one.
    """

    element: str
    length: int | None
    lanes: int = 1
    attribute: str = ""

    @property
    def item(self) -> str | Vector:
        return Vector(self.element, self.lanes) if self.lanes > 1 else self.element

    def __str__(self) -> str:
        length = "?" if self.length is None else self.length
        attribute = f", {self.attribute}" if self.attribute else ""
        return f"memref<{length}x{self.item}{attribute}>"


Type: TypeAlias = str | Vector | Memory


def element_of(type: Type) -> str:
    return type if isinstance(type, str) else type.element


def is_float(type: Type) -> bool:
    """Raises TypeError for one that kernels do not compute in."""
    element = element_of(type)
    if element not in (*_FLOATS, *_INTEGERS):
        raise TypeError(f"A kernel cannot compute in {element}.")
    return element in _FLOATS
