"""Lets `sim_bridge` send Matterport3D's real images to the `captioner` node."""

from pathlib import Path

from vln_copilot_interfaces import msg

from vln_copilot_ros.messages.decode import read_observation
from vln_copilot_ros.nodes.common.base import DEPTH, BaseNode
from vln_copilot_ros.nodes.conversions.panorama_messages import write_panorama
from vln_copilot_ros.perception.panorama import Panorama
from vln_copilot_ros.worlds.matterport.building import Building
from vln_copilot_ros.worlds.matterport.world import MatterportWorld
from vln_copilot_ros.worlds.photos.album import Album


class Photographer:
    """Publishes a place's images on `panorama`, and keeps the observation that comes back.

    That replaces the world's own observation of the place, so each place is captioned only once.
    """

    def __init__(self, node: BaseNode, images: Path) -> None:
        self._node = node
        self._images = images
        self._albums: dict[str, Album] = {}
        self._pending: tuple[msg.Panorama, MatterportWorld] | None = None
        self._panoramas = node.create_publisher(msg.Panorama, "panorama", 1)
        node.create_subscription(msg.Observation, "observation", self._on_observation, DEPTH)

    def show(self, building: Building, world: MatterportWorld, step: msg.Step) -> None:
        """Publish the panorama of the place where the agent stands. A repeated step resends it."""
        if not self._pending or self._pending[0].step != step:
            if building.scan not in self._albums:
                self._albums = {building.scan: Album(self._images, building.scan)}
            here = world.observation()
            shots = self._albums[building.scan].shots(here.place, building.poses[here.place])
            shots = shots[12:24] if len(here.views) == 12 else shots  # The level ring of three.
            panorama = Panorama(
                place=here.place,
                position=here.position,
                yaw=here.yaw,
                shots=shots,
                waypoints=here.waypoints,
            )
            self._pending = write_panorama(panorama, step, self._node.header()), world
        self._panoramas.publish(self._pending[0])

    def _on_observation(self, message: msg.Observation) -> None:
        if self._pending and self._pending[0].step == message.step:
            self._pending[1].scenery[message.place] = read_observation(message)
