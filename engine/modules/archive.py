"""Reads the FlatBuffer at the start of a `.vmfb`, whichever release of IREE wrote it.

The runtime's bindings show little of it, and nothing of a module of another version.
"""

import struct
from pathlib import Path

import flatbuffers

from passbench.engine.errors import InputError

# The numbers of the fields in IREE's schema.
DEPENDENCIES, IMPORTS, EXPORTS, SIGNATURES, CONSTANTS = 5, 6, 7, 8, 9
BYTECODE_VERSION, BYTECODE, DEBUG_DATABASE = 13, 14, 15
# Those of a module that refer to a string, a vector or a table.
FIELDS_WITH_DATA = (0, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 14)
SIGNATURE, FLAGS = 1, 2
NAME, MINIMUM_VERSION = 0, 1
ORDINAL = 1
CONVENTION, ATTRIBUTES = 0, 1
EMBEDDED, EXTERNAL_OFFSET, EXTERNAL_LENGTH = 2, 3, 4

# The flag of an import that a module can do without.
OPTIONAL = 2

_IDENTIFIER = b"IREE"
# A ZIP header and its padding may come first.
_HEAD_BYTES = 256


class Table:
    """By the numbers of its fields. One that is left out reads as 0 or as empty.

    Damage raises struct.error, or TypeError for an offset that is out of range.
    """

    def __init__(self, data: bytearray, start: int) -> None:
        self.data, self._table = data, flatbuffers.Table(data, start)

    def number(self, field: int) -> int:
        return int(self._table.GetSlot(_slot(field), 0, flatbuffers.number_types.Uint32Flags))

    def long_number(self, field: int) -> int:
        return int(self._table.GetSlot(_slot(field), 0, flatbuffers.number_types.Uint64Flags))

    def contents(self, field: int) -> bytes:
        place = self.place(field)
        return bytes(self._table.String(place)) if place else b""

    def text(self, field: int) -> str:
        return self.contents(field).decode(errors="replace")

    def table(self, field: int) -> "Table | None":
        start = self.target(field)
        return Table(self.data, start) if start else None

    def target(self, field: int) -> int:
        """Where the data start that the field refers to."""
        place = self.place(field)
        return int(self._table.Indirect(place)) if place else 0

    def tables(self, field: int) -> "list[Table]":
        table = self._table
        if not (offset := table.Offset(_slot(field))):
            return []
        places = (table.Vector(offset) + 4 * n for n in range(table.VectorLen(offset)))
        return [Table(self.data, table.Indirect(place)) for place in places]

    def place(self, field: int) -> int:
        offset = self._table.Offset(_slot(field))
        return int(self._table.Pos + offset) if offset else 0


def _slot(field: int) -> int:
    """Where a field's offset stands in a vtable."""
    return 4 + 2 * field


def start_in(path: Path) -> int | None:
    """Where the FlatBuffer's length stands, or None if the file is no module."""
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    archived = head.startswith(b"PK\x03\x04") and head[30:39] == b"module.fb"
    start = head.find(_IDENTIFIER, 39 * archived) - 8
    return start if start == 0 or (archived and start > 0) else None


def damaged(path: Path) -> InputError:
    return InputError(f"{path.name} is cut off, damaged or not a module of IREE's.")


def read_root(path: Path) -> Table:
    start = start_in(path)
    with path.open("rb") as file:
        file.seek(start or 0)
        length = file.read(4)
        size = int.from_bytes(length, "little")
        if start is None or start + size > path.stat().st_size:
            raise struct.error
        data = bytearray(length + file.read(size))
    return Table(data, 4 + struct.unpack_from("<I", data, 4)[0])


def without_weights(root: Table) -> bytes:
    """A module with the same code. IREE's disassembler would print every weight as hexadecimal."""
    data = bytearray(root.data)
    for constant in root.tables(CONSTANTS):
        for place in filter(None, map(constant.place, (EXTERNAL_OFFSET, EXTERNAL_LENGTH))):
            data[place : place + 8] = bytes(8)
    # What follows the FlatBuffer must start within the file, on a multiple of 64.
    return bytes(data) + bytes(128)
