"""The name by which a model is known, and the places of its drafts and of scratches."""

import hashlib
import itertools
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from passbench.engine.errors import InputError
from passbench.engine.model.hub_names import is_hub_name
from passbench.engine.storage.files import make_folder, read_text, write_file
from passbench.engine.storage.state import state_folder

_LONGEST_TITLE = 40


def absolute(path: str | Path) -> Path:
    """The name by which a file is known. Its own link stays, as in a Hugging Face cache."""
    if is_hub_name(path):
        return Path(path)
    return Path(path).parent.resolve() / Path(path).name


def draft_path(model: str) -> Path:
    """Where the latest recipe for this model is kept, whether or not the user has saved it."""
    name = hashlib.sha256(os.fsencode(absolute(model))).hexdigest()[:24]
    return state_folder() / "drafts" / f"{name}.toml"


def text_draft_path(model: str) -> Path:
    """Where the edits of a text model are kept until the user saves them."""
    return draft_path(model).with_suffix("") / Path(model).name


def prepared_input_path(given: Sequence[object], title: str) -> Path:
    """Where the arrays that were made from a text, a picture or a sound are kept."""
    folder = hashlib.sha256(ascii(given).encode()).hexdigest()[:24]
    name = " ".join(re.findall(r"[\w.-]+", title))[:_LONGEST_TITLE].strip(" .") or "input"
    return state_folder() / "inputs" / folder / f"{name}.npz"


def is_scratch(path: Path) -> bool:
    return path.parent == _scratch_folder()


def new_scratch(text: str) -> Path:
    """A file with this text, under a name that no scratch has had."""
    make_folder(folder := _scratch_folder())
    for number in itertools.count(1):
        path = folder / f"scratch-{number}.mlir"
        if not draft_path(str(path)).exists():
            # Another instance may want the same name.
            with suppress(FileExistsError):
                path.touch(exist_ok=False)
                break
    write_file(path, text.encode(errors="replace"))
    return path


def scratch_with(text: str, name: str) -> Path:
    """The scratch of this name if it still has the text, and otherwise a new one."""
    with suppress(InputError):
        if read_text(path := _scratch_folder() / name) == text:
            return path
    return new_scratch(text)


def _scratch_folder() -> Path:
    return state_folder().resolve() / "scratches"
