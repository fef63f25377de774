import struct
import zlib

import cv2
import numpy as np
import pytest

import box_room
from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.perception import images
from vln_copilot_ros.perception.ranging.sweeps import depth_sweep
from vln_copilot_ros.robot.transforms import Pose

RGB = np.random.default_rng(0).integers(0, 256, (6, 5, 3), np.uint8)


def raw(encoding, pixels, padding=0):
    rows = np.frombuffer(pixels.tobytes(), np.uint8).reshape(len(pixels), -1)
    rows = np.pad(rows, ((0, 0), (0, padding)))
    big = pixels.dtype.byteorder == ">"
    return images.Raw(encoding, pixels.shape[1], len(pixels), rows.shape[1], big, rows.tobytes())


@pytest.mark.parametrize("padding", [0, 3])
def test_raw_colour_decodes(padding):
    alpha = np.dstack([RGB[..., ::-1], RGB[..., 0]])
    for encoding, pixels in (("rgb8", RGB), ("BGR8", RGB[..., ::-1]), ("bgra8", alpha)):
        assert (images.decode_colour(raw(encoding, pixels, padding)) == RGB).all()
    grey = RGB[..., 0]
    for encoding, pixels in (("mono8", grey), ("mono16", (grey * np.uint16(256)).astype(">u2"))):
        assert (images.decode_colour(raw(encoding, pixels, padding)) == grey[..., None]).all()


@pytest.mark.parametrize("encoding", ["yuyv", "uyvy", "nv12", "NV21", "8UC3"])
def test_the_encodings_of_current_drivers_keep_orange_orange(encoding):
    y, u, v = 144, 52, 184  # BT.601's form of (238, 133, 0).
    rows = {
        "yuyv": [[y, u, y, v] * 2] * 4,
        "uyvy": [[u, y, v, y] * 2] * 4,
        "nv12": [[y] * 4] * 4 + [[u, v] * 2] * 2,
        "NV21": [[y] * 4] * 4 + [[v, u] * 2] * 2,
        "8UC3": [[0, 133, 238] * 4] * 4,
    }[encoding]
    image = raw(encoding, np.array(rows, np.uint8))._replace(width=4, height=4)
    assert images.decode_colour(image) == pytest.approx(np.full((4, 4, 3), (238, 133, 0)), abs=3)


def test_rvl_depth_decodes_and_8_bits_are_no_depth():
    # Two zeros; two pixels, 1000 and then 1 less. Those differences are 2000 and 1 in zigzag form.
    stream = struct.pack("<III", 2, 2, 0x228AF310)
    form = "16UC1; compressedDepth rvl"
    depth_m = images.decompress_depth(form, bytes(12) + stream)
    assert depth_m == pytest.approx(np.array([[0, 0], [1, 0.999]]))
    with pytest.raises(InputError, match="damaged"):
        images.decompress_depth(form, bytes(12) + stream[:8])
    with pytest.raises(InputError, match="only 8 bits"):
        images.decompress_depth("16UC1; jpeg compressed mono8", images.jpeg(RGB))


def test_a_bayer_pattern_keeps_red_red():
    mosaic = np.tile(np.array([[255, 0], [0, 0]], np.uint8), (4, 4))
    assert images.decode_colour(raw("bayer_rggb8", mosaic))[3, 3].tolist() == [255, 0, 0]


def test_compressed_colour_keeps_its_channels():
    png = cv2.imencode(".png", RGB[..., ::-1])[1].tobytes()
    assert (images.decompress_colour(png) == RGB).all()
    red = np.full((8, 8, 3), (250, 0, 0), np.uint8)
    assert images.decompress_colour(images.jpeg(red)) == pytest.approx(red, abs=3)


def test_every_form_of_depth_gives_the_same_obstacles():
    metres = box_room.depth_m(Pose(3, 0, 0))
    millimetres = np.rint(metres * 1000).astype("<u2")
    inverse = cv2.imencode(".png", np.rint(10100 / metres - 1009).astype("<u2"))[1].tobytes()
    header, png = (
        struct.pack("=iff", 0, 10100, -1009),
        cv2.imencode(".png", millimetres)[1].tobytes(),
    )
    camera = np.eye(4)
    camera[:3, :3], camera[:3, 3] = box_room.optical(0, 0).as_matrix(), (3, 0, 0.3)
    for depth in (
        images.decode_depth(raw("32FC1", metres.astype("<f4"))),
        images.decode_depth(raw("16UC1", millimetres.astype(">u2"), 2)),
        images.decompress_depth("16UC1; compressedDepth png", header + png),
        images.decompress_depth("32FC1; compressedDepth", header + inverse),
    ):
        hits = depth_sweep(depth, box_room.LENS, camera, 1.0).hits
        assert len(hits) == 128
        assert hits[np.abs(hits[:, 1]) < 1.3, 0] == pytest.approx(box_room.HIGH[0], abs=0.01)


def test_a_bad_image_is_refused_with_its_cause():
    with pytest.raises(InputError, match="'p010' is none of rgb8"):
        images.decode_colour(raw("p010", RGB))
    with pytest.raises(InputError, match="are no rgb8 image of 5 x 6"):
        images.decode_colour(raw("rgb8", RGB)._replace(data=b"short"))
    with pytest.raises(InputError, match="damaged"):
        images.decompress_colour(b"")
    with pytest.raises(InputError, match="not calibrated"):
        images.Intrinsics.of(np.zeros(9), 640, 480)


@pytest.mark.parametrize("side", [9000, 30000])
def test_a_huge_image_is_refused_from_its_header(monkeypatch, side):
    jpeg = bytearray(images.jpeg(RGB))
    struct.pack_into(">HH", jpeg, jpeg.index(b"\xff\xc0") + 5, side, side)
    png = bytearray(cv2.imencode(".png", RGB)[1])
    struct.pack_into(">II", png, 16, side, side)
    struct.pack_into(">I", png, 29, zlib.crc32(png[12:29]))
    monkeypatch.delattr(cv2, "imdecode")
    for data in (bytes(jpeg), bytes(png)):
        with pytest.raises(InputError, match="limit is 67,108,864 pixels"):
            images.decompress_colour(data)
        with pytest.raises(InputError, match="limit is 67,108,864 pixels"):
            images.decompress_depth("16UC1; compressedDepth", bytes(12) + data)
