"""Builds a map file from a bag: from recorded observations, or else from the robot's sensors."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import count, takewhile
from pathlib import Path
from tempfile import TemporaryDirectory

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.extras import require_extra
from vln_copilot_ros.core.progress import progress
from vln_copilot_ros.core.records import MapSnapshot, Observation, Outcome, Step
from vln_copilot_ros.core.settings import CaptionSettings
from vln_copilot_ros.memory.store import MapStore
from vln_copilot_ros.replay.survey import Survey
from vln_copilot_ros.worlds.bags.bag import Bag
from vln_copilot_ros.worlds.bags.recording import Recording


def map_recording(recording: Recording, path: Path) -> None:
    """Write the map of one of our own recordings, as it was when the last episode ended."""
    last = recording.episode(len(recording))
    snapshot = last.recall
    steps = (Step(last.episode, number) for number in count(1))

    def observations() -> Iterator[Observation]:
        yield from recording.recalled(snapshot.map_id, snapshot.first, snapshot.end)
        yield from filter(None, takewhile(bool, map(recording.observation, steps)))

    _save(observations(), path, snapshot)


def map_drive(
    bag: Bag, found: Survey, spacing_m: float, captions: CaptionSettings, path: Path
) -> list[str]:
    """Build a map from an ordinary bag's camera, range sensor and odometry.

    Args:
        bag: The bag.
        found: Its topics and frames, from `survey`.
        spacing_m: The distance between places.
        captions: The captioner of their panoramas.
        path: The map file to write.

    Returns:
        Notes for the user on what was assumed or left out.

    Raises:
        InputError: No image can be used.
    """
    require_extra("vision", "mapping a bag")
    from vln_copilot_ros.perception.observer import Observer
    from vln_copilot_ros.replay.drive import Drive, ObstaclePoints
    from vln_copilot_ros.replay.mapping import Mapper

    with TemporaryDirectory(prefix="vln-copilot-") as scratch:
        drive = Drive(bag, found)
        mapper = Mapper(spacing_m, Path(scratch))
        for reading in drive:
            try:
                if isinstance(reading, ObstaclePoints):
                    mapper.measure(reading)
                else:
                    mapper.see(reading)
            except InputError as error:
                drive.drop(found.camera, error)
        mapper._end_drive()
        notes = drive.notes
        if drive.is_blind or not len(mapper):
            raise _refuse(found, notes)
        panoramas = progress(mapper.panoramas(), "captioning", total=len(mapper), unit="place")
        _save(map(Observer(captions).observe, panoramas), path, MapSnapshot("", 0, 0))
    if mapper._has_storeys:
        notes.append("the drive changes height, and its storeys are kept apart")
    if mapper.jumps:
        notes.append(f"jumps in time or position, which no edge crosses: {mapper.jumps}")
    if found.map_frame == found.odom_frame:
        notes.append(f"the map is in the frame {found.odom_frame!r}, and drifts with the odometry")
    return notes


def _check_drive(bag: Bag, found: Survey) -> None:
    """Read up to the first usable image, and raise what `map_drive` would if there is none."""
    require_extra("vision", "mapping a bag")
    from vln_copilot_ros.replay.drive import Drive, PosedImage

    drive = Drive(bag, found)
    if not any(isinstance(reading, PosedImage) and not drive.is_blind for reading in drive):
        raise _refuse(found, drive.notes)


def _refuse(found: Survey, notes: list[str]) -> InputError:
    return InputError("; ".join([f"no picture on {found.camera} can be used", *notes]))


def _save(observations: Iterable[Observation], path: Path, snapshot: MapSnapshot) -> None:
    """Write a map, which appears at `path` only once it is complete.

    It gets the names, the rules and the home of `snapshot`.
    """
    with TemporaryDirectory(dir=path.parent, prefix=".draft-") as folder:
        with closing(MapStore(draft := Path(folder, path.name))) as store:
            store.begin_episode("bag", "mapping", "explore")
            for number, observation in enumerate(observations, 1):
                store.add_observation(Step("bag", number), observation)
            store.end_episode("bag", "stopped", Outcome())
            for place, name in snapshot.names.items():
                store.set_name(place, name)
            for rule in snapshot.rules:
                store.add_rule(rule)
            store.set_home(snapshot.home)
        draft.replace(path)
