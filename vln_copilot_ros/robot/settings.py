"""The robot's size, frames, sensor topics and limits. The defaults are a TurtleBot2's."""

import re
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, model_validator

from vln_copilot_ros.core.settings import AnyCase, Seconds, Settings
from vln_copilot_ros.perception._camera_geometry import CameraAxes

Camera = Literal["fixed", "tilting", "equirectangular"]
Name = Annotated[str, Field(min_length=1)]
# A launch argument cannot be empty.
OptionalName = Annotated[
    str, BeforeValidator(lambda name: "" if str(name).lower() == "none" else name)
]


def is_compressed(topic: str) -> bool:
    """Returns whether an image topic is compressed, going by image_transport's suffixes."""
    return topic.endswith(("/compressed", "/compressedDepth"))


def _layouts_of(topic: str) -> list[str]:
    """Returns a camera's topic, and its name under the other layout of RealSense's driver.

    Since 4.55, that driver adds its node's name: camera/camera/color/image_raw.
    """
    found = re.fullmatch(
        r"(.*?\bcamera/)(camera/)?((?:color|depth|aligned_depth_to_color)/.*)", topic
    )
    return [topic, found[1] + "camera/" * (not found[2]) + found[3]] if found else [topic]


class BodySettings(Settings):
    """The robot's size, frames and range sensors, which driving and looking both need."""

    radius_m: float = Field(default=0.178, gt=0, le=0.6, description="of the robot's outline")
    height_m: float = Field(default=1.0, ge=0.2, le=2, description="it passes under what is higher")
    arm_reach_m: float = Field(
        default=0, ge=0, le=0.6, description="from its axis; depths so near are of its stowed arm"
    )
    map_frame: Name = Field(default="map", description="the localiser's frame")
    odom_frame: Name = Field(default="odom", description="the odometry's frame")
    base_frame: Name = Field(default="base_footprint", description="on the robot's turning axis")
    laser_topic: OptionalName = Field(default="scan", description="none for no laser")
    laser_type: Annotated[Literal["scan", "cloud"], AnyCase] = Field(
        default="scan", description="scan is a LaserScan, and cloud a 3D lidar's PointCloud2"
    )
    depth_topic: OptionalName = Field(
        default="camera/depth/image_raw", description="none for no depth"
    )
    depth_info_topic: Name = Field(default="camera/depth/camera_info", description="its CameraInfo")
    camera_axes: Annotated[CameraAxes, AnyCase] = Field(
        default="auto", description="of the images' frames: optical has z forward, and body x"
    )

    @property
    def range_topics(self) -> list[str]:
        """The sensors that find obstacles, the one with the wider view first."""
        return [topic for topic in (self.laser_topic, self.depth_topic) if topic]

    @model_validator(mode="after")
    def _needs_a_range_sensor(self) -> "BodySettings":
        if not self.range_topics:
            raise ValueError("give laser_topic or depth_topic: the robot must see obstacles")
        return self


class MotionSettings(BodySettings):
    """The limits within which the robot drives."""

    speed_m_s: float = Field(default=0.3, gt=0, le=0.7, description="the top speed")
    turn_rad_s: float = Field(default=1.5, ge=0.2, le=1.9, description="the top rate of turn")
    stale_s: float = Field(default=0.6, gt=0, le=2, description="older readings stop the robot")
    patience_s: Seconds = Field(default=6, description="the wait for a way to clear")


class LookSettings(BodySettings):
    """The camera, and how often and how densely panoramas are taken."""

    camera: Annotated[Camera, AnyCase] = Field(
        default="fixed", description="fixed takes 12 views; tilting and equirectangular take 36"
    )
    camera_topic: Name = Field(default="camera/color/image_raw", description="colour images")
    camera_info_topic: Name = Field(
        default="camera/color/camera_info", description="their CameraInfo"
    )
    spacing_m: float = Field(
        default=2.0, ge=0.8, le=2.5, description="how far a place serves, in open floor"
    )
    refresh_days: float = Field(default=7, ge=0, description="an older panorama is taken anew")
    move_places: bool = Field(
        default=True, description="follow a `map` frame that has moved; if false, refuse it"
    )
    trust_start: bool = Field(
        default=False, description="take the localiser's first pose as right, even off the map"
    )
    sensor_timeout_s: Seconds = Field(default=10, description="the wait for a reading")
    panorama: Annotated[Literal["auto", "quick", "full"], AnyCase] = Field(
        default="auto",
        description="quick turns without halting, and only to what is unseen; full halts at all 12 "
        "headings; auto is full for a policy that reads image features",
    )
    spin_rad_s: float = Field(
        default=0.3, ge=0.2, le=1.9, description="a quick panorama slows to this for each picture"
    )
