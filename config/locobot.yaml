# An Interbotix LoCoBot on a Create 3 base, applied over robot.yaml.
# Start its drivers with use_base, use_camera and use_lidar, which are off by default.

/**:
  ros__parameters:
    radius_m: 0.25
    arm_reach_m: 0.3
    odom_frame: locobot/odom        # `namespace:=` replaces the prefix
    base_frame: locobot/base_footprint
    depth_topic: camera/depth/image_rect_raw  # camera/camera/... is heard too
    velocity_topic: mobile_base/cmd_vel
    nav2_action: /navigate_to_pose

panorama:
  ros__parameters:
    camera: tilting

motion:
  ros__parameters:
    speed_m_s: 0.26
    turn_rad_s: 1.0
    hazards: create3
    hazard_topic: mobile_base/hazard_detection
    dock: create3
    dock_namespace: mobile_base

policy:
  ros__parameters:
    battery_topic: mobile_base/battery_state

recorder:
  ros__parameters:
    odom_topic: mobile_base/odom
