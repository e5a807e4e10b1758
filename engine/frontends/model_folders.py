"""Finds the model that a folder is, or says what to open in its place."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

_SHOWN = 3
CONFIG, CODE, _WEIGHTS = "config.json", "*.py", "model*.safetensors"
# The files of a Hugging Face model. The first are its weights.
PATTERNS = (_WEIGHTS, "*.json", "*.txt", "*.model", "*.jinja", CODE)
_NO_SAFETENSORS = (
    "is a Hugging Face model with no weights in safetensors. Load it with transformers, and call "
    "save_pretrained."
)
_DIFFUSERS = "is a pipeline of several models. Export one of them with torch.export, or to ONNX."


def files_of_model_in(folder: Path) -> tuple[str, ...]:
    """Empty unless it has a configuration and weights."""
    entries = [each for each in _entries_of(folder) if each.is_file()]
    files = [each for pattern in PATTERNS for each in entries if each.match(pattern)]
    is_model = folder / CONFIG in files and files[0].match(_WEIGHTS)
    return tuple(str(each.absolute()) for each in files) if is_model else ()


def advice_for_folder(folder: Path, extensions: Collection[str]) -> str:
    """A sentence to follow the folder's name. `extensions` are those of models."""
    entries = _entries_of(folder)
    models = [each for each in entries if each.suffix.lower() in extensions]
    # A Hugging Face repository keeps its ONNX files in a folder of their own.
    models += [each for each in _entries_of(folder / "onnx") if each.suffix.lower() == ".onnx"]
    if models:
        names = ", ".join(each.relative_to(folder).as_posix() for each in models[:_SHOWN])
        if len(models) == 1:
            return f"is a folder. Open the model in it: {names}."
        return f"is a folder. Open one of the {len(models)} models in it, such as {names}."
    if folder / CONFIG in entries:
        return _NO_SAFETENSORS
    if folder / "model_index.json" in entries:
        return _DIFFUSERS
    return "is a folder with no model directly in it. Open a file such as .onnx, .pt2 or .mlir."


def _entries_of(folder: Path) -> list[Path]:
    with suppress(OSError):
        return sorted(folder.iterdir())
    return []
