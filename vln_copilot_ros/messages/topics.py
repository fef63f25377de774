"""The topics of this package's own recordings, and the sensor message types that it reads.

Instructions, relative moves, velocities and heartbeats are not recorded on their own topics, so
that playing a bag can never move a robot.
"""

from vln_copilot_ros.messages.cdr import OURS

OWN_TOPICS = {
    "episode": OURS + "Episode",
    "episode_start": OURS + "EpisodeStart",
    "reply": OURS + "Reply",
    "recollection": OURS + "Recollection",
    "panorama": OURS + "Panorama",
    "observation": OURS + "Observation",
    "look_failure": OURS + "Place",
    "guidance_request": OURS + "GuidanceRequest",
    "guidance": OURS + "Guidance",
    "decision": OURS + "Decision",
    "arrival": OURS + "Place",
}
IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
LASER_SCAN = "sensor_msgs/msg/LaserScan"
POINT_CLOUD = "sensor_msgs/msg/PointCloud2"
ODOMETRY = "nav_msgs/msg/Odometry"
TRANSFORMS = "tf2_msgs/msg/TFMessage"


def is_static(topic: str) -> bool:
    """Whether a topic of transforms carries static ones, as /tf_static does."""
    return topic.endswith("_static")
