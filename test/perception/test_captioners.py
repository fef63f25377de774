import math

import cv2
import numpy as np
import pytest
import transformers

from support import TINY
from vln_copilot_ros.core.errors import MissingDependencyError
from vln_copilot_ros.core.records import View
from vln_copilot_ros.core.settings import CaptionSettings
from vln_copilot_ros.perception.captioners.base import clean_caption
from vln_copilot_ros.perception.captioners.blip import Blip
from vln_copilot_ros.perception.objects import find_objects
from vln_copilot_ros.perception.observer import Observer
from vln_copilot_ros.perception.panorama import Panorama, Shot, cut_equirectangular


def read_image(path):
    return cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2RGB)


def observe_shots(shots, **settings):
    return Observer(CaptionSettings(**settings)).observe(Panorama("here", (0, 0, 0), 0, shots))


@pytest.fixture(scope="module")
def level_views(reference):
    files = {int(path.stem): path for path in (reference / "samples/views36").glob("[0-9]*")}
    return tuple(Shot(-math.tau * i / 12, 0, 1.3, read_image(files[12 + i])) for i in range(12))


@pytest.fixture(scope="module")
def office(reference):
    (path,) = (reference / "samples/theta").glob("*.[jJ][pP]*[gG]")
    return cut_equirectangular(read_image(path), 0)[12:24]


@pytest.mark.slow
def test_siglip_names_real_rooms_and_objects(level_views, office):
    home = observe_shots(level_views, captioner="siglip")
    assert home.caption.startswith("a living room with")
    assert {"sofa", "bed"} <= {box.id for box in home.boxes}
    assert all(view.thumbnail.startswith(b"\xff\xd8") for view in home.views)
    assert observe_shots(office, captioner="siglip").caption.startswith("a hallway")


@pytest.mark.slow
def test_siglip_names_nothing_on_a_bare_wall():
    wall = np.linspace(190, 215, 640, dtype=np.uint8)[None, :, None].repeat(480, 0).repeat(3, 2)
    seen = observe_shots((Shot(0, 0, 1.3, wall),), captioner="siglip")
    assert (seen.views[0].caption, seen.boxes) == ("a room with a white wall", ())


@pytest.mark.slow
def test_previewed_views_are_not_captioned_again_and_come_out_the_same(level_views, monkeypatch):
    observer = Observer(CaptionSettings(captioner="siglip"))
    for shot in level_views[::-1]:
        observer.preview(shot.pixels.copy())
    monkeypatch.setattr(observer.captioner.embedder, "_session", None)
    seen = observer.observe(Panorama("here", (0, 0, 0), 0, level_views))
    assert seen.views == observe_shots(level_views, captioner="siglip").views


@pytest.mark.slow
def test_the_vlm_describes_a_real_view(office):
    (view,) = observe_shots(office[3:4], captioner="vlm").views
    assert "hallway" in view.caption


def test_blips_own_weights_describe_a_real_view(level_views):
    try:
        blip = Blip("", "cpu")
    except MissingDependencyError as error:
        pytest.skip(str(error))
    assert "room" in " ".join(blip.caption([shot.pixels for shot in level_views[::3]]).views)


@pytest.mark.parametrize(("family", "width"), [("CLIP", 8), ("ViT", 16)])
def test_blip_runs_beside_a_feature_model(tiny_blip, tmp_path, family, width):
    vision = TINY | {"image_size": 224, "patch_size": 112}
    if family == "CLIP":
        config = transformers.CLIPConfig(text_config=TINY, vision_config=vision, projection_dim=8)
    else:
        config = transformers.ViTConfig(**vision)
    getattr(transformers, f"{family}Model")(config).save_pretrained(tmp_path)
    getattr(transformers, f"{family}ImageProcessor")().save_pretrained(tmp_path)
    shots = cut_equirectangular(np.random.default_rng(0).integers(0, 256, (64, 128, 3), "u1"), 0)
    seen = observe_shots(
        shots, captioner="blip", caption_model=str(tiny_blip), feature_model=str(tmp_path)
    )
    assert all(view.caption for view in seen.views)
    assert seen.features.views.shape == (36, width)
    assert seen.features.boxes.shape == (len(seen.boxes), width)


def test_a_model_of_another_kind_is_refused(tiny_blip):
    with pytest.raises(MissingDependencyError, match=str(tiny_blip)):
        Observer(CaptionSettings(captioner="siglip", caption_model=str(tiny_blip)))


def test_filler_and_loops_are_removed():
    assert (
        clean_caption("Arafed there is a room with a bed a bed a bed. It is") == "a room with a bed"
    )


def test_an_object_lies_where_it_is_mentioned_most():
    captions = {-3.0: "a couch", 2.9: "two sofas", 0.0: "a sofa in a bedroom"}
    (box,) = find_objects([View(yaw, 0, caption) for yaw, caption in captions.items()])
    assert (box.id, box.yaw) == ("sofa", pytest.approx(3.09, abs=0.01))
