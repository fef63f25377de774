# What turns a point of an upright image into a position.

geometry_msgs/Point offset  # The camera's position less the place's, along the map's axes
float64 width_rad           # The horizontal field of view
float64 height_rad          # The vertical field of view

# Metres along the optical axis, in 12 rows of 16 cells from the top left; 0 where unknown.
# Empty without a depth camera.
float64[] depths
