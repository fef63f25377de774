# One image of a panorama, before it is captioned.

float64 yaw        # Radians, of its centre, from the transforms at the image's own stamp
float64 elevation
float64 field      # The horizontal field of view, in radians
uint8[] jpeg
ViewGeometry[<=1] geometry  # If a robot took it
