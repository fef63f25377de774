# An obstacle that only the bumper or the cliff sensors felt, such as glass or a step.

geometry_msgs/Point position  # The robot's centre at that moment, in the map's frame
float64 yaw                   # The way that it faced
float64 felt_at               # The Unix time, which identifies it
uint16 count                  # How often it was felt
