"""A picture reads as a viewer shows it, however its file stores the pixels."""

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms

from passbench.engine import Control, open_model
from passbench.engine.frontends.media import read_picture
from passbench.engine.model.pictures import PictureForm
from passbench.engine.runs.real_inputs import PICTURE, prepared_inputs
from tests.reference import CNN

RAMP = np.tile(np.linspace(0, 1, 32), (32, 1))
GREYS = np.dstack([np.rint(255 * RAMP)] * 3)


def shown(picture, path, **options):
    picture.save(path, **options)
    return np.asarray(read_picture(path)).astype(float)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("deep.png", (RAMP * 65535).astype("<u2")),
        ("deep.tif", (RAMP * 65535).astype("<u2")),
        ("big-endian.tif", (RAMP * 65535).astype(">u2")),
        ("whole.tif", (RAMP * 65535).astype("i4")),
        ("bytes.tif", np.rint(RAMP * 255).astype("i4")),
        ("unit.tif", RAMP.astype("f4")),
        ("levels.tif", (RAMP * 255).astype("f4")),
        ("signed.tif", (RAMP * 2000 - 1000).astype("f4")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_deep_greys_are_scaled(name, values, tmp_path):
    np.testing.assert_allclose(shown(Image.fromarray(values), tmp_path / name), GREYS, atol=1)


def test_a_dark_picture_stays_dark_and_odd_floats_are_clipped(tmp_path):
    dark = Image.fromarray(np.full((2, 2), 200, np.uint16))
    assert shown(dark, tmp_path / "dark.png").max() == 1
    odd = Image.fromarray(np.float32([[np.nan, -0.01, 0.2, 1.05, np.inf]]))
    assert shown(odd, tmp_path / "odd.tif")[0, :, 0].tolist() == [0, 0, 51, 255, 255]


@pytest.mark.parametrize(("mode", "suffix"), [("RGBA", "png"), ("LA", "png"), ("RGBA", "tif")])
def test_black_ink_on_a_transparent_ground_is_on_white(mode, suffix, tmp_path):
    ink = Image.new(mode, (32, 32))
    ink.putalpha(Image.fromarray(np.uint8(255 - GREYS[..., 0])))
    np.testing.assert_allclose(shown(ink, tmp_path / f"ink.{suffix}"), GREYS, atol=1)


@pytest.mark.parametrize(
    ("mode", "suffix", "clear"),
    [
        ("P", "png", b"\x00\xff"),
        ("P", "gif", 0),
        ("L", "png", 0),
        ("I;16", "png", 0),
        ("RGB", "png", (0, 0, 0)),
    ],
)
def test_a_colour_that_stands_for_transparency(mode, suffix, clear, tmp_path):
    picture = Image.new(mode, (2, 1))
    if mode == "P":
        picture.putpalette([0, 0, 0, 1, 1, 1])
    picture.putpixel((1, 0), {"RGB": (1, 1, 1), "I;16": 257}.get(mode, 1))
    pixels = shown(picture, tmp_path / f"key.{suffix}", transparency=clear)
    assert pixels.tolist() == [[[255] * 3, [1] * 3]]


def test_other_colour_spaces_and_profiles(tmp_path):
    red = Image.new("CMYK", (8, 8), (0, 255, 255, 0))
    np.testing.assert_allclose(shown(red, tmp_path / "print.jpg")[0, 0], (255, 0, 0), atol=2)

    # A profile in which the first channel is blue, and the last is red.
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    first = Image.new("RGB", (1, 1), (200, 0, 0))
    for profile, expected in ((swapped, (0, 0, 200)), (srgb, (200, 0, 0)), (b"x", (200, 0, 0))):
        pixels = shown(first, tmp_path / "tagged.png", icc_profile=profile)
        np.testing.assert_allclose(pixels[0, 0], expected, atol=2)


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_a_deep_picture_is_turned_upright(suffix, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    picture = Image.fromarray((RAMP * 65535).astype(np.uint16))
    pixels = shown(picture, tmp_path / f"turned.{suffix}", exif=exif)
    np.testing.assert_allclose(pixels, np.rot90(GREYS, -1), atol=1)


def test_a_model_gets_those_pixels(tmp_path):
    Image.fromarray((RAMP * 65535).astype(np.uint16)).save(path := tmp_path / "scan.png")
    model = open_model(CNN)
    form = PictureForm(32, 32, "nchw", "0..1")
    inputs = prepared_inputs(model, model.entry(), PICTURE, [str(path)], form, Control())
    np.testing.assert_allclose(inputs["image"][0], [RAMP] * 3, atol=1 / 255)
