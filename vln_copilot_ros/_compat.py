"""Keeps the import paths and names of earlier releases working. They appear nowhere else.

Paths are relative to the package. This module needs the standard library alone, since launch
files import the package without its dependencies.
"""

import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

# Old module: today's. Both paths give the same module object, so patching either one works.
MOVED = {
    "benchmarks.comparison": "benchmarks.scores.comparison",
    "benchmarks.curve": "benchmarks.scores.curve",
    "benchmarks.episodes": "benchmarks.datasets.episodes",
    "benchmarks.house_requests": "benchmarks.house.goals",
    "benchmarks.house_tour": "benchmarks.house.evaluation",
    "benchmarks.house_trace": "benchmarks.house.trace",
    "benchmarks.house_trips": "benchmarks.house.episodes",
    "benchmarks.metrics": "benchmarks.scores.metrics",
    "benchmarks.questions": "benchmarks.scores.copilot_usage",
    "benchmarks.results": "benchmarks.scores.results",
    "benchmarks.scoring": "benchmarks.scores.scoring",
    "benchmarks.senses": "benchmarks.datasets.observation_spec",
    "benchmarks.speed.grounds": "benchmarks.speed.synthetic_maps",
    "benchmarks.splits": "benchmarks.datasets.splits",
    "benchmarks.starts": "benchmarks.datasets.starts",
    "benchmarks.stories": "benchmarks.trace",
    "benchmarks.wordings": "benchmarks.datasets.templates",
    "copilot.advisor": "copilot.local_copilot",
    "copilot.asking": "copilot.client",
    "core.decoding": "messages.decode",
    "core.words": "language.words",
    "learning.adaptation.bank": "learning.adaptation.memory_bank",
    "learning.adaptation.imagination": "learning.adaptation.simulated_rollout",
    "learning.adaptation.keywords": "policy.reranking.keywords",
    "learning.adaptation.overnight": "learning.adaptation.offline",
    "learning.adaptation.precedents": "policy.reranking.history_prior",
    "learning.adaptation.rescoring": "policy.reranking.base",
    "learning.adaptation.second_opinion": "policy.reranking.speaker_reranker",
    "learning.adaptation.student": "learning.adaptation.online_learner",
    "learning.adaptation.tour": "learning.adaptation.tour_history",
    "learning.batches": "learning.training.batches",
    "learning.corpus": "learning.data.corpus",
    "learning.finetuning": "learning.training.finetuning",
    "learning.guidance": "learning.data.guidance",
    "learning.initial": "learning.training.initialisation",
    "learning.labels": "learning.data.labels",
    "learning.lessons": "learning.training.sampler",
    "learning.losses": "learning.training.losses",
    "learning.masking": "learning.training.masking",
    "learning.optimizer": "learning.training.optimizer",
    "learning.pretraining": "learning.training.pretraining",
    "learning.ranks": "learning.training.distributed",
    "learning.recipe": "learning.training.recipe",
    "learning.requests": "learning.data.templates",
    "learning.rollout": "learning.training.rollout",
    "learning.speaker": "policy.speaker",
    "learning.speaker.network": "policy.speaker.network",
    "learning.speaker.routes": "policy.speaker.routes",
    "learning.speaker.speaking": "policy.speaker.speaker",
    "learning.speaker.training": "learning.speaker_training",
    "learning.teacher": "learning.training.teacher",
    "learning.terse": "learning.data.caption_augmentation",
    "learning.trainer": "learning.training.trainer",
    "learning.validation": "learning.training.validation",
    "learning.writing": "learning.instructions",
    "learning.writing.drafts": "learning.instructions.drafts",
    "learning.writing.output": "learning.instructions.output",
    "learning.writing.pipeline": "learning.instructions.pipeline",
    "learning.writing.prompts": "learning.instructions.prompts",
    "learning.writing.sites": "learning.instructions.sites",
    "memory.chart": "memory.overview",
    "memory.meanings": "language.paraphrase",
    "memory.narration": "_adapters.narration",
    "nodes.actions": "nodes.common.actions",
    "nodes.answering": "nodes.common.answering",
    "nodes.availability": "nodes.common.availability",
    "nodes.base": "nodes.common.base",
    "nodes.doctor": "nodes.bringup.doctor",
    "nodes.episode_topics": "nodes.clients.episode_topics",
    "nodes.feed": "nodes.hardware.sensor_subscriber",
    "nodes.findings": "nodes.bringup.findings",
    "nodes.foreign": "nodes.common.optional_messages",
    "nodes.guidance_messages": "nodes.conversions.guidance_messages",
    "nodes.hazards": "nodes.hardware.hazards",
    "nodes.heartbeat": "nodes.common.heartbeat",
    "nodes.in_process": "benchmarks.house.in_process",
    "nodes.launching": "nodes.bringup.launching",
    "nodes.link": "nodes.clients.remote_world",
    "nodes.live_map": "nodes.clients.live_map",
    "nodes.markers": "nodes.conversions.markers",
    "nodes.messages": "nodes.conversions.messages",
    "nodes.nav2": "nodes.hardware.nav2",
    "nodes.panorama_messages": "nodes.conversions.panorama_messages",
    "nodes.parameters": "profiles.parameters",
    "nodes.photographer": "nodes.simulation.photographer",
    "nodes.played_bag": "nodes.simulation.played_bag",
    "nodes.processes": "nodes.bringup.processes",
    "nodes.profiles": "profiles.layers",
    "nodes.recorded_world": "nodes.simulation.recorded_world",
    "nodes.remote_agent": "nodes.clients.remote_agent",
    "nodes.remote_copilot": "nodes.clients.remote_copilot",
    "nodes.sensor_messages": "nodes.conversions.sensor_messages",
    "nodes.turtlebot_topics": "nodes.simulation.turtlebot_topics",
    "nodes.waiting": "nodes.common.waiting",
    "nodes.wheels": "nodes.hardware.velocity_publisher",
    "perception.captioners.siglip_graphs": "_adapters.siglip_graphs",
    "perception.embedding_cache": "language.embedding_cache",
    "perception.encoders": "perception.image_encoder",
    "perception.floor": "perception.ranging.occupancy_grid",
    "perception.hub": "inference.hub",
    "perception.onnx_export": "inference.export",
    "perception.onnx_models": "inference.sessions",
    "perception.sentences": "language.sentence_encoder",
    "perception.sweeps": "perception.ranging.sweeps",
    "perception.tensorrt": "inference.tensorrt",
    "perception.torch_models": "inference.torch_models",
    "perception.vocabulary": "language.vocabulary",
    "perception.waypoints": "perception.ranging.waypoints",
    "policy.bundle": "policy.runtime.bundle",
    "policy.checkpoints": "policy.runtime.checkpoints",
    "policy.concepts": "policy.model.semantic_heads",
    "policy.config": "policy.model.config",
    "policy.context": "policy.model.context",
    "policy.embeddings": "policy.model.embeddings",
    "policy.errands": "policy.scripted",
    "policy.export": "policy.runtime.export",
    "policy.inputs": "policy.model.inputs",
    "policy.layers": "policy.model.layers",
    "policy.network": "policy.model.duet",
    "policy.onnx_runtime": "policy.runtime.onnx_runtime",
    "policy.published": "policy.runtime.published",
    "policy.readers": "policy.model.featurizers",
    "policy.stages": "policy.runtime.stages",
    "policy.torch_runtime": "policy.runtime.torch_runtime",
    "policy.window": "policy.model.window",
    "robot.decoding": "messages.sensors",
    "robot.legs": "robot.behaviours",
    "robot.looker": "robot.place_sensor",
    "robot.outlines": "perception.ranging.scan_matching",
    "worlds.bags.codec": "messages.cdr",
    "worlds.bags.tape": "worlds.bags.recorder",
    "worlds.bags.topics": "messages.topics",
    "worlds.bags.torn_mcap": "worlds.bags.truncated_mcap",
    "worlds.bags.torn_sqlite": "worlds.bags.truncated_sqlite",
    "worlds.house.ground": "worlds.house.free_space",
    "worlds.house.recording": "worlds.house.sensor_recorder",
    "worlds.matterport.scenery": "worlds.matterport.observations",
}

# Old module: {old name: today's}. A name that has left its module is given as "module:name".
RENAMED = {
    "benchmarks.confusions": {
        "Moment": "UnaidedStep",
        "unaided_moments": "unaided_steps",
        "confused_moments": "confused_steps",
    },
    "benchmarks.curve": {"Stay": "BuildingRun"},
    "benchmarks.evaluation": {
        "Agent": "EvaluatedAgent",
        "ordered": "order_episodes",
        "sharded": "select_shard",
    },
    "benchmarks.house_requests": {
        "Request": "HouseGoal",
        "draw_requests": "draw_goals",
        "understand": "goal_regions",
    },
    "benchmarks.house_tour": {"Tour": "_adapters.tour:Tour", "Pursue": "Navigate"},
    "benchmarks.house_trips": {
        "Stop": "HouseStep",
        "Trip": "HouseEpisode",
        "measured": "measure_episode",
        "trip_row": "episode_row",
    },
    "benchmarks.senses": {"choose_senses": "choose_observation_spec"},
    "benchmarks.speed.grounds": {
        "graph_of": "synthetic_graph",
        "scenery_of": "synthetic_observations",
    },
    "benchmarks.starts": {"restarted": "with_random_starts"},
    "benchmarks.stories": {"tell": "trace_episode"},
    "benchmarks.wordings": {"FOR_ROOMS": "ROOM_TEMPLATES", "FOR_OBJECTS": "OBJECT_TEMPLATES"},
    "cli.unaided": {"sampled": "sample_confused_steps"},
    "copilot.advisor": {"Advisor": "LocalCopilot"},
    "copilot.asking": {"Asker": "CopilotClient"},
    "copilot.loading": {"load_advisor": "load_copilot"},
    "copilot.models.base": {"Turn": "ChatTurn", "Question": "Prompt"},
    "copilot.prompts": {
        "inert": "escape_for_prompt",
        "choosing": "choice_prompt",
        "prioritizing": "prioritization_prompt",
        "locating": "location_prompt",
        "describing": "destination_prompt",
        "translating": "translation_prompt",
        "difficulty": "difficulty_prompt",
        "remedy": "remedy_prompt",
        "by_example": "few_shot_prompt",
    },
    "copilot.replies": {
        "MOST_CHARS": "MAX_REPLY_CHARS",
        "MOST_GUIDANCE_CHARS": "MAX_GUIDANCE_CHARS",
    },
    "copilot.scene": {
        "MOST_CANDIDATES": "MAX_CANDIDATES",
        "MOST_PASSED": "MAX_TRAJECTORY_CAPTIONS",
    },
    "copilot.translation": {
        "MOST_CHARS": "language.patterns:MAX_TRANSLATED_CHARS",
        "needs_translation": "language.patterns:is_vague",
        "is_command": "language.patterns:is_command",
    },
    "core.download": {"Parcel": "Download"},
    "core.settings": {"TourSettings": "HouseSettings"},
    "learning.adaptation.agent": {"Method": "AdaptationMethod"},
    "learning.adaptation.back_translation": {"ROUTES_AN_UPDATE": "ROUTES_PER_UPDATE"},
    "learning.adaptation.bank": {
        "Lesson": "InstructedRoute",
        "Trip": "PastEpisode",
        "Bank": "MemoryBank",
    },
    "learning.adaptation.imagination": {"imagine": "simulate_rollouts"},
    "learning.adaptation.keywords": {"Keywords": "KeywordReranker"},
    "learning.adaptation.overnight": {"adapt_overnight": "adapt_offline"},
    "learning.adaptation.precedents": {"Precedents": "HistoryPrior"},
    "learning.adaptation.rescoring": {"Rescoring": "Reranker", "raised": "add_log_odds"},
    "learning.adaptation.second_opinion": {"SecondOpinion": "SpeakerReranker"},
    "learning.adaptation.student": {
        "Moment": "StepInputs",
        "Student": "OnlineLearner",
        "student_maker": "learner_factory",
    },
    "learning.adaptation.tour": {"Tour": "TourHistory", "MOST_STEPS": "MAX_HISTORY_STEPS"},
    "learning.batches": {
        "Look": "BatchOutput",
        "padded": "policy.model.padding:padded",
        "padded_fields": "policy.model.padding:padded_fields",
        "valid_mask": "policy.model.padding:valid_mask",
    },
    "learning.lessons": {"Lesson": "EpisodeBatch", "Syllabus": "EpisodeSampler"},
    "learning.losses": {
        "added": "sum_losses",
        "teachers_answers": "teacher_targets",
        "concept_losses": "semantic_losses",
        "any_right": "multi_target_loss",
    },
    "learning.masking": {
        "MASKED_SHARE": "MASKED_FRACTION",
        "pieces_to_hide": "choose_masked_pieces",
    },
    "learning.recipe": {
        "Share": "Fraction",
        "Shape": "NetworkShape",
        "Copilot": "GuidanceTraining",
    },
    "learning.requests": {
        "storeys": "floor_numbers",
        "room_requests": "room_instructions",
        "need_requests": "need_instructions",
        "object_requests": "object_instructions",
        "turn_requests": "turn_instructions",
    },
    "learning.settings": {"OvernightSettings": "OfflineSettings"},
    "learning.speaker.network": {"MOST_WORDS": "MAX_WORDS", "ERRAND": "GOAL_ORIENTED"},
    "learning.speaker.routes": {"MOST_EDGES": "MAX_EDGES", "Atlas": "RouteFeaturizer"},
    "learning.terse": {"terse": "augment_captions"},
    "learning.writing.output": {"Row": "InstructionRow"},
    "learning.writing.prompts": {
        "correcting": "correction_prompt",
        "typing": "building_type_prompt",
        "peopling": "inhabitants_prompt",
        "rephrasing": "rephrasing_prompt",
    },
    "memory.chart": {"Chart": "MapOverview"},
    "memory.map_file": {"explained": "as_map_error", "MEANINGS": "CREATE_TAUGHT_TABLE"},
    "memory.meanings": {
        "MOST_MEANINGS": "MAX_TAUGHT",
        "gist": "normalise",
        "meant_place": "taught_place",
        "corrected": "language.patterns:corrected_instruction",
        "is_confirmation": "language.patterns:is_confirmation",
        "is_feedback": "language.patterns:is_feedback",
        "is_relative": "language.patterns:is_relative",
    },
    "memory.narration": {"RECORDING_FORMAT": "messages.episodes:RECORDING_FORMAT"},
    "memory.places": {"Directory": "PlaceList"},
    "memory.recall": {
        "Recall": "MapSnapshot",
        "read_recall": "messages.decode:read_snapshot",
        "recall_fields": "messages.encode:snapshot_fields",
    },
    "nodes.episode_topics": {"EpisodeTopics": "_adapters.link:EpisodeTopics"},
    "nodes.feed": {"Feed": "SensorSubscriber"},
    "nodes.foreign": {"foreign": "import_messages"},
    "nodes.hazards": {"Feelings": "HazardStates"},
    "nodes.heartbeat": {"Pulse": "HeartbeatMonitor"},
    "nodes.in_process": {"tour_in_process": "evaluate_in_process"},
    "nodes.link": {"Link": "_adapters.link:Link"},
    "nodes.messages": {"read_directory": "read_place_list"},
    "nodes.nav2": {"Nav2Leg": "Nav2Behaviour"},
    "nodes.parameters": {"FeedParameters": "SensorParameters", "checked": "check_parameters"},
    "nodes.wheels": {"Wheels": "VelocityPublisher", "why_unheard": "explain_missing_subscriber"},
    "perception.captioners.base": {"tidied": "clean_caption"},
    "perception.floor": {"Floor": "OccupancyGrid", "FloorMemory": "SweepBuffer"},
    "perception.images": {"Lens": "Intrinsics", "Picture": "CameraImage", "shrunk": "shrink"},
    "perception.vocabulary": {"worded": "format_caption"},
    "perception.waypoints": {"MOST_WAYPOINTS": "MAX_NEW_WAYPOINTS"},
    "policy.concepts": {"Guesses": "SceneSemanticsHead", "Wishes": "GoalSemanticsHead"},
    "policy.config": {"STOREYS": "FLOORS"},
    "policy.context": {"STOREY_M": "FLOOR_HEIGHT_M", "storey_shares": "floor_fractions"},
    "policy.errands": {
        "Scorer": "_adapters.errands:Scorer",
        "legs": "_adapters.errands:legs",
        "choose_scorer": "_adapters.errands:choose_scorer",
        "is_exploring": "language.patterns:is_exploring",
    },
    "policy.loading": {"reader_for": "featurizer_for"},
    "policy.network": {"Plan": "PlannerOutput"},
    "policy.readers": {
        "CaptionReader": "CaptionFeaturizer",
        "FeatureReader": "ImageFeaturizer",
        "Reader": "Featurizer",
    },
    "replay.comparison": {"Comparison": "ReplayComparison"},
    "replay.drive": {"Glimpse": "PosedImage", "Echoes": "ObstaclePoints"},
    "replay.routes": {"Question": "RouteQuery"},
    "reports.trace": {
        "Extension": "MapUpdate",
        "Sight": "PanoramaRecord",
        "Move": "StepRecord",
        "Story": "EpisodeRecord",
        "Shape": "FloorShape",
    },
    "robot.capture": {"Body": "CameraMount", "patiently": "retry_until"},
    "robot.driver": {"legs_of": "plan_behaviours", "Task": "DriveTask"},
    "robot.legs": {"Situation": "DriveState", "Leg": "Behaviour"},
    "robot.looker": {"Atlas": "MapReader", "Looker": "PlaceSensor"},
    "robot.outlines": {
        "Outline": "RangeProfile",
        "Comparison": "ScanMatch",
        "compare": "match_scans",
    },
    "worlds.bags.tape": {"Tape": "_adapters.tape:Tape", "header": "_adapters.tape:header"},
    "worlds.house.camera": {"LENS": "INTRINSICS"},
    "worlds.house.ground": {"Ground": "FreeSpace"},
    "worlds.house.plan": {"Plan": "FloorPlan"},
    "worlds.house.recording": {"SensorTape": "SensorRecorder"},
    "worlds.matterport.scenery": {
        "Scenery": "ScanObservations",
        "Senses": "ObservationSpec",
        "load_scenery": "load_observations",
    },
}

_PREFIX = f"{__package__}."
_OLD_NAMES: dict[str, dict[str, str]] = {}  # By today's module, which several old ones may share.
for _module, _names in RENAMED.items():
    _OLD_NAMES.setdefault(MOVED.get(_module, _module), {}).update(_names)


def _resolve_old_name(module: str, name: str) -> object:
    """A module's `__getattr__`, which Python calls only for names that the module lacks."""
    old_names = _OLD_NAMES[module]
    if name == "__all__":  # For `from module import *`.
        return [*(own for own in vars(sys.modules[_PREFIX + module]) if own[0] != "_"), *old_names]
    if name not in old_names:
        raise AttributeError(f"module {_PREFIX + module!r} has no attribute {name!r}")
    home, _, new_name = old_names[name].rpartition(":")
    return getattr(import_module(_PREFIX + (home or module)), new_name)


class _OldNamesLoader(SourceFileLoader):
    """Loads a module as usual, and lets it answer to its old names."""

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        vars(module)["__getattr__"] = partial(_resolve_old_name, self.name.removeprefix(_PREFIX))


class _OldPaths:
    """An import hook: the finder of every module in the tables, and the loader of moved ones."""

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        module = name.removeprefix(_PREFIX) if name.startswith(_PREFIX) else ""
        if module in MOVED:
            return ModuleSpec(name, self)  # type: ignore[arg-type]
        if module in _OLD_NAMES and (spec := PathFinder.find_spec(name, path)) and spec.origin:
            spec.loader = _OldNamesLoader(name, spec.origin)
            return spec
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        """Asks for a default module, which `exec_module` then replaces."""

    def exec_module(self, module: ModuleType) -> None:
        old = module.__name__
        sys.modules[old] = import_module(_PREFIX + MOVED[old.removeprefix(_PREFIX)])


sys.meta_path.insert(0, _OldPaths())
