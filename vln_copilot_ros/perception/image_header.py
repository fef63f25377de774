"""Checks a compressed image's size from its header, before any memory goes to its pixels."""

from io import BytesIO

from PIL import Image

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.limits import MAX_IMAGE_PIXELS

_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "PPM", "JPEG2000")


def check_image_header(data: bytes) -> None:
    """Raises InputError unless `data` starts as an image of at most MAX_IMAGE_PIXELS."""
    limit = f"the limit is {MAX_IMAGE_PIXELS:,} pixels"
    try:
        with Image.open(BytesIO(data), formats=_FORMATS) as image:
            width, height = image.size
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise InputError(f"a compressed image is too large; {limit}") from error
    except Exception as error:  # Pillow's readers raise many kinds on a damaged header.
        formats = ", ".join(_FORMATS)
        raise InputError(f"a compressed image is damaged, or is none of {formats}") from error
    if width * height > MAX_IMAGE_PIXELS:
        raise InputError(f"a compressed image is {width} x {height}; {limit}")
