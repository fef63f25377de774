"""The topics of our own recordings.

Velocities and heartbeats are not among them, so that playing a bag can never move a robot.
"""

from vln_copilot_ros.messages.cdr import OURS

OWN_TOPICS = {
    "episode": OURS + "Episode",
    "recollection": OURS + "Recollection",
    "panorama": OURS + "Panorama",
    "observation": OURS + "Observation",
    "look_failure": OURS + "Place",
    "guidance_request": OURS + "GuidanceRequest",
    "guidance": OURS + "Guidance",
    "decision": OURS + "Decision",
    "arrival": OURS + "Place",
}
IMAGE, COMPRESSED_IMAGE = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
CAMERA_INFO, LASER_SCAN = "sensor_msgs/msg/CameraInfo", "sensor_msgs/msg/LaserScan"
ODOMETRY, TRANSFORMS = "nav_msgs/msg/Odometry", "tf2_msgs/msg/TFMessage"


def is_static(topic: str) -> bool:
    return topic.endswith("_static")
