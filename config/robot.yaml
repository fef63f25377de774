# The parameters of robot.launch.py for a TurtleBot2 with an Astra camera and a laser.
# Other profiles, your own `params_file` and launch arguments override these, in that order.
# An unknown name is an error.

/**:
  ros__parameters:
    radius_m: 0.178
    height_m: 1.0                   # Obstacles above this height are ignored
    arm_reach_m: 0                  # Depths this near to its axis are of its own stowed arm
    map_frame: map                  # The localiser's frame, if one runs
    odom_frame: odom
    base_frame: base_footprint      # On the floor, on the turning axis
    tf_topic: /tf                   # Static transforms are on <this>_static
    laser_topic: scan               # none for a stock TurtleBot2
    laser_type: scan                # or cloud, for a 3D lidar's PointCloud2
    depth_topic: camera/depth/image_raw  # none for no depth; .../compressedDepth works too
    depth_info_topic: camera/depth/camera_info
    camera_axes: auto               # Of the images' frames: optical (z forward), body (x forward) or auto
    velocity_topic: commands/velocity
    velocity_type: twist            # or twist_stamped
    nav2_action: navigate_to_pose

panorama:
  ros__parameters:
    camera: fixed                   # fixed takes 12 views; tilting and equirectangular take 36
    camera_topic: camera/color/image_raw  # .../compressed works too
    camera_info_topic: camera/color/camera_info
    head_topic: commands/joint_group  # Commands for a tilting camera's head
    panorama: auto                  # quick, or full to halt at 12 headings. auto: full for image features
    spin_rad_s: 0.3                 # A quick panorama slows to this for each picture, against blur
    spacing_m: 2.0                  # How far a place serves, in open floor
    refresh_days: 7                 # An older panorama is taken anew
    move_places: true               # Follow a map frame that has moved; false refuses it
    trust_start: false              # true takes the localiser's first pose as right, even off the map
    sensor_timeout_s: 10

captioner:
  ros__parameters:
    captioner: auto                 # blip on a GPU, else siglip; or vlm
    caption_model: ""               # Another model's name or folder for that back end
    embedding_model: auto           # The SigLIP model whose embeddings the map keeps, or off
    feature_model: ""               # A CLIP or ViT model, for policies that read image features
    provider: auto                  # auto, cpu, cuda or tensorrt

motion:
  ros__parameters:
    driver: auto                    # Nav2 whenever it runs; or nav2, or builtin
    speed_m_s: 0.3
    turn_rad_s: 1.5
    stale_s: 0.6                    # The robot stops if its latest reading is older
    patience_s: 6                   # The wait for an obstacle to move away
    nav2_timeout_s: 10              # The wait for Nav2 to take a goal
    hazards: kobuki                 # kobuki, create3 or none
    hazard_topic: events            # For a Kobuki, the prefix of its three topics
    dock: none                      # create3 or nav2: drive onto the charger, once home
    dock_namespace: ""              # Of those actions
    dock_id: home_dock              # The charger's name in Nav2's database

policy:
  ros__parameters:
    policy: default                 # default, match, or the path of a bundle or a checkpoint
    provider: auto                  # auto, cpu, cuda or tensorrt. It is an error if a named one is absent
    window: ""                      # The most places that it sees of a map; 0 for all; empty: the policy's
    adapt: none                     # auto learns the building from past instructions, in the map
    max_steps: 40
    search_budget_s: 900.0          # A search then says where it has not looked
    min_confidence: 0.1             # A stop with less confidence ends the goal as NOT_FOUND
    battery_topic: sensors/battery_state  # none reads no battery
    min_battery: 0.15               # Below this charge it ends its task, and goes home
    await_nodes: ""                 # The first instruction waits for these. Launch files set it
    startup_timeout_s: 900
    look_timeout_s: 600             # The wait for a panorama and its captions
    move_timeout_s: 1800
    map_timeout_s: 15
    ask_copilot: false              # Launch files set it when they start a copilot; true asks one started elsewhere
    translate: true                 # The copilot turns a vague instruction into a plain command
    guidance: room                  # When confused: room, none, choice, all, random, location,
                                    # prioritization, destination or observations
    threshold: 1.0                  # The copilot is asked at this confusion, in bits, or more
    max_questions: 99               # The most requests for guidance in an episode
    send_images: false              # Send the copilot images too, if it is a vision-language model
    copilot_timeout_s: 30           # After one failure the episode goes on unaided

copilot:
  ros__parameters:
    copilot: "off"                  # default, a transformers model or folder, or an OpenAI-compatible URL
    served_model: ""                # Which one, if the server has several. A key goes in $VLN_COPILOT_API_KEY
    request_fields: ""              # A JSON object of further fields for each request to a server
    prompt_format: chat             # or vicuna
    cache: true                     # Keep the model's replies in ~/.cache
    provider: auto

topo_map:
  ros__parameters:
    memory: retained
    map: ""                         # A file that keeps the map between runs; it needs a localiser
    maps: ""                        # Or a folder that keeps <building>.sqlite
    building: home

recorder:                           # Started by record:=true
  ros__parameters:
    bag: ""                         # A new folder; empty: one in runs/
    sensors: true                   # Also record transforms, odometry, the laser and images
    pictures_hz: 2                  # The highest rate of colour and depth images; 0 for none
    camera_topic: ""                # Empty: the panorama node's
    camera_info_topic: ""
    odom_topic: odom
    keep_namespace: true            # false leaves the namespace out of the topics' names
