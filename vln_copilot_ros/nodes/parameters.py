"""The nodes' parameters. config/matterport.yaml says what each one does."""

from pydantic import Field

from vln_copilot_ros.core.settings import MapSettings, PolicySettings, RunSettings, Seconds


class PolicyParameters(PolicySettings):
    look_timeout_s: Seconds = Field(default=30, description="the wait for an observation")
    move_timeout_s: Seconds = Field(default=120, description="the wait for an arrival")
    map_timeout_s: Seconds = Field(default=15, description="the wait for the map's answer")


class TopoMapParameters(MapSettings):
    building: str = Field(default="", description="the map to open at start-up; empty for none")


class SimBridgeParameters(RunSettings):
    scan: str = Field(default="", description="stand in this scan for anyone's instructions")
    start: str = Field(default="", description="the viewpoint to stand on in `scan`")
    startup_timeout_s: Seconds = Field(default=180, description="the wait for the other nodes")
    episode_timeout_s: Seconds = Field(default=300, description="the wait for an episode's end")
