# The parameters of replay.launch.py, applied over robot.yaml.

/**:
  ros__parameters:
    use_sim_time: true

bag_bridge:
  ros__parameters:
    source: /                       # The namespace in which the bag is played; `namespace:=` sets it
    panoramas: false                # Pass the recorded images to a captioner; `captioner:=` sets it
    guidance_from_bag: true         # Repeat the recorded guidance; `copilot:=` clears it
    out: ""                         # The folder for the report; empty: a new one in runs/
    startup_timeout_s: 900          # The wait for the other nodes, and for the player
    episode_timeout_s: 3600
    await_recorder: false
