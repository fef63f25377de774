# The simulated TurtleBot2 of house.launch.py and `vln-copilot demo`, applied over robot.yaml.

/**:
  ros__parameters:
    use_sim_time: true

house_sim:
  ros__parameters:
    use_sim_time: false             # It is the source of /clock
    house: 1                        # The seed of the house
    start: 0                        # The seed of the robot's start; 0 is in the hallway
    sensors: laser                  # A laser beside the depth camera; depth for the camera alone
    localiser: true                 # Publish a noisy map frame, in place of AMCL
    lockstep: false                 # true steps at each velocity command, not in real time
    episodes: 0                     # Run this many episodes, score them and end
    requests: usual                 # Or all that ask for colours, small or absent things; or things
    instruction: ""                 # Or run this one instruction
    instructions: ""                # And then these, one on each line
    out: ""                         # The folder for their report; empty: a new one in runs/
    startup_timeout_s: 900          # The wait for the other nodes, which may have to download models
    episode_timeout_s: 3600
    await_recorder: false           # record:=true sets it
