# The parameters of matterport.launch.py, at their defaults. An unknown name is an error.
# An empty string stands for "none". Launch arguments override this file.

sim_bridge:
  ros__parameters:
    data: ""                # The Matterport3D folder; empty: $VLN_COPILOT_DATA, else in ~/.cache
    task: reverie           # r2r, reverie, cvdn-target or gsa-r2r
    split: val_unseen
    episodes: ""            # A file of episodes, in place of the split
    order: file             # file or shuffled
    orders: 1               # Above 1, average over this many shuffled orders
    start: benchmark        # Or a random one: anywhere (within 25 m) or near (within 3 m)
    seed: 0
    views: 36               # 12 shows only the level ones
    shard: 1/1              # K/N runs the Kth of N parts of the scans
    limit: 0                # Run only the first episodes; 0 runs all
    view_features: ""       # HDF5 files, for policies that read image features
    object_features: ""
    images: ""              # A folder of panoramas or skyboxes, for a captioner node to caption
    box_names: false        # Show the annotated names of REVERIE's boxes (ground truth)
    out: ""                 # The folder for the results; empty: a new one in runs/
    scan: ""                # Run no benchmark: wait in this scan for instructions
    viewpoint: ""           # The viewpoint to start at; empty: the scan's first
    startup_timeout_s: 180  # The wait for the other nodes, which may have to download a model
    episode_timeout_s: 300  # With images it is at least 3600
    await_recorder: false   # record:=true sets it

policy:
  ros__parameters:
    policy: default         # default, match, or the path of an ONNX bundle or a checkpoint
    provider: auto          # auto, cpu, cuda or tensorrt. It is an error if a named one is absent
    window: ""              # The most places that it sees of a map; 0 for all; empty: the policy's
    adapt: none             # auto learns the building from past instructions
    max_steps: 15
    search_budget_s: 900.0  # A search then says where it has not looked
    min_confidence: 0.0     # A stop with less confidence ends the goal as NOT_FOUND
    battery_topic: none
    min_battery: 0.15
    await_nodes: ""
    startup_timeout_s: 900
    look_timeout_s: 30      # The wait for an observation. With images it is at least 600
    move_timeout_s: 120     # The wait for an arrival
    map_timeout_s: 15       # The wait for each answer of topo_map
    ask_copilot: false      # Launch files set it when they start a copilot; true asks one started elsewhere
    translate: true         # The copilot turns a vague instruction into a plain command
    guidance: room          # When confused: room, none, choice, all, random, location,
                            # prioritization, destination or observations
    threshold: 1.0          # The copilot is asked at this confusion, in bits, or more
    max_questions: 99       # The most requests for guidance in an episode
    send_images: false      # Send the copilot images too, if it is a vision-language model
    copilot_timeout_s: 30   # After one failure the episode goes on unaided

copilot:
  ros__parameters:
    copilot: "off"          # default, a transformers model or folder, or an OpenAI-compatible URL
    served_model: ""        # Which one, if the server has several. A key goes in $VLN_COPILOT_API_KEY
    request_fields: ""      # A JSON object of further fields for each request to a server
    prompt_format: chat     # or vicuna
    cache: true             # Keep the model's replies in ~/.cache
    provider: auto

topo_map:
  ros__parameters:
    memory: fresh           # fresh: each episode starts from nothing; retained: from all before it;
                            # explored: from a map of the whole building
    maps: ""                # A folder that keeps <building>.sqlite between runs
    building: ""            # The map to open at start-up. sim_bridge opens each scan's own
    map: ""                 # A map file to open at start-up, in place of that

captioner:                  # Started if there are images
  ros__parameters:
    captioner: auto         # blip on a GPU, else siglip; or vlm
    caption_model: ""
    embedding_model: auto   # The SigLIP model whose embeddings the map keeps, or off
    feature_model: ""       # A CLIP or ViT model, for policies that read image features
    provider: auto

recorder:                   # Started by record:=true. robot.yaml has its other parameters
  ros__parameters:
    bag: ""                 # A new folder; empty: one in runs/
    sensors: false
