"""Decodes ROS's image encodings, without cv_bridge. Colour is RGB, and depth is in metres."""

import math
import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.limits import MAX_IMAGE_PIXELS
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.perception._rvl import decode_rvl
from vln_copilot_ros.perception.image_header import check_image_header

MAX_PIXELS = MAX_IMAGE_PIXELS

# An encoding's type, channels, and conversion to RGB. OpenCV names a Bayer pattern by its 2nd row.
_COLOUR: dict[str, tuple[str, int, int | None]] = {
    "rgb8": ("u1", 3, None),
    "bgr8": ("u1", 3, cv2.COLOR_BGR2RGB),
    "rgba8": ("u1", 4, cv2.COLOR_RGBA2RGB),
    "bgra8": ("u1", 4, cv2.COLOR_BGRA2RGB),
    "mono8": ("u1", 1, cv2.COLOR_GRAY2RGB),
    "mono16": ("u2", 1, cv2.COLOR_GRAY2RGB),
    "yuv422": ("u1", 2, cv2.COLOR_YUV2RGB_UYVY),
    "yuv422_yuy2": ("u1", 2, cv2.COLOR_YUV2RGB_YUY2),
    "uyvy": ("u1", 2, cv2.COLOR_YUV2RGB_UYVY),
    "yuyv": ("u1", 2, cv2.COLOR_YUV2RGB_YUY2),
    "nv12": ("u1", 1, cv2.COLOR_YUV2RGB_NV12),
    "nv21": ("u1", 1, cv2.COLOR_YUV2RGB_NV21),
    "8uc1": ("u1", 1, cv2.COLOR_GRAY2RGB),  # Those that name no order are OpenCV's own.
    "8uc3": ("u1", 3, cv2.COLOR_BGR2RGB),
    "8uc4": ("u1", 4, cv2.COLOR_BGRA2RGB),
    "bayer_rggb8": ("u1", 1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr8": ("u1", 1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg8": ("u1", 1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg8": ("u1", 1, cv2.COLOR_BayerGB2RGB),
}
_DEPTH = {"16uc1": ("u2", 0.001), "mono16": ("u2", 0.001), "32fc1": ("f4", 1.0)}
_DEPTH_HEADER = struct.Struct("=iff")


class Intrinsics(NamedTuple):
    """A pinhole camera's focal lengths and principal point.

    They are fractions of the image's width (fx, cx) and height (fy, cy), so they fit any size.
    """

    fx: float
    fy: float
    cx: float
    cy: float

    @classmethod
    def of(cls, k: Array, width: int, height: int) -> "Intrinsics":
        """Builds them from CameraInfo's row-major matrix `k`, and its image's size in pixels."""
        if not (np.isfinite(k).all() and min(k[0], k[4], width, height) > 0):
            raise InputError("the camera is not calibrated: its CameraInfo has no focal length")
        return cls(k[0] / width, k[4] / height, (k[2] + 0.5) / width, (k[5] + 0.5) / height)

    def matrix(self, width: int, height: int) -> Array:
        """Returns the 3 x 3 camera matrix, in pixels, for an image of this size."""
        centre = self.cx * width - 0.5, self.cy * height - 0.5
        return np.array(
            [[self.fx * width, 0, centre[0]], [0, self.fy * height, centre[1]], [0, 0, 1]]
        )

    def calibration(self, width: int, height: int) -> dict[str, Any]:
        """Returns the matrices and the distortion fields of a CameraInfo for this size."""
        k = self.matrix(width, height)
        matrices = {"k": k.ravel(), "r": np.eye(3).ravel(), "p": (k @ np.eye(3, 4)).ravel()}
        return matrices | {"distortion_model": "plumb_bob", "d": [0.0] * 5}

    @property
    def field_rad(self) -> float:
        """The horizontal field of view."""
        return math.atan2(self.cx, self.fx) + math.atan2(1 - self.cx, self.fx)


@dataclass(frozen=True)
class CameraImage:
    """A colour or depth image that is decoded on demand, since most are never looked at.

    Attributes:
        stamp: When it was taken, in seconds.
        frame: The camera's frame.
        pixels: Decodes it, to RGB (height, width, 3) or to metres (height, width).
        lens: The camera's intrinsics, if they are known.
    """

    stamp: float
    frame: str
    pixels: Callable[[], Array]
    lens: Intrinsics | None

    def raw(self) -> "Raw":
        """Encodes colour as rgb8 and depth as millimetres, as an Astra and a RealSense do."""
        pixels, encoding = self.pixels(), "rgb8"
        if pixels.ndim == 2:
            pixels, encoding = np.rint(pixels * 1000).astype("<u2"), "16UC1"
        height, width = pixels.shape[:2]
        return Raw(encoding, width, height, pixels[0].nbytes, False, pixels.tobytes())


class Raw(NamedTuple):
    """The fields of sensor_msgs/Image."""

    encoding: str
    width: int
    height: int
    step: int
    is_bigendian: bool
    data: bytes


def decode_colour(raw: Raw) -> Array:
    """Returns an uncompressed image as RGB bytes, (height, width, 3)."""
    if raw.encoding.lower() not in _COLOUR:
        raise InputError(f"the image encoding {raw.encoding!r} is none of {', '.join(_COLOUR)}")
    kind, channels, conversion = _COLOUR[raw.encoding.lower()]
    if raw.encoding.lower().startswith("nv"):
        raw = _with_chroma_rows(raw)
    pixels = _unpack_rows(raw, kind, channels)
    pixels = np.ascontiguousarray(pixels >> 8 if kind == "u2" else pixels, np.uint8)
    try:
        return pixels if conversion is None else cv2.cvtColor(pixels, conversion)
    except cv2.error as error:
        raise InputError(f"no {raw.encoding} image is {raw.width} x {raw.height}") from error


def _with_chroma_rows(raw: Raw) -> Raw:
    """Half as many rows of colour follow those of brightness. Some drivers count them in `step`."""
    rows = raw.height * 3 // 2
    return raw._replace(height=rows, step=min(raw.step, len(raw.data) // max(rows, 1)))


def decode_depth(raw: Raw) -> Array:
    """Returns an uncompressed depth image as metres along the optical axis, (height, width).

    As in REP 118, a pixel with no reading is 0 or not finite.
    """
    if raw.encoding.lower() not in _DEPTH:
        raise InputError(f"the depth encoding {raw.encoding!r} is not 16UC1 or 32FC1")
    kind, unit_m = _DEPTH[raw.encoding.lower()]
    return np.asarray(_unpack_rows(raw, kind, 1)[..., 0].astype(np.float32) * np.float32(unit_m))


def decompress_colour(data: bytes) -> Array:
    """Returns a JPEG, PNG or the like as RGB bytes, (height, width, 3)."""
    return cv2.cvtColor(_decompress(data, cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB)


def decompress_depth(form: str, data: bytes) -> Array:
    """Returns a compressed depth image as metres, (height, width).

    Args:
        form: CompressedImage's `format`, such as "16UC1; compressedDepth png".
        data: One of compressedDepth's PNG or RVL forms, or a bare PNG of millimetres.
    """
    start = _DEPTH_HEADER.size if "compresseddepth" in form.lower() else 0
    is_rvl = "rvl" in form.lower()
    values = decode_rvl(data[start:]) if is_rvl else _decompress(data[start:], cv2.IMREAD_ANYDEPTH)
    if values.dtype == np.uint8:
        raise InputError("a depth image has only 8 bits: use the topic .../compressedDepth")
    values = values.astype(np.float32)
    if not (start and form.upper().startswith("32FC1")):
        return np.asarray(values / 1000)
    _, scale, offset = _DEPTH_HEADER.unpack_from(data)
    return np.divide(scale, values - offset, out=np.zeros_like(values), where=values > 0)


def jpeg(pixels: Array, quality: int = 92) -> bytes:
    """Compresses an RGB image."""
    bgr = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def shrink(pixels: Array, width: int) -> Array:
    """Scales an image down to `width` pixels, if it is wider."""
    if pixels.shape[1] <= width:
        return pixels
    height = max(round(pixels.shape[0] * width / pixels.shape[1]), 1)
    return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)


def sharpness(pixels: Array) -> float:
    """Returns the variance of the Laplacian, which is comparable only within one scene."""
    grey = cv2.cvtColor(shrink(pixels, 320), cv2.COLOR_RGB2GRAY)
    return float(cv2.Laplacian(grey, cv2.CV_32F).var())


def _unpack_rows(raw: Raw, kind: str, channels: int) -> Array:
    dtype = np.dtype(kind).newbyteorder(">" if raw.is_bigendian else "<")
    used = raw.width * channels * dtype.itemsize
    fits = used <= raw.step and raw.step * raw.height <= len(raw.data)
    if not (fits and 0 < raw.width * raw.height <= MAX_PIXELS):
        raise InputError(
            f"{len(raw.data):,} bytes in rows of {raw.step} are no {raw.encoding} image of "
            f"{raw.width} x {raw.height}, or it has over {MAX_PIXELS:,} pixels"
        )
    rows = np.frombuffer(raw.data, np.uint8, raw.step * raw.height).reshape(raw.height, -1)
    return np.ascontiguousarray(rows[:, :used]).view(dtype).reshape(raw.height, -1, channels)


def _decompress(data: bytes, flags: int) -> Array:
    check_image_header(data)
    try:
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except cv2.error:
        pixels = None
    if pixels is None:
        raise InputError("a compressed image is damaged")
    return pixels
