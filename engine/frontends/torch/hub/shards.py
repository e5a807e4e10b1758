"""Names the file of a model's weights that is missing or broken, as `transformers` does not."""

import json
from pathlib import Path

import safetensors

from passbench.engine.errors import InputError, first_line
from passbench.engine.model.model import Source
from passbench.engine.storage.files import read_text

_WHOLE, _INDEX = "model.safetensors", "model.safetensors.index.json"
_LFS_POINTER = b"version https://git-lfs"


def check_shards(source: Source) -> None:
    """Raises InputError. Only each file's header is read, which also says how long it must be."""
    for name in _shards_of(source):
        if not (file := source.folder / name).is_file():
            raise InputError(f"{source.name} lacks {name}, which its {_INDEX} names.")
        try:
            with safetensors.safe_open(file, "numpy"):
                pass
        except (safetensors.SafetensorError, OSError) as error:
            raise InputError(f"{name} of {source.name} {_fault_of(file, error)}") from error


def _shards_of(source: Source) -> list[str]:
    if (source.folder / _WHOLE).is_file():
        return [_WHOLE]
    if not (index := source.folder / _INDEX).is_file():
        raise InputError(f"{source.name} has neither {_WHOLE} nor {_INDEX}.")
    try:
        return sorted({str(name) for name in json.loads(read_text(index))["weight_map"].values()})
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{_INDEX} of {source.name} is damaged: {first_line(error)}") from error


def _fault_of(file: Path, error: Exception) -> str:
    if isinstance(error, OSError):
        return f"cannot be read: {first_line(error)}"
    with file.open("rb") as stream:
        if stream.read(len(_LFS_POINTER)) == _LFS_POINTER:
            return "is only a pointer of Git LFS. Fetch it with 'git lfs pull'."
    return f"is cut off or damaged: {first_line(error)}"
