"""Reads the base's battery, and says when it has run low."""

import math
from collections.abc import Callable

from sensor_msgs.msg import BatteryState

from vln_copilot_ros.nodes.common.base import NEWEST, BaseNode
from vln_copilot_ros.profiles.parameters import PolicyParameters

_LOW_READINGS = 3  # In a row, since a motor's start makes the voltage dip.
_RECOVERY = 0.05  # A low battery must gain this much to count as charged.


class Battery:
    """Publishes the charge in the node's diagnostics, and calls `ran_low` once each time it does.

    Attributes:
        is_low: Whether the charge is under `min_battery`.
        is_charging: Whether the base says so.
    """

    def __init__(
        self, node: BaseNode, settings: PolicyParameters, ran_low: Callable[[], None]
    ) -> None:
        self.is_low = self.is_charging = False
        self._node = node
        self._minimum = settings.min_battery
        self._ran_low = ran_low
        self._low_readings = 0
        self._full = 1.0
        if settings.battery_topic:
            node.create_subscription(BatteryState, settings.battery_topic, self._on_state, NEWEST)

    def _on_state(self, state: BatteryState) -> None:
        if not math.isfinite(state.percentage):
            return
        if state.percentage > 1.5:  # The message asks for 0 to 1, but some drivers give percent.
            self._full = 100.0
        charge = state.percentage / self._full
        self.is_charging = state.power_supply_status == state.POWER_SUPPLY_STATUS_CHARGING
        self._node.facts["battery"] = f"{charge:.0%}" + ", charging" * self.is_charging
        self._low_readings = self._low_readings + 1 if charge < self._minimum else 0
        if self._low_readings >= _LOW_READINGS and not self.is_low:
            self.is_low = True
            self._ran_low()
        elif charge > self._minimum + _RECOVERY:
            self.is_low = False
        self._node.warning = "the battery is low" if self.is_low else ""
