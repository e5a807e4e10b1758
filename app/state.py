"""Where the application keeps what it remembers: in the engine's folder for that."""

from passbench.engine.storage.state import state_folder as state_folder
