"""The training scans: their episodes, what can be seen in them, and their labels."""

import logging
import random
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from vln_copilot_ros.benchmarks.datasets.episodes import Episode, load_benchmark
from vln_copilot_ros.benchmarks.datasets.observation_spec import open_features
from vln_copilot_ros.benchmarks.evaluation import by_scan
from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.progress import progress
from vln_copilot_ros.core.settings import EpisodeSettings, Task
from vln_copilot_ros.inference.hub import model_file
from vln_copilot_ros.language.sentence_encoder import SentenceEncoder
from vln_copilot_ros.learning.data import templates
from vln_copilot_ros.learning.data._directions import DirectionWriter
from vln_copilot_ros.learning.data._errands import errand_instructions
from vln_copilot_ros.learning.data.caption_augmentation import (
    augment_captions,
    with_second_captions,
)
from vln_copilot_ros.learning.data.guidance import CachedGuidance
from vln_copilot_ros.learning.data.labels import Labels, common_objects
from vln_copilot_ros.learning.training.initialisation import initial_vocabulary
from vln_copilot_ros.learning.training.recipe import Inputs, Recipe
from vln_copilot_ros.policy.model.config import BERT
from vln_copilot_ros.policy.model.featurizers import (
    CaptionFeaturizer,
    Featurizer,
    ImageFeaturizer,
    caption_featurizer,
    stem,
)
from vln_copilot_ros.worlds.matterport.building import Building
from vln_copilot_ros.worlds.matterport.folder import DataFolder
from vln_copilot_ros.worlds.matterport.observations import (
    ObservationSpec,
    ScanObservations,
    level_views,
    load_observations,
)
from vln_copilot_ros.worlds.matterport.regions import room_kinds

_log = logging.getLogger(__name__)


@dataclass
class TrainingScan:
    """One building's training data.

    Attributes:
        building: Its true graph.
        sceneries: Variants of its observations, each with the fraction of batches that use it.
        episodes: Its episodes, by the name of their source in the recipe.
        labels: Targets for the semantic heads, if the network has them.
        guided: The episodes that have cached guidance.
    """

    building: Building
    sceneries: list[tuple[ScanObservations, float]]
    episodes: dict[str, list[Episode]] = field(default_factory=dict)
    labels: Labels | None = None
    guided: list[Episode] = field(default_factory=list)  # Those that have cached guidance.


class Corpus:
    """Loads all that a recipe trains on.

    Attributes:
        scans: The training buildings.
        senses: Which features and boxes their observations have.
        guidance: The cached guidance, or None.
        reader: The featurizer, whose vocabulary comes from this data.
        config: The shape of the network that fits this data.
    """

    def __init__(self, recipe: Recipe, inputs: Inputs) -> None:
        self.folder = DataFolder(inputs.data)
        self.senses = _make_observation_spec(recipe, inputs)
        self._recipe = recipe
        self._inputs = inputs
        datasets = self._read_datasets()
        names = sorted(
            {scan for source in datasets.values() for scan in source} - {*recipe.held_out}
        )
        if not names:
            raise InputError("the recipe holds out every training scan")
        self.guidance = _load_guidance(recipe, inputs, {*names, *recipe.held_out})
        self.scans = [self._load_scan(name, datasets) for name in progress(names, "reading scans")]
        vocabulary: tuple[str, ...] = ()
        self.reader: Featurizer
        if recipe.network.reads == "captions":
            vocabulary, self.reader = self._build_caption_featurizer()
        self.config = recipe.network.network_config(vocabulary)
        if recipe.network.reads == "features":
            self.reader = ImageFeaturizer(self.config, model_file(BERT, "tokenizer.json"))
        if recipe.network.objects:
            objects = common_objects(map(self.folder.objects, names), recipe.network.objects)
            for scan in self.scans:
                scan.labels = Labels(self.folder, scan.building, objects, recipe.network.objects)

    def _read_datasets(self) -> dict[str, dict[str, list[Episode]]]:
        """Return the datasets' episodes by source and scan. Only training scans are allowed."""
        sources = self._recipe.sources
        extra = self._inputs.augmented
        if bool(sources.augmented) != bool(extra):
            raise InputError("--augmented and a weight for the source `augmented` need each other")
        datasets = {}
        generated = (
            sources.objects,
            sources.rooms,
            sources.turns,
            sources.directions,
            sources.errands,
        )
        if sources.reverie or any(generated):
            datasets["reverie"] = self._read("reverie", split="train")
        if sources.r2r or extra:
            datasets["r2r"] = self._read("r2r", split="train")
        if extra:
            more = self._read("r2r", episodes=extra)
            if others := sorted(more.keys() - datasets["r2r"].keys()):
                raise InputError(f"{extra} has episodes in {others[0]}, which is no training scan")
            datasets["augmented"] = more
        return datasets

    def _read(self, task: Task, **which: object) -> dict[str, list[Episode]]:
        benchmark = load_benchmark(
            EpisodeSettings.model_validate(which | {"task": task}), self.folder
        )
        usable = by_scan(episode for episode in benchmark.episodes if episode.goals)
        if not usable:
            raise InputError(f"no episode of {benchmark.file} has a goal")
        if skipped := [episode.id for episode in benchmark.episodes if not episode.goals]:
            _log.warning("left out, since they have no goal: %s", ", ".join(skipped[:20]))
        return usable

    def _load_scan(self, name: str, datasets: dict[str, dict[str, list[Episode]]]) -> TrainingScan:
        recipe = self._recipe
        folder = self.folder
        rng = random.Random(name)
        building = folder.building(name)
        if self.senses.view_features:
            self.senses.view_features.check_views(f"{name}_{place}" for place in building.positions)
        plain = load_observations(folder, name, self.senses)
        scan = TrainingScan(building, [])
        if fraction := recipe.named_boxes_share:
            named = ObservationSpec(annotated_boxes="named")
            scan.sceneries.append((load_observations(folder, name, named), fraction))
        if fraction := recipe.level_views_share:
            scan.sceneries.append((level_views(plain), fraction))
        if fraction := recipe.terse_share:
            scan.sceneries.append((augment_captions(level_views(plain), rng), fraction))
        described = plain
        if (fraction := recipe.second_captions_share) and self._inputs.second_captions:
            path = self._inputs.second_captions / f"{name}.json"
            described = with_second_captions(plain, path)
            scan.sceneries.append((described, fraction))
        scan.sceneries.append((plain, max(1 - sum(fraction for _, fraction in scan.sceneries), 0)))

        scan.episodes = {source: scans.get(name, []) for source, scans in datasets.items()}
        if recipe.sources.rooms or recipe.sources.objects:
            rooms = room_kinds(folder, name)
            visible = folder.objects(name)
            scan.episodes["rooms"] = templates.room_instructions(building, rooms, rng)
            scan.episodes["objects"] = templates.object_instructions(building, rooms, visible, rng)
        if recipe.sources.turns:
            scan.episodes["turns"] = templates.turn_instructions(building, rng)
        if recipe.sources.directions:
            writer = DirectionWriter(building, room_kinds(folder, name), folder.objects(name), rng)
            scan.episodes["directions"] = writer.episodes()
        if recipe.sources.errands:
            labels = room_kinds(folder, name), folder.objects(name)
            scan.episodes["errands"] = errand_instructions(building, *labels, described, rng)
        if self.guidance:
            known = [episode for own in scan.episodes.values() for episode in own]
            scan.guided = self.guidance.episodes(known, list(building.positions))
        return scan

    def _build_caption_featurizer(self) -> tuple[tuple[str, ...], CaptionFeaturizer]:
        """Build the featurizer, with the words most common to both captions and instructions.

        Initial weights bring their own words.
        """
        encoder = SentenceEncoder()
        captions = sorted(
            {
                seen.caption
                for scan in self.scans
                for observations, _ in scan.sceneries
                for observation in observations.values()
                for seen in observation.views + observation.boxes
            }
        )
        instructions = (
            e.instruction for s in self.scans for own in s.episodes.values() for e in own
        )
        make = caption_featurizer(self._recipe.network.routes)
        shared = _count_words(make(encoder), set(instructions))
        shared &= _count_words(make(encoder), captions)
        common = sorted(shared, key=lambda word: (-shared[word], word))
        words = initial_vocabulary(self._inputs.init) or common[: self._recipe.network.words]
        texts = 1 if self._recipe.network.routes else len(captions)  # Single words cost nothing.
        featurizer = make(encoder, words, 10 * len(captions), texts)
        for first in progress(range(0, len(captions), 1000), "embedding captions", unit_scale=1000):
            featurizer.features(captions[first : first + 1000])
        return tuple(words), featurizer


def _load_guidance(recipe: Recipe, inputs: Inputs, scans: set[str]) -> CachedGuidance | None:
    if recipe.copilot.freeze and not inputs.init:
        raise InputError("copilot.freeze needs --init, the weights to freeze")
    if inputs.guidance is None:
        if recipe.network.guided_text:
            raise InputError("network.guided_text needs --guidance, or it would learn nothing")
        return None
    return CachedGuidance(inputs.guidance, scans)


def _make_observation_spec(recipe: Recipe, inputs: Inputs) -> ObservationSpec:
    shape = recipe.network
    if shape.reads == "captions":
        if inputs.view_features or inputs.object_features:
            raise InputError("the recipe's network reads captions, not feature files")
        return ObservationSpec(annotated_boxes="captioned" if shape.grounding_head else None)
    views = open_features(inputs.view_features, "--view-features", "to train", shape.view_width)
    if (
        recipe.pretraining.updates
        and recipe.pretraining.masked_regions
        and views.width == shape.view_width
    ):
        raise InputError(
            f"masked regions need class scores after the {shape.view_width} columns of features, "
            f"and {views.path} has none. Set masked_regions to 0"
        )
    if not shape.grounding_head:
        return ObservationSpec(views)
    width = shape.box_width or shape.view_width
    return ObservationSpec(
        views, open_features(inputs.object_features, "--object-features", "to train", width)
    )


def _count_words(reader: CaptionFeaturizer, sentences: Iterable[str]) -> Counter[str]:
    pieces = (piece for text in sentences for piece in reader.pieces(text)[1:-1])
    return Counter(stem(piece) for piece in pieces if piece.lstrip("#").isalpha())
