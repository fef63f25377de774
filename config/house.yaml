# The simulated robot of house.launch.py and `vln-copilot demo`, applied over robot.yaml.

/**:
  ros__parameters:
    use_sim_time: true
    odom_frame: odom                # A simulated LoCoBot has a TurtleBot2's frames and topics
    base_frame: base_footprint
    depth_topic: camera/depth/image_raw

house_sim:
  ros__parameters:
    use_sim_time: false             # It is the source of /clock
    house: 1                        # The seed of the house
    start: 0                        # The seed of the robot's start; 0 is in the hallway
    sensors: laser                  # A laser beside the depth camera; depth for the camera alone
    robot: turtlebot2               # or locobot, on a Kobuki base
    layout: hallway                 # or varied: loops, two rooms of a kind and narrow doors
    doors: 0                        # How many doors shut now and then
    people: 0                       # How many people walk about
    day: 0                          # Some furniture is moved each day
    brief: false                    # Print the replies, and not each step
    localiser: true                 # Publish a noisy map frame
    localisation: amcl              # slam drifts and jumps; new-slam also begins a new frame
    speed_m_s: 0.3                  # The shortest drive's limits. Launch files and the demo
    turn_rad_s: 1.5                 # copy the motion node's
    lockstep: false                 # true steps at each velocity command, not in real time
    episodes: 0                     # Run this many episodes, score them and end
    requests: usual                 # Or all that ask for colours, small or absent things; or things
    instruction: ""                 # Or run this one instruction
    instructions: ""                # And then these, one on each line
    out: ""                         # The folder for their report; empty: a new one in runs/
    startup_timeout_s: 900          # The wait for the other nodes, which may have to download models
    episode_timeout_s: 3600
    await_recorder: false           # record:=true sets it
