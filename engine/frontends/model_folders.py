"""What to tell a user who opens a folder in the place of a model's file."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

_SHOWN = 3
_FROM_HUGGING_FACE = (
    "is a Hugging Face model, which holds weights but no graph. Export it with "
    "'optimum-cli export onnx --model FOLDER --task TASK OUTPUT', or load it in PyTorch and call "
    "torch.export.export, then torch.export.save."
)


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
    if {"config.json", "model_index.json"} & {each.name for each in entries}:
        return _FROM_HUGGING_FACE
    return "is a folder with no model directly in it. Open a file such as .onnx, .pt2 or .mlir."


def _entries_of(folder: Path) -> list[Path]:
    with suppress(OSError):
        return sorted(folder.iterdir())
    return []
