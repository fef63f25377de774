"""One's own panoramas as a world."""

import math
import shutil

import cv2
import h5py
import numpy as np
import pytest

from made_floors import write_plan
from support import TINY, blip_options, read, write_photos
from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.records import ViewEmbeddings
from vln_copilot_ros.perception._image_text.image_embedder import ImageEmbedder
from vln_copilot_ros.perception.captioners.blip import Blip
from vln_copilot_ros.worlds.graph_files import camera_pose
from vln_copilot_ros.worlds.matterport.building import Building
from vln_copilot_ros.worlds.matterport.folder import DataFolder
from vln_copilot_ros.worlds.matterport.observations import ObservationSpec, load_observations
from vln_copilot_ros.worlds.photos.album import Album
from vln_copilot_ros.worlds.photos.poses import read_poses


@pytest.fixture
def photos(tmp_path):
    return write_photos(tmp_path / "My flat")


@pytest.fixture
def make(cli, photos, tiny_blip, tmp_path):
    models = blip_options(tiny_blip)
    return lambda **how: cli("world", photos, "--out", tmp_path / "data", *models, **how)


def test_panoramas_become_a_world_that_eval_runs_in(cli, make, tmp_path):
    make()
    building = Building("", tmp_path / "data/connectivity/My_flat_connectivity.json")
    assert [*building.graph.edges] == [("Hall", "door"), ("door", "den")]
    episodes = tmp_path / "mine.csv"
    episodes.write_text("Instruction;Start;Goals\r\n\r\nexplore;hall;HALL den\r\n", "utf-8-sig")
    cli("eval", "--data", tmp_path / "data", "--episodes", episodes, "--out", tmp_path)
    report = read(tmp_path / "metrics.json")
    assert (report["sr"], report["tl"], report["produced_by"]["ground_truth_given"]) == (100, 8, [])


def test_a_floor_plan_gives_the_edges_and_labels_give_the_goals(cli, photos, tiny_blip, tmp_path):
    """A wall parts the hall from the den, which is nearer to it than the door is."""
    rows = "image,x,y,yaw_deg,room\nHall.JPG,0,0,0,Hall\ndoor.jpg,3,0.8,0,\nden.png,0,1.6,0,TV room"
    (photos / "poses.csv").write_text(rows)
    plan = write_plan(tmp_path, [(-1, -0.6, 4, 0.6), (2.4, 0, 4, 2), (-1, 1, 4, 2.2)])
    data = tmp_path / "data"
    cli("world", photos, "--out", data, "--floor-plan", plan, *blip_options(tiny_blip))
    building = Building("", data / "connectivity/My_flat_connectivity.json")
    assert [*building.graph.edges] == [("Hall", "door"), ("door", "den")]
    (episodes := tmp_path / "mine.csv").write_text("instruction,start,goals\nstop,hall,the TV room")
    cli("eval", "--data", data, "--episodes", episodes, "--out", tmp_path)
    assert read(tmp_path / "metrics.json")["ne"] == pytest.approx(2 * math.hypot(3, 0.8))


def test_a_world_holds_what_a_robot_would_keep_and_blip_has_embeddings_beside_it(
    cli, photos, tiny_blip, tmp_path, monkeypatch
):
    vectors = np.random.default_rng(0).integers(-127, 127, (36, 13, 768), np.int8)
    monkeypatch.setattr(ImageEmbedder, "_open", lambda *_: None)  # 108 views would take 15 s.
    monkeypatch.setattr(ImageEmbedder, "_recent", lambda *_: vectors, raising=False)
    cli("world", photos, "--out", tmp_path, "--captioner", "blip", "--caption-model", tiny_blip)
    seen = load_observations(DataFolder(tmp_path), "My_flat", ObservationSpec(views=12))["den"]
    assert seen.embeddings == ViewEmbeddings("google/siglip2-base-patch16-224 4x3", vectors[12:24])
    assert seen.caption
    assert all(view.thumbnail.startswith(b"\xff\xd8") for view in seen.views)
    (tmp_path / "perception/My_flat.safetensors").write_bytes(b"half a file")
    with pytest.raises(InputError, match=r"My_flat\.safetensors is damaged"):
        load_observations(DataFolder(tmp_path), "My_flat", ObservationSpec())


def test_an_interrupted_world_goes_on_where_it_stopped(make, photos, monkeypatch):
    calls, caption = [], Blip.caption
    monkeypatch.setattr(Blip, "caption", lambda *given: calls.append(1) or caption(*given))
    (photos / "den.png").write_bytes(b"half a picture")
    assert "den.png: a compressed image is damaged" in make(status=2)
    write_photos(photos)
    make()
    make()
    assert len(calls) == 3


def test_the_middle_of_a_panorama_looks_along_its_yaw(photos):
    poses, _ = read_poses(photos / "poses.csv", (), 4)
    for place, yaw in (("Hall", 0), ("door", 90)):
        shots = Album(photos).shots(place, poses[place])
        bright = max(shots, key=lambda shot: shot.pixels[240, 320].sum())
        assert (math.degrees(bright.yaw), bright.elevation) == pytest.approx((yaw, 0))


def test_a_skybox_has_no_seams_and_both_of_its_forms_agree(tmp_path):
    """Each texel is coloured by its direction, as OpenGL's cube maps define it."""
    s, t = np.meshgrid(*[np.linspace(-1, 1, 64)] * 2)
    one = np.ones_like(s)
    by_face = [
        (s, one, t),
        (s, -t, one),
        (one, -t, -s),
        (-s, -t, -one),
        (-one, -t, s),
        (s, -one, -t),
    ]
    rays = [-np.stack(ray, axis=-1) for ray in by_face]
    faces = [(127 + 127 * r / np.linalg.norm(r, axis=-1, keepdims=True))[..., ::-1] for r in rays]
    (folder := tmp_path / "scan/matterport_skybox_images").mkdir(parents=True)
    for number, face in enumerate(faces):
        cv2.imwrite(str(folder / f"a_skybox{number}_sami.png"), face.astype(np.uint8))
    cv2.imwrite(str(folder / "b_skybox_small.png"), np.hstack(faces).astype(np.uint8))
    album, pose = Album(tmp_path, "scan"), camera_pose((0, 0, 0))
    for a, b in zip(album.shots("a", pose), album.shots("b", pose), strict=True):
        across = math.cos(a.elevation)
        ahead = across * math.cos(a.yaw), across * math.sin(a.yaw), math.sin(a.elevation)
        assert a.pixels[240, 320] / 127 - 1 == pytest.approx(ahead @ pose[:3, :3], abs=0.04)
        assert np.array_equal(a.pixels, b.pixels)
        assert np.abs(np.diff(a.pixels.astype(int), axis=1)).max() < 4


def test_matterports_panoramas_become_features(cli, reference, tmp_path):
    import transformers

    config = transformers.ViTConfig(**TINY, image_size=32, patch_size=16)
    transformers.ViTModel(config).save_pretrained(model := tmp_path / "vit")
    transformers.ViTImageProcessor(size={"height": 32, "width": 32}).save_pretrained(model)
    poses = reference / "mp3d/connectivity/1LXtFkjw3qL_connectivity.json"
    options = [reference / "samples/laser_and_equirect", "--poses", poses, "--feature-model", model]
    cli("world", *options, "--out", tmp_path)
    with h5py.File(tmp_path / "features.hdf5") as file:
        assert [(key[:12], file[key].shape) for key in file] == [("1LXtFkjw3qL_", (36, 16))] * 3
    shutil.rmtree(tmp_path / ".made")
    assert "not made by this command" in cli("world", *options, "--out", tmp_path, status=2)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("image,x,y\nden.png,0,0", "give yaw, yaw_deg, or all of qx"),
        ("image,x,y,yaw\nden.png,0,0,90", "yaw is in radians"),
        ("image,x,y,yaw\nloft.png,0,0,0", "lacks a panorama of loft"),
        ("image,x,y,yaw\nden.png,0,0,0\nDEN,1,1,0", "2 rows for den"),
        ("image,x,y,yaw,neighbours\nden.png,0,0,0,loft", "the neighbour loft, which has no row"),
    ],
)
def test_bad_poses_are_refused_with_their_cause(make, photos, text, cause):
    (photos / "poses.csv").write_text(text)
    assert cause in make(status=2)
