"""The entry point of `vln-copilot replay`, which chooses between deciding again and routing."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from vln_copilot_ros.benchmarks.scores.metrics import mean_metrics
from vln_copilot_ros.benchmarks.scores.scoring import Report
from vln_copilot_ros.copilot.client import CopilotClient
from vln_copilot_ros.copilot.loading import copilot_from
from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.files import make_folder, validate, write_json
from vln_copilot_ros.memory.store import MapStore
from vln_copilot_ros.messages.topics import OWN_TOPICS
from vln_copilot_ros.policy.loading import load_policy
from vln_copilot_ros.replay import routes
from vln_copilot_ros.replay.comparison import conclude
from vln_copilot_ros.replay.maps import map_drive, map_recording
from vln_copilot_ros.replay.rerun import Rerun
from vln_copilot_ros.replay.settings import DriveSettings, Models, ReplaySettings
from vln_copilot_ros.replay.survey import survey
from vln_copilot_ros.reports.trace import RECORDED_TRACE, TRACE
from vln_copilot_ros.reports.tracer import Tracer
from vln_copilot_ros.worlds.bags.bag import Bag
from vln_copilot_ros.worlds.bags.recording import FormatError, Recording

# The limits of config/robot.yaml.
_MAX_STEPS = 40
_MIN_CONFIDENCE = 0.1


def replay(
    bag: Bag, settings: ReplaySettings, drive: DriveSettings, models: Models, out: Path
) -> Report:
    """Replay a bag, and write a report to the folder `out`.

    One of our own recordings is decided again, step by step. If there is an instruction or a table
    of goals, or the bag is an ordinary one, a map is built and routes are planned on it. Setting
    any option of `drive` makes one of our own recordings count as an ordinary bag.

    Returns:
        The content of metrics.json.

    Raises:
        InputError: The bag lacks what is needed, or the goals cannot be read.
    """
    queries: list[routes.RouteQuery] = (
        [*routes.read_goals(settings.goals)] if settings.goals else []
    )
    if settings.instruction:
        queries.insert(0, validate({"instruction": settings.instruction}, routes.RouteQuery, ""))
    own = None if drive.model_fields_set else own_namespace(bag, settings.namespace)
    if own is not None and not queries:
        with _open_recording(bag, own, settings.perception == "rerun") as recording:
            return Rerun(recording, settings, models).run(bag, out)
    if own is not None and settings.perception == "recorded":
        return _plan_routes(bag, queries, settings, models, out, own)
    return _plan_routes(bag, queries, settings, models, out, drive)


def own_namespace(bag: Bag, given: str) -> str | None:
    """Find the namespace in which our nodes ran. None if the bag holds none of their episodes.

    Raises:
        InputError: There are episodes, and `given` does not single out one of their namespaces.
    """
    found = [topic.rpartition("/")[0] for topic in bag.named(OWN_TOPICS["episode"])]
    found = [name for name in found if name.removesuffix("/replay") not in {*found} - {name}]
    chosen = [name for name in found if not given or name.strip("/") == given.strip("/")]
    if found and len(chosen) != 1:
        names = ", ".join(name or "/" for name in found)
        raise InputError(f"give --namespace, one of those in which the bag has episodes: {names}")
    return next(iter(chosen), None)


@contextmanager
def _open_recording(bag: Bag, namespace: str, panoramas: bool = False) -> Iterator[Recording]:
    names = {f"{namespace}/{name}": name for name in OWN_TOPICS if panoramas or name != "panorama"}
    if panoramas and f"{namespace}/panorama" not in bag.named(OWN_TOPICS["panorama"]):
        raise InputError("perception cannot be rerun: the bag holds no panoramas")
    with closing(Recording()) as recording:
        for entry in bag.entries(names):
            try:
                recording.add(names[entry.topic], entry.data)
            except FormatError:
                raise
            except InputError:
                bag.pass_over(entry.topic)
        if not len(recording):
            raise InputError("; ".join([f"{bag.path} holds no whole episode", *bag.losses]))
        yield recording


def _plan_routes(
    bag: Bag,
    queries: list[routes.RouteQuery],
    settings: ReplaySettings,
    models: Models,
    out: Path,
    source: str | DriveSettings,
) -> Report:
    """Build the bag's map, and plan the routes. `source` is a recording's namespace, if a str."""
    started = time.monotonic()
    map_file = out / "map.sqlite"
    found = survey(bag, source, settings.namespace) if isinstance(source, DriveSettings) else None
    if found and found.missing:
        raise InputError(f"{bag.path} cannot be replayed. It lacks " + "; ".join(found.missing))
    policy = load_policy(settings.policy or "default", settings.provider, settings.window)
    asked = models.copilot if models.copilot and models.copilot.copilot != "off" else None
    asker = CopilotClient(copilot_from(asked), models.asking)
    make_folder(out)
    notes = []
    if isinstance(source, str):
        with _open_recording(bag, source) as recording:
            map_recording(recording, map_file)
    elif found:
        print("using", ", ".join(f"{r.replace('_', ' ')} {n}" for r, n in found.roles().items()))
        notes = map_drive(bag, found, source.spacing_m, models.captions, map_file)
    (out / RECORDED_TRACE).unlink(missing_ok=True)
    min_confidence = _MIN_CONFIDENCE if settings.min_confidence is None else settings.min_confidence
    limits = settings.max_steps or _MAX_STEPS, min_confidence
    with (
        closing(MapStore(map_file, read_only=True)) as store,
        closing(Tracer(out / TRACE, f"routes on {bag.path.name}, {policy.info.name}")) as tracer,
    ):
        router = routes.Router(store, policy, limits, asker, tracer)
        print(f"{len(router.places)} places are in {map_file}")
        scores = _answer_queries(router, queries, out)
        figures = {"episodes": len(scores), **mean_metrics(scores), "places": len(router.places)}
        provenance = {
            "bag": str(bag.path),
            "bag_seconds": round(bag.seconds, 1),
            **(found.roles() if found else {}),
            "policy": policy.info.name,
            "policy_sha256": policy.info.digest,
            "runtime": policy.info.runtime,
            "copilot": asked.copilot if asked else "off",
            "seconds": round(time.monotonic() - started, 1),
        }
        return conclude(figures, provenance, routes.OPEN_LOOP, bag.losses + notes, [tracer])


def _answer_queries(
    router: routes.Router, queries: list[routes.RouteQuery], out: Path
) -> list[dict[str, float]]:
    rows = []
    scores = []
    for number, query in enumerate(queries, 1):
        record, metrics = router.answer(query, f"request {number}")
        print(f'"{record.instruction}" {record.verdict} ({metrics["tl"]:.1f} m)')
        print(f"  {record.reply}", flush=True)
        route = [router.places[place].position for place in record.path]
        fields = record.model_dump(include={"instruction", "status", "reply", "verdict", "path"})
        rows.append(fields | {"route": route} | metrics)
        scores.append(metrics)
    write_json(out / "episodes.json", rows, indent=None)
    return scores
