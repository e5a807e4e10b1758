"""IREE's `.irpa` archives of weights, as files of the cache.

IREE's own writer maps the whole file, which would double a build's memory. This one streams.
"""

import struct
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import IO, Any, BinaryIO

from passbench.engine.storage.cache import Cache

# The magic number, two of version, the header's size, the next header, flags and the count of
# entries. Then the offset and length of the entries, of their names, and of their data.
_HEADER = struct.Struct("<4sHH4Q6Q")
# Its size, type and flags. Then the range of its name and its metadata, its alignment, and the
# range of its data.
_ENTRY = struct.Struct("<QIQ4QQ2Q")
_HAS_DATA = 2
_ENTRY_ALIGNMENT, _DATA_ALIGNMENT, _FILE_ALIGNMENT = 16, 64, 4096
_COPIED_AT_ONCE = 1 << 24


@dataclass(frozen=True)
class Extent:
    """Bytes in an open file."""

    file: IO[bytes]
    offset: int
    nbytes: int


def extents_in(archive: Path) -> dict[str, tuple[int, int]]:
    """By key, the offset and the length, in an archive that `save_archive` wrote."""
    extents = {}
    with archive.open("rb") as file:
        header = _HEADER.unpack(file.read(_HEADER.size))
        count, entries_at, _, names_at, _, data_at, _ = header[6:]
        for number in range(count):
            file.seek(entries_at + number * _aligned(_ENTRY.size, _ENTRY_ALIGNMENT))
            entry = _ENTRY.unpack(file.read(_ENTRY.size))
            name_start, name_length, _, _, _, start, length = entry[3:]
            file.seek(names_at + name_start)
            extents[file.read(name_length).decode()] = (data_at + start, length)
    return extents


def save_archive(weights: Mapping[str, Any]) -> Path:
    """Each is an Extent, or an array of bytes."""
    return Cache.default().put_file(".irpa", lambda file: _write(weights, file))


def _write(weights: Mapping[str, Any], file: BinaryIO) -> None:
    names, sizes = [key.encode() for key in weights], [each.nbytes for each in weights.values()]
    name_starts = [0, *accumulate(map(len, names))]
    starts = [0, *accumulate(_aligned(size, _DATA_ALIGNMENT) for size in sizes)]
    stride, entries_at = (_aligned(each.size, _ENTRY_ALIGNMENT) for each in (_ENTRY, _HEADER))
    names_at = entries_at + stride * len(names)
    data_at = _aligned(names_at + name_starts[-1], _DATA_ALIGNMENT)
    segments = entries_at, names_at - entries_at, names_at, name_starts[-1], data_at, starts[-1]
    file.write(_HEADER.pack(b"IRPA", 0, 0, _HEADER.size, 0, 0, len(names), *segments))
    for number, name in enumerate(names):
        ranges = (
            name_starts[number],
            len(name),
            0,
            0,
            _DATA_ALIGNMENT,
            starts[number],
            sizes[number],
        )
        file.seek(entries_at + number * stride)
        file.write(_ENTRY.pack(_ENTRY.size, _HAS_DATA, 0, *ranges))
    file.seek(names_at)
    file.write(b"".join(names))
    for start, data in zip(starts, weights.values(), strict=False):
        file.seek(data_at + start)
        if isinstance(data, Extent):
            data.file.seek(data.offset)
            for done in range(0, data.nbytes, _COPIED_AT_ONCE):
                file.write(data.file.read(min(data.nbytes - done, _COPIED_AT_ONCE)))
        else:
            file.write(data)
    file.truncate(_aligned(data_at + starts[-1], _FILE_ALIGNMENT))


def _aligned(size: int, alignment: int) -> int:
    return size + -size % alignment
