"""Cuts a stream into messages. It imports only Python's own library."""

from typing import IO

# A login shell may print anything before this line.
GREETING = b"passbench-agent-ready"
# The first byte of a request says what the agent does after it: wait, or stand still.
WAITS = b"w"
FREEZES = b"f"
# That of an answer says what follows: a message, or the exit status of the agent as text.
ANSWERS = b"a"
ENDED = b"e"

_LENGTH_BYTES = 6


def write_frame(stream: IO[bytes], kind: bytes, data: bytes) -> None:
    stream.write(kind + len(data).to_bytes(_LENGTH_BYTES, "little"))
    stream.write(data)
    stream.flush()


def read_frame(stream: IO[bytes]) -> tuple[bytes, bytes]:
    """Its kind and its data. Raises EOFError if the stream ends first."""
    header = _exactly(stream, 1 + _LENGTH_BYTES)
    return header[:1], _exactly(stream, int.from_bytes(header[1:], "little"))


def _exactly(stream: IO[bytes], count: int) -> bytes:
    data = stream.read(count)
    if len(data) < count:
        raise EOFError
    return data
