"""What moves in a house besides the robot: doors that shut and open, and people who walk."""

import math
from typing import Any

import numpy as np

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.worlds.house._robots import RobotShape
from vln_copilot_ros.worlds.house.free_space import FreeSpace
from vln_copilot_ros.worlds.house.plan import CEILING_M, FloorPlan, Rectangle

PERSON_RADIUS_M = 0.17
_OPEN_S = 900.0  # The mean time for which a door stays open,
_SHUT_S = 300.0  # and shut.
_DOOR_CLEAR_M = 1.0  # A door does not shut while the robot or a person is this near.
_SPEED_M_S = (0.6, 1.1)
_STAY_S = (5.0, 40.0)  # How long a person stays in a room,
_DOORWAY_STAY_S = (3.0, 12.0)  # or in a doorway,
_DOORWAY_SHARE = 0.15  # where this share of the walks end.
_ROOMY_M = 0.4  # The others end this far from walls and furniture.
_CARELESS_SHARE = 0.1  # On this share of the walks a person overlooks the robot.
_POLITE_M = 0.3  # On the others, they step no nearer to it than this.
_PATIENCE_S = 1.5  # After waiting this long for their way to clear, they go elsewhere.
_REACTION_S = 0.5  # A touch this soon after a person's step towards the robot is their doing.


class Person:
    """Walks from one spot to another by the shortest path, and stays at each for a while.

    Attributes:
        position: Their x and y, in the house's frame.
        yaw: The way that they face.
        neared_at: When they last stepped towards the robot.
        steps: The positions that are left of their walk, the next one last.
        leaves_at: When they set out for another spot, unless they can take a step first.
        stay_s: How long they will stay at the end of the walk.
        gap_m: The least gap that they leave to the robot. It is 0 while they overlook it.
    """

    def __init__(self, position: Array, leaves_at: float) -> None:
        self.position = position
        self.yaw = 0.0
        self.neared_at = -math.inf
        self.steps: list[Array] = []
        self.leaves_at = leaves_at
        self.stay_s = 0.0
        self.gap_m = _POLITE_M


class Household:
    """Moves a plan's doors and people, one step of the simulator at a time.

    Nobody shuts the only door of the room that the robot is in. People never walk through the
    robot or a shut door, though they do through each other.

    Args:
        plan: The house.
        shape: The robot's.
        robot: The x and y at which the robot starts.
        step_s: The length of a step.
        rng: Draws all that they do.

    Attributes:
        shut: The doorways whose doors are shut now.
    """

    def __init__(
        self,
        plan: FloorPlan,
        shape: RobotShape,
        robot: Array,
        step_s: float,
        rng: np.random.Generator,
    ) -> None:
        self._plan = plan
        self._touching_m = shape.radius_m + PERSON_RADIUS_M
        self._step_s = step_s
        self._rng = rng
        self.people: list[Person] = []
        drawn = [door for door in plan.doors if rng.random() < _SHUT_S / (_SHUT_S + _OPEN_S)]
        self.shut = frozenset(door for door in drawn if self._may_shut(door, robot))
        if plan.people:
            space = self._space = FreeSpace(plan)
            self._spots = space.roomy_points(_ROOMY_M)
            away = self._spots[np.linalg.norm(self._spots - robot, axis=1) > 1]
            self.people = [Person(rng.choice(away), rng.uniform(0, 20)) for _ in range(plan.people)]

    def step(self, now: float, robot: Array) -> Array | None:
        """Move everything on. Returns the x and y of a person who walked into the robot, if any."""
        for door in self._plan.doors:
            is_shut = door in self.shut
            is_due = self._rng.random() < self._step_s / (_SHUT_S if is_shut else _OPEN_S)
            if is_due and (is_shut or self._may_shut(door, robot)):
                self.shut ^= {door}
        bumping = [person for person in self.people if self._walk(person, now, robot)]
        return bumping[0].position if bumping else None

    def is_to_blame(self, point: Array, now: float) -> bool:
        """Whether a touch at an x and y is of a person who left the robot no time to stop."""
        return any(
            math.dist(person.position, point) < PERSON_RADIUS_M + 0.02
            and now - person.neared_at <= _REACTION_S
            for person in self.people
        )

    def stage(self, data: Any) -> None:
        """Set the poses of the doors and the people in an MjData. An open door is out of sight."""
        for number, door in enumerate(self._plan.doors):
            data.mocap_pos[number, 2] = 0 if door in self.shut else 2 * CEILING_M
        for number, person in enumerate(self.people, len(self._plan.doors)):
            data.mocap_pos[number, :2] = person.position
            data.mocap_quat[number] = math.cos(person.yaw / 2), 0, 0, math.sin(person.yaw / 2)

    def _may_shut(self, door: Rectangle, robot: Array) -> bool:
        room = self._plan.room_at(*robot)
        exits = [doorway for doorway in self._plan.doorways if doorway.shared(room.area)]
        present = [robot, *(person.position for person in self.people)]
        return exits != [door] and all(door.distance(*xy) > _DOOR_CLEAR_M for xy in present)

    def _walk(self, person: Person, now: float, robot: Array) -> bool:
        """Take a person's next step, if they can. Returns whether they walked into the robot."""
        if now >= person.leaves_at:
            self._set_out(person, now)
        if not person.steps:
            return False
        ahead = person.steps[-1]
        gap_m = math.dist(ahead, robot) - self._touching_m
        nears = gap_m < math.dist(person.position, robot) - self._touching_m
        if any(door.distance(*ahead) < PERSON_RADIUS_M for door in self.shut):
            return False
        if nears and gap_m < person.gap_m:
            has_bumped = not person.gap_m
            person.gap_m = _POLITE_M
            return has_bumped
        x, y = ahead - person.position
        person.position = person.steps.pop()
        person.yaw = math.atan2(y, x)
        person.neared_at = now if nears else person.neared_at
        person.leaves_at = now + (_PATIENCE_S if person.steps else person.stay_s)
        return False

    def _set_out(self, person: Person, now: float) -> None:
        rng = self._rng
        if rng.random() < _DOORWAY_SHARE:
            goal = rng.choice([doorway.centre for doorway in self._plan.doorways])
            person.stay_s = rng.uniform(*_DOORWAY_STAY_S)
        else:
            goal = rng.choice(self._spots)
            person.stay_s = rng.uniform(*_STAY_S)
        path = self._space.path(person.position, self._space.nearest(goal))
        along_m = np.append(0, np.linalg.norm(np.diff(path, axis=0), axis=1).cumsum())
        marks_m = np.arange(along_m[-1], 0, -rng.uniform(*_SPEED_M_S) * self._step_s)
        person.steps = [*np.transpose([np.interp(marks_m, along_m, axis) for axis in path.T])]
        person.gap_m = 0.0 if rng.random() < _CARELESS_SHARE else _POLITE_M
        person.leaves_at = now + _PATIENCE_S
