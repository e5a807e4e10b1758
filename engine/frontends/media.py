"""Decodes pictures and sounds. For workers."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from passbench.engine.errors import InputError, first_line
from passbench.engine.extras import require
from passbench.engine.model.arrays import Array
from passbench.engine.storage.limits import ARRAY_BYTES, check_file_size

if TYPE_CHECKING:
    from PIL.Image import Image


def read_picture(path: Path) -> "Image":
    """As a viewer shows it. Only a worker that needs Pillow loads it."""
    from passbench.engine.frontends.picture_files import as_shown

    check_file_size(path, ARRAY_BYTES)
    return as_shown(path)


def read_sound(path: Path, rate: int) -> Array:
    """One channel, with `rate` samples a second."""
    for module in ("soundfile", "scipy"):
        require(module, "Reading a sound")
    import soundfile
    from scipy.signal import resample_poly

    check_file_size(path, ARRAY_BYTES)
    try:
        samples, own_rate = soundfile.read(path, dtype="float32", always_2d=True)
    except soundfile.SoundFileError as error:
        raise InputError(f"{path.name} cannot be read as a sound: {first_line(error)}") from error
    if not samples.size:
        raise InputError(f"{path.name} holds no sound.")
    return np.asarray(resample_poly(samples.mean(axis=1), rate, own_rate), np.float32)
