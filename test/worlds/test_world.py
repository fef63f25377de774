import math

import h5py
import numpy as np
import pytest

from support import SCAN, read, write
from vln_copilot_ros.core.errors import BlockedError, InputError, WorldError
from vln_copilot_ros.core.geometry import direction, wrap, yaw_from_heading
from vln_copilot_ros.core.records import Step
from vln_copilot_ros.navigator import MobileWorld
from vln_copilot_ros.worlds.matterport.features import FeatureFile
from vln_copilot_ros.worlds.matterport.folder import DataFolder
from vln_copilot_ros.worlds.matterport.observations import ObservationSpec, load_observations
from vln_copilot_ros.worlds.matterport.world import MatterportWorld


def test_candidates_are_the_simulators(mp3d, duet):
    scans = read(duet / "candidates.json")
    assert len(scans) == 4
    for scan, places in scans.items():
        building = DataFolder(mp3d).building(scan)
        assert set(places) == set(building.positions)
        for place, candidates in places.items():
            ours = {waypoint.place: waypoint for waypoint in building.waypoints(place)}
            assert set(ours) == {candidate["viewpoint"] for candidate in candidates}
            for candidate in candidates:
                waypoint = ours[candidate["viewpoint"]]
                yaw, elevation = direction(building.positions[place], waypoint.position)
                assert waypoint.view == candidate["view_index"]
                assert abs(wrap(yaw - yaw_from_heading(candidate["heading"]))) < 1e-6
                assert elevation == pytest.approx(candidate["elevation"], abs=1e-6)


def test_the_agent_starts_on_a_view_and_faces_the_way_it_came(folder):
    world = MatterportWorld(
        load_observations(folder, SCAN, ObservationSpec()), "hall1", math.radians(350)
    )
    assert world.observation().yaw == pytest.approx(math.pi / 2)
    world.walk(["hall2", "bedroom"])
    assert world.observation().yaw == pytest.approx(-math.pi / 2)
    with pytest.raises(WorldError, match="no edge joins bedroom to kitchen"):
        world.walk(["kitchen"])


def facing_east(folder, start):
    observations = load_observations(folder, SCAN, ObservationSpec())
    return MatterportWorld(observations, start, math.radians(90))


@pytest.mark.parametrize(
    ("forward_m", "turn_deg", "places", "yaw_deg"),
    [
        (0, 100, ["hall1", "hall1"], 90),
        (0, -360, ["hall1", "hall1"], 0),
        (0.9, 0, ["hall1"], 0),
        (1.1, 0, ["hall1", "hall2"], 0),
        (4.4, 0, ["hall1", "hall2", "hall3"], 0),
        (7, 0, ["hall1", "hall2", "hall3", "bathroom"], 0),
        (-2, 0, ["hall1", "kitchen"], 0),
        (2, 180, ["hall1", "hall1", "kitchen"], 180),
    ],
)
def test_a_move_turns_and_then_hops_as_far_as_fits(folder, forward_m, turn_deg, places, yaw_deg):
    world = facing_east(folder, "hall1")
    assert isinstance(world, MobileWorld)
    world.move(Step("e", 1), forward_m, math.radians(turn_deg))
    assert [stance.place for stance in world.trajectory] == places
    pose = world.pose()
    assert (pose.place, pose.position) == (places[-1], world.observation().position)
    assert wrap(pose.yaw - math.radians(yaw_deg)) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(("forward_m", "turn_deg", "end"), [(1, 90, "hall1"), (-5, 0, "kitchen")])
def test_a_move_with_no_edge_that_way_is_blocked(folder, forward_m, turn_deg, end):
    world = facing_east(folder, "hall1")
    with pytest.raises(BlockedError, match=f"no edge leads that way from {end}"):
        world.move(Step("e", 1), forward_m, math.radians(turn_deg))
    assert world.pose().place == end


def test_box_names_are_shown_only_when_asked_for(folder):
    def captions(boxes):
        scenery = load_observations(folder, SCAN, ObservationSpec(annotated_boxes=boxes))
        return [box.caption for box in scenery["bathroom"].boxes]

    assert captions(None) == []
    assert captions("named") == ["towel", "toilet"]
    assert captions("captioned") == [
        "a white towel on a rack",
        "a bathroom with a toilet and a towel",
    ]


def test_missing_captions_are_named(house, folder):
    captions = read(house / f"captions/{SCAN}.json")
    del captions["hall2"]["35"]
    write(house / f"captions/{SCAN}.json", captions)
    with pytest.raises(InputError, match="lacks captions for views 0 to 35 of hall2"):
        folder.captions(SCAN)


def test_feature_files_are_checked(tmp_path):
    path = tmp_path / "features.hdf5"
    path.write_text("not HDF5")
    with pytest.raises(InputError, match="not a readable HDF5 file"):
        FeatureFile(path)
    with h5py.File(path, "w") as file:
        file["s_a"], file["s_b"], file["s_c"] = np.empty(0), np.ones((36, 8)), np.ones((12, 8))
    features = FeatureFile(path)
    assert features.width == 8
    assert features.boxes("s_a")[0] == features.boxes("s_absent")[0] == ()
    with pytest.raises(InputError, match=r"s_c has shape \(12, 8\)"):
        features.check_views(["s_b", "s_c"])
    with pytest.raises(InputError, match="no features for s_d"):
        features.check_views(["s_d"])
    with pytest.raises(InputError, match="needs the attributes obj_ids"):
        features.boxes("s_b")
