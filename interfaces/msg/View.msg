# One image of a panorama.

float64 yaw        # Radians, counter-clockwise from +x of the map's frame
float64 elevation  # Radians, positive upwards
string caption
uint8[] thumbnail  # JPEG; may be empty
