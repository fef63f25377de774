"""Decodes RVL (Wilson, 2017), the run-length form of compressedDepth."""

import struct

import numpy as np

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.limits import MAX_IMAGE_PIXELS
from vln_copilot_ros.core.records import Array

_SIZE = struct.Struct("<II")


def decode_rvl(data: bytes) -> Array:
    """Returns the 16-bit image, (height, width), from its size and its stream.

    The stream repeats a count of zeros, a count of other pixels, and those pixels' differences.
    """
    damaged = InputError("an RVL depth image is damaged, or too large")
    width, height = _SIZE.unpack(data[: _SIZE.size].ljust(_SIZE.size, b"\0"))
    if not 0 < width * height <= MAX_IMAGE_PIXELS:
        raise damaged
    numbers = _read_numbers(data[_SIZE.size :])
    differences = np.zeros(width * height, np.int64)
    is_measured = np.zeros(width * height, bool)
    pixel = read = 0
    while pixel < len(differences):
        if read + 2 > len(numbers):
            raise damaged
        pixel, count = pixel + int(numbers[read]), int(numbers[read + 1])
        run = numbers[read + 2 : read + 2 + count]
        if len(run) < count or pixel + count > len(differences):
            raise damaged
        differences[pixel : pixel + count] = (run >> 1) ^ -(run & 1)  # Zigzag to signed.
        is_measured[pixel : pixel + count] = True
        pixel, read = pixel + count, read + 2 + count
    return (differences.cumsum() * is_measured).astype(np.uint16).reshape(height, width)


def _read_numbers(stream: bytes) -> Array:
    """Each nibble has three bits of a number, the lowest first, and a flag that more follow."""
    words = np.frombuffer(stream, "<u4", len(stream) // 4).astype(np.int64)
    nibbles = (words[:, None] >> np.arange(28, -1, -4) & 15).ravel()
    ends = np.flatnonzero(nibbles < 8) + 1
    if not len(ends):
        return ends
    starts = np.append(0, ends[:-1])
    ranks = np.arange(ends[-1]) - starts.repeat(ends - starts)
    return np.add.reduceat((nibbles[: ends[-1]] & 7) << 3 * ranks.clip(max=10), starts)
