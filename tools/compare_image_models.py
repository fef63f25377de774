"""Compares ways to find things in photographs, by accuracy and by time on one core in fp32.

The folder has images/<name>.jpg, and boxes/<name>.txt whose lines start with a class. For each
class the images are ranked, and the figure is the mean of the classes' average precisions.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
import transformers
from sklearn.metrics import average_precision_score

from vln_copilot_ros.perception._image_text.image_graph import _RegionTower
from vln_copilot_ros.perception._image_text.phrases import phrases_of
from vln_copilot_ros.perception._image_text.regions import MODEL, to_unit
from vln_copilot_ros.perception._image_text.scoring import LOGIT_SCALE, baseline

# Those that no reported search asks for, with their words. A detector knows the first nine.
CLASSES = {
    **{name: name for name in ("cup", "book", "bowl", "vase", "backpack", "bed", "person")},
    **{"diningtable": "dining table", "remote": "remote control", "tincan": "tin can"},
    **{name: name for name in ("door", "tap", "heater", "doll", "bookcase")},
}
IN_COCO = 9
SMALL, FULL = (192, 144), (224, 224)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path)
folder = parser.parse_args().folder
files = sorted(folder.glob("images/*.jpg"))
images = [cv2.imread(str(file))[..., ::-1] for file in files]
listed = [(folder / f"boxes/{file.stem}.txt").read_text().split() for file in files]
truth = np.array([[name in words for name in CLASSES] for words in listed])
torch.set_num_threads(1)
torch.set_grad_enabled(False)


def report(title: str, score: Callable[[np.ndarray], np.ndarray]) -> None:
    """`score` gives an image's score for each class, or (ways, classes) of them."""
    began = time.process_time()
    scores = np.array([np.atleast_2d(score(image)) for image in images])
    seconds = (time.process_time() - began) / len(images)
    for way, table in zip(title.split("; "), scores.swapaxes(0, 1), strict=True):
        precisions = 100 * average_precision_score(truth[:, : len(table.T)], table, average=None)
        every = f"{precisions.mean():.1f}" if len(precisions) > IN_COCO else "-"
        print(
            f"{way}: {every} on all, {precisions[:IN_COCO].mean():.1f} on COCO's, {seconds:.2f} s"
        )


def match(model: str, vectors: torch.Tensor) -> np.ndarray:
    regions, phrases = to_unit(vectors.numpy()), phrases_of(model)
    logits = LOGIT_SCALE * regions @ phrases.embed([*CLASSES.values()]).T
    return logits - baseline(regions, phrases)[:, None]


def resized(parts: list[np.ndarray], size: tuple[int, int]) -> torch.Tensor:
    small = [cv2.resize(part, size, interpolation=cv2.INTER_AREA) for part in parts]
    return torch.tensor(np.array(small, np.float32))


def by_crops(
    model: str, tower: _RegionTower, corners: list[float], image: np.ndarray
) -> np.ndarray:
    """The whole image and crops of 60% of its sides, each at the small size."""
    height, width = image.shape[:2]
    rows, columns = (
        [slice(int(c * n), int((c + 0.6) * n)) for c in corners] for n in (height, width)
    )
    pixels = resized([image, *(image[y, x] for y in rows for x in columns)], SMALL)
    output = tower.network(pixels.permute(0, 3, 1, 2) / 127.5 - 1, interpolate_pos_encoding=True)
    return match(model, output.pooler_output).max(axis=0)


def by_regions(model: str, tower: _RegionTower, image: np.ndarray) -> np.ndarray:
    scores = match(model, tower(resized([image], FULL))[0])
    return np.array([scores[0], scores.max(axis=0)])


def by_detector(image: np.ndarray) -> np.ndarray:
    inputs = processor(np.ascontiguousarray(image), do_resize=False, return_tensors="pt")
    chances = detector(**inputs).logits[0].softmax(-1).amax(0)
    names = [words.removesuffix(" control") for words in CLASSES.values()][:IN_COCO]
    return np.array([chances[detector.config.label2id[name]] for name in names])


for model in ("google/siglip-base-patch16-224", MODEL):
    tower = _RegionTower(model)
    match(model, torch.ones(1, 768))  # Embeds the words, which is not to be timed.
    report(f"{model}, 192 x 144", partial(by_crops, model, tower, []))
    report(f"{model}, 224 x 224; and its regions", partial(by_regions, model, tower))
report(f"{MODEL}, 192 x 144 and four crops", partial(by_crops, MODEL, tower, [0, 0.4]))
processor = transformers.AutoImageProcessor.from_pretrained("facebook/detr-resnet-50")
detector = transformers.DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50").eval()
report("facebook/detr-resnet-50, 640 x 480", by_detector)
