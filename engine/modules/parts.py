"""What the bytes of a `.vmfb` are."""

import struct
import zipfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from passbench.engine.modules import archive
from passbench.engine.modules.archive import Table

WEIGHTS = "Weights"
KERNEL_CODE = "Kernel code"
KERNEL_DEBUG_DATA = "Debug data of kernels"
BYTECODE = "Bytecode"
BYTECODE_DEBUG_DATA = "Debug data of bytecode"
TABLES = "Names, tables and padding"
# Only the ZIP's directory tells the two apart, and a flag of IREE's leaves that out.
UNLISTED = "Weights and kernel code"

_FLATBUFFER = "module.fb"
_CONSTANTS_SUFFIX = ".bin"
_ELF_64 = b"\x7fELF\x02\x01"
# Where the sections' headers start, the size of one, their count, and the number of their names.
_ELF_HEADER = struct.Struct("<40xQ10x3H")
# Where its name starts, and its offset and size in the file.
_ELF_SECTION = struct.Struct("<I20x2Q")


@dataclass(frozen=True)
class Part:
    name: str
    bytes: int


def parts_of(path: Path) -> tuple[Part, ...]:
    """Largest first. They add up to the file's size."""
    sizes = Counter[str]()
    try:
        root = archive.read_root(path)
        outside = _in_zip(path) if archive.start_in(path) else _unlisted(root)
        for part in (*_in_flatbuffer(root), *outside):
            sizes[part.name] += part.bytes
    except (struct.error, TypeError, zipfile.BadZipFile) as error:
        raise archive.damaged(path) from error
    sizes[TABLES] = path.stat().st_size - sizes.total()
    return tuple(Part(name, size) for name, size in sizes.most_common() if size > 0)


def _in_flatbuffer(root: Table) -> Iterator[Part]:
    yield Part(BYTECODE, len(root.contents(archive.BYTECODE)))
    yield Part(BYTECODE_DEBUG_DATA, _debug_database_size(root))
    for constant in root.tables(archive.CONSTANTS):
        # Small weights are here, between the names of kernels and the texts of messages.
        data = constant.contents(archive.EMBEDDED)
        if not _is_text(data):
            yield Part(WEIGHTS, len(data))


def _is_text(data: bytes) -> bool:
    try:
        return data.decode().isprintable()
    except UnicodeDecodeError:
        return False


def _debug_database_size(root: Table) -> int:
    """A FlatBuffer is written back to front, so a field's data end where another's begin."""
    start = root.target(archive.DEBUG_DATABASE)
    if not start:
        return 0
    later = [root.target(field) for field in archive.FIELDS_WITH_DATA]
    return min((each for each in later if each > start), default=start) - start


def _unlisted(root: Table) -> Iterator[Part]:
    for constant in root.tables(archive.CONSTANTS):
        yield Part(UNLISTED, constant.long_number(archive.EXTERNAL_LENGTH))


def _in_zip(path: Path) -> Iterator[Part]:
    with zipfile.ZipFile(path) as files:
        for member in files.infolist():
            if member.filename.endswith(_CONSTANTS_SUFFIX):
                yield Part(WEIGHTS, member.compress_size)
            elif member.filename != _FLATBUFFER:
                with files.open(member) as code:
                    debug_size = _debug_sections_size(code)
                yield Part(KERNEL_DEBUG_DATA, debug_size)
                yield Part(KERNEL_CODE, member.compress_size - debug_size)


def _debug_sections_size(code: IO[bytes]) -> int:
    """0 unless it is an ELF library, as a CPU's is."""
    header = code.read(_ELF_HEADER.size)
    if not header.startswith(_ELF_64):
        return 0
    start, stride, count, names_number = _ELF_HEADER.unpack(header)
    code.seek(start)
    headers = code.read(stride * count)
    sections = [_ELF_SECTION.unpack_from(headers, stride * n) for n in range(count)]
    if names_number >= count:
        return 0
    _, names_start, names_size = sections[names_number]
    code.seek(names_start)
    names = code.read(names_size)
    return sum(size for name, _, size in sections if names.startswith(b".debug", name))
