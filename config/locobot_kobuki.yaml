# A LoCoBot on a Kobuki base, applied over locobot.yaml.

/**:
  ros__parameters:
    velocity_topic: commands/velocity

motion:
  ros__parameters:
    hazards: kobuki
    hazard_topic: events
    dock: none

policy:
  ros__parameters:
    battery_topic: sensors/battery_state

recorder:
  ros__parameters:
    odom_topic: odom
