"""Any supported photo as upright sRGB pixels on white: what people and models both see."""

import hashlib
import io
import math
import warnings
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageCms, UnidentifiedImageError

from likewise_formats import limits
from likewise_formats.errors import FormatError

PREVIEW_SIDE = 448
_LOSSLESS_SIDE = 256
# A JPEG decodes quickest at a half, quarter or eighth of its size. One of those that falls a little
# short of the preview's size is used as it is, which halves the work.
_LEAST_PREVIEW_SHARE = 0.8
# Naming the decoders keeps uploads away from the rest of Pillow, such as EPS and Ghostscript.
_DECODERS = ("JPEG", "PNG", "WEBP", "GIF", "TIFF", "BMP", "AVIF", "HEIF")
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_TOO_MANY_PIXELS = f"the image has more than the limit of {limits.IMAGE_PIXELS:,} pixels"

pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
Image.MAX_IMAGE_PIXELS = limits.IMAGE_PIXELS
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.")


@dataclass(frozen=True, slots=True)
class Prepared:
    """A checked image. The type and the upright size are the original's, not the preview's."""

    hash: str
    media_type: str
    width: int
    height: int
    preview: bytes


def prepare(data: bytes) -> Prepared:
    """Checks an image and makes its preview. Raises FormatError with the cause."""
    image, media_type, (width, height) = _read(data, PREVIEW_SIDE, _LEAST_PREVIEW_SHARE)
    return Prepared(content_hash(data), media_type, width, height, _encode(image))


def decode(data: bytes, max_side: int) -> Image.Image:
    """RGB pixels whose longest side is at most `max_side`. Small images are not enlarged."""
    return _read(data, max_side)[0]


def render(data: bytes, max_side: int) -> bytes:
    """`decode` as a file: PNG up to 256 pixels a side, JPEG above."""
    return _encode(decode(data, max_side))


def content_hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def rendered_media_type(rendered: bytes) -> str:
    """The media type of a preview, or of what `render` gave."""
    return "image/png" if rendered.startswith(b"\x89PNG") else "image/jpeg"


def _read(
    data: bytes, max_side: int, least_share: float = 1
) -> tuple[Image.Image, str, tuple[int, int]]:
    limits.check_image_size(len(data))
    try:
        with Image.open(io.BytesIO(data), formats=_DECODERS) as file:
            width, height = file.size
            if width * height > limits.IMAGE_PIXELS:
                raise FormatError(f"{_TOO_MANY_PIXELS}: {width:,} x {height:,}")
            media_type = "image/jpeg" if file.format == "MPO" else file.get_format_mimetype()
            scale = min(1.0, max_side / max(width, height))
            size = max(1, round(width * scale)), max(1, round(height * scale))
            packing = str(file.tile[0].args) if file.format == "PNG" and file.tile else ""
            share = least_share if scale < 1 else 1
            file.draft(None, (math.ceil(share * size[0]), math.ceil(share * size[1])))
            file.load()
            image = _opaque(file, packing)
            if max(image.size) > max_side:
                image = image.resize(size, Image.Resampling.BICUBIC, reducing_gap=2.0)
            image = _in_srgb(image, file.info.get("icc_profile"))
            orientation = _orientation(file)
    except FormatError:
        raise
    except Image.DecompressionBombError:
        raise FormatError(_TOO_MANY_PIXELS) from None
    except UnidentifiedImageError:
        raise FormatError(_what_it_is_instead(data)) from None
    except Exception as error:  # Decoders also raise SyntaxError, EOFError, struct.error, ...
        raise FormatError(f"the image is truncated or damaged ({error})") from error
    if orientation in _UPRIGHT:
        image = image.transpose(_UPRIGHT[orientation])
        if orientation >= 5:
            width, height = height, width
    image.info = {}
    return image, media_type or "application/octet-stream", (width, height)


def _orientation(file: Image.Image) -> int:
    """Read after loading: the TIFF and HEIF decoders turn the pixels and clear the tag."""
    try:
        return int(file.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # Broken metadata is no reason to lose good pixels.
        return 1


def _opaque(image: Image.Image, packing: str) -> Image.Image:
    """Eight bits a channel and no alpha, in mode L, RGB or CMYK."""
    key = image.info.get("transparency")
    if image.mode.startswith(("I", "F")):
        return _eight_bit_grey(image, key)
    # Pillow scales a PNG's samples to eight bits, but leaves its transparent colour as stored.
    if isinstance(key, tuple) and packing == "RGB;16B":
        image.info["transparency"] = tuple(channel >> 8 for channel in key)
    elif isinstance(key, int) and packing in ("L;2", "L;4") and key < 16:
        image.info["transparency"] = key * 255 // (2 ** int(packing[-1]) - 1)
    if image.has_transparency_data:
        layer = image.convert("RGBA")
        white = Image.new("RGB", image.size, "white")
        white.paste(layer, mask=layer)
        return white.convert("L") if image.mode in ("L", "LA") else white
    return image if image.mode in ("L", "RGB", "CMYK") else image.convert("RGB")


def _eight_bit_grey(image: Image.Image, transparent: object) -> Image.Image:
    samples = np.asarray(image)
    values = np.nan_to_num(samples.astype(np.float32), copy=False, posinf=0, neginf=0)
    if image.mode.startswith("I;16"):
        white = 65535.0
    else:
        # 32-bit files do not state their range: take the first usual one that holds the data.
        top = float(values.max())
        white = next(full for full in (1.0, 255.0, 65535.0, top, math.inf) if top <= full)
    values *= 255 / white
    grey = values.clip(0, 255, out=values).round(out=values).astype(np.uint8)
    if isinstance(transparent, int):
        grey[samples == transparent] = 255
    return Image.fromarray(grey)


def _in_srgb(image: Image.Image, profile: object) -> Image.Image:
    transform = _transform(profile, image.mode) if isinstance(profile, bytes) else None
    return transform.apply(image) if transform else image.convert("RGB")


@lru_cache(maxsize=16)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for a profile that is damaged or meant for other channels, which browsers ignore too."""
    try:
        return ImageCms.ImageCmsTransform(
            ImageCms.ImageCmsProfile(io.BytesIO(profile)),
            ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")),
            mode,
            "RGB",
            flags=ImageCms.Flags.NOCACHE,  # Its one-pixel cache is not safe across threads.
        )
    except (ImageCms.PyCMSError, OSError, ValueError):
        return None


def _encode(image: Image.Image) -> bytes:
    file = io.BytesIO()
    if max(image.size) <= _LOSSLESS_SIDE:
        image.save(file, "PNG", compress_level=1)
    else:
        image.save(file, "JPEG", quality=90)
    return file.getvalue()


def _what_it_is_instead(data: bytes) -> str:
    start = data[:512].lstrip(b"\xef\xbb\xbf \t\r\n").lower()
    if not data:
        return "the file is empty"
    if start.startswith((b"<!doctype html", b"<html", b"<head", b"<body")):
        return "this is a web page (HTML), not an image"
    if b"<svg" in start:
        return "SVG drawings are not supported; save it as PNG"
    if data.startswith((b"\xff\xd8", b"\x89PNG", b"GIF8", b"RIFF", b"II*\0", b"MM\0*")):
        return "the image is truncated or damaged (its header cannot be read)"
    return "not a JPEG, PNG, WebP, GIF, TIFF, BMP, AVIF or HEIC image"
