"""Keys that name a layer by its location in MLIR, and so hold from one build to the next.

A location is made of names and of places in files. Passes fuse locations, and keep those parts.
The keys are hashes of them, since a recipe is handed on and a place may have a private path.
"""

import hashlib
import re
from collections.abc import Set

# A name, or a file with a line and a column.
LOCATION_PART = re.compile(r'"(?:[^"\\]|\\.)*"(?::\d+:\d+)?')


def keys_of(location: str) -> set[str]:
    parts = LOCATION_PART.findall(location)
    return {hashlib.sha256(part.encode()).hexdigest()[:8] for part in parts}


def is_among(location: str, keys: Set[str]) -> bool:
    """Layers may share a part, such as a line of Python, but not all of their parts."""
    own = keys_of(location) if keys else set()
    return bool(own) and own <= keys
