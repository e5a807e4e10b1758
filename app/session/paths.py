"""The name by which a model is known, and the place of its draft."""

import hashlib
import os
from pathlib import Path

from passbench.app.state import state_folder


def absolute(path: str | Path) -> Path:
    """The name by which a file is known. Its own link stays, as in a Hugging Face cache."""
    return Path(path).parent.resolve() / Path(path).name


def draft_path(model: str) -> Path:
    """Where the latest recipe for this model is kept, whether or not the user has saved it."""
    name = hashlib.sha256(os.fsencode(absolute(model))).hexdigest()[:24]
    return state_folder() / "drafts" / f"{name}.toml"
