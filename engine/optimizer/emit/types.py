"""The types of a kernel's values. A scalar's is its name in MLIR."""

from dataclasses import dataclass
from typing import TypeAlias

_FLOATS = ("f32",)
_INTEGERS = ("index", "i1", "i8", "i16", "i32", "i64")


@dataclass(frozen=True)
class Vector:
    element: str
    width: int

    def __str__(self) -> str:
        return f"vector<{self.width}x{self.element}>"


@dataclass(frozen=True)
class Memory:
    """Elements in one row. A `length` of None is dynamic."""

    element: str
    length: int | None

    def __str__(self) -> str:
        return f"memref<{'?' if self.length is None else self.length}x{self.element}>"


Type: TypeAlias = str | Vector | Memory


def element_of(type: Type) -> str:
    return type if isinstance(type, str) else type.element


def is_float(type: Type) -> bool:
    """Raises TypeError for one that kernels do not compute in."""
    element = element_of(type)
    if element not in (*_FLOATS, *_INTEGERS):
        raise TypeError(f"A kernel cannot compute in {element}.")
    return element in _FLOATS
