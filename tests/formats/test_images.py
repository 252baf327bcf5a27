import hashlib
import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageCms

from likewise_formats import images, limits
from likewise_formats.errors import FormatError

FORMATS = ["JPEG", "PNG", "WEBP", "GIF", "TIFF", "BMP", "AVIF", "HEIF"]


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def pixels(data):
    return np.asarray(images.decode(data, 448)).astype(int)


def corner_marked():
    image = Image.new("RGB", (96, 64), "blue")
    image.paste("red", (0, 0, 32, 32))
    return image


def raw_png(width, height, depth, colour_type, rows, **chunks):
    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0))
    extra = b"".join(chunk(kind.encode(), body) for kind, body in chunks.items())
    data = chunk(b"IDAT", zlib.compress(b"".join(b"\0" + row for row in rows)))
    return b"\x89PNG\r\n\x1a\n" + header + extra + data + chunk(b"IEND", b"")


@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_is_recognised_by_content(kind):
    data = saved(corner_marked(), kind)
    prepared = images.prepare(data)
    assert prepared.hash == hashlib.sha256(data).hexdigest()
    assert (prepared.width, prepared.height) == (96, 64)
    assert prepared.media_type == f"image/{kind.lower().replace('heif', 'heic')}"
    assert np.abs(pixels(prepared.preview)[10, 10] - (255, 0, 0)).max() < 12


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF"])
def test_rotation_is_applied_once(kind):
    exif = Image.Exif()
    exif[0x0112] = 6  # To be shown a quarter turn clockwise.
    prepared = images.prepare(saved(corner_marked(), kind, exif=exif.tobytes()))
    shown = pixels(prepared.preview)
    assert (prepared.width, prepared.height) == (64, 96)
    assert shown.shape == (96, 64, 3)
    assert shown[10, 54, 0] > 200 > shown[10, 10, 0]


@pytest.mark.parametrize(
    ("size", "expected", "kind"),
    [
        ((20, 10), (20, 10), "PNG"),
        ((2000, 1000), (448, 224), "JPEG"),
        ((3000, 1), (448, 1), "JPEG"),
    ],
)
def test_previews_shrink_but_never_grow(size, expected, kind):
    preview = Image.open(io.BytesIO(images.prepare(saved(Image.new("RGB", size), "JPEG")).preview))
    assert (preview.size, preview.format) == (expected, kind)


def test_colour_under_transparency_has_no_effect():
    previews = set()
    for hidden in ((0, 0, 0, 0), (0, 255, 0, 0)):
        image = Image.new("RGBA", (600, 600), hidden)
        image.paste((255, 0, 0, 128), (0, 0, 301, 600))
        previews.add(images.prepare(saved(image, "PNG")).preview)
    (preview,) = previews
    assert pixels(preview)[5, -5].tolist() == [255, 255, 255]
    assert np.abs(pixels(preview)[5, 5] - (255, 127, 127)).max() <= 2


@pytest.mark.parametrize(
    "data",
    [
        raw_png(2, 1, 8, 3, [b"\0\1"], PLTE=b"\0\xff\0\0\0\0", tRNS=b"\0"),
        raw_png(2, 1, 4, 0, [b"\x50"], tRNS=b"\0\5"),
        raw_png(2, 1, 16, 0, [b"\x12\x34\0\0"], tRNS=b"\x12\x34"),
        raw_png(2, 1, 16, 2, [b"\x12\x34" * 3 + bytes(6)], tRNS=b"\x12\x34" * 3),
    ],
    ids=["palette", "4-bit grey", "16-bit grey", "16-bit colour"],
)
def test_a_transparent_colour_becomes_white(data):
    assert pixels(data).tolist() == [[[255, 255, 255], [0, 0, 0]]]


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_sixteen_bits_are_rescaled(kind):
    grey = Image.fromarray(np.array([[0, 32896, 65535]], dtype=np.uint16))
    assert pixels(saved(grey, kind))[0, :, 0].tolist() == [0, 128, 255]


def test_colours_go_through_their_profile():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    red = Image.new("RGB", (4, 4), "red")
    assert np.abs(pixels(saved(red, "PNG", icc_profile=swapped))[0, 0] - (0, 0, 255)).max() <= 2
    assert pixels(saved(red, "PNG", icc_profile=b"damaged"))[0, 0].tolist() == [255, 0, 0]


def test_cmyk_goes_through_its_profile():
    """A press on which all inks together are black, and any fewer L* = 50, or 119 in sRGB."""
    ramp = bytes(range(256))
    table = (
        b"mft1"
        + bytes(4)
        + bytes([4, 3, 2, 0])
        + struct.pack(">9i", *np.eye(3, dtype=int).ravel() << 16)
    )
    table += ramp * 4 + bytes([128, 128, 128]) * 15 + bytes([0, 128, 128]) + ramp * 3
    header = struct.pack(">I4xI12s12x4s88x", 144 + len(table), 0x02100000, b"prtrCMYKLab ", b"acsp")
    profile = header + struct.pack(">I4sII", 1, b"A2B0", 144, len(table)) + table
    cyan = saved(Image.new("CMYK", (8, 8), (255, 0, 0, 0)), "JPEG", icc_profile=profile)
    assert np.abs(pixels(cyan)[0, 0] - 119).max() <= 3


def test_cmyk_without_a_profile():
    cyan = saved(Image.new("CMYK", (8, 8), (255, 0, 0, 0)), "JPEG")
    assert np.abs(pixels(cyan)[0, 0] - (0, 255, 255)).max() <= 2


@pytest.mark.parametrize("kind", ["GIF", "WEBP", "PNG", "MPO", "TIFF"])
def test_the_first_frame_counts(kind):
    first, second = (Image.new("RGB", (16, 16), colour) for colour in ("red", "blue"))
    assert pixels(saved(first, kind, save_all=True, append_images=[second]))[8, 8, 0] > 240


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"\n<!DOCTYPE html><p>Sign in", "HTML"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "not a JPEG"),
        (raw_png(11_000, 11_000, 8, 0, []), "pixels"),
        (raw_png(90_000, 90_000, 8, 0, []), "pixels"),
    ],
    ids=range(5),
)
def test_refusals_name_their_cause(data, cause):
    with pytest.raises(FormatError, match=cause):
        images.prepare(data)


def test_too_many_bytes():
    with pytest.raises(FormatError, match="64 MiB"):
        images.prepare(bytes(limits.IMAGE_BYTES + 1))


@pytest.mark.parametrize("kind", FORMATS)
def test_damage_is_only_ever_a_format_error(kind):
    rng = np.random.default_rng(0)
    data = saved(Image.fromarray(rng.integers(0, 256, (48, 48, 3), dtype=np.uint8)), kind)
    with pytest.raises(FormatError):
        images.prepare(data[: len(data) // 2])
    for _ in range(15):
        damaged = bytearray(data)
        damaged[rng.integers(200)] ^= 1 << rng.integers(8)
        try:
            assert images.prepare(bytes(damaged)).preview
        except FormatError as error:
            assert str(error)


@pytest.mark.parametrize(
    ("size", "preview"),
    [((1200, 1600), (300, 400)), ((1000, 1400), (320, 448)), ((300, 420), (300, 420))],
)
def test_a_preview_is_a_jpegs_own_reduction_if_that_is_nearly_large_enough(size, preview):
    data = saved(Image.new("RGB", size, "red"), "JPEG")
    assert Image.open(io.BytesIO(images.prepare(data).preview)).size == preview
    assert max(images.decode(data, 448).size) == min(448, max(size))
