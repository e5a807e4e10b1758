"""Decodes a picture as a viewer shows it. For workers."""

import io
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageOps

from passbench.engine.errors import InputError, first_line
from passbench.engine.model.arrays import Array

# A TIFF's photometric interpretation.
_ZERO_IS_WHITE = 0
# Floats and 32-bit integers have no fixed white. These are the usual ones.
_WHITES = (1, 255, 65_535)
# Filters overshoot a range, by up to this share of it.
_OVERSHOOT = 0.25


def as_shown(path: Path) -> Image.Image:
    """In 8-bit sRGB, the right way up, and on white where it is transparent."""
    try:
        with Image.open(path) as stored:
            tags = dict(stored.getexif())
            picture = ImageOps.exif_transpose(stored)
        if picture.mode.startswith(("I", "F")):
            picture = _in_eight_bits(picture, tags)
        colours = _in_srgb(picture)
        if not picture.has_transparency_data:
            return colours
        white = Image.new("RGB", picture.size, "white")
        return Image.composite(colours, white, picture.convert("RGBA"))
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"{path.name} cannot be read as a picture: {first_line(error)}") from error


def _in_eight_bits(grey: Image.Image, tags: dict[int, Any]) -> Image.Image:
    """Pillow's own conversion clips the values, and does not scale them."""
    values = np.asarray(grey).astype(np.float64)
    if grey.mode.startswith("I;16"):
        bits = 12 if tags.get(ExifTags.Base.BitsPerSample) == 12 else 16
        black, white = 0.0, 2.0**bits - 1
    else:
        black, white = _range_of(values[np.isfinite(values)])
    levels = np.nan_to_num((values - black) / (white - black)).clip(0, 1)
    if tags.get(ExifTags.Base.PhotometricInterpretation) == _ZERO_IS_WHITE:
        levels = 1 - levels
    if "transparency" in grey.info:
        levels[values == grey.info["transparency"]] = 1
    return Image.fromarray(np.rint(255 * levels).astype(np.uint8))


def _range_of(values: Array) -> tuple[float, float]:
    """The values of black and of white: the first usual range that fits, or else their own."""
    lowest, highest = float(values.min(initial=0)), float(values.max(initial=0))
    white = next((each for each in _WHITES if highest <= each * (1 + _OVERSHOOT)), None)
    if white and lowest >= -_OVERSHOOT * highest:
        return 0, white
    return lowest, highest


def _in_srgb(picture: Image.Image) -> Image.Image:
    # Pillow warns when a palette loses its transparency on the way to RGB.
    colours = picture.convert("RGBA") if picture.has_transparency_data else picture
    if picture.mode not in ("CMYK", "LAB"):
        colours = colours.convert("L" if picture.mode in ("L", "LA") else "RGB")
    if profile := picture.info.get("icc_profile"):
        # A viewer ignores a profile that is damaged, or is for other channels.
        with suppress(ImageCms.PyCMSError):
            srgb = ImageCms.createProfile("sRGB")
            converted = ImageCms.profileToProfile(
                colours, io.BytesIO(profile), srgb, outputMode="RGB"
            )
            assert converted
            return converted
    return colours.convert("RGB")
