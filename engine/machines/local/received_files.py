"""The files that a far machine has been sent, each named by its SHA-256.

A file comes in pieces. Those that an earlier file has are copied from there.
"""

import hashlib
import json
import os
import time
from contextlib import suppress
from pathlib import Path

from passbench.engine.errors import MachineError
from passbench.engine.machines.pieces import Piece, name_of_piece

# Past this, the files that were used longest ago go, but none of the last hour.
_MOST_BYTES = 4 << 30
_SPARED_SECONDS = 3600
# Pieces are looked for in so many of the latest files.
_SOURCES = 32
_PIECES = ".pieces"


class ReceivedFiles:
    def __init__(self, folder: Path, scratch: Path) -> None:
        self._folder = folder
        self._draft = scratch / "draft"
        self._pieces: list[Piece] = []

    def find(self, digest: str) -> str | None:
        """Its path, if it is here."""
        with suppress(OSError):
            os.utime(path := self._folder / digest)
            return str(path)
        return None

    def begin(self, pieces: list[Piece]) -> list[int]:
        """Gives the numbers of those that must be sent."""
        self._folder.mkdir(exist_ok=True)
        self._trim(sum(size for *_, size in pieces))
        self._pieces = pieces
        known = self._known_pieces()
        wanted = []
        with self._draft.open("wb") as draft:
            for number, (name, start, size) in enumerate(pieces):
                data = _read(*known[name], size) if name in known else b""
                if name_of_piece(data) == name:
                    draft.seek(start)
                    draft.write(data)
                else:
                    wanted.append(number)
        return wanted

    def take(self, pieces: dict[int, bytes]) -> None:
        with self._draft.open("r+b") as draft:
            for number, data in pieces.items():
                draft.seek(self._pieces[number][1])
                draft.write(data)

    def finish(self, digest: str) -> str:
        with self._draft.open("rb") as draft:
            if hashlib.file_digest(draft, "sha256").hexdigest() != digest:
                raise MachineError("A file has changed on its way there.")
        path = self._folder / digest
        path.with_suffix(_PIECES).write_text(json.dumps(self._pieces), "utf-8")
        self._draft.replace(path)
        return str(path)

    def _latest_first(self) -> list[tuple[Path, os.stat_result]]:
        found = []
        for path in self._folder.iterdir():
            # Another agent may be trimming.
            with suppress(OSError):
                found += [] if path.suffix else [(path, path.stat())]
        return sorted(found, key=lambda each: -each[1].st_mtime)

    def _known_pieces(self) -> dict[str, tuple[Path, int]]:
        known: dict[str, tuple[Path, int]] = {}
        for path, _ in self._latest_first()[:_SOURCES]:
            with suppress(OSError, ValueError):
                pieces = json.loads(path.with_suffix(_PIECES).read_text("utf-8"))
                known |= {name: (path, start) for name, start, _ in pieces}
        return known

    def _trim(self, coming: int) -> None:
        total = coming
        for path, status in self._latest_first():
            total += status.st_size
            if total > _MOST_BYTES and time.time() - status.st_mtime > _SPARED_SECONDS:
                path.unlink(missing_ok=True)
                path.with_suffix(_PIECES).unlink(missing_ok=True)


def _read(path: Path, start: int, size: int) -> bytes:
    with suppress(OSError), path.open("rb") as file:
        file.seek(start)
        return file.read(size)
    return b""
