"""Where the robot fits in a house, and the shortest paths through it. This is ground truth."""

import math
import random
from collections.abc import Iterable

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import dijkstra

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.perception.ranging.occupancy_grid import CELL_M, OccupancyGrid
from vln_copilot_ros.robot.transforms import Pose
from vln_copilot_ros.worlds.house._robots import TURTLEBOT2, RobotShape
from vln_copilot_ros.worlds.house.plan import FloorPlan, Rectangle

# With 32 directions a path on the grid is at most 1.3% longer than the true one.
_STEPS = [(x, y) for x in range(-3, 4) for y in range(-3, 4) if math.gcd(x, y) == 1]
_START_CLEARANCE_M = 0.55


class FreeSpace:
    """The grid cells in which the robot's footprint fits, joined as a graph.

    Args:
        plan: The house.
        shape: The robot's.
        shut: The doorways that it cannot pass.

    Attributes:
        floor: The occupancy grid of the walls and the low furniture.
        points: (N, 2) the centres of those cells, in metres in the house's frame.
    """

    def __init__(
        self, plan: FloorPlan, shape: RobotShape = TURTLEBOT2, shut: Iterable[Rectangle] = ()
    ) -> None:
        self._plan = plan
        cells = math.ceil(max(plan.bounds.size) / CELL_M) + 1
        blocked = np.ones((cells, cells), bool)
        self.floor = OccupancyGrid(np.array(plan.bounds[:2]), blocked, blocked)
        for room in plan.rooms:
            blocked[self._cells(room.area)] = False
        for room in plan.rooms:
            low = [item.area for item in room.items if item.elevation < shape.height_m]
            for area in plan.walls(room) + low:
                blocked[self._cells(area)] = True
        for door in shut:
            blocked[self._cells(door)] = True
        fits = self.floor.clearance_m >= shape.radius_m
        self.points = self.floor.point(np.argwhere(fits))
        self._graph = _grid_graph(fits)

    def start(self, number: int) -> Pose:
        """Draw a start from the seed `number`: in the hallway for 0, else anywhere it leads to."""
        rng = random.Random(f"{self._plan.seed}/{number}")
        hallway = self._plan.rooms[0].area
        points = self.roomy_points(_START_CLEARANCE_M).tolist()
        x, y = rng.choice([point for point in points if number or not hallway.distance(*point)])
        return Pose(x, y, rng.uniform(-math.pi, math.pi))

    def roomy_points(self, clearance_m: float) -> Array:
        """Those of `points` that the hallway leads to, and that are this far from everything."""
        roomy = self.floor.clearance_m[self.floor.cell(self.points)] > clearance_m
        roomy &= np.isfinite(self.travel_m(np.array(self._plan.rooms[0].area.centre)))
        return np.asarray(self.points[roomy])

    def travel_m(self, start: Array) -> Array:
        """(N,) the length of the shortest path from an x and y to each of `points`.

        It is infinite with no path. The robot may graze the furniture's bounding boxes.
        """
        return np.asarray(dijkstra(self._graph, indices=self.nearest(start)))

    def path(self, start: Array, end: int) -> Array:
        """(M, 2) the shortest path from an x and y to the one of `points` with the index `end`."""
        _, previous = dijkstra(self._graph, indices=self.nearest(start), return_predecessors=True)
        cells = [end]
        while previous[cells[-1]] >= 0:
            cells.append(previous[cells[-1]])
        return np.asarray(self.points[cells[::-1]])

    def nearest(self, point: Array) -> int:
        """The index in `points` of the one nearest to an x and y."""
        return int(np.linalg.norm(self.points - point, axis=1).argmin())

    def _cells(self, area: Rectangle) -> tuple[slice, slice]:
        (x0, x1), (y0, y1) = self.floor.cell(np.array([area[:2], area[2:]]))
        return slice(x0, x1 + 1), slice(y0, y1 + 1)


def _grid_graph(fits: Array) -> csr_matrix:
    """Join each free cell to those that `_STEPS` reach.

    No step is long enough to cross a wall that the robot's radius has thickened.
    """
    numbers = np.pad(
        np.where(fits, fits.cumsum().reshape(fits.shape) - 1, -1), 3, constant_values=-1
    )
    xs, ys = np.nonzero(numbers >= 0)
    ends = np.array([numbers[xs + x, ys + y] for x, y in _STEPS])
    steps, starts = np.nonzero(ends >= 0)
    lengths = CELL_M * np.linalg.norm(_STEPS, axis=1)[steps]
    return csr_matrix((lengths, (starts, ends[steps, starts])), shape=(len(xs), len(xs)))
