"""The IR that this installation has saved, which opens with no question of trust.

It is known by a list of hashes in the state folder. Nothing in a file can put it on that list.
"""

import hashlib
from contextlib import suppress
from pathlib import Path

from passbench.engine.storage.state import state_folder


def digest_of_ir(text: bytes) -> str:
    return hashlib.sha256(text).hexdigest()


def note_own_ir(text: bytes) -> None:
    """Only for IR that comes from a model which may run."""
    # The IR is saved all the same. It then needs trust, as anyone else's does.
    with suppress(OSError):
        state_folder().mkdir(parents=True, exist_ok=True)
        with _list_of_hashes().open("ab") as file:
            file.write(f"{digest_of_ir(text)}\n".encode())


def is_own_ir(digest: str) -> bool:
    with suppress(OSError):
        return digest.encode() in _list_of_hashes().read_bytes().split()
    return False


def _list_of_hashes() -> Path:
    return state_folder() / "saved-ir.sha256"
