"""Where Passbench keeps what it remembers."""

import os
from pathlib import Path

import platformdirs


def state_folder() -> Path:
    return Path(os.environ.get("PASSBENCH_STATE_DIR") or platformdirs.user_state_dir("passbench"))
