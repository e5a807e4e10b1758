"""Makes a function's inputs from texts, pictures or sounds."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from passbench.engine.errors import InputError
from passbench.engine.frontends.media import read_picture
from passbench.engine.frontends.registry import frontend_of
from passbench.engine.jobs.control import Control, Listener
from passbench.engine.jobs.worker import call
from passbench.engine.model.arrays import Array
from passbench.engine.model.model import Entry, Model, TensorSpec
from passbench.engine.model.pictures import NORMALIZATIONS, PictureForm, picture_input
from passbench.engine.storage.files import read_text

TEXT, PICTURE, SOUND = "text", "picture", "sound"
SUFFIXES = {
    TEXT: (".txt",),
    PICTURE: (".jpg", ".jpeg", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp"),
    SOUND: (".wav", ".flac", ".ogg", ".mp3", ".aiff"),
}


def kind_of(paths: Sequence[Path]) -> str:
    """Empty for files of arrays."""
    kinds = {_kind_of(path) for path in paths}
    if len(kinds) > 1:
        raise InputError("Give inputs of one kind: arrays, texts, pictures or sounds.")
    return kinds.pop() if kinds else ""


def _kind_of(path: Path) -> str:
    return next((kind for kind, known in SUFFIXES.items() if path.suffix.lower() in known), "")


def given_in(paths: Sequence[Path]) -> list[str]:
    """What `prepared_inputs` takes for these files."""
    if kind_of(paths) == TEXT:
        return [read_text(path).replace("\r\n", "\n").removesuffix("\n") for path in paths]
    return [str(path) for path in paths]


def prepared_inputs(
    model: Model,
    entry: Entry,
    kind: str,
    given: Sequence[str],
    form: PictureForm | None,
    control: Control,
) -> dict[str, Array]:
    """`given` are texts, or the paths of pictures or sounds. Together they are a batch.

    The model's own processor prepares them. A plain model takes pictures, in that `form`.
    """
    takes = model.contents.takes
    if takes and (prepare := frontend_of(model).prepare_inputs):
        if kind != takes:
            raise InputError(f"{model.name} takes a {takes}, not a {kind}.")
        return call(prepare, model.source, entry, kind, given, control=control)
    if kind != PICTURE:
        raise InputError(
            f"{model.name} has no tokenizer or processor to prepare a {kind}. Give it arrays, or "
            "open the model's Hugging Face folder."
        )
    tensor = picture_input(entry)
    form = form or PictureForm.guessed_for(tensor, {})
    return {tensor.name: call(_pictures_as, given, tensor, form, control=control)}


def read_labels(path: Path) -> tuple[str, ...]:
    """One on each line."""
    return tuple(line.strip() for line in read_text(path).rstrip().splitlines())


def numbered_labels(entry: Entry) -> tuple[str, ...]:
    """For a first output that could be a row of scores."""
    shape = entry.outputs[0].shape if entry.outputs else None
    count = shape[1] if shape and len(shape) == 2 else 0
    return tuple(f"Class {n}" for n in range(count)) if isinstance(count, int) and count > 1 else ()


def _pictures_as(
    emit: Listener, paths: Sequence[str], tensor: TensorSpec, form: PictureForm
) -> Array:
    from PIL import ImageOps

    assert tensor.shape
    is_grey = tensor.shape[1 if form.layout == "nchw" else 3] == 1
    pictures = (ImageOps.fit(read_picture(Path(p)), (form.width, form.height)) for p in paths)
    pixels = np.stack(
        [np.atleast_3d(np.asarray(each.convert("L") if is_grey else each)) for each in pictures]
    )
    offset, divisor = (np.mean(n) if is_grey else n for n in NORMALIZATIONS[form.normalization])
    values = (pixels - np.asarray(offset, float)) / divisor
    values = values.transpose(0, 3, 1, 2) if form.layout == "nchw" else values
    return np.ascontiguousarray(values, tensor.dtype if "float" in tensor.dtype else None)
