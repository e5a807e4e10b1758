"""Cuts a file where its content says, so that weights give the same pieces wherever they lie."""

import hashlib
from pathlib import Path

import numpy as np

# A hash, a start and a size.
Piece = tuple[str, int, int]

_SMALLEST = 16 << 10
_LARGEST = 1 << 20
_BLOCK = 16 << 20
# A module's constants are aligned, so it is enough to look at whole words. One in 8,192 is a cut.
_WORD = 8
_ODD_FACTOR = np.uint64(0x9E3779B97F4A7C15)
_SHIFT = np.uint64(64 - 13)


def name_of_piece(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]


def pieces_of(path: Path) -> list[Piece]:
    pieces = []
    start = 0
    with path.open("rb") as file:
        for cut in (*_cuts_in(path), end := path.stat().st_size):
            while cut - start >= _SMALLEST or start < cut == end:
                size = min(cut - start, _LARGEST)
                pieces.append((name_of_piece(file.read(size)), start, size))
                start += size
    return pieces


def _cuts_in(path: Path) -> list[int]:
    cuts: list[int] = []
    offset = 0
    with path.open("rb") as file:
        while block := file.read(_BLOCK):
            words = np.frombuffer(block, np.uint64, len(block) // _WORD)
            # Zeros hash to 0, and are too common to be cuts.
            is_cut = (words * _ODD_FACTOR) >> _SHIFT == 1
            cuts += (offset + _WORD * np.flatnonzero(is_cut)).tolist()
            offset += len(block)
    return cuts
