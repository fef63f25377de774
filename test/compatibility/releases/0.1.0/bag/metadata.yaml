rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  custom_data: null
  duration:
    nanoseconds: 108100000000
  files:
  - duration:
      nanoseconds: 108100000000
    message_count: 27
    path: bag.mcap
    starting_time:
      nanoseconds_since_epoch: 0
  message_count: 27
  relative_file_paths:
  - bag.mcap
  ros_distro: rosbags
  starting_time:
    nanoseconds_since_epoch: 0
  storage_identifier: mcap
  topics_with_message_count:
  - message_count: 4
    topic_metadata:
      name: /episode
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:
        {nsec: 0, sec: 0}\n  depth: 1000\n  durability: 2\n  history: 1\n  lifespan:
        {nsec: 0, sec: 0}\n  liveliness: 1\n  liveliness_lease_duration: {nsec: 0,
        sec: 0}\n  reliability: 1"
      serialization_format: cdr
      type: vln_copilot_interfaces/msg/Episode
      type_description_hash: 
        RIHS01_24d371c102e7735de175da68b31c45ad347cd902ca19cc844f958ecf0d318e0d
  - message_count: 5
    topic_metadata:
      name: /panorama
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:
        {nsec: 0, sec: 0}\n  depth: 1000\n  durability: 2\n  history: 1\n  lifespan:
        {nsec: 0, sec: 0}\n  liveliness: 1\n  liveliness_lease_duration: {nsec: 0,
        sec: 0}\n  reliability: 1"
      serialization_format: cdr
      type: vln_copilot_interfaces/msg/Panorama
      type_description_hash: 
        RIHS01_999f2f1da6e2722e8c5e0f8342f4a836a84014282df87b7d7498fade149fce62
  - message_count: 6
    topic_metadata:
      name: /observation
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:
        {nsec: 0, sec: 0}\n  depth: 1000\n  durability: 2\n  history: 1\n  lifespan:
        {nsec: 0, sec: 0}\n  liveliness: 1\n  liveliness_lease_duration: {nsec: 0,
        sec: 0}\n  reliability: 1"
      serialization_format: cdr
      type: vln_copilot_interfaces/msg/Observation
      type_description_hash: 
        RIHS01_7dca2b19bc300355bdadbd5030e2d59f7cd8befc15aa4994edbc9b90a2db3344
  - message_count: 6
    topic_metadata:
      name: /decision
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:
        {nsec: 0, sec: 0}\n  depth: 1000\n  durability: 2\n  history: 1\n  lifespan:
        {nsec: 0, sec: 0}\n  liveliness: 1\n  liveliness_lease_duration: {nsec: 0,
        sec: 0}\n  reliability: 1"
      serialization_format: cdr
      type: vln_copilot_interfaces/msg/Decision
      type_description_hash: 
        RIHS01_ece165c0a3da0dca585c73399f3b5480754800adc2933fd85d0cb085a2381ee8
  - message_count: 6
    topic_metadata:
      name: /arrival
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:
        {nsec: 0, sec: 0}\n  depth: 1000\n  durability: 2\n  history: 1\n  lifespan:
        {nsec: 0, sec: 0}\n  liveliness: 1\n  liveliness_lease_duration: {nsec: 0,
        sec: 0}\n  reliability: 1"
      serialization_format: cdr
      type: vln_copilot_interfaces/msg/Place
      type_description_hash: 
        RIHS01_ce4f944fc71e8f9ee77e6cff26320219d58e54f1840764d16ad0dffe63b28e85
  version: 8
