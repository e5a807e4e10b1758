"""How a model on the Hugging Face hub is named in the place of a file."""

import os

HUB_PREFIX = "hf:"


def is_hub_name(path: str | os.PathLike[str]) -> bool:
    return os.fspath(path).startswith(HUB_PREFIX)


def repository_of(name: str) -> str:
    """A name that has been a Path has backslashes on Windows."""
    return name.removeprefix(HUB_PREFIX).replace(os.sep, "/")
