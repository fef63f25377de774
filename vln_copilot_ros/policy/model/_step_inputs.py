"""Builds the geometry of one step for whichever planner a network has."""

from collections.abc import Sequence

from vln_copilot_ros.core.records import Array, Observation
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.policy.model._route_inputs import RouteInputs, route_inputs
from vln_copilot_ros.policy.model.config import NetworkConfig
from vln_copilot_ros.policy.model.inputs import MapInputs, map_inputs


def step_inputs(
    config: NetworkConfig,
    topo_map: TopoMap,
    observation: Observation,
    visits: Sequence[str],
    token_count: int,
    start_yaw: float,
    rows: Array | None = None,
) -> MapInputs | RouteInputs:
    """The arguments after `config` are those of `map_inputs`."""
    if config.routes:
        return route_inputs(topo_map, visits, start_yaw, rows)
    yaw = start_yaw if config.context else None
    return map_inputs(topo_map, observation, visits, token_count, yaw, rows)
