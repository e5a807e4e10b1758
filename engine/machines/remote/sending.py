"""Gets a file to a far machine, without the pieces that it has."""

from pathlib import Path

from passbench.engine.jobs.control import Listener, Progress
from passbench.engine.machines.pieces import pieces_of
from passbench.engine.machines.remote.link import Link
from passbench.engine.storage.files import digest_of

_BYTES_IN_A_REQUEST = 4 << 20


def path_there(emit: Listener, link: Link, path: Path, what: str) -> str:
    digest = digest_of(path)
    if found := link.ask("files", "find", digest):
        return str(found)
    pieces = pieces_of(path)
    wanted = link.ask("files", "begin", pieces)
    total = sum(pieces[number][2] for number in wanted)
    sent = read = 0
    batch = {}
    with path.open("rb") as file:
        for number in wanted:
            _, start, size = pieces[number]
            file.seek(start)
            batch[number] = file.read(size)
            read += size
            if read - sent >= _BYTES_IN_A_REQUEST or read == total:
                link.ask("files", "take", batch)
                batch = {}
                sent = read
                emit(Progress(f"Sending {what} to {link.title}", sent // 1000, total // 1000, "kB"))
    return str(link.ask("files", "finish", digest))
