"""SigLIP 2 on real photographs: our two towers against the library's, and the search itself."""

import math

import cv2
import numpy as np
import pytest

from vln_copilot_ros.core.records import Observation, View
from vln_copilot_ros.language.intents import Mention
from vln_copilot_ros.memory._rooms.captions import KINDS
from vln_copilot_ros.memory.rooms import RoomMap
from vln_copilot_ros.perception._image_text import phrases
from vln_copilot_ros.perception._image_text.image_embedder import ImageEmbedder
from vln_copilot_ros.perception._image_text.regions import CELL_CENTRES, MODEL, patch_masks, to_unit
from vln_copilot_ros.perception._image_text.text_tower import TextTower


@pytest.fixture(scope="module")
def embedder():
    return ImageEmbedder()


@pytest.fixture(scope="module")
def lounge(reference):
    """The 12 level views of a living room, from which a bed is seen."""
    files = [reference / f"samples/views36/{view}.jpg" for view in range(12, 24)]
    return [cv2.imread(str(file))[..., ::-1] for file in files]


def test_the_cells_cover_every_patch():
    whole, *cells = patch_masks(14, 14)
    assert whole.all()
    assert np.any(cells, axis=0).all()
    assert max(map(sum, cells)) <= 4 * 5


def test_the_vocabulary_is_shipped_whole_and_has_the_maps_kinds_of_room():
    words = phrases.VOCABULARY
    assert {*phrases.load_file(phrases.SHIPPED)} == {*map(phrases.prompt_for, words)}
    assert phrases.ROOM_KINDS == KINDS


@pytest.mark.slow
def test_both_towers_agree_with_the_librarys(embedder, lounge):
    import torch
    import transformers

    prompts = [phrases.prompt_for("sofa"), "ein gestreiftes zebra"]
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    ids = tokenizer(prompts, padding="max_length", max_length=64, return_tensors="pt")["input_ids"]
    pixels = torch.tensor(cv2.resize(lounge[0], (224, 224), interpolation=cv2.INTER_AREA))
    with torch.no_grad():
        model = transformers.SiglipModel.from_pretrained(MODEL)
        theirs = model(ids, pixels.permute(2, 0, 1)[None] / 127.5 - 1)
    texts = theirs.text_embeds.numpy()
    assert to_unit(TextTower(MODEL).embed(prompts)) == pytest.approx(texts, abs=1e-4)
    assert phrases.phrases_of(MODEL).embed(["sofa"])[0] == pytest.approx(texts[0], abs=1e-3)
    whole = to_unit(embedder.embed(lounge[:1]).vectors[0, 0])
    assert whole @ theirs.image_embeds[0].numpy() > 0.97


@pytest.mark.slow
def test_a_real_living_room_has_a_sofa_and_no_guitar(embedder, lounge):
    views = tuple(View(-math.tau * n / 12, 0, "") for n in range(12))
    rooms = RoomMap()
    rooms.add(0, Observation("a", (0, 0, 0), 0, 0, views, (), embeddings=embedder.embed(lounge)))
    for thing in ("sofa", "curved couch"):
        (match,) = rooms.find(Mention(thing, thing=thing))
        assert not match.is_doubtful
    for thing in ("guitar", "bicycle", "refrigerator", "green sofa"):
        assert not rooms.find(Mention(thing, thing=thing))
    assert rooms.find(Mention("lounge", room="living room"))
    assert not rooms.find(Mention("kitchen", room="kitchen"))


@pytest.mark.slow
@pytest.mark.parametrize("left", [True, False])
def test_a_cell_matches_what_is_in_its_part_of_the_image(embedder, lounge, left):
    (bed,) = phrases.phrases_of(MODEL).embed(["bed"])
    best = lounge[np.argmax(to_unit(embedder.embed(lounge).vectors[:, 0]) @ bed)]
    halves = [best, np.full_like(best, 200)]
    cells = embedder.embed([np.hstack(halves if left else halves[::-1])]).vectors[0, 1:]
    assert (CELL_CENTRES[np.argmax(to_unit(cells) @ bed), 0] < 0.5) == left
